"""Keep the catalog true to the wide tables: what is declared of each attribute, and what is counted."""

import json
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any, Literal, TypeVar, cast, get_args

from relsql.errors import DataError, UsageError, one_of
from relsql.store.catalog import Attribute, Attributed, Kind, LinkType, default_kind, find
from relsql.store.connection import Store

Owner = TypeVar("Owner", bound=Attributed)

RESERVED = ("__id", "__key", "__source", "__target", "__row", "__reason", "__source_id", "__target_id")
# In `derived_from`, this marks a source that is not stored, such as a column that a mapping drops.
UNSTORED = "#"
# Past this many distinct values, an attribute's `n_levels` is NULL.
MAX_COUNTED_LEVELS = 10_000
# Each count(DISTINCT) in a query holds a hash table of its own.
_COUNTED_AT_ONCE = 64
_FIRST_ROWS = 50_000


@dataclass(frozen=True)
class Declared:
    """What a user says of a type's attributes, beyond their values."""

    # False says that the type has no time, and None says nothing.
    time: str | Literal[False] | None = None
    outcomes: Sequence[str] = ()
    known_at: Mapping[str, str] = field(default_factory=dict)
    kinds: Mapping[str, str] = field(default_factory=dict)
    derive: Mapping[str, str] = field(default_factory=dict)
    # What a stored attribute was computed from. A derived one's expression shows its own.
    derived_from: Mapping[str, Sequence[str]] = field(default_factory=dict)
    # The columns whose values are the keys of other objects, each with their type's name or with "".
    entities: Mapping[str, str] = field(default_factory=dict)

    @property
    def names(self) -> list[str]:
        """Every attribute that is spoken of."""
        names = [
            self.time,
            *self.outcomes,
            *self.known_at,
            *self.known_at.values(),
            *self.kinds,
            *self.entities,
        ]
        return [name for name in names if name]

    @property
    def times(self) -> list[str]:
        """The attributes that say when something happened or became known."""
        return [name for name in (self.time, *self.known_at.values()) if name]

    def __or__(self, other: "Declared") -> "Declared":
        return Declared(
            self.time if other.time is None else other.time,
            (*self.outcomes, *other.outcomes),
            {**self.known_at, **other.known_at},
            {**self.kinds, **other.kinds},
            {**self.derive, **other.derive},
            {
                name: (*self.derived_from.get(name, ()), *other.derived_from.get(name, ()))
                for name in (*self.derived_from, *other.derived_from)
            },
            {**self.entities, **other.entities},
        )


@dataclass(frozen=True)
class Rows:
    """A query with attributes, a distinct `__row` from 0, and as text `__key` or `__source` and `__target`.

    `place` names a `__row` for an error, as in "movies.csv, line 41".
    """

    sql: str
    place: Callable[[int], str] = "row {}".format
    declared: Declared = field(default_factory=Declared)


def check_name(what: str, name: str) -> None:
    if not isinstance(name, str) or not name.strip() or "\0" in name:
        raise UsageError(f"{name!r} cannot be the name of {what}.")
    if name.lower() in RESERVED or re.fullmatch(r"__c\d+", name.lower()):
        raise UsageError(f"{name!r} cannot be the name of {what}: relsql keeps it for itself. Rename it.")


def attribute_columns(store: Store, sql: str) -> dict[str, str]:
    """The name and SQL type of each attribute in a query."""
    return {name: sql_type for name, sql_type in store.columns(sql).items() if name not in RESERVED}


def rewrite(store: Store, owner: Owner, sql: str) -> Owner:
    """Make a query's rows the type's table."""
    store.execute(f"CREATE OR REPLACE TABLE {owner.table} AS {sql}")
    return described(store, owner)


def described(store: Store, owner: Owner) -> Owner:
    """The type with the attributes that its table has. One that stays keeps what was declared of it."""
    attributes = {}
    for name, sql_type in attribute_columns(store, f"FROM {owner.table}").items():
        kind = default_kind(sql_type)
        old = find(name, owner.attributes) or Attribute(name, kind, sql_type, 0, None)
        kept_kind = old.kind if default_kind(old.sql_type) == kind else kind
        attributes[name] = replace(old, name=name, kind=kept_kind, sql_type=sql_type)
    return replace(owner, attributes=attributes)


def declare(owner: Owner, declared: Declared) -> Owner:
    """The type with all that is declared of its attributes, each checked against its column."""
    attributes = dict(owner.attributes)

    def change(name: str, **changes: Any) -> None:
        name = owner.attribute(name).name
        attributes[name] = replace(attributes[name], **changes)

    for name in declared.outcomes:
        change(name, outcome=True)
    for name, moment in declared.known_at.items():
        change(name, known_at=owner.attribute(moment).name)
    for name, reads in declared.derived_from.items():
        sources = (read if read.startswith(UNSTORED) else owner.attribute(read).name for read in reads)
        change(name, derived_from=(*owner.attribute(name).derived_from, *sources))
    # A column that one table dropped may have been kept by another, or added since.
    loaded = {UNSTORED + name.lower(): name for name, each in attributes.items() if not each.derived_from}
    for name in [name for name, each in attributes.items() if each.derived_from]:
        sources = (loaded.get(read.lower(), read) for read in attributes[name].derived_from)
        change(name, derived_from=tuple(dict.fromkeys(sources)))
    for name, kind in declared.kinds.items():
        change(name, kind=_checked_kind(owner, owner.attribute(name), kind))
    if declared.time is not None:
        time = owner.attribute(declared.time).name if declared.time else None
        owner = replace(owner, time=time, timeless=time is None)
    for moment in filter(None, [owner.time, *(attribute.known_at for attribute in attributes.values())]):
        _check_time(owner, owner.attribute(moment))
    return replace(owner, attributes=attributes)


def declared_of(owner: Attributed) -> Declared:
    """All that is declared of a type's attributes."""
    attributes = owner.attributes.values()
    return Declared(
        time=False if owner.timeless else owner.time,
        outcomes=[a.name for a in attributes if a.outcome],
        known_at={a.name: a.known_at for a in attributes if a.known_at},
        kinds={a.name: a.kind for a in attributes if a.kind != default_kind(a.sql_type)},
        derive={a.name: a.expression for a in attributes if a.expression},
        derived_from={
            a.name: list(a.derived_from) for a in attributes if a.derived_from and not a.expression
        },
    )


def carried(old: Attributed, declared: Declared, loaded: Sequence[str], derived: Sequence[str]) -> Declared:
    """Those of a type's declarations that hold for new rows, with these loaded and derived attributes.

    Nothing becomes easier to see: an attribute that has lost its time of knowing is an outcome.
    """
    have = {name.lower() for name in [*loaded, *derived]}
    derive: dict[str, str] = {}
    while more := {
        name: text
        for name, text in declared.derive.items()
        if name.lower() not in have and all(read.lower() in have for read in old.attribute(name).derived_from)
    }:
        derive |= more
        have |= set(map(str.lower, more))
    # A derived attribute that now comes as a column still gives its sources away.
    sources = {name: old.attribute(name).derived_from for name in declared.derive} | dict(
        declared.derived_from
    )
    undated = [name for name, moment in declared.known_at.items() if moment.lower() not in have]
    return Declared(
        time=None if declared.time and declared.time.lower() not in have else declared.time,
        outcomes=[name for name in [*declared.outcomes, *undated] if name.lower() in have],
        known_at={a: b for a, b in declared.known_at.items() if a.lower() in have and a not in undated},
        kinds={name: kind for name, kind in declared.kinds.items() if name.lower() in have},
        derive={name: text for name, text in declared.derive.items() if name in derive},
        derived_from={
            name: [r if r.lower() in have or r.startswith(UNSTORED) else UNSTORED + r for r in reads]
            for name, reads in sources.items()
            if name.lower() in map(str.lower, loaded)
        },
    )


def record(store: Store, owner: Owner, changed: Iterable[str] | None = None) -> Owner:
    """Count a type's rows and its `changed` attributes (by default all), and write its catalog rows."""
    owner = recounted(store, owner, changed)
    forget(store, owner)
    insert(store, owner.catalog_table, [_fields_in(store.columns(f"FROM {owner.catalog_table}"), owner)])
    columns = store.columns("FROM attribute_catalog")
    rows = [
        _fields_in(columns, attribute)
        | {"family": owner.family, "type": owner.name, "position": position}
        | {"derived_from": json.dumps(attribute.derived_from) if attribute.derived_from else None}
        for position, attribute in enumerate(owner.attributes.values())
    ]
    insert(store, "attribute_catalog", rows)
    return owner


def recounted(store: Store, owner: Owner, changed: Iterable[str] | None = None) -> Owner:
    """The type with its rows counted again, and its `changed` attributes (by default all)."""
    names = owner.attributes if changed is None else changed
    counted = _counted(store, owner, [owner.attribute(name) for name in names])
    return replace(owner, attributes={**owner.attributes, **counted}, **_sizes(store, owner))


def forget(store: Store, owner: Attributed) -> None:
    """Delete a type's catalog rows."""
    store.execute(f"DELETE FROM {owner.catalog_table} WHERE name = ?", [owner.name])
    store.execute("DELETE FROM attribute_catalog WHERE family = ? AND type = ?", [owner.family, owner.name])


def insert(store: Store, table: str, rows: Sequence[Mapping[str, Any]]) -> None:
    """Add a few rows to a fixed table, in one statement."""
    if rows:
        columns = ", ".join(f'unnest(?) AS "{name}"' for name in rows[0])
        store.execute(
            f"INSERT INTO {table} BY NAME SELECT {columns}", [[row[name] for row in rows] for name in rows[0]]
        )


def _fields_in(columns: Iterable[str], item: Attributed | Attribute) -> dict[str, Any]:
    return {name: getattr(item, name) for name in columns if hasattr(item, name)}


def _checked_kind(owner: Attributed, attribute: Attribute, kind: str) -> Kind:
    one_of("kind", kind, get_args(Kind))
    fits = kind in ("categorical", "text", default_kind(attribute.sql_type))
    if not fits:
        raise DataError(f"{owner.name}.{attribute.name} holds {attribute.sql_type}, so it cannot be {kind}.")
    return cast(Kind, kind)


def _check_time(owner: Attributed, attribute: Attribute) -> None:
    if attribute.is_list or default_kind(attribute.sql_type) not in ("time", "numeric"):
        raise DataError(
            f"{owner.name}.{attribute.name} holds {attribute.sql_type}, but a time must be a date, "
            "a timestamp or a number."
        )


def _sizes(store: Store, owner: Attributed) -> dict[str, Any]:
    count = store.value(f"SELECT count(*) FROM {owner.table}")
    if not isinstance(owner, LinkType):
        return {"n_objects": count}

    # Most link types that have such a group show it in their first rows.
    tables = (
        [f"(FROM {owner.table} LIMIT {_FIRST_ROWS})", owner.table] if count > _FIRST_ROWS else [owner.table]
    )

    def n_ends(end: str, other: str) -> int | None:
        """How many objects are at one end, unless one of them is linked to two others."""
        for rows in tables:
            groups = f"SELECT min({other}) < max({other}) AS many FROM {rows} GROUP BY {end}"
            [(n, many)] = store.rows(f"SELECT count(*), bool_or(many) FROM ({groups})")
            if many:
                return None
        return n

    def repeat(rows: str) -> bool:
        pairs = f"SELECT DISTINCT __source, __target FROM {rows}"
        return store.value(f"SELECT count(*) FROM ({pairs})") < (
            count if rows == owner.table else _FIRST_ROWS
        )

    sources, targets = n_ends("__source", "__target"), n_ends("__target", "__source")
    pairs = targets if sources is None else sources
    return {
        "n_links": count,
        "one_target": sources is not None,
        "one_source": targets is not None,
        "repeats": any(map(repeat, tables)) if pairs is None else pairs < count,
    }


def _counted(store: Store, owner: Attributed, attributes: list[Attribute]) -> dict[str, Attribute]:
    counted = {}
    remaining = iter(attributes)
    while batch := list(islice(remaining, _COUNTED_AT_ONCE)):
        known = store.value(f"SELECT [{', '.join(f'count({a.column})' for a in batch)}] FROM {owner.table}")
        levels = _levels(store, owner, batch, large=max(known) > _FIRST_ROWS)
        for attribute, n_known, n_levels in zip(batch, known, levels, strict=True):
            counted[attribute.name] = replace(attribute, n_known=n_known, n_levels=n_levels)
    return counted


def _levels(store: Store, owner: Attributed, attributes: list[Attribute], large: bool) -> list[int | None]:
    """Each attribute's number of distinct values; for a list, of distinct elements."""

    def distinct(among: list[Attribute], rows: str, count: str) -> dict[str, int]:
        terms = [
            f"(SELECT {count.format('item')} FROM (SELECT unnest({a.column}) AS item FROM {rows}))"
            if a.is_list
            else count.format(a.column)
            for a in among
        ]
        counts = store.rows(f"SELECT {', '.join([*terms, 'count(*)'])} FROM {rows}")[0]
        return {attribute.name: n for attribute, n in zip(among, counts, strict=False)}

    # Estimates rule out names and titles first, so that no large hash table is built. They err by far
    # less than the margin.
    few = attributes
    for rows in (f"(FROM {owner.table} LIMIT {_FIRST_ROWS})", owner.table) if large else ():
        estimates = distinct(few, rows, "approx_count_distinct({})")
        few = [attribute for attribute in few if estimates[attribute.name] <= 3 * MAX_COUNTED_LEVELS]
    exact = distinct(few, owner.table, "count(DISTINCT {})")
    levels = (exact.get(attribute.name) for attribute in attributes)
    return [n if n is not None and n <= MAX_COUNTED_LEVELS else None for n in levels]
