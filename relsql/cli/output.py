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
_PIPED_WIDTH = 110


def notice(text: str) -> None:
    print("\n".join(map(_printable, text.split("\n"))), file=sys.stderr)


def explain(paragraphs: Sequence[str], form: Format) -> None:
    """Prose about a result: part of it under a table, and a notice beside CSV or JSON."""
    for paragraph in paragraphs:
        print(f"\n{filled(paragraph)}", file=sys.stdout if form is Format.TABLE else sys.stderr)


def filled(paragraph: str) -> str:
    width = min(shutil.get_terminal_size().columns, 100)
    return textwrap.fill(_printable(paragraph), width, break_on_hyphens=False, break_long_words=False)


def print_frame(frame: "pd.DataFrame", form: Format) -> None:
    """A result. Its table is kept to a readable width in a file or a pipe too."""
    values = frame.astype(object).where(frame.notna(), None)
    names = [str(name) for name in frame.columns]
    print_rows(names, values.to_numpy().tolist(), form, digits=6, piped_width=_PIPED_WIDTH)


def print_rows(
    names: Sequence[str], rows: Rows, form: Format, digits: int = 15, piped_width: int = 0
) -> None:
    """A table fits the terminal, and shows `digits` significant digits. CSV and JSON show all."""
    if form is Format.JSON:
        records = [dict(zip(_distinct(names), map(_for_json, row), strict=True)) for row in rows]
        text = json.dumps(records, ensure_ascii=False, default=str)
        print(_CONTROL.sub(lambda match: f"\\u{ord(match[0]):04x}", text))
    elif form is Format.CSV:
        writer = csv.writer(sys.stdout, lineterminator="\n")
        writer.writerows(map(_for_csv, row) for row in [names, *rows])
    else:
        print(_table(names, rows, digits, shutil.get_terminal_size((piped_width, 0)).columns))


def _table(names: Sequence[str], rows: Rows, digits: int, width: int) -> str:
    from relsql.cli.table import TableColumn, laid_out

    columns = [
        TableColumn(
            _printable(name),
            [_for_table(value, digits) for value in values],
            any(isinstance(value, Real | Decimal) and not isinstance(value, bool) for value in values),
        )
        for name, *values in zip(names, *rows, strict=True)
    ]
    return laid_out(columns, width)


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
