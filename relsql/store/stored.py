"""How values and keys are stored, whatever they came from."""

from collections.abc import Sequence

from relsql.store.catalog import default_kind

_STORED_AS = {
    '"NULL"': "VARCHAR",
    "NULL": "VARCHAR",
    "ENUM": "VARCHAR",
    "UUID": "VARCHAR",
    "JSON": "VARCHAR",
    "HUGEINT": "DECIMAL(38, 0)",
    "TIMESTAMP_S": "TIMESTAMP",
    "TIMESTAMP_MS": "TIMESTAMP",
    "TIMESTAMP_NS": "TIMESTAMP",
    "TIMESTAMPTZ_NS": "TIMESTAMP",
    "TIMESTAMP WITH TIME ZONE": "TIMESTAMP",
}


def stored(sql: str, sql_type: str) -> str:
    """A value as it is stored: NaN is NULL, a time with a zone is in UTC, and a category is its text."""
    if sql_type.endswith("]"):
        item = stored("__item", sql_type[: sql_type.rindex("[")])
        return f"list_transform({sql}, lambda __item: {item})"
    if sql_type in ("DOUBLE", "FLOAT"):
        return f"nullif({sql}, 'NaN'::{sql_type})"
    target = _STORED_AS.get(sql_type.partition("(")[0])
    return f"CAST({sql} AS {target})" if target else sql


def key_text(sql: str, sql_type: str) -> str:
    """A value as a key. The number 1.0 is the key `1`, and empty text is no key."""
    if sql_type in ("DOUBLE", "FLOAT") or sql_type.startswith("DECIMAL"):
        whole = f"TRY_CAST({sql} AS HUGEINT)"
        return f"CASE WHEN {sql} = {whole} THEN {whole}::VARCHAR ELSE {stored(sql, sql_type)}::VARCHAR END"
    if default_kind(sql_type) == "time":
        return f"replace({stored(sql, sql_type)}::VARCHAR, ' 00:00:00', '')"
    return f"nullif({sql}::VARCHAR, '')"


def composite_key(parts: Sequence[str]) -> str:
    """Keys joined with `|`, which is escaped within them. It is NULL if any part is."""
    if len(parts) == 1:
        return parts[0]
    return " || '|' || ".join(rf"replace(replace({part}, '\', '\\'), '|', '\|')" for part in parts)
