"""Lay out text as a table that fits a width. No cell is ever cut short."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import zip_longest

# Not a rich Table, which drops what does not fit and is slow on many rows.
from rich.cells import cell_len, chop_cells

_GAP = "  "
# A column of text is wrapped to no fewer characters than this.
_NARROWEST = 20
# A line may end after a space, a path's bar, an opening bracket or a dot in a name.
_BREAK = re.compile(r"(?<=[ |(])|(?<=\D\.)")


@dataclass(frozen=True)
class TableColumn:
    """Numbers stand to the right, and are never wrapped. Text is, past `limit`."""

    name: str
    cells: Sequence[str]
    numeric: bool
    limit: int | None = None

    @cached_property
    def width(self) -> int:
        return self.limit or max(map(cell_len, [self.name, *self.cells]))

    @property
    def narrowest(self) -> int:
        return self.width if self.numeric else min(self.width, _NARROWEST)

    def lines(self, cell: str) -> list[str]:
        return _wrapped(cell, self.limit) if self.limit else [cell]

    def padded(self, line: str) -> str:
        gap = " " * (self.width - cell_len(line))
        return gap + line if self.numeric else line + gap


def laid_out(columns: Sequence[TableColumn], width: int | None) -> str:
    """Long text goes on in further lines. Columns that still do not fit follow in a further table."""
    parts = [_narrowed(part, width) for part in _parts(columns, width)] if width else [columns]
    return "\n\n".join("\n".join(_lines(part)) for part in parts)


def _parts(columns: Sequence[TableColumn], width: int) -> list[list[TableColumn]]:
    """Each part starts with the first column, which tells the rows apart."""
    parts = [list(columns[:1])]
    for column in columns[1:]:
        if len(parts[-1]) > 1 and _total([each.narrowest for each in (*parts[-1], column)]) > width:
            parts.append([columns[0]])
        parts[-1].append(column)
    return parts


def _narrowed(columns: Sequence[TableColumn], width: int) -> list[TableColumn]:
    """The widest columns of text give way first."""

    def widths(limit: int) -> list[int]:
        return [each.width if each.numeric else min(each.width, limit) for each in columns]

    limit = next((each for each in range(width, _NARROWEST, -1) if _total(widths(each)) <= width), _NARROWEST)
    pairs = zip(columns, widths(limit), strict=True)
    return [replace(column, limit=room) if room < column.width else column for column, room in pairs]


def _total(widths: Sequence[int]) -> int:
    return sum(widths) + len(_GAP) * (len(widths) - 1)


def _lines(columns: Sequence[TableColumn]) -> Iterator[str]:
    for row in zip(*([each.name, "-" * each.width, *each.cells] for each in columns), strict=True):
        for line in zip_longest(*map(TableColumn.lines, columns, row), fillvalue=""):
            yield _GAP.join(map(TableColumn.padded, columns, line)).rstrip()


def _wrapped(text: str, width: int) -> list[str]:
    """Further lines are indented, so that they do not look like rows."""
    if cell_len(text) <= width:
        return [text]
    lines = [""]
    for word in _BREAK.split(text):
        for piece in chop_cells(word, width - len(_GAP)):
            if cell_len((lines[-1] + piece).rstrip()) > width:
                lines.append(_GAP)
            lines[-1] += piece
    return [line.rstrip() for line in lines]
