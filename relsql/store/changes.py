"""The state of one write to a database: the catalog so far, what was touched, and the counts and rejects."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from relsql.sql.text import literal, quote
from relsql.store import declarations, derived, records
from relsql.store.catalog import Attributed, Catalog, LinkType, ObjectType, find, require
from relsql.store.connection import Store

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Count:
    """How many rows of one type were loaded, went to the table `rejects`, or took a stored row's place."""

    family: str
    type: str
    loaded: int = 0
    rejected: int = 0
    updated: int = 0


@dataclass(frozen=True)
class Loaded:
    """What a load added. `load_id` finds it in the tables `loads` and `rejects`.

    `keys` has, by family and type, the key or foreign key that was found for each table with no mapping.
    """

    load_id: int
    counts: tuple[Count, ...]
    keys: Mapping[tuple[str, str], str] = field(default_factory=dict, compare=False, repr=False)

    @property
    def n_objects(self) -> int:
        return sum(count.loaded for count in self.counts if count.family == ObjectType.family)

    @property
    def n_links(self) -> int:
        return sum(count.loaded for count in self.counts if count.family == LinkType.family)

    @property
    def n_rejected(self) -> int:
        return sum(count.rejected for count in self.counts)

    @property
    def n_updated(self) -> int:
        return sum(count.updated for count in self.counts)

    def to_frame(self) -> "pd.DataFrame":
        """One row a type: `family, type, loaded, rejected` and, after an update, `updated`."""
        import pandas as pd

        return pd.DataFrame(self.rows, columns=self.columns)

    @property
    def columns(self) -> list[str]:
        return ["family", "type", "loaded", "rejected", *(["updated"] if self.n_updated else [])]

    @property
    def rows(self) -> list[tuple]:
        return [tuple(getattr(count, name) for name in self.columns) for count in self.counts]


class Change:
    """The state of a write in progress. Begin one with `changing.changing`."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.load_id = self.next_id("loads")
        self.first_object = self.next_id("objects")
        self.before = Catalog.read(store)
        self.object_types, self.link_types = dict(self.before.object_types), dict(self.before.link_types)
        self._counts: dict[tuple[str, str], Count] = {}
        # The `(family, name)` of each type whose rows or times have changed.
        self.touched: set[tuple[str, str]] = set()
        # The object types that have lost links.
        self.unlinked: set[str] = set()

    @property
    def catalog(self) -> Catalog:
        return Catalog(self.object_types, self.link_types)

    @property
    def loaded(self) -> Loaded:
        counts = sorted(self._counts.values(), key=lambda count: count.family != ObjectType.family)
        # An update may remove more links than it writes.
        whole = (replace(c, loaded=0, updated=c.updated + c.loaded) if c.loaded < 0 else c for c in counts)
        return Loaded(self.load_id, tuple(whole))

    def entity_links(self, owner: Attributed) -> list[LinkType]:
        """The link types that are made from a type's columns."""
        links = self.link_types.values() if isinstance(owner, ObjectType) else ()
        return [link for link in links if link.entity_column and link.source_type == owner.name]

    def next_id(self, table: str) -> int:
        return self.store.value(f"SELECT coalesce(max(id), 0) + 1 FROM {table}")

    def count(self, owner: Attributed, loaded: int = 0, rejected: int = 0, updated: int = 0) -> None:
        old = self._counts.get((owner.family, owner.name), Count(owner.family, owner.name))
        new = replace(
            old, loaded=old.loaded + loaded, rejected=old.rejected + rejected, updated=old.updated + updated
        )
        self._counts[owner.family, owner.name] = new

    def save(self, owner: declarations.Owner, changed: list[str] | None = None) -> declarations.Owner:
        """Record a type whose `changed` attributes were written or, by default, its rows."""
        owner = records.record(self.store, owner, changed)
        old = self._types(owner).get(owner.name)
        followed = {owner.time, *(link.entity_column for link in self.entity_links(owner))}
        if changed is None or followed & set(changed) or (old and old.time != owner.time):
            self.touched.add((owner.family, owner.name))
        self._types(owner)[owner.name] = owner
        return owner

    def list_rows(self, owner: Attributed, from_id: int = 0) -> int:
        """Copy a type's rows, from an id on, into `objects` or `links`, and count them."""
        columns = "__source, __target" if isinstance(owner, LinkType) else "__key"
        self.store.execute(f"DELETE FROM {owner.family} WHERE type = ? AND id >= ?", [owner.name, from_id])
        return self.store.value(
            f"INSERT INTO {owner.family} SELECT __id, ?, {columns} FROM {owner.table} WHERE __id >= ?",
            [owner.name, from_id],
        )

    def remove(self, owner: Attributed) -> None:
        """Delete a type, with its rows and its rejects."""
        self.store.execute(f"DROP TABLE {owner.table}")
        self.store.execute(f"DELETE FROM {owner.family} WHERE type = ?", [owner.name])
        self.forget_loads(owner)
        records.forget(self.store, owner)
        del self._types(owner)[owner.name]
        self.touched.add((owner.family, owner.name))
        if isinstance(owner, LinkType):
            self.lost_links(owner)

    def lost_links(self, link: LinkType) -> None:
        """Note that keys of an implied type at either end may now have no link."""
        self.unlinked |= {link.source_type, link.target_type}

    def forget_loads(self, owner: Attributed) -> None:
        """Delete what earlier loads left of a type beside its rows: their entries and their rejects."""
        sections = "= 'links'" if isinstance(owner, LinkType) else "<> 'links'"
        self.store.execute(f"DELETE FROM load_entries WHERE section {sections} AND type = ?", [owner.name])
        self.store.execute("DELETE FROM rejects WHERE family = ? AND type = ?", [owner.family, owner.name])

    def reject(self, owner: Attributed, sql: str) -> None:
        """Keep and report a query's rows: `__reason`, `__source`, `__target`, and attributes."""
        columns = [name for name in self.store.columns(sql) if name not in records.RESERVED]
        members = ", ".join(f"{literal(name)}, {quote(name)}" for name in columns)
        attributes = f"json_object({members})" if columns else "NULL"
        where = [self.load_id, owner.family, owner.name]
        rejected = self.store.value(
            f"INSERT INTO rejects SELECT ?, ?, ?, __reason, __source, __target, {attributes} FROM ({sql})",
            where,
        )
        if rejected:
            self.count(owner, rejected=rejected)

    def derive_attributes(self, owner: Attributed, definitions: Mapping[str, str]) -> None:
        owner, computed = derived.derive(self.store, owner, definitions)
        self.save(declarations.declare(owner, declarations.Declared()), computed)

    def _types(self, owner: Attributed) -> dict:
        return self.link_types if isinstance(owner, LinkType) else self.object_types


def either_type(catalog: Catalog, name: str) -> Attributed:
    """The object type of this name, or else the link type. `links.NAME` asks for the link type."""
    links = {f"links.{link.name}": link for link in catalog.link_types.values()}
    return (
        find(name, catalog.object_types)
        or find(name, links)
        or require("type", name, {**catalog.link_types, **catalog.object_types})
    )
