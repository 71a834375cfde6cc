"""Write temporary tables side by side as one file, a stretch of rows at a time.

DuckDB's own writers would rename columns that differ only in letter case.
"""

from collections.abc import Sequence
from pathlib import Path

from relsql.files import FORMULA_START
from relsql.sql.text import literal, quote
from relsql.store.connection import Store, Written

# How many values are held in memory at once, and make up one Parquet row group.
_CELLS = 16_000_000


def stream(store: Store, columns: Sequence[Written], path: Path) -> None:
    """Write Parquet or, under any other name, CSV. All the tables have the same rows, in the same order."""
    import pyarrow as pa
    from pyarrow import csv, parquet

    as_csv = path.suffix.lower() != ".parquet"
    selects = {}
    for table in dict.fromkeys(column.table for column in columns):
        types = store.columns(f"FROM {table}")
        selects[table] = ", ".join(_for_csv(*each) for each in types.items()) if as_csv else "*"

    def stretch(start: int, end: int) -> pa.Table:
        parts = {
            table: store.arrow(f"SELECT {listed} FROM {table} WHERE rowid >= {start} AND rowid < {end}")
            for table, listed in selects.items()
        }
        return pa.table([parts[each.table][each.column] for each in columns], [each.name for each in columns])

    count, size = store.value(f"SELECT count(*) FROM {columns[0].table}"), _CELLS // len(columns)
    writer = csv.CSVWriter if as_csv else parquet.ParquetWriter
    with pa.output_stream(path) as sink, writer(sink, stretch(0, 0).schema) as file:
        for start in range(0, count, size):
            file.write_table(stretch(start, start + size))


def _for_csv(name: str, sql_type: str) -> str:
    if sql_type == "VARCHAR":
        guarded = f"regexp_replace({quote(name)}, {literal(FORMULA_START)}, '''\\0')"
        return f"{guarded} AS {quote(name)}"
    return f"CAST({quote(name)} AS VARCHAR) AS {quote(name)}" if sql_type.endswith("]") else quote(name)
