"""A hub's aggregate over all its members but one, where nothing can be subtracted. No pairs are listed.

Each member must have exactly one item. Results are joined on the hub `here.y_id` and its member `here.x_id`.
"""

from collections.abc import Collection

from relsql.features.aggregates import medians
from relsql.features.aggregates.grouped import TALLIED
from relsql.features.aggregates.measures import Found, Measure, left_join
from relsql.sql.query import Query, select

_KEYS = {"x_id": "y_id", "y_id": "x_id"}


def excluded(query: Query, items: str, measures: Collection[Measure]) -> Found:
    found = Found([], {})
    batches: dict[tuple[str, bool], list[Measure]] = {}
    for each in dict.fromkeys(measures):
        batches.setdefault((each.column, each.function in TALLIED), []).append(each)
    for (_, tallied), batch in batches.items():
        relation = _by_level(query, items, batch) if tallied else _median(query, items, batch[0])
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


def _median(query: Query, items: str, measure: Measure) -> str:
    source = f"{items} JOIN {medians.middles(query, items, 'x_id', measure)} USING (x_id)"
    result = f"{medians.without(measure.number)} AS {_name(measure)}"
    return query.add("others", select(["x_id", "y_id", result], source))
