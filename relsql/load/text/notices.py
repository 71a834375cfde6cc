"""Notices about values that load without error, but are probably not what was meant."""

import logging
import re
from collections.abc import Sequence

from relsql.load.staged import Column, Staged

logger = logging.getLogger("relsql")

_WITH_UNIT = re.compile(r"-?[$€£¥] ?-?[\d.,]+|-?[\d.,]+ ?[%$€£¥]|-?[\d.,]+ [^\W\d]{1,7}|\([\d.,]+\)")


def note_swallowed_rows(staged: Staged) -> None:
    """Many tab-separated files have no quoting, and there two stray quotes join all the rows between them."""
    if staged.delimiter != "\t" or not staged.dialect.quote:
        return
    cells = f"[{', '.join(f'{column.sql}::VARCHAR' for column in staged.columns)}]"
    joined = f"list_filter({cells}, lambda cell: contains(cell, chr(10)) AND contains(cell, chr(9)))"
    for (row,) in staged.store.rows(f"SELECT __row FROM {staged.rows} WHERE len({joined}) > 0 LIMIT 1"):
        logger.warning(
            f"{staged.place(row)}: a quoted value spans tabs and lines, and may hold whole rows. "
            'If quotes are plain text in this file, set quote = "".'
        )


def note_units(staged: Staged, column: Column, sample: Sequence[str]) -> None:
    """Speak up where a column that stays text has numbers with units, or in several currencies."""
    if sample and all(map(_WITH_UNIT.fullmatch, sample)):
        staged.note(
            column,
            f"numbers with a unit, such as {min(sample)!r}, stay text. `derive` can take the number out.",
        )


def note_near_keys(staged: Staged, column: Column) -> None:
    """Where keys make a type, two spellings of one name would silently make two objects."""
    if ("near keys", column) in staged.known:
        return
    staged.known["near keys", column] = True
    folded = f"rtrim(lower(nfc_normalize(replace({column.sql}, '\u00a0', ' '))), '.')"
    for one, other in staged.store.rows(
        f"SELECT min({column.sql}), max({column.sql}) "
        f"FROM (SELECT DISTINCT {column.sql} FROM {staged.table}) "
        f"GROUP BY {folded} HAVING count(*) > 1 ORDER BY 1 LIMIT 1"
    ):
        staged.note(column, f"{one!a} and {other!a} are different keys, though nearly alike.")
