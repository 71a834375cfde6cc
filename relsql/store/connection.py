"""The connection through which every statement runs."""

import re
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar
from uuid import uuid4

import duckdb

from relsql.errors import DataError, RelsqlError, StorageError, UsageError
from relsql.sql.text import literal
from relsql.store.opening import open_database
from relsql.store.output import Written, stream

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd
    import pyarrow as pa

Parameters = Sequence[Any] | Mapping[str, Any] | None
Result = TypeVar("Result")

SETTINGS = {
    "autoinstall_known_extensions": "false",
    "python_enable_replacements": "false",
    "enable_progress_bar": "false",
    "TimeZone": "UTC",
}
_WRONG_CALL = (duckdb.ParserException, duckdb.BinderException, duckdb.CatalogException)
_CANNOT_WRITE = (duckdb.IOException, duckdb.TransactionException, duckdb.FatalException)
_FAILED_WRITE = re.compile(r'Could not write file "[^"]*": ([\w ]+)')


class Store:
    """One open database. DuckDB's errors leave it as relsql's, and Ctrl-C stops a running query."""

    # The most labelled objects and links to their hubs that an analysis may fetch, memory aside.
    max_fetched: int | None = None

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
        self.path = path
        self.read_only = read_only
        self._connection, self.needs_views = open_database(path, read_only=read_only)
        self._worker = ThreadPoolExecutor(max_workers=1)
        self._serial = count()
        self.closed = False
        self._in_transaction = False
        try:
            for name, value in {**SETTINGS, "memory_limit": memory_limit, "threads": threads}.items():
                if value is not None:
                    self.execute(f"SET {name} = ?", [value])
        except RelsqlError:
            self.close()
            raise

    @property
    def memory_budget(self) -> int:
        """The bytes that relsql's own arrays may take, beside DuckDB: a third of `memory_limit`."""
        return self.value("SELECT parse_formatted_bytes(current_setting('memory_limit'))") // 3

    @property
    def threads(self) -> int:
        """The cores that relsql's own array work may use."""
        return self.value("SELECT current_setting('threads')")

    def close(self) -> None:
        self.closed = True
        self._worker.shutdown()
        self._connection.close()

    def execute(self, sql: str, parameters: Parameters = None) -> None:
        # A result that is left unread keeps the connection busy.
        self._fetch(sql, parameters, lambda result: result.fetchall())

    def rows(self, sql: str, parameters: Parameters = None) -> list[tuple[Any, ...]]:
        return self.table(sql, parameters)[1]

    def value(self, sql: str, parameters: Parameters = None) -> Any:
        """The first column of a query's only row."""
        [row] = self.rows(sql, parameters)
        return row[0]

    def table(self, sql: str, parameters: Parameters = None) -> tuple[list[str], list[tuple[Any, ...]]]:
        """Column names and rows, without importing Arrow or pandas."""
        return self._fetch(
            sql, parameters, lambda result: ([column[0] for column in result.description], result.fetchall())
        )

    def arrays(self, sql: str, parameters: Parameters = None) -> "dict[str, np.ndarray]":
        """One NumPy array a column, masked where it has NULLs."""
        return self._fetch(sql, parameters, lambda result: result.fetchnumpy())

    def arrow(self, sql: str, parameters: Parameters = None) -> "pa.Table":
        # DuckDB advises a relation, to save a copy. But a relation is planned twice, which costs more.
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Arrow output on a DB-API result")
            return self._fetch(sql, parameters, lambda result: result.to_arrow_table())

    def frame(self, sql: str, parameters: Parameters = None) -> "pd.DataFrame":
        return self._fetch(sql, parameters, lambda result: result.df())

    def columns(self, sql: str) -> dict[str, str]:
        """The name and SQL type of each column of a query, which is bound but not run."""
        return {name: sql_type for name, sql_type, *_ in self.rows(f"DESCRIBE {sql}")}

    def check_syntax(self, sql: str) -> None:
        self._run(lambda: self._connection.extract_statements(sql))

    def catalog_table(self, name: str) -> str:
        """The name by which SQL reads a table of a cluster's catalog."""
        raise UsageError(
            f"Give `file` or `url` with table = {name!r}. Alone, it names a table in Spark's catalog."
        )

    def to_parquet(self, sql: str, path: Path) -> None:
        self.execute(f"COPY ({sql}) TO {literal(str(path))} (FORMAT parquet, COMPRESSION zstd)")

    def write(self, columns: Sequence[Written], path: Path) -> None:
        """Write columns of temporary tables that have the same rows in order, as Parquet or CSV."""
        stream(self, columns, path)

    def check_writable(self) -> None:
        if self.read_only:
            raise StorageError(f"{self.path} is open read-only. Connect without read_only to change it.")

    @contextmanager
    def registered(self, table: "pa.Table") -> Iterator[str]:
        """Make an Arrow table readable by SQL, under the yielded name."""
        name = f"__arrow_{next(self._serial)}"
        self._run(lambda: self._connection.register(name, table))
        try:
            yield name
        finally:
            # In a transaction that has failed nothing can run, and the rollback drops it.
            with suppress(duckdb.Error):
                self._connection.unregister(name)

    @contextmanager
    def temporary(self, sql: str, parameters: Parameters = None) -> Iterator[str]:
        """Keep a query's rows in a temporary table, under the yielded name. Works when read-only too."""
        name = f"__temporary_{next(self._serial)}"
        self.execute(f"CREATE TEMPORARY TABLE {name} AS {sql}", parameters)
        try:
            yield name
        finally:
            with suppress(RelsqlError):
                self.execute(f"DROP TABLE {name}")

    @contextmanager
    def packed(self, sql: str, scratch: Path) -> Iterator[str]:
        """As `temporary`, but compressed in the new file `scratch`. Call it outside a transaction.

        A temporary table is never compressed, so one that outgrows memory is read from disk by every scan.
        """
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
        """Commit all of the block's writes or none. Inside another transaction, it joins that one."""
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

    def _fetch(
        self, sql: str, parameters: Parameters, take: Callable[[duckdb.DuckDBPyConnection], Result]
    ) -> Result:
        """Run a statement, and `take` its result. Every statement comes this way."""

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
            return StorageError(f"{message.splitlines()[0]}\n{advice}")
        if isinstance(error, _CANNOT_WRITE) and (failed := _FAILED_WRITE.search(message)):
            return StorageError(
                f"Cannot write to {self.path or 'scratch space'}: {failed[1]}. Is the disk full?"
            )
        return StorageError(message) if isinstance(error, _CANNOT_WRITE) else DataError(message)
