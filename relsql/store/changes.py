"""One change to a database: its transaction, its counts and rejects, and what must follow from it."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from relsql.errors import UsageError
from relsql.sql.text import literal, quote, union_all
from relsql.store import derived, records
from relsql.store.catalog import Attributed, Catalog, LinkType, ObjectType, find, require
from relsql.store.connection import Store
from relsql.store.paths import Path, parse_path
from relsql.store.views import rebuild_views

if TYPE_CHECKING:
    import pandas as pd

logger = logging.getLogger("relsql")


@dataclass(frozen=True)
class Count:
    """How many rows of one type were loaded, and how many went to the table `rejects`."""

    family: str
    type: str
    loaded: int = 0
    rejected: int = 0


@dataclass(frozen=True)
class Loaded:
    """What a load added. `load_id` finds it in the tables `loads` and `rejects`."""

    load_id: int
    counts: tuple[Count, ...]

    @property
    def n_objects(self) -> int:
        return sum(count.loaded for count in self.counts if count.family == ObjectType.family)

    @property
    def n_links(self) -> int:
        return sum(count.loaded for count in self.counts if count.family == LinkType.family)

    @property
    def n_rejected(self) -> int:
        return sum(count.rejected for count in self.counts)

    def to_frame(self) -> "pd.DataFrame":
        """One row a type: `family, type, loaded, rejected`."""
        import pandas as pd

        return pd.DataFrame(self.counts, columns=["family", "type", "loaded", "rejected"])


class Change:
    """The state of a write in progress. Begin one with `changing`."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.load_id = self.next_id("loads")
        self._first_object = self.next_id("objects")
        self.before = Catalog.read(store)
        self.object_types, self.link_types = dict(self.before.object_types), dict(self.before.link_types)
        self._counts: dict[tuple[str, str], Count] = {}
        self._touched: set[tuple[str, str]] = set()
        self._unlinked: set[str] = set()

    @property
    def catalog(self) -> Catalog:
        return Catalog(self.object_types, self.link_types)

    @property
    def loaded(self) -> Loaded:
        counts = sorted(self._counts.values(), key=lambda count: count.family != ObjectType.family)
        return Loaded(self.load_id, tuple(counts))

    def either_type(self, name: str) -> Attributed:
        """The object type of this name, or else the link type. `links.NAME` asks for the link type."""
        links = {f"links.{link.name}": link for link in self.link_types.values()}
        return (
            find(name, self.object_types)
            or find(name, links)
            or require("type", name, {**self.link_types, **self.object_types})
        )

    def next_id(self, table: str) -> int:
        return self.store.value(f"SELECT coalesce(max(id), 0) + 1 FROM {table}")

    def count(self, owner: Attributed, loaded: int = 0, rejected: int = 0) -> None:
        old = self._counts.get((owner.family, owner.name), Count(owner.family, owner.name))
        new = replace(old, loaded=old.loaded + loaded, rejected=old.rejected + rejected)
        self._counts[owner.family, owner.name] = new

    def save(self, owner: records.Owner, changed: list[str] | None = None) -> records.Owner:
        """Record a type whose `changed` attributes were written or, by default, its rows."""
        owner = records.record(self.store, owner, changed)
        old = self._types(owner).get(owner.name)
        if changed is None or owner.time in changed or (old and old.time != owner.time):
            self._touched.add((owner.family, owner.name))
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
        self.forget_rejects(owner)
        records.forget(self.store, owner)
        del self._types(owner)[owner.name]
        self._touched.add((owner.family, owner.name))
        if isinstance(owner, LinkType):
            self.lost_links(owner)

    def lost_links(self, link: LinkType) -> None:
        """Note that keys of an implied type at either end may now have no link."""
        self._unlinked |= {link.source_type, link.target_type}

    def forget_rejects(self, owner: Attributed) -> None:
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
        self.save(records.declare(owner, records.Declared()), computed)

    def derive_links(self, name: str, path: Path) -> LinkType:
        """Store a path's distinct ends as a link type, or bring that type up to date."""
        if not path.hops:
            raise UsageError("The path `self` follows no link, so there is nothing to store.")
        path.check_size(self.store)
        old = self.link_types.get(name)
        link = LinkType(
            name=name,
            source_type=path.start.name,
            target_type=path.end.name,
            path=str(path),
            time=derived.LINK_TIME if derived.timed_parts(path) else None,
        )
        link = records.rewrite(
            self.store,
            link,
            f"SELECT {self.next_id('links') - 1} + row_number() OVER (ORDER BY x_id, y_id) AS __id, "
            f"* RENAME (x_id AS __source, y_id AS __target) FROM ({derived.link_rows(path)})",
        )
        definitions = {a.name: a.expression for a in (old or link).attributes.values() if a.expression}
        link, _ = derived.derive(self.store, link, definitions)
        self.list_rows(link)
        return self.save(link)

    def _types(self, owner: Attributed) -> dict:
        return self.link_types if isinstance(owner, LinkType) else self.object_types

    def _refresh_derived_links(self) -> None:
        """Compute again each derived link type whose path has changed, after those that it follows."""
        pending = {name: link for name, link in self.link_types.items() if link.path}
        while pending:
            self._refresh(next(iter(pending)), pending)

    def _refresh(self, name: str, pending: dict[str, LinkType], waiting: tuple[str, ...] = ()) -> None:
        link = pending.pop(name)
        try:
            path = self.path_of(link)
        except UsageError as error:
            raise UsageError(
                f"The derived link {name} stores the path {link.path}, which this change would break: "
                f"{error} Drop {name} first."
            ) from error
        for hop in path.hops:
            if hop.link.name in waiting:
                raise UsageError(f"The links {name} and {hop.link.name} would be derived from each other.")
            if hop.link.name in pending:
                self._refresh(hop.link.name, pending, (*waiting, name))
        # The links on the path may just have gained or lost a time.
        path = self.path_of(link)
        parts = [path.start, *(part for hop in path.hops for part in (hop.link, hop.end))]
        if any((part.family, part.name) in self._touched for part in parts):
            self.derive_links(name, path)

    def path_of(self, link: LinkType) -> Path:
        return parse_path(self.catalog, self.catalog.object_type(link.source_type), link.path or "self")

    def _drop_unlinked(self) -> None:
        """An implied type is the keys that links name, so it shrinks with them, unless it has attributes."""
        for owner in list(self.object_types.values()):
            if not owner.implied or owner.attributes or owner.name not in self._unlinked:
                continue
            ends = [
                f"SELECT {end} FROM {link.table}"
                for link in self.link_types.values()
                for end, name in (("__source", link.source_type), ("__target", link.target_type))
                if name == owner.name and not link.path
            ]
            if not ends:
                self.remove(owner)
                continue
            unlinked = f"FROM {owner.table} WHERE __id NOT IN ({union_all(ends)})"
            if just_added := self.store.value(f"SELECT count(*) {unlinked} AND __id >= {self._first_object}"):
                self.count(owner, -just_added)
            if self.store.value(f"DELETE {unlinked}"):
                self.list_rows(owner)
                self.save(owner)

    def _log(self, source: str) -> None:
        loaded = self.loaded
        row = {"id": self.load_id, "source": source, "loaded_at": datetime.now(UTC).replace(tzinfo=None)}
        totals = {name: getattr(loaded, name) for name in ("n_objects", "n_links", "n_rejected")}
        records.insert(self.store, "loads", [row | totals])

    def _report_rejects(self) -> None:
        for name, reason, count, (source, target) in self.store.rows(
            "SELECT type, reason, count(*), min([source_key, target_key]) FROM rejects WHERE load_id = ? "
            "GROUP BY ALL ORDER BY ALL",
            [self.load_id],
        ):
            example = repr(source) if target is None else f"{source!r} to {target!r}"
            logger.warning(
                f"{name}: rejected {count:,} {'row' if count == 1 else 'rows'} ({reason}), "
                f"such as {example}. The table `rejects` keeps them."
            )


@contextmanager
def changing(store: Store, source: str | None = None) -> Iterator[Change]:
    """Make the block's writes one transaction. With a `source`, it is entered in the table `loads`."""
    with store.transaction():
        change = Change(store)
        yield change
        change._drop_unlinked()
        change._refresh_derived_links()
        if source is not None:
            change._log(source)
        rebuild_views(store, change.before)
    change._report_rejects()


def define_links(change: Change, name: str, start: str, text: str, *, replace: bool) -> None:
    """Add a derived link type. One that is derived already may be defined again without `replace`."""
    records.check_name("a link type", name)
    if old := find(name, change.link_types):
        if not (old.path or replace):
            raise UsageError(f"The link type {old.name} exists and holds loaded data. Choose another name.")
        change.remove(old)
    path = parse_path(change.catalog, change.catalog.object_type(start), text)
    link = change.derive_links(name, path)
    change.count(link, link.n_links)
