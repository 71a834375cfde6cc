"""Running totals: a hub's events and the times asked about are sorted together, once."""

from relsql.features.aggregates.as_of.events import History
from relsql.features.aggregates.as_of.summaries import Summary
from relsql.features.aggregates.workload import placed
from relsql.sql.query import select
from relsql.tasks.windows import Window, span


def running(history: History, summary: Summary, window: Window | None) -> str:
    """A step with the summary for each hub `x_id` and time `now`.

    An event that leaves its window is subtracted again, so the parts must then be sums with no rounding.
    """
    query, events, parts = history.query, history.events, list(summary.columns)
    edges = history.workload.edges([history.high])

    def changes(time: str, *clauses: str) -> str:
        at = placed(time, edges, edges) if edges else time
        return summary.of_events(events, ["x_id", f"{at} AS at_time"], *clauses)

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
    rows.append(select(["x_id", history.high, "now", *["NULL"] * len(parts)], history.starts))
    timeline = query.add("timeline", "\nUNION ALL\n".join(rows))
    frame = "WINDOW so_far AS (PARTITION BY x_id ORDER BY at_time, now NULLS FIRST ROWS UNBOUNDED PRECEDING)"
    columns = ["x_id", "now", *summary.terms(1, " OVER so_far")]
    return query.select("so_far", columns, timeline, frame, "QUALIFY now IS NOT NULL")
