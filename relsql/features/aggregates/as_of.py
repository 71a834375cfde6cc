"""A hub's aggregate as of many times: its items and the times asked about are sorted together, once."""

from collections.abc import Collection
from dataclasses import dataclass, replace

from relsql.features.aggregates.grouped import direct
from relsql.features.aggregates.leave_one_out import Column, named, subtract
from relsql.features.aggregates.measures import Found, Measure, left_join
from relsql.sql.query import Columns, Query, select, where
from relsql.tasks.clock import seen


@dataclass(frozen=True)
class Timeline:
    """`events` has `x_id`, `y_id`, `moment` and the values; `askers` has `y_id` (the hub), `x_id` and `now`.

    `depth` counts the links from the row to the events, and `span` is a window's length in ticks. With
    `back`, each asker's `x_id` is left out; `many` says that it may have several events at one hub.
    """

    events: str
    askers: str
    depth: int
    span: int | float | None
    back: bool
    many: bool

    @property
    def frame(self) -> str:
        inclusive = self.depth <= 1
        if self.span is None:
            return f"ORDER BY moment, asks{'' if inclusive else ' DESC'} ROWS UNBOUNDED PRECEDING"
        end = "CURRENT ROW" if inclusive else "1 PRECEDING"
        return f"ORDER BY moment RANGE BETWEEN {self.span - 1} PRECEDING AND {end}"

    def visible(self, moment: str, now: str) -> list[str]:
        recent = [] if self.span is None else [f"{moment} > {now} - {self.span}"]
        return [seen(moment, now, self.depth), *recent]


def running(query: Query, line: Timeline, measures: Collection[Measure]) -> Found:
    totals, shares = Columns("r"), Columns("o")

    # Counts of one moment add up, and a large hub has far fewer moments than events to sort.
    counts = Columns("n") if all(each.function == "count" for each in measures) else None

    def total(sql: str) -> str:
        if counts is None:
            return f"<hub>.{totals.add(f'{sql} OVER so_far')}"
        return f"<hub>.{totals.add(f'CAST(coalesce(sum({counts.add(sql)}) OVER so_far, 0) AS BIGINT)')}"

    def share(sql: str) -> str:
        return f"<own>.{shares.add(sql)}"

    values = {
        each: _without_own(each, total, share, line.many) if line.back else total(direct(each))
        for each in measures
    }
    columns, events = list(dict.fromkeys(each.column for each in measures)), line.events
    if counts:
        by_moment = select(["x_id", "moment", *counts.terms()], events, "GROUP BY x_id, moment")
        columns, events = list(counts.values()), query.add("moments", by_moment)
    names = {"<hub>": _totals(query, replace(line, events=events), columns, totals)}
    joins = [left_join(names["<hub>"], {"x_id": "y_id", "moment": "now"})]
    if shares:
        names["<own>"], join = _own(query, line, shares)
        joins.append(join)
    return Found(joins, {measure: named(sql, names) for measure, sql in values.items()})


def _totals(query: Query, line: Timeline, columns: list[str], totals: Columns) -> str:
    events = select(["x_id", "moment", "FALSE AS asks", *columns], line.events)
    asked = select(
        ["DISTINCT y_id", "now", "TRUE", *["NULL"] * len(columns)],
        line.askers,
        f"WHERE y_id IN (SELECT x_id FROM {line.events})",
    )
    timeline = query.add("timeline", f"{events}\nUNION ALL\n{asked}")
    window = f"WINDOW so_far AS (PARTITION BY x_id {line.frame})"
    return query.add("running", select(["x_id", "moment", *totals.terms()], timeline, window, "QUALIFY asks"))


def _own(query: Query, line: Timeline, shares: Columns) -> tuple[str, str]:
    """The relation that holds what each asker sees of its own events, and the join to it."""
    keys = {"x_id": "y_id", "y_id": "x_id"}
    if not line.many:
        own = query.add("own", select([*keys, "moment", *shares.terms()], line.events))
        return own, left_join(own, keys, *line.visible(f"{own}.moment", "here.now"))
    asked = query.add("asked", select(["DISTINCT y_id AS x_id", "x_id AS y_id", "now"], line.askers))
    body = select(
        [*keys, "now", *shares.terms()],
        f"{asked} JOIN {line.events} USING (x_id, y_id)",
        where(line.visible("moment", "now")),
        "GROUP BY x_id, y_id, now",
    )
    own = query.add("own", body)
    return own, left_join(own, keys | {"now": "now"})


def _without_own(measure: Measure, total: Column, share: Column, many: bool) -> str:
    def extreme(function: str) -> str:
        top_two = total(f"{function}({measure.column}, 2)")
        return f"{top_two}[CASE WHEN {share(measure.column)} = {top_two}[1] THEN 2 ELSE 1 END]"

    if measure.function in ("min", "max"):
        return extreme(measure.function)
    result = subtract(measure, total, share, many=many)
    if measure.function != "std" or many:
        return result
    # The others' range bounds their std. That removes the rounding which is left where they are all equal.
    width = f"(CAST({extreme('max')} AS DOUBLE) - CAST({extreme('min')} AS DOUBLE))"
    n = subtract(Measure("count", measure.column), total, share, many=False)
    least, most = f"{width} / sqrt(2 * ({n} - 1))", f"{width} / 2 * sqrt({n} / ({n} - 1))"
    return f"CASE WHEN {n} > 1 THEN least(greatest({result}, {least}), {most}) END"
