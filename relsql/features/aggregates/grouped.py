"""Every aggregate, as a GROUP BY over items."""

from collections import defaultdict
from collections.abc import Collection, Mapping

from relsql.features.aggregates.query import Columns, Found, Measure, Query, left_join, select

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
}
# Over the count n of each value. DuckDB's own mode breaks ties differently from run to run.
_TALLIED = {
    "mode": "first(value ORDER BY n DESC, value)",
    "n_unique": "count(*)",
    "entropy": "CASE WHEN count(*) = 1 THEN 0 ELSE ln(sum(n)) - sum(n * ln(n)) / sum(n) END",
}
# Over each value's gap from its group's mean: DuckDB's own skewness loses its digits far from zero. Values
# that differ only by rounding, as stacked means do, have no skew.
_SKEW = (
    "CASE WHEN count(*) < 3 THEN NULL WHEN max(gap) - min(gap) <= 1e-14 * max(abs(centre)) THEN 0 "
    "ELSE avg(gap * gap * gap) / pow(avg(gap * gap), 1.5) * sqrt(count(*) * (count(*) - 1)) / (count(*) - 2) "
    "END"
)


def direct(measure: Measure, value: str | None = None) -> str:
    """The SQL aggregate for a measure of its column, or of another `value`."""
    column = measure.column
    value = value or column
    return _DIRECT[measure.function].format(
        v=value, x=f"CAST({value} AS DOUBLE)", first=f"{column}_first", last=f"{column}_last"
    )


def grouped(query: Query, items: str, keys: Mapping[str, str], measures: Collection[Measure]) -> Found:
    """Group `items` by its columns `keys`, which maps them to those of the relation that looks them up."""
    by = ", ".join(keys)
    plain = Columns("a")
    tallied: dict[str, list[Measure]] = defaultdict(list)
    places: dict[Measure, tuple[str, str]] = {}
    for measure in measures:
        if measure.function in _TALLIED:
            tallied[measure.column].append(measure)
        elif measure.function == "skew":
            places[measure] = _skew(query, items, by, measure), "skew"
        else:
            plain.add(direct(measure))
    if plain:
        totals = query.add("totals", select([by, *plain.terms()], items, f"GROUP BY {by}"))
        places |= {each: (totals, plain[direct(each)]) for each in measures if each.function in _DIRECT}
    for column, wanted in tallied.items():
        levels = _levels(query, items, by, column, [each.function for each in wanted])
        places |= {each: (levels, f"{each.function}_of") for each in wanted}
    relations = dict.fromkeys(relation for relation, _ in places.values())
    return Found(
        [left_join(relation, keys) for relation in relations],
        {measure: f"{relation}.{column}" for measure, (relation, column) in places.items()},
    )


def _levels(query: Query, items: str, by: str, column: str, functions: list[str]) -> str:
    columns = [by, f"{column} AS value", "count(*) AS n"]
    tally = query.add("tally", select(columns, items, f"WHERE {column} IS NOT NULL GROUP BY {by}, {column}"))
    results = [f"{_TALLIED[function]} AS {function}_of" for function in dict.fromkeys(functions)]
    return query.add("levels", select([by, *results], tally, f"GROUP BY {by}"))


def _skew(query: Query, items: str, by: str, measure: Measure) -> str:
    centres = query.add("centres", select([by, f"avg({measure.number}) AS centre"], items, f"GROUP BY {by}"))
    gaps = select(
        [by, "centre", f"{measure.number} - centre AS gap"],
        f"{items} JOIN {centres} USING ({by})",
        f"WHERE {measure.column} IS NOT NULL",
    )
    return query.add("skews", select([by, f"{_SKEW} AS skew"], query.add("gaps", gaps), f"GROUP BY {by}"))
