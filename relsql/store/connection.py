"""An open database: what an engine must provide, and the ways to read results that are built on that."""

import warnings
from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

from duckdb import DuckDBPyConnection

from relsql.errors import RelsqlError, StorageError
from relsql.sql.text import Parameters

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd
    import pyarrow as pa

Result = TypeVar("Result")


@dataclass(frozen=True)
class Written:
    """A column of a file: its `name` there, and the temporary table and column that hold it."""

    name: str
    table: str
    column: str


class Engine(Protocol):
    """What DuckDB and Spark each do in their own way. Both take DuckDB's SQL, and raise relsql's errors."""

    @abstractmethod
    def fetch(self, sql: str, parameters: Parameters, take: Callable[[DuckDBPyConnection], Result]) -> Result:
        """Run a statement, and `take` its result. Every statement comes this way."""

    @abstractmethod
    def columns(self, sql: str) -> dict[str, str]:
        """The name and SQL type of each column of a query, which is bound but not run."""

    @abstractmethod
    def registered(self, table: "pa.Table") -> AbstractContextManager[str]:
        """Make an Arrow table readable by SQL, under the yielded name."""

    @abstractmethod
    def packed(self, sql: str, scratch: Path) -> AbstractContextManager[str]:
        """Keep many rows for a while, maybe in the new file `scratch`. Call it outside a transaction."""

    @abstractmethod
    def catalog_table(self, name: str) -> str:
        """The name by which SQL reads a table of a cluster's catalog."""

    @abstractmethod
    def transaction(self) -> AbstractContextManager[None]:
        """Commit all of the block's writes or none. Inside another transaction, it joins that one."""

    @abstractmethod
    def to_parquet(self, sql: str, path: Path) -> None:
        """Write a query's rows."""

    @abstractmethod
    def write(self, columns: Sequence[Written], path: Path) -> None:
        """Write columns of temporary tables that have the same rows in order, as Parquet or CSV."""

    @abstractmethod
    def close(self) -> None:
        """Release the database."""


class Store(Engine):
    """One open database, on either engine. `path` is None for one that lasts only while it is open."""

    # The most labelled objects and links to their hubs that an analysis may fetch, memory aside.
    max_fetched: int | None = None

    def __init__(self, path: Path | None, read_only: bool) -> None:
        self.path, self.read_only, self.needs_views, self.closed = path, read_only, True, False
        self.place = str(path or "in memory")
        # Other clients may open it, and so its views must be right after every write.
        self.is_shared = path is not None
        self._serial = count()

    @property
    def memory_budget(self) -> int:
        """The bytes that relsql's own arrays may take, beside DuckDB: a third of `memory_limit`."""
        return self.value("SELECT parse_formatted_bytes(current_setting('memory_limit'))") // 3

    @property
    def threads(self) -> int:
        """The cores that relsql's own array work may use."""
        return self.value("SELECT current_setting('threads')")

    def execute(self, sql: str, parameters: Parameters = None) -> None:
        # A result that is left unread keeps the connection busy.
        self.fetch(sql, parameters, lambda result: result.fetchall())

    def rows(self, sql: str, parameters: Parameters = None) -> list[tuple[Any, ...]]:
        return self.table(sql, parameters)[1]

    def value(self, sql: str, parameters: Parameters = None) -> Any:
        """The first column of a query's only row."""
        [row] = self.rows(sql, parameters)
        return row[0]

    def table(self, sql: str, parameters: Parameters = None) -> tuple[list[str], list[tuple[Any, ...]]]:
        """Column names and rows, without importing Arrow or pandas."""
        return self.fetch(
            sql, parameters, lambda result: ([column[0] for column in result.description], result.fetchall())
        )

    def arrays(self, sql: str, parameters: Parameters = None) -> "dict[str, np.ndarray]":
        """One NumPy array a column, masked where it has NULLs."""
        return self.fetch(sql, parameters, lambda result: result.fetchnumpy())

    def arrow(self, sql: str, parameters: Parameters = None) -> "pa.Table":
        # DuckDB advises a relation, to save a copy. But a relation is planned twice, which costs more.
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Arrow output on a DB-API result")
            return self.fetch(sql, parameters, lambda result: result.to_arrow_table())

    def frame(self, sql: str, parameters: Parameters = None) -> "pd.DataFrame":
        return self.fetch(sql, parameters, lambda result: result.df())

    def check_writable(self) -> None:
        if self.read_only:
            raise StorageError(f"{self.path} is open read-only. Connect without read_only to change it.")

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
