"""What is asked of a hub's history: its events, and the times from which they are looked at."""

from dataclasses import dataclass
from functools import cached_property
from math import ceil

from relsql.features.aggregates.items import Items
from relsql.features.aggregates.places import Place
from relsql.features.aggregates.workload import Workload
from relsql.sql.query import Query, when, where
from relsql.tasks.clock import latest
from relsql.tasks.windows import Window


@dataclass(frozen=True)
class History:
    """`events` has the hub `x_id`, its member `y_id`, the values, and the time `seen` from which each counts.

    With `spells` an event may cease to count for a reason of its own. It then has the `moment` by which
    windows go, and the time `until` which it counts at most, if there is one.

    `here` has the hub as `y_id`, and `now`. With `back`, the events of its `x_id` are left out, and `many`
    says that there may be several. `place` is that of the events, and `whole` says that all times are whole.
    """

    query: Query
    workload: Workload
    events: str
    here: str
    place: Place
    spells: bool
    back: bool
    many: bool
    whole: bool

    @cached_property
    def starts(self) -> str:
        """Each distinct hub `x_id` and time `now`."""
        return self.query.select("starts", ["DISTINCT y_id AS x_id", "now"], self.here)

    @cached_property
    def arrivals(self) -> str:
        """`starts`, for each member `y_id` that is left out."""
        return self.query.select("arrivals", ["DISTINCT y_id AS x_id", "x_id AS y_id", "now"], self.here)

    @property
    def high(self) -> str:
        """SQL for the last time that is seen from `now`."""
        return self.place.last_seen("now", whole=self.whole)

    def low(self, window: Window) -> str:
        """SQL for the last time before the window of `now`."""
        if window.forward:
            return "now"
        # Edges share a column, where one DOUBLE would round all the whole times past 2**53.
        return (Window(ceil(window.length)) if self.whole and not window.unit else window).edge("now")


def events_of(items: Items, times: list[str], identity: str | None, *, spells: bool) -> str:
    """The items that have a value, each seen from the latest of `times`.

    Those of one `identity` count once: from the first of them on or, with `spells`, each until the next.
    """
    query, seen, values = items.query, latest(times), items.columns
    known = where([f"{seen} IS NOT NULL", f"({' OR '.join(f'{each} IS NOT NULL' for each in values)})"])
    if identity and not spells:
        firsts = ["x_id", "min(y_id) AS y_id", f"min({seen}) AS seen", *(f"max({v}) AS {v}" for v in values)]
        return query.select("events", firsts, items.relation, known, f"GROUP BY x_id, {identity}")
    moment, until = "moment", f"nullif({seen}, {seen})"
    if identity:
        same = f"PARTITION BY x_id, {identity} ORDER BY {', '.join(dict.fromkeys([seen, moment]))}"
        until = f"lead({seen}) OVER ({same})"
        # What is known late may be older than the one before it.
        moment = moment if times == [moment] else f"max(moment) OVER ({same} ROWS UNBOUNDED PRECEDING)"
    columns = ["x_id", "y_id", f"{seen} AS seen", *values]
    columns += [f"{moment} AS moment", f"{until} AS until"] if spells else []
    for value in items.timed_columns:
        columns += [f"{when([f'{value} IS NOT NULL'], moment)} AS {value}_{end}" for end in ("first", "last")]
    return query.select("events", columns, items.relation, known)
