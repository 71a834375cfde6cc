"""SQL for the keys that a table's rows have, or name."""

from collections.abc import Sequence

from relsql.errors import DataError
from relsql.load.staged import Column, Staged
from relsql.load.text.column_types import among, markers_in, text_value
from relsql.sql.text import literal
from relsql.store.catalog import ObjectType
from relsql.store.stored import key_text

_EXACT_BELOW = {"DOUBLE": 2**53, "FLOAT": 2**24}
_WHOLE_FLOAT = r"'-?\d+\.0'"


def own_key(staged: Staged, column: Column) -> str:
    """An object's key: its text as it stands, unless the whole column is integers saved as floats."""
    if limit := _EXACT_BELOW.get(column.sql_type):
        large = f"abs({column.sql}) > {limit} AND NOT isnan({column.sql})"
        for row, value in staged.store.rows(
            f"SELECT __row, {column.sql} FROM {staged.rows} WHERE {large} LIMIT 1"
        ):
            raise DataError(
                f"{staged.place(row)}: the key {value!r} in {column.name} is a float too large to be exact. "
                "Read that column as text or as integers."
            )
    if column.from_text and not staged.store.rows(
        f"SELECT 1 FROM {staged.table} WHERE NOT regexp_full_match({column.sql}, {_WHOLE_FLOAT}) LIMIT 1"
    ):
        return f"{column.sql}[:-3]"
    return _as_written(column)


def _as_written(column: Column) -> str:
    return column.sql if column.from_text else key_text(column.sql, column.sql_type)


def named_key(staged: Staged, column: Column, owner: ObjectType | None) -> str:
    """The key of an object that a row refers to. Here text may mean "missing", and `1.0` may mean `1`."""
    if column.sql_type != "VARCHAR":
        return own_key(staged, column)
    found = markers_in(staged, column)
    keys = _keys_among(staged, owner, found) if owner and found else []
    if owner is None or (owner.implied and not keys):
        sql = text_value(staged, column, is_key=True) if column.from_text else _as_written(column)
    elif missing := [marker for marker in found if marker not in keys]:
        sql = f"if({among(column.sql, missing)}, NULL, {column.sql})"
    else:
        sql = _as_written(column)
    if _went_through_float(staged, column, sql, owner):
        return f"if(regexp_full_match({sql}, {_WHOLE_FLOAT}), {sql}[:-3], {sql})"
    return sql


def split_sql(text: str, separator: str) -> str:
    """The trimmed, non-empty items of a cell that holds a list."""
    items = f"list_transform(string_split({text}, {literal(separator)}), lambda __item: trim(__item))"
    return f"list_filter({items}, lambda __item: __item <> '')"


def _keys_among(staged: Staged, owner: ObjectType, texts: Sequence[str]) -> list[str]:
    return [
        key for (key,) in staged.store.rows(f"SELECT __key FROM {owner.table} WHERE {among('__key', texts)}")
    ]


def _went_through_float(staged: Staged, column: Column, sql: str, owner: ObjectType | None) -> bool:
    def any_row(table: str, condition: str) -> bool:
        return bool(staged.store.rows(f"SELECT 1 FROM {table} WHERE {condition} LIMIT 1"))

    # With no key that starts as a number does, there is none to mend towards. A range skips most blocks.
    if owner and not owner.implied and not any_row(owner.table, "__key >= '-' AND __key < ':'"):
        return False
    if ("float", column) not in staged.known:
        staged.known["float", column] = any_row(staged.table, f"suffix({column.sql}, '.0')")
    if not staged.known["float", column] or (owner and any_row(owner.table, "suffix(__key, '.0')")):
        return False
    # With no keys to compare with, 1.0 beside 1.1 is a version, not an integer.
    return bool(owner and not owner.implied) or not any_row(
        staged.table, f"NOT regexp_full_match({sql}, '-?\\d+(\\.0)?')"
    )
