"""The DuckDB engine: one connection, to a file or to a database in memory."""

import re
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING
from uuid import uuid4

import duckdb

from relsql.errors import DataError, OutOfMemory, RelsqlError, StorageError, UsageError
from relsql.sql.text import Parameters, literal
from relsql.store.connection import Result, Store, Written
from relsql.store.opening import open_database
from relsql.store.output import stream

if TYPE_CHECKING:
    import pyarrow as pa

SETTINGS = {
    "autoinstall_known_extensions": "false",
    "python_enable_replacements": "false",
    "enable_progress_bar": "false",
    "TimeZone": "UTC",
    # Deep in a query DuckDB may guess a few rows where there are millions, and then loop over all pairs.
    "asof_loop_join_threshold": "0",
}
_WRONG_CALL = (duckdb.ParserException, duckdb.BinderException, duckdb.CatalogException)
_CANNOT_WRITE = (duckdb.IOException, duckdb.TransactionException, duckdb.FatalException)
_FAILED_WRITE = re.compile(r'Could not write file "[^"]*": ([\w ]+)')


class DuckDBStore(Store):
    """DuckDB's errors leave it as relsql's, and Ctrl-C stops a running query."""

    def __init__(
        self,
        path: Path | None = None,
        *,
        read_only: bool = False,
        memory_limit: str | None = None,
        threads: int | None = None,
    ) -> None:
        if path is None and read_only:
            raise UsageError("A database in memory cannot be read-only. Give a path.")
        super().__init__(path, read_only)
        self._connection, self.needs_views = open_database(path, read_only=read_only), not read_only
        self._worker = ThreadPoolExecutor(max_workers=1)
        self._in_transaction = False
        try:
            for name, value in {**SETTINGS, "memory_limit": memory_limit, "threads": threads}.items():
                if value is not None:
                    # DuckDB 1 would import pandas to bind a parameter.
                    self.execute(f"SET {name} = {literal(str(value))}")
        except RelsqlError:
            self.close()
            raise

    def close(self) -> None:
        self.closed = True
        self._worker.shutdown()
        self._connection.close()

    def columns(self, sql: str) -> dict[str, str]:
        return {name: sql_type for name, sql_type, *_ in self.rows(f"DESCRIBE {sql}")}

    def check_syntax(self, sql: str) -> None:
        self._run(lambda: self._connection.extract_statements(sql))

    def catalog_table(self, name: str) -> str:
        raise UsageError(
            f"Give `file` or `url` with table = {name!r}. Alone, it names a table in Spark's catalog."
        )

    def to_parquet(self, sql: str, path: Path) -> None:
        self.execute(f"COPY ({sql}) TO {literal(str(path))} (FORMAT parquet, COMPRESSION zstd)")

    def write(self, columns: Sequence[Written], path: Path) -> None:
        stream(self, columns, path)

    @contextmanager
    def registered(self, table: "pa.Table") -> Iterator[str]:
        name = f"__arrow_{next(self._serial)}"
        self._run(lambda: self._connection.register(name, table))
        try:
            yield name
        finally:
            # In a transaction that has failed nothing can run, and the rollback drops it.
            with suppress(duckdb.Error):
                self._connection.unregister(name)

    @contextmanager
    def packed(self, sql: str, scratch: Path) -> Iterator[str]:
        # A temporary table is never compressed, so one that outgrows memory is read from disk by every scan.
        name = f"__packed_{uuid4().hex}"
        self.execute(f"ATTACH {literal(str(scratch))} AS {name} (READ_WRITE, STORAGE_VERSION 'latest')")
        try:
            self.execute(f"CREATE TABLE {name}.main.staged AS {sql}")
            yield f"{name}.main.staged"
        finally:
            with suppress(RelsqlError):
                # Detaching would first compress a table that is still there all over again.
                self.execute(f"DROP TABLE IF EXISTS {name}.main.staged")
                self.execute(f"DETACH {name}")

    @contextmanager
    def transaction(self) -> Iterator[None]:
        self.check_writable()
        if self._in_transaction:
            yield
            return
        self.execute("BEGIN")
        self._in_transaction = True
        try:
            yield
            # COMMIT after a failed statement rolls back without a word; any other statement raises.
            self.execute("SELECT 1")
            self.execute("COMMIT")
        except BaseException:
            with suppress(RelsqlError):
                self.execute("ROLLBACK")
            raise
        finally:
            self._in_transaction = False

    def fetch(
        self, sql: str, parameters: Parameters, take: Callable[[duckdb.DuckDBPyConnection], Result]
    ) -> Result:

        def query() -> Result:
            if (result := self._connection.execute(sql, parameters)) is None:
                raise UsageError("The query is empty.")
            return take(result)

        return self._run(query)

    def _run(self, query: Callable[[], Result]) -> Result:
        if self.closed:
            raise UsageError("This database is closed. Connect to it again.")
        # Python handles Ctrl-C on the main thread alone, so that thread waits while a worker runs the query.
        future = self._worker.submit(query)
        try:
            return future.result()
        except KeyboardInterrupt:
            while wait([future], timeout=0.05).not_done:
                self._connection.interrupt()
            raise
        except duckdb.Error as error:
            raise self._translated(error) from error

    def _translated(self, error: duckdb.Error) -> RelsqlError:
        if isinstance(error, _WRONG_CALL):
            return UsageError(str(error))
        # The statement that DuckDB quotes is, past binding, seldom the user's own.
        message = str(error).partition("\n\nLINE ")[0]
        if isinstance(error, duckdb.OutOfMemoryException):
            advice = "Raise memory_limit (--memory-limit), use fewer threads, or study fewer objects."
            return OutOfMemory(f"{message.splitlines()[0]}\n{advice}")
        if isinstance(error, _CANNOT_WRITE) and (failed := _FAILED_WRITE.search(message)):
            return StorageError(
                f"Cannot write to {self.path or 'scratch space'}: {failed[1]}. Is the disk full?"
            )
        return StorageError(message) if isinstance(error, _CANNOT_WRITE) else DataError(message)
