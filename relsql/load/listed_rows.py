"""Rows that users list in a frame, a Series or a file: keys, perhaps each with a cutoff and a label."""

from collections.abc import Sequence
from contextlib import suppress
from os import PathLike
from pathlib import Path
from typing import Any

import pyarrow as pa

from relsql.errors import DataError, UsageError
from relsql.load.formats import relbench
from relsql.load.single_table import read_dates, read_table
from relsql.store.frames import to_array, to_arrow
from relsql.tasks.cutoffs import read_moment


def as_table(given: Any) -> pa.Table:
    """A frame, a Series with its index, or a file's path. A pandas index counts only where it has a name.

    Where dates come before the keys, as RelBench writes them, the two change places.
    """
    if isinstance(given, str | PathLike):
        task = relbench.task(Path(given).expanduser())
        table = task.rows if task else _read(given)
    elif hasattr(given, "iloc") and not hasattr(given, "columns"):
        levels = [given.index.get_level_values(number) for number in range(given.index.nlevels)]
        names = [str(name or "key") for name in given.index.names]
        table = pa.table([*map(to_array, levels), to_array(given)], [*names, str(given.name or "label")])
    else:
        table = to_arrow(given)
    return table.select([1, 0, *range(2, table.num_columns)]) if _dates_first(table) else table


def _read(path: str | PathLike) -> pa.Table:
    """Keys stay text, so that `007` is not read as 7."""
    typed = read_table(path, keyed=False)
    if _dates_first(typed):
        return read_table(path, keyed=False, types={typed.column_names[1]: "text"})
    return read_table(path)


def _dates_first(table: pa.Table) -> bool:
    return [pa.types.is_temporal(each) for each in table.schema.types[:2]] == [
        True,
        False,
    ] and table.num_columns > 2


def named_rows(table: pa.Table, *layouts: Sequence[str], what: str) -> pa.Table:
    """The table, with its columns named by the layout of their number, and any `cutoff` read as times."""
    names = next((each for each in layouts if len(each) == table.num_columns), None)
    if names is None:
        wanted = " or ".join(", ".join(each).replace("cutoff", "time").join("()") for each in layouts)
        raise UsageError(f"{what} has the columns {wanted} in that order, not {table.column_names}.")
    table = table.rename_columns(list(names))
    if "cutoff" not in names:
        return table
    return table.set_column(list(names).index("cutoff"), "cutoff", _times(table))


def _times(table: pa.Table) -> pa.Array | pa.ChunkedArray:
    times = table["cutoff"]
    if pa.types.is_dictionary(times.type):
        times = times.cast(times.type.value_type)
    if pa.types.is_null(times.type):
        return times.cast(pa.timestamp("us"))
    if times.type not in (pa.string(), pa.large_string(), pa.string_view()):
        return times
    for number in (pa.int64(), pa.float64()):
        with suppress(pa.ArrowInvalid):
            return times.cast(number)
    try:
        return read_dates(times, "cutoff").cast(pa.timestamp("us"))
    except DataError as error:
        odd = next((text for text in times.unique().to_pylist() if text and not read_moment(text)), None)
        key = table["key"][times.index(odd).as_py()].as_py() if odd else None
        raise DataError(
            f"The cutoff for the key {key!r} is missing, or is not plainly a date: {odd!r}. Write dates as "
            "2001-12-31."
        ) from error
