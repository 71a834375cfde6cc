"""Turn a pandas DataFrame, or anything that speaks Arrow, into an Arrow table."""

from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from relsql.errors import UsageError


def to_arrow(frame: Any) -> pa.Table:
    """A frame's columns. A pandas index counts as columns where it has a name."""
    if not hasattr(frame, "iloc") or not hasattr(frame, "columns"):
        try:
            return pa.table(frame)
        except (TypeError, ValueError, pa.ArrowException) as error:
            raise UsageError(
                f"Give a pandas DataFrame or an Arrow table, not {type(frame).__name__}."
            ) from error
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    columns = [*((name, frame.index.get_level_values(name)) for name in levels), *frame.items()]
    return pa.table([to_array(values) for _, values in columns], names=[str(name) for name, _ in columns])


def to_array(values: Sequence[Any]) -> pa.Array:
    """One column. Where its values are of mixed types, they are all text, and 1.0 is `1`."""
    try:
        return pa.array(values, from_pandas=True)
    except (pa.ArrowException, OverflowError, TypeError):
        import pandas as pd

        return pa.array(
            pd.Series(values, dtype=object).map(_as_text, na_action="ignore"), pa.string(), from_pandas=True
        )


def _as_text(value: Any) -> str:
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)
