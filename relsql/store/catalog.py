"""What a database holds: its object types, link types and their attributes."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal, TypeVar
from weakref import WeakKeyDictionary

from relsql.errors import UsageError, unknown_name
from relsql.sql.text import quote
from relsql.store.connection import Store

# A categorical attribute counts as an identifier (a title, a name) past MAX_LEVELS distinct values, or past
# FEW_LEVELS when most of its values are different.
MAX_LEVELS = 1000
FEW_LEVELS = 50

# "text" is stored, but never measured or enumerated as a feature.
Kind = Literal["categorical", "numeric", "time", "text"]
Named = TypeVar("Named")
# A type's family and name, since a link type may share its name with an object type.
Identity = tuple[str, str]

_UNCHANGING: "WeakKeyDictionary[Store, Catalog]" = WeakKeyDictionary()
_NUMBERS = ("INT", "FLOAT", "DOUBLE", "DECIMAL")


def default_kind(sql_type: str) -> Kind:
    """The kind of a column, or of a list column's elements, that `kinds` does not name."""
    base = sql_type.removesuffix("[]").partition("(")[0]
    if base in ("VARCHAR", "BOOLEAN", "ENUM", "UUID"):
        return "categorical"
    if base == "DATE" or base.startswith("TIMESTAMP"):
        return "time"
    return "numeric" if base.removesuffix("EGER").endswith(_NUMBERS) else "text"


def find(name: str, items: Mapping[str, Named]) -> Named | None:
    """The item with this name. As in DuckDB, letter case does not matter."""
    if name in items:
        return items[name]
    return next((item for key, item in items.items() if key.lower() == name.lower()), None)


def require(what: str, name: str, items: Mapping[str, Named], place: str = "") -> Named:
    """The item with this name, or the error that offers the nearest."""
    if (item := find(name, items)) is None:
        raise unknown_name(what, name, items, place)
    return item


@dataclass(frozen=True)
class Attribute:
    name: str
    kind: Kind
    sql_type: str
    n_known: int
    n_levels: int | None
    outcome: bool = False
    known_at: str | None = None
    expression: str | None = None
    derived_from: tuple[str, ...] = ()

    @property
    def column(self) -> str:
        return quote(self.name)

    @property
    def is_list(self) -> bool:
        return self.sql_type.endswith("[]")

    @property
    def is_identifier(self) -> bool:
        """Whether it is free text, or has too many levels to tabulate."""
        if self.kind != "categorical":
            return self.kind == "text"
        return self.n_levels is None or self.n_levels > min(MAX_LEVELS, max(FEW_LEVELS, self.n_known / 2))


@dataclass(frozen=True, kw_only=True)
class Attributed:
    """What object types and link types share: a wide table with an `__id` and a column an attribute."""

    family: ClassVar[str]
    catalog_table: ClassVar[str]

    name: str
    time: str | None = None
    # It was declared to have no time, so its dates are plain attributes.
    timeless: bool = False
    attributes: Mapping[str, Attribute] = field(default_factory=dict, compare=False, repr=False)
    # A query that stands in for the stored table, as when later rows are hidden.
    query: str | None = field(default=None, compare=False, repr=False, metadata={"stored": False})

    @property
    def table(self) -> str:
        return f"({self.query})" if self.query else quote(f"{self.family}_{self.name}")

    @property
    def identity(self) -> Identity:
        return self.family, self.name

    def attribute(self, name: str) -> Attribute:
        return require("attribute", name, self.attributes, f"of {self.name}")


@dataclass(frozen=True, kw_only=True)
class ObjectType(Attributed):
    """Its table also has `__key`, as text. No two objects share an id, whatever their types."""

    family = "objects"
    catalog_table = "object_types"

    n_objects: int = 0
    key_column: str | None = None
    implied: bool = False
    # The link to the one parent from which each object takes its time, where a cutoff has dated it so.
    appears_along: str | None = None

    def objects(self, where: str = "TRUE") -> str:
        """SQL for `(id, key)` of the objects that meet a checked condition."""
        return f"SELECT __id AS id, __key AS key FROM {self.table} WHERE {where}"


@dataclass(frozen=True, kw_only=True)
class LinkType(Attributed):
    """Its table also has the object ids `__source` and `__target`. Repeated links are all there."""

    family = "links"
    catalog_table = "link_types"

    source_type: str
    target_type: str
    n_links: int = 0
    one_target: bool = False
    one_source: bool = False
    repeats: bool = True
    path: str | None = None
    # For the links to an entity, the attribute of `source_type` that holds their targets' keys.
    entity_column: str | None = None


@dataclass(frozen=True)
class Catalog:
    """A snapshot of the catalog tables, with types in order of name and attributes in order of column."""

    object_types: Mapping[str, ObjectType]
    link_types: Mapping[str, LinkType]
    # The links that are left out because they would leak, each with the sentence that says so.
    withheld_links: Mapping[str, str] = field(default_factory=dict, compare=False)

    @classmethod
    def read(cls, store: Store) -> "Catalog":
        """Nothing can change a database that is open read-only, so its catalog is read once."""
        if not store.read_only:
            return cls._read(store)
        if store not in _UNCHANGING or store.closed:
            _UNCHANGING[store] = cls._read(store)
        return _UNCHANGING[store]

    @classmethod
    def _read(cls, store: Store) -> "Catalog":
        attributes: dict[tuple[str, str], dict[str, Attribute]] = defaultdict(dict)
        for row in named_rows(store, "SELECT * EXCLUDE (position) FROM attribute_catalog ORDER BY position"):
            owner = row.pop("family"), row.pop("type")
            row["derived_from"] = tuple(json.loads(row["derived_from"] or "[]"))
            attributes[owner][row["name"]] = Attribute(**row)

        def types(of: type[Attributed]) -> dict[str, Any]:
            rows = named_rows(store, f"SELECT * FROM {of.catalog_table} ORDER BY name")
            return {row["name"]: of(**row, attributes=attributes[of.family, row["name"]]) for row in rows}

        return cls(types(ObjectType), types(LinkType))

    @property
    def owners(self) -> list[Attributed]:
        return [*self.object_types.values(), *self.link_types.values()]

    def object_type(self, name: str) -> ObjectType:
        return require("type", name, self.object_types)

    def link_type(self, name: str) -> LinkType:
        if why := find(name, self.withheld_links):
            raise UsageError(why)
        return require("link", name, self.link_types)


def named_rows(store: Store, sql: str) -> Iterable[dict[str, Any]]:
    names, rows = store.table(sql)
    return (dict(zip(names, row, strict=True)) for row in rows)
