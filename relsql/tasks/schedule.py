"""Schedules: the cutoffs at which a question is asked, and the objects that exist at each."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

import numpy as np

from relsql.errors import DataError, UsageError
from relsql.sql.text import literal, quote, union_all
from relsql.store.catalog import Catalog
from relsql.store.paths import Hop, hops_from
from relsql.tasks.clock import Clock, clocks, latest
from relsql.tasks.cutoffs import Moment, common_type
from relsql.tasks.dating import event_time
from relsql.tasks.hops import TimedHop, is_reference
from relsql.tasks.question import MAX_CUTOFFS
from relsql.tasks.visibility import Visibility
from relsql.tasks.windows import Window, span

MAX_ROWS = 100_000_000

_EPOCH = datetime(1970, 1, 1)


@dataclass(frozen=True)
class Period:
    """From the `first` to the `last` time in some data, as ticks of a clock that may be `dated`."""

    first: int | float
    last: int | float
    dated: bool

    @classmethod
    def of(cls, rules: Visibility, hops: Sequence[Hop]) -> list["Period"]:
        """The period of each table that these hops take their times from or, with none, of the rows' type."""
        owners = dict.fromkeys(hop.link if hop.link.time else hop.end for hop in hops) or [rules.root]
        periods = []
        for owner in (each for each in owners if each.time):
            clock = Clock.of(owner, owner.time or "")
            ticks = clock.ticks(event_time(owner))
            [(first, last)] = rules.store.rows(
                f"SELECT min({ticks}), max({ticks}) FROM {owner.table} AS dated"
            )
            periods += [] if first is None else [cls(first, last, clock.dated)]
        if not periods:
            raise UsageError(
                f"Nothing that is linked to {rules.root.name} has a time, so there is no date to start from. "
                "Say when rows came to be with db.declare(TYPE, time=COLUMN) (relsql declare)."
            )
        return periods

    @classmethod
    def shared_by(cls, rules: Visibility, hops: Sequence[Hop]) -> "Period":
        """It ends with the first of these hops to end: past that, a label would miss what is not in yet."""
        periods = cls.of(rules, hops)
        return replace(min(periods, key=lambda each: each.last), first=min(each.first for each in periods))

    @classmethod
    def of_events(cls, rules: Visibility) -> "Period":
        """Of all that happens to the rows' objects. It ends with the end of the data."""
        periods = cls.of(rules, event_hops(rules))
        return replace(max(periods, key=lambda each: each.last), first=min(each.first for each in periods))

    def __str__(self) -> str:
        return " to ".join(
            str(self.moment(each)).removesuffix(" 00:00:00") for each in (self.first, self.last)
        )

    def moment(self, ticks: int | float) -> Moment:
        return str(_EPOCH + timedelta(microseconds=ticks)) if self.dated else ticks


def event_hops(rules: Visibility) -> list[Hop]:
    """The timed hops from the rows' objects to what happens to them."""
    dated = rules.clock is None or rules.clock.dated
    hops = (hop for hop in hops_from(rules.catalog, rules.root) if not is_reference(hop))
    return [hop for hop in hops if {each.dated for each in clocks(hop)} == {dated}]


def cutoffs_back(rules: Visibility, period: Period, every: Window, horizon: Window | None) -> list[Moment]:
    """From the last cutoff whose label is known, back to the start of the data."""
    end = replace(horizon, forward=False).edge(str(period.last)) if horizon else str(period.last)
    last = rules.store.value(f"SELECT {end}")
    if horizon and last < period.first:
        raise DataError(f"The label looks {horizon.duration} ahead, which is longer than the data: {period}.")
    if (count := int((last - period.first) / span(every)) + 2) > MAX_CUTOFFS:
        raise UsageError(
            f"A cutoff every {every.duration} makes {count:,} of them, and the limit is {MAX_CUTOFFS:,}. "
            "Give a longer `every` (--every), or the cutoffs themselves as `at` (--at)."
        )
    if every.months:
        back = f"epoch_us(make_timestamp({last}) - to_months(CAST(range * {every.months} AS INTEGER)))"
        ticks = rules.store.arrays(f"SELECT {back} AS ticks FROM range({count})")["ticks"]
    else:
        ticks = last - np.arange(count) * span(every)
    return [period.moment(each) for each in np.sort(ticks[ticks >= period.first]).tolist()]


def scheduled_rows(rules: Visibility, cutoffs: Sequence[Moment]) -> str:
    """A relation of `__position`, `__key` and `__cutoff`: each object, at each cutoff by which it exists."""
    sql_type, objects = common_type(cutoffs), _objects_since(rules)
    times = f"SELECT unnest(CAST([{', '.join(literal(str(each)) for each in cutoffs)}] AS {sql_type}[]))"
    times, ticks = f"({times} AS __cutoff) AS cutoffs", Clock("", sql_type).ticks("__cutoff")
    if len(cutoffs) * rules.task.type.n_objects > MAX_ROWS:
        _check_size(rules, objects, f"SELECT {ticks} AS ticks FROM {times} ORDER BY 1")
    join = f"JOIN {times} ON since <= {ticks}" if objects else f"CROSS JOIN {times}"
    source = f"({objects})" if objects else rules.root.table
    position = "row_number() OVER (ORDER BY __key, __cutoff) AS __position"
    return f"(SELECT {position}, __key, __cutoff FROM {source} AS objects {join})"


def _objects_since(rules: Visibility) -> str | None:
    """SQL for each `__key`, and `since` when it exists: its declared time, or else its first timed link."""
    root, times, join = rules.root, [], ""
    if root.time:
        times.append(Clock.of(root, root.time).ticks(f"own.{quote(root.time)}"))
    declared = Catalog.read(rules.store).object_types[root.name].time
    if not declared and (hops := [TimedHop(hop) for hop in event_hops(rules)]):
        events = union_all(f"SELECT link.x_id, {hop.moment} AS moment FROM {hop.source}" for hop in hops)
        firsts = f"SELECT x_id, min(moment) AS moment FROM ({events}) AS events GROUP BY x_id"
        # An object whose own date is missing has existed since its first link all the same.
        times = [f"coalesce({each}, firsts.moment)" for each in times] + ["firsts.moment"]
        join = f"JOIN ({firsts}) AS firsts ON firsts.x_id = own.__id"
    return f"SELECT own.__key, {latest(times)} AS since FROM {root.table} AS own {join}" if times else None


def _check_size(rules: Visibility, objects: str | None, ticks: str) -> None:
    cutoffs = rules.store.arrays(ticks)["ticks"]
    count = len(cutoffs) * rules.task.type.n_objects
    if objects:
        since = rules.store.arrays(f"SELECT since FROM ({objects}) AS objects WHERE since IS NOT NULL")[
            "since"
        ]
        count = int((len(cutoffs) - np.searchsorted(cutoffs, since)).sum())
    if count > MAX_ROWS:
        raise UsageError(
            f"{len(cutoffs):,} cutoffs make {count:,} rows of {rules.root.name}, and the limit is "
            f"{MAX_ROWS:,}. Give fewer with `at` (--at), or a longer `every` (--every)."
        )
