"""Features as a DataFrame, or streamed to a file without passing through pandas."""

from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from relsql.errors import UsageError
from relsql.features.aggregates.request import Plan
from relsql.files import FORMULA_START, PathLike, written_whole
from relsql.progress import task
from relsql.store.connection import Store
from relsql.store.sql import literal, quote

if TYPE_CHECKING:
    import pandas as pd

# How many values are held in memory at once, and make up one Parquet row group.
_CELLS = 16_000_000


def to_frame(plan: Plan) -> "pd.DataFrame":
    """Text is `category`. Truth values are `bool`, or `boolean` where some are missing."""
    import pandas as pd

    table = plan.builder.labelled(plan.features)
    # One conversion is the fastest, and it copies, so the frame is writable. Names go by position until then.
    frame = table.rename_columns([str(i) for i in range(table.num_columns)]).to_pandas(date_as_object=False)
    for position, feature in enumerate(plan.features, plan.n_labels):
        column = table.column(position)
        if pa.types.is_boolean(column.type) and column.null_count:
            frame[str(position)] = column.to_pandas(types_mapper=lambda _: pd.BooleanDtype())
        elif feature.categorical and feature.sort != "boolean" and not feature.is_list:
            frame[str(position)] = frame[str(position)].astype("category")
    frame = frame.set_index(list(frame.columns[: plan.n_labels]))
    frame.index.names, frame.columns = plan.builder.rows.labels, plan.names[plan.n_labels :]
    return frame


def write(plan: Plan, path: PathLike) -> int:
    """Write a `.parquet`, `.csv` or `.csv.gz` file, and return how many rows it has."""
    builder, name = plan.builder, Path(path).name.lower()
    if not name.endswith((".parquet", ".csv", ".csv.gz")):
        raise UsageError(f"Cannot tell the format of {path}. End its name in .parquet, .csv or .csv.gz.")
    as_csv, parts = not name.endswith(".parquet"), builder.parts(plan.features)
    # Results wait in temporary tables, which spill to disk. DuckDB's own writers would rename columns that
    # differ only in letter case.
    with written_whole(path) as draft, ExitStack() as stack, task("Computing features"):
        results = [stack.enter_context(builder.store.temporary(builder.sql(part))) for part in parts]

        def stretch(start: int, end: int) -> pa.Table:
            tables = [_stretch(builder.store, result, start, end, as_csv) for result in results]
            return builder.joined(plan.features, parts, tables).rename_columns(plan.names)

        count, size = builder.store.value(f"SELECT count(*) FROM {results[0]}"), _CELLS // len(plan.names)
        with pa.output_stream(draft) as sink, _writer(as_csv)(sink, stretch(0, 0).schema) as writer:
            for start in range(0, count, size):
                writer.write_table(stretch(start, start + size))
    return count


def _stretch(store: Store, table: str, start: int, end: int, as_csv: bool) -> pa.Table:
    columns = [_for_csv(*column) for column in store.columns(f"FROM {table}").items()] if as_csv else ["*"]
    return store.arrow(f"SELECT {', '.join(columns)} FROM {table} WHERE rowid >= {start} AND rowid < {end}")


def _writer(as_csv: bool) -> Callable[[Any, pa.Schema], Any]:
    from pyarrow import csv, parquet

    return csv.CSVWriter if as_csv else parquet.ParquetWriter


def _for_csv(name: str, sql_type: str) -> str:
    if sql_type == "VARCHAR":
        guarded = f"regexp_replace({quote(name)}, {literal(FORMULA_START)}, '''\\0')"
        return f"{guarded} AS {quote(name)}"
    return f"CAST({quote(name)} AS VARCHAR) AS {quote(name)}" if sql_type.endswith("]") else quote(name)
