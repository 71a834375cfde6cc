"""Leave one out where nothing can be subtracted: from a hub's tally of values, or from its sorted values.

Each member must have exactly one item. Results are joined on the hub `here.y_id` and its member `here.x_id`.
"""

from collections import defaultdict
from collections.abc import Collection

from relsql.features.aggregates import quantiles
from relsql.features.aggregates.measures import Lookup, Measure, left_join
from relsql.sql.query import Query, select


def recounted(query: Query, items: str, measures: Collection[Measure]) -> Lookup:
    found, batches = Lookup([], {}), defaultdict(list)
    for each in dict.fromkeys(measures):
        batches[each.column, each.fraction].append(each)
    for (_, fraction), batch in batches.items():
        relation = _by_rank(query, items, batch[0], fraction) if fraction else _by_level(query, items, batch)
        found.joins.append(left_join(relation, {"x_id": "y_id", "y_id": "x_id"}))
        found.values |= {each: f"{relation}.a{0 if fraction else i}" for i, each in enumerate(batch)}
    return found


def _by_level(query: Query, items: str, measures: list[Measure]) -> str:
    """Members with the same value get the same result: that of the hub's tally, less one of that value."""
    column = measures[0].column
    tally = query.select("tally", ["x_id", f"{column} AS value", "count(*) AS n"], items, "GROUP BY 1, 2")
    left = "other.n - CASE WHEN other.value = own.value THEN 1 ELSE 0 END"
    rest = select(
        ["x_id", "own.value AS own", "other.value", f"{left} AS n"],
        f"{tally} AS own JOIN {tally} AS other USING (x_id)",
        f"WHERE other.value IS NOT NULL AND {left} > 0",
    )
    results = {f"a{i}": f"{each.function.of_tally} AS a{i}" for i, each in enumerate(measures)}
    levels = query.select(
        "levels", ["x_id", "own", *results.values()], query.add("rest", rest), "GROUP BY 1, 2"
    )
    join = f"JOIN {levels} ON {levels}.x_id = item.x_id AND own IS NOT DISTINCT FROM item.{column}"
    return query.select("others", ["item.x_id", "y_id", *results], f"{items} AS item", join)


def _by_rank(query: Query, items: str, measure: Measure, fraction: str) -> str:
    source = f"{items} JOIN {quantiles.around(query, items, 'x_id', measure, fraction)} USING (x_id)"
    result = quantiles.without(measure.sql("{x}"), fraction)
    return query.select("others", ["x_id", "y_id", f"{result} AS a0"], source)
