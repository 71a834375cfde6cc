"""How old the data may be when a row is predicted, and whether it is older than a model has met."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import numpy as np

from relsql.errors import UsageError
from relsql.sql.text import quote
from relsql.store.catalog import Attributed
from relsql.tasks.clock import NEVER, Clock
from relsql.tasks.visibility import Visibility
from relsql.tasks.windows import read_window, span

# Rows in a range of gaps take one of a few, so that they still share their cutoffs.
_GAPS = 8
_STRETCHES = 4096


@dataclass(frozen=True)
class Gap:
    """The least and the most ticks by which the data ends before a row's time."""

    least: float = 0
    most: float = 0

    @classmethod
    def of(cls, given: Any, clock: Clock | None) -> "Gap":
        if given is None:
            return cls()
        if not clock:
            raise UsageError("A gap counts back from each row's time, but these rows have none.")
        ends = list(given) if isinstance(given, list | tuple) else [given]
        ticks = [_ticks(each, clock) for each in ends]
        if len(ticks) not in (1, 2) or ticks[0] > ticks[-1]:
            raise UsageError(
                f"gap is one length, or the least and the most, as in (0, '90 days'), not {given!r}."
            )
        return cls(ticks[0], ticks[-1])

    def drawn(self, now: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """A gap for each row to train or test on."""
        gaps = rng.choice(np.linspace(self.least, self.most, _GAPS), len(now))
        return _like(now, gaps)

    def behind(self, now: np.ndarray, end: float | None) -> np.ndarray:
        """The gap for each row to predict, where the data stops at `end`."""
        return _like(now, np.clip(now - (now if end is None else end), self.least, self.most))


@dataclass(frozen=True)
class Pace:
    """The longest that training rows had to look back for the newest row of a table, in ticks."""

    kind: str
    table: str
    longest_wait: float


def paces(rules: Visibility, tables: Iterable[tuple[str, str]], now: np.ndarray) -> list[Pace]:
    now, found = np.unique(now[now > NEVER]), []
    owners = {owner.identity: owner for owner in rules.owners}
    for identity in sorted(tables) if len(now) else []:
        first, last = now[0].item(), now[-1].item()
        stretch = f"ceil((greatest(time, {first}) - ({first})) / {(last - first) / _STRETCHES or 1})"
        times = f"SELECT {_time(owners[identity])} AS time FROM {owners[identity].table}"
        query = f"SELECT max(time) AS time FROM ({times}) AS times WHERE time <= {last} GROUP BY {stretch}"
        events = np.sort(rules.store.arrays(query)["time"])
        if len(events):
            seen = now[now >= events[0]]
            waits = seen - events[events.searchsorted(seen, "right") - 1]
            # The latest row was tested, so data that ends as far behind as it did then is no surprise.
            found.append(Pace(*identity, float(max(np.quantile(waits, 0.99), waits[-1]))))
    return found


def newest(rules: Visibility, usual: Iterable[Pace]) -> dict[Pace, float]:
    """The time of the last row of each of these tables, if it has one."""
    owners = {owner.identity: owner for owner in rules.owners if owner.time}
    found = {
        pace: rules.store.value(f"SELECT max({_time(owner)}) FROM {owner.table}")
        for pace in usual
        if (owner := owners.get((pace.kind, pace.table)))
    }
    return {pace: time for pace, time in found.items() if time is not None}


def warn_if_stale(ends: dict[Pace, float], now: np.ndarray, clock: Clock, horizon: float, gap: Gap) -> None:
    """`now` has the times up to which the rows' features see."""
    stale = {pace: now - end > max(2 * pace.longest_wait, horizon / 4) for pace, end in ends.items()}
    if not stale or not stale[pace := max(stale, key=lambda each: stale[each].sum())].any():
        return
    behind = _spelled(now.max() - ends[pace] + gap.most, clock)
    logging.getLogger("relsql").warning(
        f"The data is stale for {stale[pace].sum():,} of {len(now):,} rows: {pace.table} ends up to {behind} "
        f"before them, against {_spelled(pace.longest_wait + gap.most, clock)} at most in training. Their "
        "recent windows are empty, so expect a worse score than the test's. Load newer data, or train for "
        f"the gap: fit(..., gap={behind!r}) (--gap {behind!r})."
    )


def _time(owner: Attributed) -> str:
    return Clock.of(owner, owner.time or "").ticks(quote(owner.time or ""))


def _ticks(length: Any, clock: Clock) -> float:
    if length in (0, timedelta(0)) or str(length).split()[:1] == ["0"]:
        return 0
    window = read_window(length)
    if window.counts_links or clock.dated != bool(window.unit):
        wanted = "a length of time, such as '7 days'" if clock.dated else "a plain number, as their times are"
        raise UsageError(f"For these rows a gap is {wanted}, not {length!r}.")
    return span(window)


def _like(now: np.ndarray, ticks: np.ndarray) -> np.ndarray:
    return np.ceil(ticks).astype(now.dtype) if now.dtype.kind == "i" else ticks


def _spelled(ticks: float, clock: Clock) -> str:
    if not clock.dated:
        return f"{ticks:g}"
    days = ticks / clock.day
    count, unit = (round(days), "day") if days >= 2 else (int(np.ceil(24 * days)), "hour")
    return f"{count} {unit}" if count == 1 else f"{count} {unit}s"
