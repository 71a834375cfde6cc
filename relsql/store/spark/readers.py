"""Read users' files with DuckDB on the executors, a stretch a task, so that they read as on one machine."""

import glob
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from pyspark.sql import DataFrame
from sqlglot import exp

from relsql.errors import DataError
from relsql.sql.text import quote
from relsql.store.connection import Store
from relsql.store.spark.cluster import Cluster
from relsql.store.spark.dialect import called, duckdb_sql, unsupported
from relsql.store.spark.executors import Stretch
from relsql.store.spark.session import own_errors
from relsql.store.spark.sql_types import NULL, held_as

# How much of a file one task reads.
TEXT_BYTES = 64 * 2**20
PARQUET_ROWS = 1_000_000


def text(cluster: Cluster, query: exp.Expr, call: exp.Expr, types: Sequence[str]) -> DataFrame:
    """Keep the rows of a row-by-row query, in which `call` is the one read_csv."""
    files = _files(call)
    options = {each.this.name: duckdb_sql(each.expression) for each in call.expressions[1:] if each.this}
    plain = {"auto_detect": "FALSE", "header": "FALSE", "compression": "'none'"}.items() <= options.items()
    if len(files) != 1:
        raise unsupported("read_csv of several files")
    call.expressions[0].replace(exp.Placeholder(this="1"))
    path, first = files[0], duckdb_sql(query)
    if plain and (starts := range(0, path.stat().st_size, TEXT_BYTES))[1:]:
        call.set(
            "expressions", [each for each in call.expressions if not duckdb_sql(each).startswith("skip ")]
        )
        rest = duckdb_sql(query)
        stretches = [Stretch(rest if at else first, path, range(at, at + TEXT_BYTES)) for at in starts]
        # A cut that falls within a quoted value leaves its quote open, which DuckDB refuses.
        with suppress(DataError), own_errors():
            return cluster.kept(cluster.read(stretches, types))
    return cluster.kept(cluster.read([Stretch(first, path)], types))


def is_plain_parquet(call: exp.Expr) -> bool:
    """Whether a table function reads Parquet files, and adds no column of its own."""
    options = {duckdb_sql(each) for each in call.expressions[1:]} - {"union_by_name = TRUE"}
    return called(call) == "read_parquet" and options == {"hive_partitioning = FALSE"}


def parquet(local: Store, cluster: Cluster, call: exp.Expr, columns: Mapping[str, str]) -> DataFrame:
    """The rows of such a function, whose `columns` may not all be in every file."""
    stretches, source = [], "FROM read_parquet($1, hive_partitioning = false)"
    for path in _files(call):
        pattern = [glob.escape(str(path))]
        own = {row[0].lower() for row in local.rows(f"DESCRIBE {source}", pattern)}
        missing = {name for name in columns if name.lower() not in own}
        query = f"SELECT {as_held(columns, missing)} {source}"
        rows = local.value("SELECT num_rows FROM parquet_file_metadata($1)", pattern)
        if rows <= PARQUET_ROWS or "file_row_number" in own:
            stretches.append(Stretch(query, path))
            continue
        for at in range(0, rows, PARQUET_ROWS):
            stretches.append(
                Stretch(f"{query} WHERE file_row_number BETWEEN {at} AND {at + PARQUET_ROWS - 1}", path)
            )
    return cluster.read(stretches, list(columns.values()))


def as_held(columns: Mapping[str, str], missing: Collection[str] = ()) -> str:
    """A SELECT list for columns on their way to Spark. Nanoseconds are rounded, as when a value is stored."""
    for name, sql_type in columns.items():
        held_as(sql_type, f"The column {name},")
    types = {
        name: to.replace("TIMESTAMP_NS", "TIMESTAMP").replace(NULL, "INT") for name, to in columns.items()
    }
    return ", ".join(
        f"CAST({'NULL' if name in missing else quote(name)} AS {to})" for name, to in types.items()
    )


def _files(call: exp.Expr) -> list[Path]:
    pattern = call.expressions[0]
    found = sorted(glob.glob(pattern.name, recursive=True)) if pattern.is_string else []  # noqa: PTH207
    if not found:
        raise unsupported(f"Reading {duckdb_sql(pattern)[:80]}", "Give one path or pattern of mounted files.")
    return [Path(file).resolve() for file in found]
