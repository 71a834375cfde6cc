"""What runs on the executors: DuckDB, on one batch of values or one stretch of a file at a time."""

import glob
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
import pyarrow as pa

from relsql.store.duckdb_store import SETTINGS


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


@dataclass(frozen=True)
class Stretch:
    """A query on the file $1: the whole of `path`, or a copy of those of its lines that start in `within`."""

    query: str
    path: Path
    within: range | None = None


def read(
    stretches: Sequence[Stretch], schema: pa.Schema, numbers: Iterator[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    """The rows of the stretches with these numbers."""
    with _connected() as connection, TemporaryDirectory(prefix="relsql-") as folder:
        for each in (stretches[number] for batch in numbers for number in batch[0].to_pylist()):
            source = _cut(each.path, each.within, Path(folder, "stretch")) if each.within else each.path
            for batch in connection.sql(each.query, params=[glob.escape(str(source))]).to_arrow_reader(
                100_000
            ):
                yield batch.rename_columns(schema.names).cast(schema)


def _cut(path: Path, within: range, copy: Path) -> Path:
    with path.open("rb") as file:

        def next_line(position: int) -> int:
            file.seek(max(position - 1, 0))
            return file.tell() + len(file.readline()) if position else 0

        end, start = next_line(within.stop), next_line(within.start)
        file.seek(start)
        copy.write_bytes(file.read(end - start))
    return copy
