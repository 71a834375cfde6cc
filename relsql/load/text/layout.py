"""Find how a text table is laid out: its delimiter, any title above it, and its header."""

import csv
import gzip
import logging
import re
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import IO

from relsql.errors import DataError
from relsql.load.mapping import Dialect
from relsql.load.text.spellings import MARKERS

logger = logging.getLogger("relsql")

# In order of preference, where two fit equally: a comma is the likeliest to be part of a value.
DELIMITERS = "\t;|,"
MAX_LINE_BYTES = 16 * 2**20
_HEAD_LINES = 200
_NUMBER = re.compile(r"-?\d+([.,]\d+)?")
_TYPE_NAME = re.compile(r"(varchar|char|text|integer|int|float|double|real|decimal|date|datetime)\b.*", re.I)

csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_BYTES))


@dataclass(frozen=True)
class Record:
    """A row's cells, and the lines that it starts and ends on."""

    line: int
    last_line: int
    cells: list[str]

    @property
    def filled(self) -> int:
        return sum(bool(cell.strip()) for cell in self.cells)


@dataclass(frozen=True)
class Layout:
    """The data starts after `skip` lines. `keys` is what a three-line header says of each column."""

    delimiter: str
    names: list[str]
    skip: int
    title_lines: int = 0
    keys: tuple[str, ...] = ()
    # A line break within quotes comes before the data, which DuckDB would take for the file's line ending.
    folded: bool = False
    # The most bytes in a row. DuckDB's buffers grow with it, so it is raised only for a second try.
    longest: int = 2_000_000


@contextmanager
def opened(path: Path, encoding: str | None, label: str) -> Iterator[IO[str]]:
    """Open a text file, gzipped or not, and name the cause of whatever goes wrong in reading it."""
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding=encoding or "utf-8-sig", newline="") as file:
            yield file
    except UnicodeError as error:
        raise DataError(
            f"{label} is not {encoding or 'UTF-8'} text. Name its encoding with the `encoding` option, "
            'such as encoding = "cp1252" or "utf-16" (--encoding on the command line).'
        ) from error
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise DataError(f"{label} is a truncated or damaged gzip file ({error}). Get it again.") from error
    except OSError as error:
        raise DataError(f"Cannot read {label}: {error.strerror or error}.") from error


def records(
    lines: Iterable[str], delimiter: str, dialect: Dialect, label: str, *, skip: int = 0, strict: bool = True
) -> Iterator[Record]:
    """The rows after the first `skip` lines."""
    lines = islice(lines, skip, None)
    escape = dialect.escape if dialect.escape not in ("", dialect.quote) else None
    if escape:
        # It escapes only a quote or itself, where Python would drop it before any character.
        pattern = re.compile(
            f"({re.escape(escape)}[{re.escape(escape + dialect.quote)}])|{re.escape(escape)}"
        )
        lines = (pattern.sub(lambda match: match[1] or match[0] * 2, line) for line in lines)
    reader = csv.reader(
        lines,
        delimiter=delimiter,
        quotechar=dialect.quote or None,
        quoting=csv.QUOTE_MINIMAL if dialect.quote else csv.QUOTE_NONE,
        escapechar=escape,
        skipinitialspace=dialect.trim,
        strict=strict,
    )
    line = skip + 1
    try:
        for cells in reader:
            yield Record(line, skip + reader.line_num, cells)
            line = skip + reader.line_num + 1
    except csv.Error as error:
        raise DataError(
            f"{label}, line {line}: a quote is not closed, or text follows it ({error}). "
            'If quotes are plain text in this file, set quote = ""; '
            "if they are written \\\", set escape = '\\'."
        ) from error


def find_layout(path: Path, dialect: Dialect, label: str, expected: frozenset[str]) -> Layout:
    """`expected` holds column names, in lower case, that the mapping says the header has."""
    skip = dialect.skip or 0
    with opened(path, dialect.encoding, label) as file:
        head = list(islice(iter(lambda: file.readline(MAX_LINE_BYTES), ""), skip + _HEAD_LINES))
    if any(len(line) >= MAX_LINE_BYTES for line in head):
        raise DataError(f"{label} has a line of over {MAX_LINE_BYTES:,} characters, the most that is read.")
    readings = {
        delimiter: [r for r in records(head, delimiter, dialect, label, skip=skip, strict=False) if r.filled]
        for delimiter in dialect.delimiter or DELIMITERS
    }
    delimiter = max(readings, key=lambda delimiter: _fit(readings[delimiter], expected, delimiter))
    rows = readings[delimiter]
    if dialect.columns:
        return Layout(delimiter, list(dialect.columns), skip)
    if not rows:
        raise DataError(f"{label} is empty: it has not even a header.")
    start = 0 if dialect.skip is not None else _header_position(rows, expected)
    if dialect.skip is None and _NUMBER.fullmatch(rows[start].cells[0]) and not _named(rows[start], expected):
        raise DataError(
            f"{label} seems to have no header: line {rows[start].line} starts with a number. Name the "
            "columns with the `columns` option or, if that is the header, set `skip` to the lines above it."
        )
    header = rows[start : start + (dialect.header_rows or _header_rows(rows[start:]))]
    if len(header) == 2 and not dialect.header_rows:
        logger.info(f"{label}, line {header[1].line}: skipped the row of units.")
    return Layout(
        delimiter,
        [" ".join(name.lstrip("\ufeff").strip().splitlines()) for name in header[0].cells],
        skip=header[-1].last_line,
        title_lines=rows[start - 1].last_line if start else 0,
        keys=tuple(header[2].cells) if len(header) == 3 else (),
        folded=any(row.last_line > row.line for row in rows[: start + len(header)]),
    )


def has_columns(path: Path, dialect: Dialect) -> bool:
    """Whether one delimiter splits a file's first lines alike, as it does a table's and not a note's."""
    try:
        # Delimiters are the same bytes in most encodings. A wrong one is named when the table is read.
        with opened(path, dialect.encoding or "latin-1", path.name) as file:
            head = file.read(2**18).splitlines(keepends=True)[:_HEAD_LINES]
        for delimiter in dialect.delimiter or DELIMITERS:
            rows = records(head, delimiter, dialect, path.name, skip=dialect.skip or 0, strict=False)
            split = [row.cells for row in rows if row.filled]
            width, n_alike = Counter(map(len, split)).most_common(1)[0] if split else (0, 0)
            names = next((cells for cells in split if len(cells) == width), [])
            # Sentences have commas too, but a header has a few words between them, and no full stop.
            is_prose = any(len(name.split()) > 5 for name in names) or "".join(names).endswith(".")
            if width > 1 and n_alike >= 0.8 * len(split[split.index(names) :]) and not is_prose:
                return True
    except DataError:
        pass
    return False


def _named(row: Record, expected: frozenset[str]) -> int:
    return len(expected & {cell.strip().lower() for cell in row.cells})


def _fit(rows: list[Record], expected: frozenset[str], delimiter: str) -> tuple[int, int, bool]:
    """A delimiter fits if it shows the expected names, then by how many rows it splits alike."""
    widths = Counter(len(row.cells) for row in rows if len(row.cells) > 1)
    alike = max(widths.values(), default=0)
    # A table of one column has no delimiter, whatever a few of its values hold.
    if 2 * widths.total() < len(rows) and not any(len(row.cells) > 1 for row in rows[:1] + rows[-1:]):
        alike = 0
    # Bars mostly part the items of a list within a cell, and then the header has none.
    if delimiter == "|" and rows and len(rows[0].cells) == 1:
        alike = 0
    named = max((_named(row, expected) for row in rows), default=0)
    return named, alike, not alike and delimiter == ","


def _header_position(rows: list[Record], expected: frozenset[str]) -> int:
    named = [_named(row, expected) for row in rows]
    if max(named):
        return named.index(max(named))
    width = sorted(row.filled for row in rows)[len(rows) * 3 // 4]
    return next((position for position in range(len(rows) - 1) if not _is_title(rows[position:], width)), 0)


def _is_title(rows: list[Record], width: int) -> bool:
    """Whether the first row is a title: much narrower than the table, or set apart from a likelier header."""
    row, below = rows[:2]
    # pandas leaves the first name empty, above its index.
    if not row.cells[0] and row.filled == len(row.cells) - 1 == len(below.cells) - 1:
        return False
    apart = below.line > row.last_line + 1 or row.cells[0].startswith("#")
    numbers = [any(_NUMBER.fullmatch(cell) for cell in each.cells) for each in rows[:3]]
    return 2 * row.filled <= width or (apart and (row.filled < width or numbers[1:] == [False, True]))


def _header_rows(rows: list[Record]) -> int:
    """Three for names, types and keys, as relational-learning data sets have; two with units; or one."""
    typed = len(rows) > 2 and all(_TYPE_NAME.fullmatch(cell) for cell in rows[1].cells)
    return (
        3
        if typed and any(re.match("(primary|foreign) key", cell) for cell in rows[2].cells)
        else 1 + _has_units(rows)
    )


def _has_units(rows: list[Record]) -> bool:
    """Whether the second row has nothing but a few words without digits, each above a column of numbers."""
    if len(rows) < 4 or len(rows[0].cells) < 2 or len({len(row.cells) for row in rows}) > 1:
        return False
    columns = [
        [cell.strip() for cell in column] for column in zip(*(row.cells for row in rows[1:]), strict=True)
    ]
    filled = [(unit, below) for unit, *below in columns if unit]
    return any(unit not in MARKERS for unit, _ in filled) and all(
        re.fullmatch(r"\D{1,12}", unit) and any(below) and all(map(_NUMBER.fullmatch, filter(None, below)))
        for unit, below in filled
    )
