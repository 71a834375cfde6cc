"""Read each table of a load once, into a temporary table whose columns are __c0, __c1, ..."""

import glob
import logging
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import duckdb

from relsql.errors import DataError, RelsqlError, StorageError, UsageError
from relsql.load import parquet
from relsql.load.file_kinds import database_kind, is_parquet, missing_file
from relsql.load.mapping import Dialect, Origin
from relsql.load.staged import Column, Staged
from relsql.load.text import workbook
from relsql.load.text.delimited import TextFile, unzipped
from relsql.load.text.notices import note_swallowed_rows
from relsql.load.text.totals_rows import drop_totals
from relsql.progress import task
from relsql.store.connection import Store

if TYPE_CHECKING:
    from relsql.load.databases.source import SourceDatabase

logger = logging.getLogger("relsql")

# About how many bytes of memory a byte of a compressed file takes, once it is read.
_GROWTH = dict.fromkeys((".gz", ".zip", ".parquet", ".pq"), 8)


class Staging:
    """The staged tables of one load. Their temporary tables, copies and connections last as long as `stack`.

    Tables are read before the load's transaction begins: within it, a reading that failed could not be
    tried again, and `rowid` would not count from 0.
    """

    def __init__(self, store: Store, stack: ExitStack) -> None:
        self.store = store
        self._stack = stack
        self._staged: dict[tuple[Origin, Dialect], Staged] = {}
        self._databases: dict[str | Path, SourceDatabase] = {}
        self._serial = count()
        self._scratch: Path | None = None

    def get(self, origin: Origin, dialect: Dialect, expected: frozenset[str] = frozenset()) -> Staged:
        """`expected` holds names, in lower case, that help to find the header of a text file."""
        if (origin, dialect) not in self._staged:
            label = origin.table or ", ".join(Path(file).name for file in origin.file) or "the frame"
            staged = Staged(self.store, label, dialect, self._packed if self._is_large(origin) else self.kept)
            with task(f"Reading {label}"):
                self._read(staged, origin, expected)
            if dialect.drop_repeats:
                _drop_repeats(staged)
            note_swallowed_rows(staged)
            self._staged[origin, dialect] = staged
        return self._staged[origin, dialect]

    def kept(self, sql: str) -> str:
        """The name of a temporary table with a query's rows."""
        return self._stack.enter_context(self.store.temporary(sql))

    def _packed(self, sql: str) -> str:
        return self._stack.enter_context(self.store.packed(sql, self._scratch_file(".duckdb")))

    def _is_large(self, origin: Origin) -> bool:
        """Whether the rows would fill half of the memory, and so be worth compressing."""
        files = (
            file
            for path in _paths(origin)
            for file in (path.glob(parquet.PARTS) if path.is_dir() else [path])
        )
        size = sum(file.stat().st_size * _GROWTH.get(file.suffix.lower(), 1.5) for file in files)
        return size > 1.5 * self.store.memory_budget

    def database(self, address: str | Path) -> "SourceDatabase":
        # SQLAlchemy is slow to import.
        from relsql.load.databases.opening import open_source

        if address not in self._databases:
            self._databases[address] = self._stack.enter_context(open_source(self.store, address))
        return self._databases[address]

    def _read(self, staged: Staged, origin: Origin, expected: frozenset[str]) -> None:
        if origin.data is not None:
            names = origin.data.column_names
            if not names:
                raise DataError("The frame has no columns.")
            with self.store.registered(origin.data.rename_columns(_aliases(names))) as arrow:
                self._add(staged, names, f"FROM {arrow}")
        elif origin.url:
            self._read_database(staged, origin.url, origin.table)
        elif origin.table and not origin.file:
            sql = f"FROM {self.store.catalog_table(origin.table)}"
            self._add(staged, list(self.store.columns(sql)), sql)
        for path in _paths(origin):
            staged.starts[str(path) if path.name in staged.starts else path.name] = staged.n_rows
            if not path.is_dir() and database_kind(path):
                self._read_database(staged, path, origin.table)
            elif path.is_dir() or is_parquet(path):
                self._read_parquet(staged, path)
            elif path.suffix.lower() in (".xlsx", ".xlsm"):
                workbook.copy_sheet(path, origin.table, copy := self._scratch_file(), staged.dialect)
                dialect = replace(staged.dialect, delimiter=",", quote='"', escape=None, encoding=None)
                label = f"{path.name}, sheet {origin.table}" if origin.table else path.name
                self._read_text(staged, TextFile.open(copy, label, dialect, expected))
            else:
                text = unzipped(path, self._scratch_file()) if path.suffix.lower() == ".zip" else path
                self._read_text(staged, TextFile.open(text, path.name, staged.dialect, expected))

    def _read_database(self, staged: Staged, address: str | Path, table: str | None) -> None:
        if table is None:
            raise UsageError("An entry that reads from a database needs `table`, the table's name.")
        for names, sql, spelt in self.database(address).parts(table):
            self._add(staged, names, sql, spelt)

    def _read_parquet(self, staged: Staged, path: Path) -> None:
        sql = parquet.rows_sql(path)
        try:
            names = list(self.store.columns(sql))
        except RelsqlError as error:
            raise DataError(f"{path.name} cannot be read as Parquet: {str(error).splitlines()[0]}") from error
        staged.places.append((staged.n_rows, lambda row: f"{path.name}, row {row + 1}"))
        if index := parquet.range_index(path):
            name, values = index
            names, sql = (
                [name, *names],
                f"SELECT {values.start} + {values.step} * rowid, * FROM {self.kept(sql)}",
            )
        self._add(staged, names, sql)

    def _read_text(self, staged: Staged, file: TextFile) -> None:
        names = file.layout.names
        staged.delimiter, staged.keys = file.layout.delimiter, file.layout.keys
        staged.places.append((first_row := staged.n_rows, file.place))
        if file.layout.folded or not self._add_as_it_is(staged, file):
            self._add(staged, names, file.tidied(self._scratch_file()).sql(), names)
        if not file.dialect.columns:
            drop_totals(staged, first_row)

    def _add_as_it_is(self, staged: Staged, file: TextFile) -> bool:
        """Whether DuckDB could read the file. It is fast, but strict, and its errors count no lines."""
        try:
            self._add(staged, file.layout.names, file.in_utf8(self._scratch_file()).sql(), file.layout.names)
        except RelsqlError as error:
            # A damaged gzip file is an error of input and output to DuckDB.
            if not isinstance(error, DataError) and not isinstance(error.__cause__, duckdb.IOException):
                raise
            return False
        return True

    def _add(self, staged: Staged, names: Sequence[str], sql: str, spelt: Sequence[str] = ()) -> None:
        """Add a query's rows. Its columns are matched by name with the table's, and widen them if need be."""
        aliases = _aliases(names)
        sql = f"FROM ({sql}) AS part({', '.join(aliases)})"
        if not staged.table:
            staged.table = staged.keep(sql)
            staged.columns = [Column(name, alias, "") for name, alias in zip(names, aliases, strict=True)]
        else:
            sql = f"SELECT {', '.join(aliases[i] for i in _matched(staged, names))} {sql}"
            both = f"FROM {staged.table} UNION ALL {sql}"
            if self.store.columns(both) == self.store.columns(f"FROM {staged.table}"):
                self.store.execute(f"INSERT INTO {staged.table} {sql}")
            else:
                staged.table = staged.keep(both)
        types, as_text = self.store.columns(f"FROM {staged.table}"), set(spelt)
        for column in staged.columns:
            column.sql_type = types[column.sql]
            column.from_text = column.sql_type == "VARCHAR" and (column.from_text or column.name in as_text)
        staged.n_rows = self.store.value(f"SELECT count(*) FROM {staged.table}")

    def _scratch_file(self, suffix: str = ".csv") -> Path:
        self._scratch = self._scratch or Path(self._stack.enter_context(TemporaryDirectory(prefix="relsql-")))
        return self._scratch / f"{next(self._serial)}{suffix}"


@contextmanager
def staging(store: Store) -> Iterator[Staging]:
    """A place to read tables into, which is cleared at the end of the block."""
    try:
        with ExitStack() as stack:
            yield Staging(store, stack)
    except OSError as error:
        # A source that may not be read, or no room for a scratch copy of one.
        raise StorageError(
            f"Cannot load {error.filename or 'the source'}: {error.strerror or error}."
        ) from error


def _drop_repeats(staged: Staged) -> None:
    """Keep the first of any rows that are alike in every column."""
    columns = ", ".join(column.sql for column in staged.columns)
    shared = f"SELECT hash({columns}) FROM {staged.table} GROUP BY 1 HAVING count(*) > 1"
    copies = staged.keep(
        f"SELECT __row FROM {staged.rows} WHERE hash({columns}) IN ({shared}) "
        f"QUALIFY row_number() OVER (PARTITION BY {columns} ORDER BY __row) > 1"
    )
    if n_dropped := staged.drop_rows(f"FROM {copies}"):
        logger.warning(f"{staged.label}: left out {n_dropped:,} row(s) that repeat an earlier row exactly.")


def _aliases(names: Sequence[str]) -> list[str]:
    return [f"__c{position}" for position in range(len(names))]


def _matched(staged: Staged, names: Sequence[str]) -> list[int]:
    ours, theirs = [column.name.lower() for column in staged.columns], [name.lower() for name in names]
    if ours == theirs:
        return list(range(len(ours)))
    if sorted(ours) != sorted(set(theirs)) or len(ours) != len(theirs):
        odd = ", ".join(map(repr, sorted(set(ours) ^ set(theirs))))
        raise DataError(f"The files of {staged.label} do not all have the same columns: see {odd}.")
    return [theirs.index(name) for name in ours]


def _paths(origin: Origin) -> Iterator[Path]:
    for file in origin.file:
        path = origin.folder / Path(file).expanduser()
        found = (
            [path]
            if path.exists()
            else sorted(
                origin.folder / name
                for name in glob.glob(file, root_dir=origin.folder, recursive=True)  # noqa: PTH207
            )
        )
        if not found:
            raise missing_file(path)
        yield from found
