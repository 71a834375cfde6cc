"""A hub's aggregate over all its members but one, where nothing can be subtracted. No pairs are listed.

Each member must have exactly one item. Results are joined on the hub `here.y_id` and its member `here.x_id`.
"""

from collections.abc import Collection

from relsql.features.aggregates.grouped import TALLIED
from relsql.features.aggregates.query import Columns, Found, Measure, Query, left_join, select

_KEYS = {"x_id": "y_id", "y_id": "x_id"}
_OTHERS = "PARTITION BY x_id ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING EXCLUDE CURRENT ROW"
# From the moments m1, m2 and m3 about a centre that lies among the values.
_SKEW = (
    "CASE WHEN {n} > 2 AND {m2} - {m1} * {m1} > 1e-29 * {centre} * {centre} + 1e-13 * {m2} "
    "THEN ({m3} - 3 * {m1} * {m2} + 2 * pow({m1}, 3)) / pow({m2} - {m1} * {m1}, 1.5) "
    "* sqrt({n} * ({n} - 1)) / ({n} - 2) END"
)


def excluded(query: Query, items: str, measures: Collection[Measure]) -> Found:
    found = Found([], {})
    batches: dict[str, list[Measure]] = {}
    for each in dict.fromkeys(measures):
        batches.setdefault(each.column * (each.function in TALLIED), []).append(each)
    for tallied, batch in batches.items():
        relation = (_by_level if tallied else _by_frame)(query, items, batch)
        found.joins.append(left_join(relation, _KEYS))
        found.values |= {each: f"{relation}.{_name(each)}" for each in batch}
    return found


def _name(measure: Measure) -> str:
    return f"{measure.column}_{measure.function}"


def _by_level(query: Query, items: str, measures: list[Measure]) -> str:
    """Members with the same value get the same result: that of the hub's tally, less one of that value."""
    column = measures[0].column
    tally = query.add(
        "tally", select(["x_id", f"{column} AS value", "count(*) AS n"], items, "GROUP BY 1, 2")
    )
    left = "other.n - CASE WHEN other.value = own.value THEN 1 ELSE 0 END"
    rest = select(
        ["x_id", "own.value AS own", "other.value", f"{left} AS n"],
        f"{tally} AS own JOIN {tally} AS other USING (x_id)",
        f"WHERE other.value IS NOT NULL AND {left} > 0",
    )
    results = [f"{TALLIED[each.function]} AS {_name(each)}" for each in measures]
    levels = query.add("levels", select(["x_id", "own", *results], query.add("rest", rest), "GROUP BY 1, 2"))
    join = f"JOIN {levels} ON {levels}.x_id = item.x_id AND own IS NOT DISTINCT FROM item.{column}"
    return query.add("others", select(["item.x_id", "y_id", *map(_name, measures)], f"{items} AS item", join))


def _by_frame(query: Query, items: str, measures: list[Measure]) -> str:
    """Medians and skews, over a window that holds the hub's other items."""
    centres, results = Columns("centre"), []
    for each in measures:
        sql = f"median({each.number}) OVER others"
        if each.function == "skew":
            centre = centres.add(f"median({each.number})")
            powers = {f"m{k}": " * ".join([f"({each.number} - {centre})"] * k) for k in (1, 2, 3)}
            moments = {name: f"avg({power}) OVER others" for name, power in powers.items()}
            sql = _SKEW.format(n=f"count({each.column}) OVER others", centre=centre, **moments)
        results.append(f"{sql} AS {_name(each)}")
    if centres:
        middle = query.add("centres", select(["x_id", *centres.terms()], items, "GROUP BY x_id"))
        items = f"{items} JOIN {middle} USING (x_id)"
    return query.add("others", select(["x_id", "y_id", *results], items, f"WINDOW others AS ({_OTHERS})"))
