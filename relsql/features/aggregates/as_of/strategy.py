"""Which of the ways to merge a hub's events suits some measures, and the joins to its results."""

import re
from collections import defaultdict
from collections.abc import Collection

from relsql.features.aggregates.as_of.events import History
from relsql.features.aggregates.as_of.ranges import over_ranges
from relsql.features.aggregates.as_of.running import running, running_directly
from relsql.features.aggregates.as_of.spells import over_spells
from relsql.features.aggregates.as_of.summaries import Summary
from relsql.features.aggregates.functions import PARTS
from relsql.features.aggregates.measures import Lookup, Measure, left_join
from relsql.sql.query import where
from relsql.tasks.windows import Window, span

_KEYS = {"x_id": "y_id", "now": "now"}
_ONE_CALL = re.compile(r"\w+\(\{\w+\}\)")


def as_of(history: History, measures: Collection[Measure]) -> Lookup:
    found, windows = Lookup([], {}), defaultdict(list)
    for each in dict.fromkeys(measures):
        windows[each.window].append(each)
    # An object's own links are many beside its cutoffs, so it pays to sum them up between edges first.
    if history.spells or (history.place.depth > 1 and all(_can_run(history, each) for each in measures)):
        for window, batch in windows.items():
            _one_window(history, batch, window, found)
        return found
    summary = Summary(history.query, measures)
    steps = over_ranges(history, summary, {window: summary.only(batch) for window, batch in windows.items()})
    for step, batch in zip(steps, windows.values(), strict=True):
        found.joins.append(left_join(step, _KEYS | {"y_id": "x_id"} if history.back else _KEYS))
        found.values |= {each: summary.value(each, f"{step}.{{}}") for each in batch}
    return found


def _one_window(history: History, measures: list[Measure], window: Window | None, found: Lookup) -> None:
    plain = not (window or history.spells or history.back or history.workload.edges([history.high]))
    if (
        plain
        and all(_ONE_CALL.fullmatch(each.function.sql) for each in measures)
        and not all(each.subtracts for each in measures)
    ):
        totals = running_directly(history, measures)
        found.joins.append(left_join(totals, _KEYS))
        found.values |= {each: f"{totals}.a{i}" for i, each in enumerate(measures)}
        return
    summary = Summary(history.query, measures)
    merge = running if all(_can_run(history, each) for each in measures) else over_spells
    totals = merge(history, summary, window)
    found.joins.append(left_join(totals, _KEYS))
    column = f"{totals}.{{0}}"
    if history.back:
        own = _own(history, summary, window)
        found.joins.append(left_join(own, _KEYS | {"y_id": "x_id"}))
        column = f"({column} - coalesce({own}.{{0}}, 0))"
    found.values |= {each: summary.value(each, column) for each in measures}


def _can_run(history: History, measure: Measure) -> bool:
    window = measure.window
    if (window or history.back or history.spells) and not measure.subtracts:
        return False
    fixed = not window or (history.whole and isinstance(span(window), int) and not window.months)
    in_order = all("{over}" in PARTS[part][1] for part in measure.function.parts)
    return fixed and in_order and not history.place.ahead


def _own(history: History, summary: Summary, window: Window | None) -> str:
    """The summary of the events that each arrival sees of its own member."""
    counts = [f"seen <= {history.high}"]
    counts += [f"coalesce(until > {history.high}, TRUE)"] if history.spells else []
    counts += [f"{'moment' if history.spells else 'seen'} > {history.low(window)}"] if window else []
    source = f"{history.arrivals} JOIN {history.events} USING (x_id, y_id)"
    return summary.of_events(source, ["x_id", "y_id", "now"], where(counts))
