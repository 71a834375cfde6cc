"""Leave out the row of totals under a table, and the averages and notes that come with it."""

import logging
import math
import re
from collections.abc import Sequence

from relsql.load.staged import Column, Staged
from relsql.load.text.spellings import CURRENCY

logger = logging.getLogger("relsql")

# How many of the last rows are looked at, and how many of the first are added up to rule a total out.
_LAST_ROWS, _FIRST_ROWS = 6, 200
_TOTAL = re.compile(r"(grand )?(totals?|sum|summe|gesamt):?", re.IGNORECASE)
_SUMMARY = re.compile(r"\b(totals?|sum|average|avg|mean|median|min(imum)?|max(imum)?|count)\b", re.IGNORECASE)
_MEAN = re.compile(r"average|avg|mean", re.IGNORECASE)
_NUMBER = re.compile(r"-?[\d.,' \u00a0\u202f]*\d")

Cells = Sequence[str | None]


def drop_totals(staged: Staged, first_row: int) -> None:
    """Look among the last rows for one that adds up all those above it, from `first_row` on."""
    start = max(first_row + 1, staged.n_rows - _LAST_ROWS)
    if start >= staged.n_rows:
        return
    first, last = _rows(staged, first_row, first_row + _FIRST_ROWS), _rows(staged, start, staged.n_rows)
    for row, cells in enumerate(last, start):
        below = last[row - start + 1 :]
        if all(map(_is_remark, below)) and _adds_up(staged, cells, first[: row - first_row], first_row, row):
            more = f" and the {len(below)} below it" if below else ""
            logger.warning(
                f"{staged.place(row)}: left out the row of totals{more}. If it is data, move it higher up."
            )
            staged.drop_rows(f"SELECT rowid AS __row FROM {staged.table} WHERE rowid >= {row}")
            return
    if _TOTAL.fullmatch(next(filter(None, last[-1]), "")):
        logger.warning(
            f"{staged.place(staged.n_rows - 1)}: this looks like a row of totals, but is loaded. "
            "If it is one, remove it."
        )


def _rows(staged: Staged, start: int, end: int) -> list[Cells]:
    rows = staged.store.rows(f"FROM {staged.table} WHERE rowid >= {start} AND rowid < {end} ORDER BY rowid")
    return [[None if cell is None else str(cell) for cell in row] for row in rows]


def _readings(cell: str | None) -> dict[str, float]:
    """A cell's number under each decimal mark that it could have."""
    text = CURRENCY.sub("", cell or "").strip()
    marks = [mark for mark in ".," if text.count(mark) < 2] if _NUMBER.fullmatch(text) else []
    return {mark: float(re.sub(rf"[^-\d{mark}]", "", text).replace(",", ".")) for mark in marks}


def _labels(cells: Cells) -> list[str]:
    return [cell for cell in cells if cell and not _readings(cell)]


def _is_remark(cells: Cells) -> bool:
    """Whether a row is another summary, or a note with nothing beside it."""
    labels = _labels(cells)
    return bool(labels) and (bool(_SUMMARY.search(labels[0])) or sum(map(bool, cells)) == 1)


def _adds_up(staged: Staged, cells: Cells, first: Sequence[Cells], first_row: int, row: int) -> bool:
    """A row that is called a total needs one right sum. In any other, the rest must be sums or means.

    Those must be no accident either, as 3 is after 1 and 2: the row has a label of its own or none at all,
    and its sums are of several terms, and not tiny.
    """
    labels = _labels(cells)
    numbers = [position for position, cell in enumerate(cells) if _readings(cell)]
    is_called = bool(
        labels and (_TOTAL.fullmatch(labels[0]) or (_SUMMARY.match(labels[0]) and not labels[1:]))
    )
    is_apart = (
        not any(labels[0] in above for above in first) if len(labels) == 1 else not (labels or cells[0])
    )
    if not (numbers and (is_called or is_apart)):
        return False
    if not is_called and all(_is_too_small(cells[i], [above[i] for above in first]) for i in numbers):
        return False
    is_mean = is_called and bool(_MEAN.match(labels[0]))
    n_terms = [
        _count_terms(staged, staged.columns[i], cells[i], range(first_row, row), or_mean=is_mean)
        for i in numbers
    ]
    if is_called:
        return any(n_terms) and (max(n_terms) > 1 or bool(_TOTAL.fullmatch(labels[0])))
    sums = [i for i, n in zip(numbers, n_terms, strict=True) if n]
    largest = max((abs(next(iter(_readings(cells[i]).values()))) for i in sums), default=0)
    others = (i for i in numbers if i not in sums)
    return (
        max(n_terms) >= (3 if labels else 2)
        and largest > 12
        and all(
            _count_terms(staged, staged.columns[i], cells[i], range(first_row, row), or_mean=True)
            and len({above[i] for above in first}) > 1
            for i in others
        )
    )


def _is_too_small(total: str | None, first: Cells) -> bool:
    """Whether the first rows alone, none negative, add up to more. It spares a pass over the table."""
    for mark, value in _readings(total).items():
        terms = [_readings(cell).get(mark, 0) for cell in first]
        if min(terms) < 0 or sum(terms) <= value * 1.001:
            return False
    return True


def _count_terms(staged: Staged, column: Column, total: str | None, rows: range, *, or_mean: bool) -> int:
    """How many numbers other than 0 add up to a total, or 0 if they do not."""
    for mark, value in _readings(total).items():
        digits = f"regexp_replace({column.sql}::VARCHAR, '[^-0-9e{mark}]', '', 'g')"
        number = f"TRY_CAST(replace({digits}, ',', '.') AS DOUBLE)"
        [(found, mean, n_terms)] = staged.store.rows(
            f"SELECT sum({number}), avg({number}), count(nullif({number}, 0)) FROM {staged.table} "
            f"WHERE rowid >= {rows.start} AND rowid < {rows.stop}"
        )
        if n_terms and math.isclose(found, value, rel_tol=1e-6):
            return n_terms
        if n_terms and or_mean and math.isclose(mean, value, rel_tol=1e-3):
            return n_terms
    return 0
