"""What runs on the executors: DuckDB, on one batch of values or one stretch of a file at a time."""

import glob
from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
import pyarrow as pa

from relsql.store.connection import SETTINGS


def _connected() -> duckdb.DuckDBPyConnection:
    connection = duckdb.connect(config={"threads": 1})
    for name, value in SETTINGS.items():
        connection.execute(f"SET {name} = '{value}'")
    return connection


def evaluated(
    sql: str, inputs: Sequence[tuple[str, str]], result: pa.DataType, batches: Iterator[Sequence[pa.Array]]
) -> Iterator[pa.Array]:
    """An expression's value on each row. `inputs` has the name and type of each array in a batch."""
    typed = ", ".join(f"CAST({name} AS {sql_type}) AS {name}" for name, sql_type in inputs)
    query = f"SELECT {sql} FROM (SELECT {typed}, __place FROM batch) ORDER BY __place"
    with _connected() as connection:
        for arrays in batches:
            names = [*(name for name, _ in inputs), "__place"]
            connection.register("batch", pa.table([*arrays, pa.arange(0, len(arrays[0]))], names=names))
            yield connection.sql(query).to_arrow_table()[0].cast(result).combine_chunks()


def read_stretch(
    queries: Sequence[str], path: Path, size: int | None, schema: pa.Schema, numbers: Iterator[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    """The rows of the lines that start in each numbered stretch of `size` bytes, or of the whole file.

    The first of the `queries` is for the file's start, and the last for the rest. Each reads the file $1.
    """
    with _connected() as connection, TemporaryDirectory(prefix="relsql-") as folder:
        for number in (number for batch in numbers for number in batch[0].to_pylist()):
            source = _cut(path, number * size, size, Path(folder, "stretch")) if size else path
            query = queries[-1 if number else 0]
            for batch in connection.execute(query, [glob.escape(str(source))]).to_arrow_reader(100_000):
                yield batch.rename_columns(schema.names).cast(schema)


def _cut(path: Path, start: int, size: int, copy: Path) -> Path:
    with path.open("rb") as file:

        def next_line(position: int) -> int:
            file.seek(max(position - 1, 0))
            return file.tell() + len(file.readline()) if position else 0

        end, first = next_line(start + size), next_line(start)
        file.seek(first)
        copy.write_bytes(file.read(end - first))
    return copy
