"""Read the sheets of an .xlsx workbook. A sheet is copied to CSV, so that the rules for text tables hold."""

import csv
import logging
import warnings
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree.ElementTree import ParseError, iterparse
from zipfile import BadZipFile

from relsql.errors import DataError
from relsql.extras import optional
from relsql.load.mapping import Dialect
from relsql.store.catalog import require

logger = logging.getLogger("relsql")


def sheet_names(path: Path) -> list[str]:
    """The sheets that hold anything, and are not hidden."""
    with _opened(path, values=True) as book:
        filled = [sheet for sheet in book.worksheets if any(map(any, _rows(sheet, values_only=True)))]
    if hidden := [sheet.title for sheet in filled if sheet.sheet_state != "visible"]:
        logger.warning(
            f"{path.name}: passed over the hidden sheet {', '.join(hidden)}. Unhide it to load it."
        )
    return [sheet.title for sheet in filled if sheet.title not in hidden]


def copy_sheet(path: Path, name: str | None, copy: Path, dialect: Dialect) -> None:
    """Write a sheet, by default the first that shows, as CSV with a line for each of its rows."""
    with _opened(path, values=True) as values, _opened(path, values=False) as formulas:
        sheets = {sheet.title: sheet for sheet in values.worksheets}
        shown = min(values.worksheets, key=lambda sheet: sheet.sheet_state != "visible")
        sheet = require("sheet", name, sheets, f"in {path.name}") if name else shown
        rows = [
            [_text(*cells, path, dialect.decimal or ".") for cells in zip(*pair_of_rows, strict=True)]
            for pair_of_rows in zip(_rows(sheet), _rows(formulas[sheet.title]), strict=True)
        ]
        merged = _merged(sheet)
    width = max(map(len, rows), default=0)
    rows = [row + [""] * (width - len(row)) for row in rows]
    merged = [block for block in merged if block.rows.start < len(rows) and block.columns.start < width]
    for block in merged:
        # A merged cell holds for each of its rows. Across columns it is only wide, as a title is.
        for row in rows[block.rows.start + 1 : block.rows.stop] if len(block.columns) == 1 else ():
            row[block.columns.start] = rows[block.rows.start][block.columns.start]
    if not (dialect.header_rows or dialect.columns):
        _join_header(rows, merged)
    with copy.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(rows)


class _MergedCells(NamedTuple):
    """Cells that are merged, counted from 0."""

    rows: range
    columns: range


def _merged(sheet: Any) -> list[_MergedCells]:
    """openpyxl lists these only for a workbook that it holds in memory whole."""
    from openpyxl.worksheet.cell_range import CellRange

    blocks = []
    with sheet._get_source() as source:
        for _, element in iterparse(source):
            if element.tag.endswith("}mergeCell"):
                left, top, right, bottom = CellRange(element.attrib["ref"]).bounds
                blocks.append(_MergedCells(range(top - 1, bottom), range(left - 1, right)))
            element.clear()
    return blocks


def _join_header(rows: list[list[str]], merged: list[_MergedCells]) -> None:
    """Make one row of a header in which some names span several below them: Sales 2019, Sales 2020."""
    top = next((i for i, row in enumerate(rows[:-1]) if sum(map(bool, row)) > 1), None)
    if top is None:
        return
    upper, lower = list(rows[top]), rows[top + 1]
    spans = [block.columns for block in merged if block.rows.start == top and len(block.columns) > 1]
    groups = [span for span in spans if all(lower[span.start : span.stop])]
    for span in groups:
        upper[span.start : span.stop] = [upper[span.start]] * len(lower[span.start : span.stop])
    # Under a title in several pieces, the next row would be a whole header by itself.
    names = [name for name in lower if name]
    needs_upper = len(set(names)) < len(names) or any(
        a and b in ("", a) for a, b in zip(upper, lower, strict=True)
    )
    if groups and needs_upper:
        rows[top + 1] = [
            " ".join(filter(None, dict.fromkeys(pair))) for pair in zip(upper, lower, strict=True)
        ]
        rows[top] = [""] * len(upper)


def _rows(sheet: Any, *, values_only: bool = False) -> Iterator[tuple]:
    # Some programs state a sheet's size wrongly, and what lay outside it would be lost.
    sheet.reset_dimensions()
    return sheet.iter_rows(values_only=values_only)


def _text(cell: Any, written: Any, path: Path, decimal: str) -> str:
    if cell.value is None and written.data_type == "f" and cell.data_type == "n":
        raise DataError(
            f"{path.name}, sheet {written.parent.title}, cell {written.coordinate}: its formula has "
            "never been calculated. Open the workbook in a spreadsheet and save it."
        )
    if cell.value is None or cell.data_type == "e":
        return ""
    if isinstance(cell.value, str) and "_x" in cell.value:
        from openpyxl.utils.escape import unescape

        # A carriage return is saved as _x000D_.
        return unescape(cell.value).replace("\r\n", "\n")
    if isinstance(cell.value, float) and cell.value.is_integer() and abs(cell.value) < 2**53:
        return str(int(cell.value))
    return str(cell.value).replace(".", decimal) if isinstance(cell.value, float) else str(cell.value)


@contextmanager
def _opened(path: Path, *, values: bool) -> Iterator[Any]:
    openpyxl = optional("openpyxl", "excel", "Reading .xlsx")
    try:
        # Its warnings are about styles and other parts that hold no data.
        with (
            warnings.catch_warnings(action="ignore"),
            closing(openpyxl.load_workbook(path, read_only=True, data_only=values)) as book,
        ):
            yield book
    except (BadZipFile, KeyError, ParseError, ValueError, OSError) as error:
        raise DataError(f"{path.name} cannot be read as an .xlsx workbook: {error}") from error
