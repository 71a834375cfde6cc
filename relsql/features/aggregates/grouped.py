"""Every aggregate, as a GROUP BY over items."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping

from relsql.features.aggregates import medians
from relsql.features.aggregates.measures import Found, Measure, left_join
from relsql.sql.query import Columns, Query, select

# {v} is the value, {x} the same as a DOUBLE, and {first} and {last} the item's earliest and latest time.
_DIRECT = {
    "count": "count({v})",
    "sum": "sum({x})",
    "mean": "avg({x})",
    "std": "stddev_samp({x})",
    "min": "min({v})",
    "max": "max({v})",
    "median": "median({x})",
    "first": "first({v} ORDER BY {first}, {v}) FILTER ({first} IS NOT NULL)",
    "last": "first({v} ORDER BY {last} DESC, {v}) FILTER ({last} IS NOT NULL)",
    "trend": "CASE WHEN min({first}) < max({first}) THEN regr_slope({x}, {first}) END",
    # Without an order, DuckDB breaks ties differently from run to run.
    "mode": "mode({v} ORDER BY {v})",
    "n_unique": "nullif(count(DISTINCT {v}), 0)",
    "entropy": "CASE WHEN count({v}) > 0 THEN entropy({v}) * ln(2) END",
}
# The same, from the count n of each value. That is twice as fast, but takes a join for each column, and
# many joins are slow to plan.
TALLIED = {
    "mode": "first(value ORDER BY n DESC, value)",
    "n_unique": "count(*)",
    "entropy": "CASE WHEN count(*) = 1 THEN 0 ELSE ln(sum(n)) - sum(n * ln(n)) / sum(n) END",
}
MOST_TALLIES = 4
# Over at most one item there is nothing to group.
_SINGLE = {
    "count": "CAST({v} IS NOT NULL AS BIGINT)",
    **dict.fromkeys(("sum", "mean", "median"), "CAST({v} AS DOUBLE)"),
    **dict.fromkeys(("min", "max", "mode"), "{v}"),
}
# From each value's gap to its group's mean, as DuckDB's own skewness loses its digits far from zero. Values
# that differ only by rounding, as stacked means do, count as constant, and their skew is undefined.
_SKEW = (
    "CASE WHEN count({gap}) > 2 AND max({gap}) - min({gap}) > 1e-14 * abs(max({centre})) "
    "THEN avg({gap} * {gap} * {gap}) / pow(avg({gap} * {gap}), 1.5) "
    "* sqrt(count({gap}) * (count({gap}) - 1)) / (count({gap}) - 2) END"
)


def direct(measure: Measure, value: str | None = None) -> str:
    """The SQL aggregate for a measure of its column, or of another `value`."""
    column = measure.column
    value = value or column
    return _DIRECT[measure.function].format(
        v=value, x=f"CAST({value} AS DOUBLE)", first=f"{column}_first", last=f"{column}_last"
    )


def grouped(
    query: Query,
    items: str,
    keys: Mapping[str, str],
    measures: Collection[Measure],
    *,
    single: bool,
    large: bool,
) -> Found:
    """Group `items` by its columns `keys`, which maps them to those of the relation that looks them up.

    `single` says that no group has more than one item, and `large` that the items may not fit in memory.
    """
    if single and all(each.function in _SINGLE for each in measures):
        values = {each: _SINGLE[each.function].format(v=f"{items}.{each.column}") for each in measures}
        return Found([left_join(items, keys)], values)
    by = ", ".join(keys)
    tallied = list(dict.fromkeys(each.column for each in measures if each.function in TALLIED))
    tallied = tallied if large or len(tallied) <= MOST_TALLIES else []
    batches: dict[tuple[Callable, str], list[Measure]] = defaultdict(list)
    for each in dict.fromkeys(measures):
        if each.function in TALLIED and each.column in tallied:
            batches[_tallies, each.column].append(each)
        elif each.function == "median" and large:
            batches[_sorted, each.column].append(each)
        else:
            batches[_skews if each.function == "skew" else _totals, ""].append(each)
    found = Found([], {})
    for (summarise, _), batch in batches.items():
        source, results = summarise(query, items, by, batch)
        columns = Columns("a")
        names = [columns.add(result) for result in results]
        relation = query.add("totals", select([by, *columns.terms()], source, f"GROUP BY {by}"))
        found.joins.append(left_join(relation, keys))
        found.values |= {each: f"{relation}.{column}" for each, column in zip(batch, names, strict=True)}
    return found


def _totals(query: Query, items: str, by: str, measures: list[Measure]) -> tuple[str, list[str]]:
    return items, [direct(each) for each in measures]


def _tallies(query: Query, items: str, by: str, measures: list[Measure]) -> tuple[str, list[str]]:
    column = measures[0].column
    columns = [by, f"{column} AS value", "count(*) AS n"]
    tally = select(columns, items, f"WHERE {column} IS NOT NULL", f"GROUP BY {by}, {column}")
    return query.add("tally", tally), [TALLIED[each.function] for each in measures]


def _sorted(query: Query, items: str, by: str, measures: list[Measure]) -> tuple[str, list[str]]:
    return medians.middles(query, items, by, measures[0]), [f"max({medians.MEDIAN})"] * len(measures)


def _skews(query: Query, items: str, by: str, measures: list[Measure]) -> tuple[str, list[str]]:
    means = [f"avg({each.number}) AS {each.column}_centre" for each in measures]
    centres = query.add("centres", select([by, *means], items, f"GROUP BY {by}"))
    gaps = [f"{m.column}_centre, {m.number} - {m.column}_centre AS {m.column}_gap" for m in measures]
    source = query.add("gaps", select([by, *gaps], f"{items} JOIN {centres} USING ({by})"))
    return source, [_SKEW.format(gap=f"{m.column}_gap", centre=f"{m.column}_centre") for m in measures]
