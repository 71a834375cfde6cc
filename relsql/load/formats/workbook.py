"""Read the sheets of an .xlsx workbook. A sheet is copied to CSV, so that the rules for text tables hold."""

import csv
import warnings
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile

from relsql.errors import DataError
from relsql.extras import optional
from relsql.store.catalog import require


def sheet_names(path: Path) -> list[str]:
    """The sheets that hold anything."""
    with _opened(path, values=True) as book:
        return [sheet.title for sheet in book.worksheets if any(map(any, _rows(sheet, values_only=True)))]


def copy_sheet(path: Path, name: str | None, copy: Path, decimal: str) -> None:
    """Write a sheet, by default the first, as CSV with a line for each of its rows."""
    with _opened(path, values=True) as values, _opened(path, values=False) as formulas:
        sheets = {sheet.title: sheet for sheet in values.worksheets}
        sheet = require("sheet", name, sheets, f"in {path.name}") if name else values.worksheets[0]
        rows = [
            [_text(cell, written, path, decimal) for cell, written in zip(*pair_of_rows, strict=True)]
            for pair_of_rows in zip(_rows(sheet), _rows(formulas[sheet.title]), strict=True)
        ]
    width = max(map(len, rows), default=0)
    with copy.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(row + [""] * (width - len(row)) for row in rows)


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
