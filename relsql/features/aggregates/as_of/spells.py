"""Each event counts for a range of the times asked about, and is added to the few blocks that cover it.

This is `ranges` the other way round, for events that cease to count for reasons of their own.
"""

from relsql.features.aggregates.as_of.blocks import Blocks
from relsql.features.aggregates.as_of.events import History
from relsql.features.aggregates.as_of.summaries import Summary
from relsql.tasks.clock import NEVER
from relsql.tasks.windows import Window


def over_spells(history: History, summary: Summary, window: Window | None) -> str:
    """A step with the summary for each hub `x_id` and time `now`."""
    query, workload = history.query, history.workload
    rank, count = (
        "row_number() OVER (PARTITION BY x_id ORDER BY now) - 1",
        "count(*) OVER (PARTITION BY x_id)",
    )
    times = query.select("times", ["x_id", "now", f"{rank} AS i", f"{count} AS n"], history.starts)

    def first_with(alias: str, edge: str, time: str) -> str:
        edges = query.select(
            "edge", ["x_id", f"{edge} AS edge", "min(i) AS i", "max(n) AS n"], times, "GROUP BY 1, 2"
        )
        return f"ASOF LEFT JOIN {edges} AS {alias} ON {alias}.x_id = event.x_id AND {time} <= {alias}.edge"

    # DuckDB 1 drops the rows of an ASOF LEFT JOIN whose time is NULL.
    until = f"coalesce(until, {-NEVER})"
    joins = [first_with("enters", history.high, "seen"), first_with("ends", history.high, until)]
    joins += [first_with("leaves", history.low(window), "moment")] if window else []
    end = "least(enters.n, ends.i, leaves.i)" if window else "least(enters.n, ends.i)"
    columns = ["event.*", "enters.i AS a", f"{end} AS b"]
    spells = query.select("spells", columns, f"{history.events} AS event", *joins, f"WHERE enters.i < {end}")
    blocks = Blocks(query, workload.rows_per_object if history.place.depth == 1 else workload.n_rows)
    pieces = blocks.covering(summary.of_events(spells, ["x_id", "a", "b"]), ["x_id", *summary.columns])
    holding = query.select("holding", ["x_id", "now", "size", "i // size AS i"], blocks.each_size(times))
    used, keys = query.select("used", ["DISTINCT x_id", "size", "i"], holding), ["x_id", "size", "i"]
    totals = summary.merged(
        query.select("covered", [*keys, *summary.columns], pieces, blocks.joining(used)), keys
    )
    held = query.select(
        "held", ["x_id", "now", *summary.columns], f"{holding} JOIN {totals} USING (x_id, size, i)"
    )
    return summary.merged(held, ["x_id", "now"])
