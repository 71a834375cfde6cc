"""Read users' files with DuckDB on the executors, a stretch a task, so that they read as on one machine."""

import glob
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from pyspark.sql import DataFrame
from sqlglot import exp

from relsql.errors import DataError
from relsql.store.connection import Store
from relsql.store.spark.cluster import Cluster
from relsql.store.spark.dialect import duckdb_sql, unsupported
from relsql.store.spark.executors import Stretch
from relsql.store.spark.session import own_errors
from relsql.store.sql import quote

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


def parquet(local: Store, cluster: Cluster, call: exp.Expr, columns: Mapping[str, str]) -> DataFrame:
    """The rows of a read_parquet, whose `columns` may not all be in every file."""
    stretches = []
    for path in _files(call):
        source = "read_parquet($1, hive_partitioning = false, file_row_number = true)"
        own = {row[0].lower() for row in local.rows(f"DESCRIBE FROM {source}", [glob.escape(str(path))])}
        listed = (
            f"CAST({quote(name) if name.lower() in own else 'NULL'} AS {to})" for name, to in columns.items()
        )
        query = f"SELECT {', '.join(listed)} FROM {source} WHERE file_row_number >= "
        rows = local.value("SELECT num_rows FROM parquet_file_metadata(?)", [glob.escape(str(path))])
        stretches += [
            Stretch(f"{query}{at} AND file_row_number < {at + PARQUET_ROWS}", path)
            for at in range(0, rows or 1, PARQUET_ROWS)
        ]
    return cluster.read(stretches, list(columns.values()))


def _files(call: exp.Expr) -> list[Path]:
    pattern = call.expressions[0]
    found = sorted(glob.glob(pattern.name, recursive=True)) if pattern.is_string else []  # noqa: PTH207
    if not found:
        raise unsupported(f"Reading {duckdb_sql(pattern)[:80]}", "Give one path or pattern of mounted files.")
    return [Path(file).resolve() for file in found]
