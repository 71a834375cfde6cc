"""A store whose tables are on a Spark cluster."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa
from pyspark.sql import SparkSession
from sqlglot import exp

from relsql.errors import DataError, StorageError, UsageError
from relsql.sql.text import Parameters, quote
from relsql.store import folders
from relsql.store.connection import Result, Store, Written
from relsql.store.duckdb_store import DuckDBStore
from relsql.store.spark import dialect
from relsql.store.spark.cluster import Cluster
from relsql.store.spark.dialect import unsupported
from relsql.store.spark.opening import open_tables
from relsql.store.spark.tables import ClusterTable
from relsql.store.spark.writes import Write

_SMALL_RESULT = 2**16
_LOCAL = re.compile(r"\s*(CHECKPOINT|DESCRIBE|SHOW)\b[^;]*", re.IGNORECASE)


class SparkStore(Store):
    """Over a folder that `export` wrote, or an empty one, to which `save` writes the first change.

    With no folder, the tables last as long as the store. One at a URI, given as text, can only be read.
    """

    max_fetched = 50_000_000

    def __init__(
        self,
        place: Path | str | None,
        spark: SparkSession | str,
        save: Callable[[Store, Path], object],
        *,
        read_only: bool = False,
        **limits: Any,
    ) -> None:
        path = place if isinstance(place, Path) else None
        manifest = folders.read(path, must_exist=read_only) if path else None
        self._cluster, self._local = Cluster(spark), DuckDBStore(**limits)
        super().__init__(path, read_only)
        self._save, self._depth = save, 0
        with self._cluster.statement():
            if isinstance(place, str):
                self.place, manifest = place, folders.checked(place, self._cluster.listing(place))
            self._tables = open_tables(self._local, self._cluster, manifest)
        self._written, self._changed = manifest is not None, False

    def close(self) -> None:
        self.closed = True
        self._tables.stored.clear()
        self._tables.recent.clear()
        self._local.close()

    def columns(self, sql: str) -> dict[str, str]:
        return self._local.columns(sql)

    @contextmanager
    def registered(self, table: pa.Table) -> Iterator[str]:
        with self._local.registered(table) as name:
            yield name

    @contextmanager
    def packed(self, sql: str, scratch: Path) -> Iterator[str]:
        with self.temporary(sql) as name:
            yield name

    def catalog_table(self, name: str) -> str:
        table = f"__catalog_{next(self._serial)}"
        try:
            with self._cluster.statement():
                frame, empty = self._cluster.catalog_table(name)
        except UsageError as error:
            raise DataError(f"Cannot read the table {name}: {error.__cause__}".splitlines()[0]) from error
        with self._local.registered(empty) as columns:
            self._local.execute(f"CREATE TEMPORARY TABLE {table} AS FROM {columns}")
        self._tables.stored[table] = ClusterTable.of(frame, ordered=False)
        return table

    @contextmanager
    def transaction(self) -> Iterator[None]:
        before = dict(self._tables.stored)
        self._depth += 1
        try:
            with self._local.transaction():
                yield
                if self._depth == 1 and self._changed and self.path:
                    self._save(self, self.path)
                    self._written = True
        except BaseException:
            self._tables.stored = before
            raise
        finally:
            self._depth -= 1
            self._changed &= bool(self._depth)

    def check_writable(self) -> None:
        if self._written:
            raise unsupported(
                f"Changing {self.place}, which is written once,",
                "Put the change in a mapping, and load that into a new folder.",
            )
        super().check_writable()

    def to_parquet(self, sql: str, path: Path, names: Sequence[str] = ()) -> None:
        columns = self.columns(sql)
        with self._cluster.statement():
            frame = self._tables.frame(dialect.parse(sql), list(enumerate(columns.values())))
            self._cluster.to_parquet(frame, names or list(columns), path)

    def write(self, columns: Sequence[Written], path: Path) -> None:
        if path.suffix.lower() != ".parquet":
            raise unsupported("Writing CSV", "Name a .parquet folder.")
        first, *others = dict.fromkeys(column.table for column in columns)
        joins = "".join(f" JOIN {table} ON {table}.rowid = {first}.rowid" for table in others)
        listed = ", ".join(f"{each.table}.{quote(each.column)} AS c{i}" for i, each in enumerate(columns))
        sql = f"SELECT {listed} FROM {first}{joins}" + (f" ORDER BY {first}.rowid" if others else "")
        self.to_parquet(sql, path, [column.name for column in columns])

    def fetch(
        self, sql: str, parameters: Parameters, take: Callable[[duckdb.DuckDBPyConnection], Result]
    ) -> Result:
        if _LOCAL.fullmatch(sql) or (
            self._depth and sql.startswith(("CREATE OR REPLACE VIEW", "COMMENT ON VIEW"))
        ):
            return self._local.fetch(sql, parameters, take)
        try:
            tree = dialect.parse(sql)
        except UsageError:
            # If it is not valid in DuckDB either, that is the better message.
            self._local.check_syntax(sql)
            raise
        if not isinstance(tree, exp.Query | exp.Values):
            count = self._change(Write(self._local, self._tables, tree, sql), parameters)
            return self._local.fetch(f'SELECT CAST({count} AS BIGINT) AS "Count"', None, take)
        if not self._tables.are_read_by(tree):
            return self._local.fetch(sql, parameters, take)
        described = self._local.rows(f"DESCRIBE {sql}", parameters)
        tree = dialect.bound(sql, parameters, self._local) if parameters else tree
        columns = [(i, row[1]) for i, row in enumerate(described)]
        with self._statement():
            rows = self._tables.recent.recall(
                tree,
                self._tables.stored,
                "rows",
                lambda: self._tables.frame(tree, columns).toArrow(),
                lambda rows: rows.nbytes < _SMALL_RESULT,
            )
        typed = ", ".join(f"CAST(c{i} AS {row[1]}) AS {quote(row[0])}" for i, row in enumerate(described))
        with self._local.registered(rows) as name:
            return self._local.fetch(f"SELECT {typed} FROM {name}", None, take)

    def _change(self, write: Write, parameters: Parameters) -> int:
        if write.lasting:
            self.check_writable()
            if not self._depth:
                raise unsupported("Changing a table by SQL")
            self._changed = True
        with self._statement():
            return write.run(parameters)

    @contextmanager
    def _statement(self) -> Iterator[None]:
        # A load's tables are large, and each is made once.
        self._tables.recent.in_use = not self._depth and self._written
        try:
            with self._cluster.statement():
                yield
        except StorageError:
            # The rows that were kept may have gone with an executor.
            self._tables.recent.clear()
            raise
