"""Running totals: a hub's events and the times asked about are sorted together, once."""

from collections.abc import Sequence

from relsql.features.aggregates.as_of.events import History
from relsql.features.aggregates.as_of.summaries import Summary
from relsql.features.aggregates.measures import Measure
from relsql.features.aggregates.workload import placed
from relsql.sql.query import select
from relsql.tasks.windows import Window, span


def running(history: History, summary: Summary, window: Window | None) -> str:
    """A step with the summary for each hub `x_id` and time `now`.

    An event that leaves its window is subtracted again, so the parts must then be sums with no rounding.
    """
    events, parts = history.events, list(summary.columns)
    edges = history.workload.edges([history.high])

    def changes(time: str, *clauses: str) -> str:
        at = placed(time, edges, edges) if edges else time
        timed = history.query.select("timed", ["*", f"{at} AS at_time"], events, *clauses)
        return summary.of_events(timed, ["x_id", "at_time"])

    leaves, stays = "", ""
    if window:
        # Times are whole. Where a row sees only what is earlier, its window is one tick shorter.
        length = span(window) if history.place.sees_now else span(window) - 1
        leaves = f"least(moment + {length}, until)" if history.spells else f"seen + {length}"
        stays = f"WHERE seen < {leaves}"
    rows = [select(["x_id", "at_time", "NULL AS now", *parts], changes("seen", stays))]
    if window:
        rows.append(
            select(["x_id", "at_time", "NULL", *(f"-{each}" for each in parts)], changes(leaves, stays))
        )
    return _so_far(history, rows, len(parts), summary.terms(1, " OVER so_far"))


def running_directly(history: History, measures: Sequence[Measure]) -> str:
    """A step with a column `a0`, `a1`, ... for each measure, whose SQL is one call of an aggregate.

    Where few events share a time, that takes fewer window functions than merging their parts.
    """
    values = list(dict.fromkeys(each.column for each in measures))
    events = select(["x_id", "seen AS at_time", "NULL AS now", *values], history.events)
    totals = [f"{each.sql()} OVER so_far AS a{i}" for i, each in enumerate(measures)]
    return _so_far(history, [events], len(values), totals)


def _so_far(history: History, changes: list[str], n_values: int, totals: list[str]) -> str:
    asked = select(["x_id", history.high, "now", *["NULL"] * n_values], history.starts)
    timeline = history.query.add("timeline", "\nUNION ALL\n".join([*changes, asked]))
    frame = "WINDOW so_far AS (PARTITION BY x_id ORDER BY at_time, now NULLS FIRST ROWS UNBOUNDED PRECEDING)"
    return history.query.select(
        "so_far", ["x_id", "now", *totals], timeline, frame, "QUALIFY now IS NOT NULL"
    )
