"""DuckDB's types, and how Spark holds each."""

import re

from relsql.store.spark.dialect import unsupported

# Sums of whole numbers are HUGEINT. Spark adds them as BIGINT, and fails if they overflow.
INTEGERS = {
    "TINYINT": "TINYINT",
    "SMALLINT": "SMALLINT",
    "INTEGER": "INT",
    "BIGINT": "BIGINT",
    "HUGEINT": "BIGINT",
}
NULL = '"NULL"'

_HELD_AS = INTEGERS | {
    NULL: "INT",
    "UTINYINT": "SMALLINT",
    "USMALLINT": "INT",
    "UINTEGER": "BIGINT",
    "UBIGINT": "DECIMAL(20,0)",
    "BOOLEAN": "BOOLEAN",
    "FLOAT": "FLOAT",
    "DOUBLE": "DOUBLE",
    "VARCHAR": "STRING",
    "JSON": "STRING",
    "BLOB": "BINARY",
    "DATE": "DATE",
    "UUID": "STRING",
    **dict.fromkeys(("TIMESTAMP", "TIMESTAMP_S", "TIMESTAMP_MS", "TIMESTAMP_NS"), "TIMESTAMP_NTZ"),
    "TIMESTAMP WITH TIME ZONE": "TIMESTAMP",
}
_DECIMAL = re.compile(r"DECIMAL\((\d+), ?(\d+)\)")


def is_held(sql_type: str) -> bool:
    item = sql_type.replace("[]", "")
    return item in _HELD_AS or bool(_DECIMAL.fullmatch(item))


def held_as(sql_type: str, what: str = "A value") -> str:
    """The Spark type for one of DuckDB's. `what` starts the error where there is none."""
    if not is_held(sql_type):
        raise unsupported(f"{what} of type {sql_type}")
    if sql_type.endswith("[]"):
        return f"ARRAY<{held_as(sql_type[:-2])}>"
    return _HELD_AS.get(sql_type, sql_type)


def scale(sql_type: str) -> int | None:
    """The decimal places of an exact number. Any other type has None."""
    if match := _DECIMAL.fullmatch(sql_type):
        return int(match[2])
    return 0 if sql_type.removeprefix("U") in INTEGERS and is_held(sql_type) else None


def is_number(sql_type: str) -> bool:
    return sql_type in ("FLOAT", "DOUBLE") or scale(sql_type) is not None
