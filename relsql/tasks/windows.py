"""Windows: stretches of time that are measured from a row's own."""

import re
from dataclasses import dataclass
from datetime import timedelta
from math import isfinite
from numbers import Real
from typing import Any

from relsql.errors import UsageError, one_of

_SECOND = 1_000_000
# In seconds. Those of a month and a year are their means in the Gregorian calendar.
_UNITS = {"second": 1, "minute": 60, "hour": 3600, "day": 86_400, "week": 7 * 86_400}
_UNITS |= {"month": 2_629_746, "year": 12 * 2_629_746}
_MONTHS = {"month": 1, "year": 12}
_LONGEST = 2**61
_WINDOW = re.compile(r"\s*(?:(last|next)\s+)?(\d+(?:\.\d+)?(?:e[+-]?\d+)?)\s*([a-z]+)?\s*", re.IGNORECASE)


@dataclass(frozen=True)
class Window:
    """For a row's time t, `last 5` is (t - 5, t] and, with `forward`, `next 5` is (t, t + 5].

    Where times are plain numbers there is no unit. The unit `link` counts links instead: `last 3 links`.
    """

    length: int | float
    unit: str | None = None
    forward: bool = False

    def __str__(self) -> str:
        return f"{'next' if self.forward else 'last'} {self.duration}"

    @property
    def duration(self) -> str:
        """Its length in words: `30 days`."""
        unit = self.unit if self.length == 1 else f"{self.unit}s"
        return f"{self.length} {unit}" if self.unit else str(self.length)

    @property
    def counts_links(self) -> bool:
        return self.unit == "link"

    @property
    def months(self) -> int | float:
        """Its length in calendar months, or 0 if it has a fixed length."""
        return self.length * _MONTHS.get(self.unit or "", 0)

    def edge(self, now: str) -> str:
        """SQL for the ticks at its far end, given SQL for those of a row's time.

        A month from January 31 is the last day of February, as in SQL and pandas.

        >>> Window(5, forward=True).edge("now")
        '(now + 5)'
        """
        sign, ticks = "+" if self.forward else "-", span(self)
        if self.months:
            return f"epoch_us(make_timestamp({now}) {sign} INTERVAL {round(self.months)} MONTH)"
        return (
            f"({now} {sign} {ticks})"
            if isinstance(ticks, int)
            else f"({now} {sign} CAST('{ticks}' AS DOUBLE))"
        )


def span(window: Window) -> int | float:
    """A window's length in ticks. That of a calendar window is its mean length."""
    return round(window.length * _UNITS[window.unit] * _SECOND) if window.unit in _UNITS else window.length


def read_window(given: Any) -> Window:
    """A window from `30 days`, `last 3 links`, `next 1 month`, a timedelta or a plain number."""
    if getattr(getattr(given, "dtype", None), "kind", "") == "m":
        if unit := {"timedelta64[M]": "month", "timedelta64[Y]": "year"}.get(given.dtype.name):
            return _window(float(given.astype("int64")), unit)
        given = given.astype("timedelta64[us]").item()
    if isinstance(given, timedelta):
        seconds = given.total_seconds()
        unit = next((each for each in ("day", "hour", "minute") if seconds % _UNITS[each] == 0), "second")
        return _window(seconds / _UNITS[unit], unit)
    if isinstance(given, Real) and not isinstance(given, bool):
        return _window(float(given), None)
    if not (match := _WINDOW.fullmatch(str(given))):
        raise UsageError(f"Cannot read the window {given!r}. Write it as '30 days', or as a plain number.")
    unit = match[3] and one_of("unit", match[3].lower().removesuffix("s"), [*_UNITS, "link"])
    return _window(float(match[2]), unit, forward=(match[1] or "").lower() == "next")


def _window(length: float, unit: str | None, *, forward: bool = False) -> Window:
    window = Window(int(length) if length.is_integer() else length, unit, forward)
    if not (isfinite(length) and length < _LONGEST and 0 < span(window) < _LONGEST):
        raise UsageError(f"A window must be longer than 0 and of a real length, not {length:g}.")
    if window.months % 1:
        raise UsageError(f"Months differ in length, so {window.duration} is unclear. Give it in days.")
    if window.counts_links and length % 1:
        raise UsageError(f"A window holds a whole number of links, not {length:g}.")
    if window.counts_links and forward:
        raise UsageError("The next links could come at any time. Give a length of time, as in next 30 days.")
    return window
