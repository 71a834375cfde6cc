"""Leave out the row of totals under a table."""

import logging
import re

from relsql.load.staged import Staged

logger = logging.getLogger("relsql")

_TOTAL = re.compile(r"(grand )?(totals?|sum|summe|gesamt):?", re.IGNORECASE)


def drop_totals(staged: Staged, first_row: int) -> None:
    """Leave out a file's last row if it is called a total and does add up the rows from `first_row`."""
    store, last = staged.store, staged.n_rows - 1
    if last <= first_row:
        return
    [cells] = store.rows(f"FROM {staged.table} WHERE rowid = {last}")
    if not _TOTAL.fullmatch(str(next(filter(None, cells), ""))):
        return
    sums = []
    for column in staged.columns:
        for marks in ("', ', ''", "',. ', '.'"):
            number = f"TRY_CAST(translate({column.sql}::VARCHAR, {marks}) AS DOUBLE)"
            total, rest = (f"sum({number}) FILTER (rowid {test} {last})" for test in ("=", "<"))
            sums.append(f"abs({total} - {rest}) < 1e-6 * abs({total})")
    place = staged.place(last)
    if any(store.rows(f"SELECT {', '.join(sums)} FROM {staged.table} WHERE rowid >= {first_row}")[0]):
        logger.warning(f"{place}: left out the row of totals.")
        staged.keep_first(last)
    else:
        logger.warning(f"{place}: this looks like a row of totals, but is loaded. If it is one, remove it.")
