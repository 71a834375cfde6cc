"""A table that has been read into a temporary table, whose columns are __c0, __c1, ..."""

import logging
from bisect import bisect_left, bisect_right
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from relsql.load.mapping import Dialect
from relsql.store.catalog import require
from relsql.store.connection import Store

logger = logging.getLogger("relsql")


@dataclass(eq=False)
class Column:
    """Where it is `from_text`, a value may stand for a number, a date or a missing value."""

    name: str
    sql: str
    sql_type: str
    from_text: bool = False
    # The decimal mark or date format that its values showed, and those that earlier loads showed for it.
    written_as: str | None = None
    written_before: set[str] = field(default_factory=set)
    # The currency mark that its amounts have.
    currency: str = ""
    # For a column of text, whether each marker in it, such as NA, means "missing"; and what it meant before.
    is_missing: dict[str, bool] = field(default_factory=dict)
    missing_before: dict[str, bool] = field(default_factory=dict)


@dataclass(eq=False)
class Staged:
    """A table that has been read. `keys` is what a three-line header says of each column."""

    store: Store
    label: str
    dialect: Dialect
    # Keeps a query's rows for as long as the load lasts, and names their table.
    keep: Callable[[str], str]
    table: str = ""
    columns: list[Column] = field(default_factory=list)
    n_rows: int = 0
    delimiter: str = ","
    keys: tuple[str, ...] = ()
    # What has been found out about its values, so that no entry pays for it twice.
    known: dict[Any, Any] = field(default_factory=dict)
    places: list[tuple[int, Callable[[int], str]]] = field(default_factory=list)
    # The first row of each of its files, by the file's name.
    starts: dict[str, int] = field(default_factory=dict)

    @property
    def rows(self) -> str:
        """A relation with the columns and `__row`, from 0."""
        return f"(SELECT rowid AS __row, * FROM {self.table})"

    def column(self, name: str) -> Column:
        return require("column", name, {column.name: column for column in self.columns}, f"of {self.label}")

    def note(self, column: Column, text: str) -> None:
        """Tell the user something about a column, once."""
        if ("note", column, text) not in self.known:
            self.known["note", column, text] = True
            logger.warning(f"{self.label}, column {column.name}: {text}")

    def drop_rows(self, rows: str) -> int:
        """Leave out the rows whose numbers a query gives, as `__row`, and count them."""
        dropped = [row for (row,) in self.store.rows(f"SELECT __row FROM ({rows}) ORDER BY 1")]
        if not dropped:
            return 0
        # A DELETE would leave gaps in the row numbers.
        self.table = self.keep(f"SELECT * FROM {self.table} WHERE rowid NOT IN ({rows}) ORDER BY rowid")
        self.n_rows -= len(dropped)
        self.starts = {name: start - bisect_left(dropped, start) for name, start in self.starts.items()}
        before, kept_above = replace(self), [row - n for n, row in enumerate(dropped)]
        self.places = [(0, lambda row: before.place(row + bisect_right(kept_above, row)))]
        return len(dropped)

    def place(self, row: int) -> str:
        if not self.places:
            return f"{self.label}, row {row + 1}"
        start, place = self.places[bisect_right(self.places, row, key=lambda part: part[0]) - 1]
        return place(row - start)
