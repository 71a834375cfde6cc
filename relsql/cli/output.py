"""Print results to stdout and notices to stderr. Users' text is never read as markup."""

import csv
import json
import math
import re
import shutil
import sys
import textwrap
from collections.abc import Sequence
from decimal import Decimal
from numbers import Real
from typing import TYPE_CHECKING, Any

from relsql.cli.common import Format
from relsql.files import FORMULA_START

if TYPE_CHECKING:
    import pandas as pd

Rows = Sequence[Sequence[Any]]

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_PATH_WIDTH = 26


def notice(text: str) -> None:
    print("\n".join(map(_printable, text.split("\n"))), file=sys.stderr)


def explain(paragraphs: Sequence[str], form: Format) -> None:
    """Prose about a result: part of it under a table, and a notice beside CSV or JSON."""
    width = min(shutil.get_terminal_size().columns, 100)
    for paragraph in paragraphs:
        text = textwrap.fill(_printable(paragraph), width, break_on_hyphens=False, break_long_words=False)
        print(f"\n{text}", file=sys.stdout if form is Format.TABLE else sys.stderr)


def folded(frame: "pd.DataFrame") -> "pd.DataFrame":
    """The frame for a table, where a long `path` goes on in further rows, after one of its bars."""
    lines = frame.assign(path=frame["path"].map(_path_lines)).astype(object).explode("path")
    lines.loc[lines.index.duplicated(), lines.columns != "path"] = None
    return lines


def _path_lines(path: str) -> list[str]:
    lines = [""]
    for part in re.split(r"(?<=\|)", path):
        if lines[-1] and len(lines[-1] + part) > _PATH_WIDTH:
            lines.append("  ")
        lines[-1] += part
    return lines


def print_frame(frame: "pd.DataFrame", form: Format) -> None:
    values = frame.astype(object).where(frame.notna(), None)
    print_rows([str(name) for name in frame.columns], values.to_numpy().tolist(), form, digits=6)


def print_rows(names: Sequence[str], rows: Rows, form: Format, digits: int = 15) -> None:
    """A table shows `digits` significant digits. CSV and JSON show all."""
    if form is Format.JSON:
        records = [dict(zip(_distinct(names), map(_for_json, row), strict=True)) for row in rows]
        print(json.dumps(records, ensure_ascii=False, default=str))
    elif form is Format.CSV:
        writer = csv.writer(sys.stdout, lineterminator="\n")
        writer.writerows(map(_for_csv, row) for row in [names, *rows])
    else:
        print(_table(names, rows, digits))


def _table(names: Sequence[str], rows: Rows, digits: int) -> str:
    # Not a rich Table, which cuts or folds cells to fit the terminal and is slow on many rows.
    from rich.cells import cell_len

    columns = []
    for name, *values in zip(names, *rows, strict=True):
        cells = [_printable(name), *(_for_table(value, digits) for value in values)]
        width = max(map(cell_len, cells))
        cells.insert(1, "-" * width)
        right = any(isinstance(value, Real | Decimal) and not isinstance(value, bool) for value in values)
        gaps = (" " * (width - cell_len(cell)) for cell in cells)
        columns.append([gap + cell if right else cell + gap for cell, gap in zip(cells, gaps, strict=True)])
    return "\n".join("  ".join(line).rstrip() for line in zip(*columns, strict=True))


def _for_table(value: Any, digits: int) -> str:
    if isinstance(value, float):
        return f"{value:.0f}" if 10**digits <= abs(value) < 1e15 else f"{value:.{digits}g}"
    return "" if value is None else _printable(str(value))


def _for_csv(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    text = f"'{value}" if re.match(FORMULA_START, value) else value
    return _printable(text) if sys.stdout.isatty() else text


def _for_json(value: Any) -> Any:
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    if isinstance(value, Decimal):
        return float(value) if Decimal(repr(float(value))) == value else str(value)
    if isinstance(value, dict):
        return {str(key): _for_json(item) for key, item in value.items()}
    return [_for_json(item) for item in value] if isinstance(value, list | tuple) else value


def _distinct(names: Sequence[str]) -> list[str]:
    """Number a repeated column name, so that a JSON object keeps every value."""
    if len(set(names)) == len(names):
        return list(names)
    return [f"{name}_{i + 1}" if name in names[:i] else name for i, name in enumerate(names)]


def _printable(text: str) -> str:
    """Spell out control characters, which a terminal would obey."""
    return _CONTROL.sub(lambda match: repr(match[0])[1:-1], text)
