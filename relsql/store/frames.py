"""Turn a pandas DataFrame, or anything that speaks Arrow, as Polars does, into an Arrow table."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import pyarrow as pa

from relsql.errors import UsageError


def to_arrow(frame: Any) -> pa.Table:
    """A frame's columns. A pandas index counts as columns where it has a name."""
    if hasattr(frame, "iloc") and hasattr(frame, "columns"):
        levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
        columns = [*((name, frame.index.get_level_values(name)) for name in levels), *frame.items()]
        return pa.table([to_array(values) for _, values in columns], names=[str(name) for name, _ in columns])
    try:
        table = pa.table(
            frame.collect() if hasattr(frame, "collect_schema") and hasattr(frame, "collect") else frame
        )
    except (TypeError, ValueError, pa.ArrowException) as error:
        raise UsageError(
            f"Give a Polars or pandas DataFrame or an Arrow table, not {type(frame).__name__}."
        ) from error
    return pa.table(list(map(_readable, table.columns)), names=table.column_names)


def to_array(values: Sequence[Any]) -> pa.Array:
    """One column. Values of mixed types, periods and intervals are all text, and 1.0 is then `1`."""
    with suppress(pa.ArrowException, OverflowError, TypeError):
        array = pa.array(values, from_pandas=True)
        if not isinstance(getattr(array.type, "value_type", array.type), pa.ExtensionType):
            return _readable(array)
    import pandas as pd

    texts = pd.Series(values, dtype=object).map(_as_text, na_action="ignore")
    return pa.array(texts, pa.string(), from_pandas=True)


def _readable(array: pa.Array) -> pa.Array:
    """DuckDB reads neither of these two kinds of number."""
    unread = pa.types.is_float16(array.type) or pa.types.is_decimal256(array.type)
    return array.cast(pa.float64()) if unread else array


def _as_text(value: Any) -> str:
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)
