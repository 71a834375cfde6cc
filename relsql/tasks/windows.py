"""Windows: stretches of time that are measured from a row's own."""

import re
from dataclasses import dataclass
from datetime import timedelta
from math import isfinite
from numbers import Real

from relsql.errors import UsageError, one_of

_SECOND = 1_000_000
_UNITS = {"second": 1, "minute": 60, "hour": 3600, "day": 86_400, "week": 7 * 86_400}
_LONGEST = 2**61
_WINDOW = re.compile(r"\s*(?:last\s+)?(\d+(?:\.\d+)?(?:e[+-]?\d+)?)\s*([a-z]+)?\s*", re.IGNORECASE)


@dataclass(frozen=True)
class Window:
    """The stretch before a row's time: `last 30 days`, or `last 5` where times are plain numbers."""

    length: int | float
    unit: str | None = None

    def __str__(self) -> str:
        unit = f" {self.unit}{'s' * (self.length != 1)}" if self.unit else ""
        return f"last {self.length}{unit}"


def span(window: Window) -> int | float:
    """A window's length in ticks."""
    return round(window.length * _UNITS[window.unit] * _SECOND) if window.unit else window.length


def read_window(given: str | float | timedelta) -> Window:
    """A window from `30 days`, `last 30 days`, a timedelta or a plain number."""
    if isinstance(given, timedelta):
        seconds = given.total_seconds()
        unit = next((each for each in ("day", "hour", "minute") if seconds % _UNITS[each] == 0), "second")
        return _window(seconds / _UNITS[unit], unit)
    if isinstance(given, Real):
        return _window(float(given), None)
    if not (match := _WINDOW.fullmatch(str(given))):
        raise UsageError(f"Cannot read the window {given!r}. Write it as '30 days', or as a plain number.")
    word = match[2] and match[2].lower().removesuffix("s")
    if word in ("month", "year"):
        raise UsageError(
            f"A {word} has no fixed length. Give the window in days or, where times are plain numbers such "
            f"as years, with no unit: last {match[1]}."
        )
    return _window(float(match[1]), match[2] and one_of("unit", word, _UNITS))


def _window(length: float, unit: str | None) -> Window:
    window = Window(int(length) if length.is_integer() else length, unit)
    if not (isfinite(length) and length < _LONGEST and 0 < span(window) < _LONGEST):
        raise UsageError(f"A window must be longer than 0 and of a real length, not {length:g}.")
    return window
