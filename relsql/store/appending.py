"""Put new rows or values beside stored ones, and refuse those that do not belong with them."""

from collections.abc import Sequence

from relsql.errors import DataError, UsageError, unknown_name
from relsql.sql.text import quote
from relsql.store.catalog import Attribute, Attributed, LinkType, ObjectType, default_kind, find
from relsql.store.connection import Store
from relsql.store.declarations import Owner
from relsql.store.records import RESERVED, NewRows, attribute_columns, rewrite
from relsql.store.stored import key_text


def extended(
    store: Store, old: Owner, numbered: str, offered: str | None = None, *, replacing: bool = False
) -> Owner:
    """Rewrite the table with more rows. A column widens as it must, but never from one kind to another.

    The new rows may be only some of those `offered`. When `replacing`, one with a stored id takes that place.
    """
    columns = list(store.columns(numbered))
    new = [name for name in columns if name not in RESERVED]
    for name in new:
        if not find(name, old.attributes):
            error = unknown_name("attribute", name, old.attributes, f"of {old.name} in the new rows")
            raise DataError(f"{error} Rename or drop the column, or add the attribute first.")
    # A column with no values has no type worth keeping.
    filled = {old.attribute(name).name: name for name in with_values(store, old, offered or numbered, new)}
    blank = [name for name in filled if not old.attributes[name].n_known]
    unused = [name for name in new if name not in filled.values()]
    staying = f"(FROM {old.table} ANTI JOIN ({numbered}) USING (__id))" if replacing else old.table
    both = f"{_without(staying, blank)} UNION ALL BY NAME {_without(f'({numbered})', unused)}"
    widened = {name.lower(): sql_type for name, sql_type in store.columns(both).items()}
    for name in filled:
        _check_kept(store, old, old.attributes[name], widened[name.lower()])
    names = map(quote, [*(name for name in columns if name in RESERVED), *old.attributes])
    sql = f"SELECT {', '.join(f'{name} AS {name}' for name in names)} FROM ({both})"
    return rewrite(store, old, f"{sql} ORDER BY __id" if replacing else sql)


def updated(store: Store, old: ObjectType, numbered: str) -> ObjectType:
    """As `extended`, but a row with a stored key gives that object new values, in the columns that it has."""
    given = attribute_columns(store, numbered)
    others = [
        each.column for each in old.attributes.values() if not (each.expression or find(each.name, given))
    ]
    rows = (
        f"SELECT new.* REPLACE (coalesce(old.__id, new.__id) AS __id){''.join(f', old.{c}' for c in others)} "
        f"FROM ({numbered}) AS new LEFT JOIN {old.table} AS old USING (__key)"
    )
    with store.temporary(rows) as table:
        return extended(store, old, f"FROM {table}", replacing=True)


def changes(store: Store, old: Attributed, rows: str, pairs: str) -> tuple[int, dict[str, int]]:
    """How many new `rows` stand for stored ones, and in how many of them each attribute has another value.

    `pairs` joins the two, as `new` and `old`.
    """
    types = attribute_columns(store, rows)
    shared = {name: each for name in types if (each := find(name, old.attributes))}
    terms = "".join(
        f", count(CASE WHEN {key_text(f'new.{quote(name)}', types[name])} IS DISTINCT FROM "
        f"{key_text(f'old.{each.column}', each.sql_type)} THEN 1 END)"
        for name, each in shared.items()
    )
    [(count, *changed)] = store.rows(f"SELECT count(*){terms} FROM {pairs}")
    return count, {each.name: n for each, n in zip(shared.values(), changed, strict=True) if n}


def derived_last(owner: Attributed, names: list[str]) -> list[str]:
    return sorted(
        names, key=lambda name: name in owner.attributes and bool(owner.attributes[name].expression)
    )


def filling(store: Store, owner: ObjectType, rows: NewRows, names: Sequence[str]) -> list[str]:
    """Those columns that have values to fill in. Refuse one that would change a stored value."""
    if not (names := with_values(store, owner, rows.sql, names)):
        return []
    clashes = ", ".join(f"min(CASE WHEN new.{c} <> old.{c} THEN __row END)" for c in map(quote, names))
    [firsts] = store.rows(
        f"SELECT {clashes} FROM ({rows.sql}) AS new JOIN {owner.table} AS old USING (__key)"
    )
    for name, row in zip(names, firsts, strict=True):
        if row is not None:
            key = store.value(f"SELECT __key FROM ({rows.sql}) WHERE __row = {row}")
            raise DataError(
                f"{rows.place(row)}: {owner.name} {key!r} already has another {name}. Use --update."
            )
    return names


def check_new_keys(store: Store, old: ObjectType, rows: NewRows) -> None:
    for row, key, count in store.rows(
        f"SELECT __row, __key, count(*) OVER () FROM ({rows.sql}) SEMI JOIN {old.table} USING (__key) "
        "ORDER BY __row LIMIT 1"
    ):
        more = f" (as are {count - 1:,} more)" if count > 1 else ""
        raise DataError(
            f"{rows.place(row)}: duplicate key {key!r}: that {old.name} is already in the database{more}.\n"
            "Append only new rows, or give --update to overwrite the stored ones (in Python, update=True)."
        )


def check_padding(store: Store, old: ObjectType, rows: NewRows) -> None:
    """Refuse keys that are stored ones less their leading zeros, as a spreadsheet saves them."""
    if old.implied or not store.rows(f"SELECT 1 FROM {old.table} WHERE __key > '0' AND __key < '1' LIMIT 1"):
        return
    digits = f"FROM {old.table} WHERE regexp_full_match(__key, '[0-9]+')"
    [(shortest, longest)] = store.rows(f"SELECT min(length(__key)), max(length(__key)) {digits}")
    # Where stored keys differ in length, 1 and 01 may well be two codes.
    if not longest or shortest < longest:
        return
    for row, key in store.rows(
        f"SELECT __row, __key FROM ({rows.sql}) WHERE length(__key) < {longest} "
        f"AND lpad(__key, {longest}, '0') IN (SELECT __key {digits}) ORDER BY __row LIMIT 1"
    ):
        raise DataError(
            f"{rows.place(row)}: the key {key!r} looks like the stored {key.zfill(longest)!r} without its "
            f"leading zeros, and would be a second {old.name}. Save that column as text."
        )


def check_same_ends(old: LinkType, new: LinkType) -> None:
    if old.path:
        raise UsageError(f"{old.name} is derived from the path {old.path}, so no links can be added to it.")
    if old.entity_column != new.entity_column:
        raise UsageError(
            f"The links {old.name} come from {old.source_type}.{old.entity_column}, so none can be added "
            f"to them. Add rows to {old.source_type} instead."
        )
    ends = [f"{link.source_type} to {link.target_type}" for link in (old, new)]
    if ends[0].lower() != ends[1].lower():
        raise UsageError(f"{old.name} links {ends[0]}, not {ends[1]}.")


def _check_kept(store: Store, owner: Attributed, old: Attribute, sql_type: str) -> None:
    """Beside floats, a large integer would be rounded."""
    if sql_type == old.sql_type or not old.n_known:
        return
    rounded = f"TRY_CAST(CAST({old.column} AS {sql_type}) AS {old.sql_type}) IS DISTINCT FROM {old.column}"
    for (value,) in store.rows(f"SELECT {old.column} FROM {owner.table} WHERE {rounded} LIMIT 1"):
        raise DataError(
            f"The new rows would make {owner.name}.{old.name} {sql_type}, which cannot hold its value "
            f"{value}. Give that column as {old.sql_type}."
        )


def _without(relation: str, names: Sequence[str]) -> str:
    excluded = f" EXCLUDE ({', '.join(map(quote, names))})" if names else ""
    return f"SELECT *{excluded} FROM {relation}"


def with_values(store: Store, owner: Attributed, sql: str, names: Sequence[str]) -> list[str]:
    """Those new columns that have values to put beside the stored ones. Refuse values of another kind."""
    if not names:
        return []
    types = store.columns(sql)
    [counts] = store.rows(f"SELECT {', '.join(f'count({quote(name)})' for name in names)} FROM ({sql})")
    for name, count in zip(names, counts, strict=True):
        old, column = owner.attribute(name), quote(name)
        if old.expression:
            raise DataError(f"{owner.name}.{old.name} is derived, so it takes no values. Drop that column.")
        sorts = {(default_kind(t), t.endswith("]"), t == "BOOLEAN") for t in (types[name], old.sql_type)}
        if count and old.n_known and len(sorts) > 1:
            value = store.value(f"SELECT {column}::VARCHAR FROM ({sql}) WHERE {column} IS NOT NULL LIMIT 1")
            raise DataError(
                f"{owner.name}.{old.name} holds {old.sql_type}, but the new rows have {types[name]}, "
                f"such as {value!r}."
            )
    return [name for name, count in zip(names, counts, strict=True) if count]
