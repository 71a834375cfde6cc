"""Read a delimited file as text. DuckDB's sniffer is never used: it changes values without a word."""

import csv
import glob
import logging
import shutil
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from zipfile import BadZipFile, ZipFile

import duckdb

from relsql.errors import DataError
from relsql.load.mapping import Dialect
from relsql.load.text.layout import MAX_LINE_BYTES, Layout, Record, find_layout, opened, records
from relsql.sql.text import literal

logger = logging.getLogger("relsql")


def path_literal(path: Path, *pattern: str) -> str:
    """A path for DuckDB, which would otherwise expand `*` and `[` in it, or take it for a URL.

    A `pattern` picks files within it.
    """
    return literal(str(Path(glob.escape(str(path.resolve())), *pattern)))


def unzipped(path: Path, copy: Path) -> Path:
    """A `copy` of the one table in a .zip file."""
    try:
        with ZipFile(path) as archive:
            names = [
                name
                for name in archive.namelist()
                if not name.endswith("/") and not name.startswith("__MACOSX/")
            ]
            if len(names) != 1:
                raise DataError(
                    f"{path.name} holds {len(names)} files, not one table. Unpack it, and load the folder."
                )
            with archive.open(names[0]) as source, copy.open("wb") as target:
                shutil.copyfileobj(source, target)
    except (BadZipFile, EOFError, RuntimeError, zlib.error) as error:
        raise DataError(f"{path.name} cannot be unpacked: {error}.") from error
    return copy


@dataclass(frozen=True)
class TextFile:
    path: Path
    label: str
    dialect: Dialect
    layout: Layout

    @classmethod
    def open(cls, path: Path, label: str, dialect: Dialect, expected: frozenset[str]) -> "TextFile":
        layout = find_layout(path, dialect, label, expected)
        if layout.title_lines:
            logger.info(f"{label}: skipped the {layout.title_lines} line(s) above the header.")
        return cls(path, label, dialect, layout)

    def sql(self) -> str:
        """A query for the rows that are not blank, as __c0, __c1, ... It fails on a ragged row."""
        dialect, names = self.dialect, self.layout.names
        columns = [f"__c{position}" for position in range(len(names))]
        options = {
            "columns": "{" + ", ".join(f"{column}: 'VARCHAR'" for column in columns) + "}",
            "delim": literal(self.layout.delimiter),
            "quote": literal(dialect.quote),
            "escape": literal(dialect.escape or dialect.quote),
            "nullstr": f"[{', '.join(map(literal, dict.fromkeys(['', *(dialect.null or ())])))}]",
            "skip": self.layout.skip,
            "max_line_size": self.layout.longest,
            "compression": "'gzip'" if self.path.suffix.lower() == ".gz" else "'none'",
            **dict.fromkeys(("auto_detect", "header", "hive_partitioning"), "false"),
        }
        listed = ", ".join(f"{name} = {value}" for name, value in options.items())
        sql = f"FROM read_csv({path_literal(self.path)}, {listed})"
        if dialect.trim:
            sql = f"SELECT nullif(trim(COLUMNS(*)), '') AS '\\0' FROM ({sql})"
        repeats_header = " AND ".join(
            f"{column} IS NOT DISTINCT FROM {literal(name)}" for column, name in self._marks(columns)
        )
        filled = f"coalesce({', '.join(columns)}) IS NOT NULL"
        return f"FROM ({sql}) WHERE {filled} AND NOT ({repeats_header or 'false'})"

    def in_utf8(self, copy: Path) -> "TextFile":
        """This file or, if it has another encoding, a `copy` that DuckDB can read."""
        # DuckDB 1 reads a truncated gzip file without a word.
        unchecked = self.path.suffix.lower() == ".gz" and duckdb.__version__.startswith("1.")
        if self.dialect.encoding is None and not unchecked:
            return self
        with (
            opened(self.path, self.dialect.encoding, self.label) as source,
            copy.open("w", encoding="utf-8", newline="") as target,
        ):
            shutil.copyfileobj(source, target)
        return replace(self, path=copy, dialect=replace(self.dialect, encoding=None))

    def tidied(self, copy: Path) -> "TextFile":
        """A plain `copy` of a file that DuckDB refuses, or else the error that names the line at fault."""
        width = len(self.layout.names)
        with copy.open("w", encoding="utf-8", newline="") as target:
            # DuckDB takes the first line break that it meets for the file's line ending.
            target.write("\r\n")
            csv.writer(target).writerows(self._fitted(record, width) for record in self._data())
        dialect = Dialect(null=self.dialect.null, trim=self.dialect.trim, columns=self.dialect.columns)
        return TextFile(copy, self.label, dialect, Layout(",", self.layout.names, 1, longest=MAX_LINE_BYTES))

    def place(self, row: int) -> str:
        """Where a row is, for an error. It reads the file again."""
        return "".join(f"{self.label}, line {record.line}" for record in islice(self._data(), row, row + 1))

    def _marks(self, cells: list[str]) -> list[tuple[str, str]]:
        """The cells and names by which a header is known where it comes again, as in joined files."""
        named = [(cell, name) for cell, name in zip(cells, self.layout.names, strict=False) if name]
        return named[:8] if len(named) > 1 and not self.dialect.columns else []

    def _data(self) -> Iterator[Record]:
        with opened(self.path, self.dialect.encoding, self.label) as file:
            for record in records(
                file, self.layout.delimiter, self.dialect, self.label, skip=self.layout.skip
            ):
                marks = self._marks(record.cells)
                if record.filled and not (marks and all(cell.strip() == name for cell, name in marks)):
                    yield record

    def _fitted(self, record: Record, width: int) -> list[str]:
        cells = record.cells
        named = max((position + 1 for position, name in enumerate(self.layout.names) if name), default=0)
        if len(cells) < named or any(cell.strip() for cell in cells[width:]):
            fault = "short" if len(cells) < named else "long"
            raise DataError(
                f"{self.label}, line {record.line}: the row is too {fault}. "
                f"It has {len(cells)} field(s), and the table has {width} columns: "
                f"{self.layout.delimiter.join(cells)[:80]!r}\n"
                "Mend the row, or set `delimiter`, `quote`, `skip` or `encoding`."
            )
        return cells[:width] + [""] * (width - len(cells))
