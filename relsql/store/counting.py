"""Count what the catalog says of a type: its rows, the shape of its links, and its attributes' levels."""

from dataclasses import replace
from itertools import islice
from typing import Any

from relsql.store.catalog import Attribute, Attributed, LinkType
from relsql.store.connection import Store

# Past this many distinct values, an attribute's `n_levels` is NULL.
MAX_COUNTED_LEVELS = 10_000
# Each count(DISTINCT) in a query holds a hash table of its own.
_COUNTED_AT_ONCE = 64
_FIRST_ROWS = 50_000


def sizes(store: Store, owner: Attributed) -> dict[str, Any]:
    """The counted fields of an object type or a link type."""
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


def counted_attributes(store: Store, owner: Attributed, attributes: list[Attribute]) -> dict[str, Attribute]:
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
