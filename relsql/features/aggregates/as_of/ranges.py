"""Each time asks for a range of a hub's events, which is merged from the summaries of a few blocks.

Events between the same two window edges are summed up first. Nothing is subtracted, so no outlier that has
left a window, or that belongs to the member who is left out, costs the others a digit.
"""

from collections.abc import Mapping
from itertools import pairwise

from relsql.features.aggregates.as_of.blocks import Blocks
from relsql.features.aggregates.as_of.events import History
from relsql.features.aggregates.as_of.summaries import Summary
from relsql.features.aggregates.workload import placed
from relsql.sql.query import select
from relsql.tasks.windows import Window


def over_ranges(history: History, summary: Summary, windows: Mapping[Window | None, Summary]) -> list[str]:
    """For each window, a step with its part of the summary for each hub `x_id` and time `now`.

    Where a member is left out, it has that as `y_id` too.
    """
    query, keys = history.query, ["x_id", "now", "y_id"] if history.back else ["x_id", "now"]
    events, ranges, n_ranks = _ranked(history, list(windows))
    blocks = Blocks(query, n_ranks)
    pieces, levels = blocks.covering(ranges, [*keys, "w"]), [summary.of_events(events, ["x_id", "i"])]
    for smaller, size in pairwise(blocks.sizes):
        wanted = f"WHERE x_id IN (SELECT x_id FROM {pieces} WHERE size >= {size})"
        parents = query.select(
            "parents", ["x_id", f"i // {size // smaller} AS i", *summary.columns], levels[-1], wanted
        )
        levels.append(summary.merged(parents, ["x_id", "i"]))
    sized = (
        select([f"{size} AS size", "*"], level) for size, level in zip(blocks.sizes, levels, strict=True)
    )
    join = blocks.joining(query.add("levels", "\nUNION ALL\n".join(sized)))
    return [
        part.merged(query.select("pieces", ["*"], pieces, f"WHERE w = {w}"), keys, join)
        for w, part in enumerate(windows.values())
    ]


def _ranked(history: History, windows: list[Window | None]) -> tuple[str, str, int]:
    """The events with ranks `i`; the ranks from `a` up to `b` in each window `w`; and about how many."""
    query, keys = history.query, ["x_id", "now"]
    times = {-1: history.high} | {w: history.low(window) for w, window in enumerate(windows) if window}
    each_end = (select([*keys, f"{w} AS w", f"{time} AS edge"], history.starts) for w, time in times.items())
    ends = query.add("edges", "\nUNION ALL\n".join(each_end))
    events, ends, n_ranks = (_by_event if history.back else _by_edge)(history, ends, list(times.values()))
    asked = []
    if any(windows):
        source = f"{ends} AS low JOIN {ends} AS high USING (x_id, now) WHERE high.w < 0 AND low.w >= 0"
        asked.append(select([*keys, "low.w", "low.i + 1 AS a", "high.i + 1 AS b"], source))
    if None in windows:
        asked.append(
            select([*keys, f"{windows.index(None)} AS w", "0 AS a", "i + 1 AS b"], ends, "WHERE w < 0")
        )
    ranges = query.add("ranges", "\nUNION ALL\n".join(asked))
    return events, _without_own(history, ranges, events) if history.back else ranges, n_ranks


def _by_edge(history: History, ends: str, times: list[str]) -> tuple[str, str, int]:
    """The events and the windows' ends, each with the rank `i` of the first edge that is not before it."""
    query, workload = history.query, history.workload
    if edges := workload.edges(times):
        ranks = range(len(edges))
        events = query.select(
            "ranked", ["*", f"CAST({placed('seen', edges, ranks)} AS BIGINT) AS i"], history.events
        )
        return (
            events,
            query.select("ranked", ["*", f"CAST({placed('edge', edges, ranks)} AS BIGINT) AS i"], ends),
            len(edges),
        )
    ends = query.select("ranked", ["*", "dense_rank() OVER (PARTITION BY x_id ORDER BY edge) - 1 AS i"], ends)
    edge = query.select("edge", ["DISTINCT x_id", "edge", "i"], ends)
    source = (
        f"{history.events} AS event ASOF JOIN {edge} AS e ON e.x_id = event.x_id AND event.seen <= e.edge"
    )
    n_times = workload.rows_per_object if history.place.depth == 1 else workload.n_rows
    return query.select("ranked", ["event.*", "e.i"], source), ends, n_times * len(times)


def _by_event(history: History, ends: str, times: list[str]) -> tuple[str, str, int]:
    """Each event with a rank `i` of its own, and each end with that of the last event not after it."""
    query = history.query
    rank = "row_number() OVER (PARTITION BY x_id ORDER BY seen, y_id) AS i"
    events = query.select("ranked", ["*", rank], history.events)
    last = query.select("last", ["x_id", "seen", "max(i) AS i"], events, "GROUP BY x_id, seen")
    source = f"{ends} AS e ASOF LEFT JOIN {last} AS event ON event.x_id = e.x_id AND e.edge >= event.seen"
    assert history.place.came_by
    return (
        events,
        query.select("ranked", ["e.*", "coalesce(event.i, 0) AS i"], source),
        history.place.came_by.link.n_links,
    )


def _without_own(history: History, ranges: str, events: str) -> str:
    """The ranges for each member `y_id`, cut at its own events."""
    query, keys = history.query, ["x_id", "now", "w", "y_id"]
    asked = query.select("asked", [*keys, "a", "b"], f"{ranges} JOIN {history.arrivals} USING (x_id, now)")
    same = "own.x_id = asked.x_id AND own.y_id = asked.y_id"
    own = f"JOIN {events} AS own ON {same} AND own.i >= a AND own.i < b"
    kept = [f"asked.{key}" for key in keys]
    if not history.many:
        cut = query.select("cut", ["asked.*", "own.i"], f"{asked} AS asked LEFT {own}")
        before = select([*keys, "a", "coalesce(i, b) AS b"], cut)
        return query.add(
            "ranges", f"{before}\nUNION ALL\n{select([*keys, 'i + 1', 'b'], cut, 'WHERE i IS NOT NULL')}"
        )
    after_own = select([*kept, "own.i + 1", "b"], f"{asked} AS asked {own}")
    cuts = query.add("cuts", f"{select([*keys, 'a', 'b'], asked)}\nUNION ALL\n{after_own}")
    end = f"coalesce(lead(a) OVER (PARTITION BY {', '.join(keys)} ORDER BY a) - 1, b) AS b"
    return query.select("ranges", [*keys, "a", end], cuts)
