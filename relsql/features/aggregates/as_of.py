"""A hub's aggregate as of many times: its items and the times asked about are sorted together, once."""

from collections.abc import Collection
from dataclasses import dataclass

from relsql.features.aggregates.leave_one_out import Joined, Others
from relsql.features.aggregates.measures import Lookup, Measure, left_join
from relsql.sql.query import Columns, Query, select, where
from relsql.tasks.clock import seen


@dataclass(frozen=True)
class Timeline:
    """`events` has `x_id`, `y_id`, `moment` and the values; `starts` has `y_id` (the hub), `x_id` and `now`.

    `depth` counts the links from the row to the events, and `span` is a window's length in ticks. With
    `back`, each start's `x_id` is left out; `many` says that it may have several events at one hub.
    """

    events: str
    starts: str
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


@dataclass(frozen=True)
class _OthersSoFar(Others):
    """With `counts`, each total is a count. Those of one moment add up, so far fewer rows are sorted."""

    counts: Columns | None = None

    def total(self, sql: str) -> str:
        if self.counts is None:
            return self.totals.read(f"{sql} OVER so_far")
        return self.totals.read(f"CAST(coalesce(sum({self.counts.add(sql)}) OVER so_far, 0) AS BIGINT)")

    def extreme(self, end: str) -> str:
        top_two = self.total(f"{end}({self.column}, 2)")
        return f"{top_two}[CASE WHEN {self.own.read(self.column)} = {top_two}[1] THEN 2 ELSE 1 END]"

    def guarded(self, aggregate: str, usual: str) -> str:
        if "stddev" not in aggregate or self.many:
            return usual
        # The others' range bounds their std. That removes the rounding left where they are all equal.
        width, n = f"(CAST({self.max()} AS DOUBLE) - CAST({self.min()} AS DOUBLE))", self.count()
        least, most = f"{width} / sqrt(2 * ({n} - 1))", f"{width} / 2 * sqrt({n} / ({n} - 1))"
        return f"CASE WHEN {n} > 1 THEN least(greatest({usual}, {least}), {most}) END"


def as_of(query: Query, line: Timeline, measures: Collection[Measure]) -> Lookup:
    name = f"{line.events}_{line.span or 0}"
    totals, own, values = Joined(f"{name}_hub", "r"), Joined(f"{name}_own", "o"), {}
    counts = Columns("n") if all(each.function.without_one is Others.count for each in measures) else None
    for each in measures:
        others = _OthersSoFar(
            each.column, each.exact, each.decimal, line.many, totals, own, totals, counts=counts
        )
        without_one = each.function.without_one if line.back else None
        values[each] = without_one(others) if without_one else others.total(each.sql())
    columns, events = list(dict.fromkeys(each.column for each in measures)), line.events
    if counts:
        by_moment = select(["x_id", "moment", *counts.terms()], events, "GROUP BY x_id, moment")
        columns, events = list(counts.values()), query.add("moments", by_moment)
    at_hubs = f"WHERE y_id IN (SELECT x_id FROM {events})"
    asked = select(["DISTINCT y_id", "now", "TRUE", *["NULL"] * len(columns)], line.starts, at_hubs)
    happened = select(["x_id", "moment", "FALSE AS asks", *columns], events)
    timeline = query.add("timeline", f"{happened}\nUNION ALL\n{asked}")
    window = f"WINDOW so_far AS (PARTITION BY x_id {line.frame})"
    hubs = query.select("so_far", ["x_id", "moment", *totals.terms()], timeline, window, "QUALIFY asks")
    joins = [left_join(hubs, {"x_id": "y_id", "moment": "now"}, alias=totals.alias)]
    return Lookup([*joins, _own(query, line, own)] if own else joins, values)


def _own(query: Query, line: Timeline, own: Joined) -> str:
    """The join to what each start sees of its own events."""
    keys = {"x_id": "y_id", "y_id": "x_id"}
    if not line.many:
        events = query.select("own", [*keys, "moment", *own.terms()], line.events)
        return left_join(events, keys, *line.visible(f"{own.alias}.moment", "here.now"), alias=own.alias)
    asked = query.select("asked", ["DISTINCT y_id AS x_id", "x_id AS y_id", "now"], line.starts)
    source, visible = f"{asked} JOIN {line.events} USING (x_id, y_id)", where(line.visible("moment", "now"))
    body = select([*keys, "now", *own.terms()], source, visible, "GROUP BY x_id, y_id, now")
    return left_join(query.add("own", body), keys | {"now": "now"}, alias=own.alias)
