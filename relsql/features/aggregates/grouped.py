"""Every aggregate, as a GROUP BY over items."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping

from relsql.features.aggregates import quantiles
from relsql.features.aggregates.measures import Lookup, Measure, left_join
from relsql.sql.query import Columns, Query, select

# A tally of each value is twice as fast as DuckDB's own aggregates, but takes a join for each column, and
# many joins are slow to plan.
MOST_TALLIES = 4


def grouped(
    query: Query,
    items: str,
    keys: Mapping[str, str],
    measures: Collection[Measure],
    *,
    single: bool,
    large: bool,
) -> Lookup:
    """Group `items` by its columns `keys`, which maps them to those of the relation that looks them up.

    `single` says that no group has more than one item, and `large` that the items may not fit in memory.
    """
    if single and all(each.function.of_one for each in measures):
        values = {each: each.sql(each.function.of_one, items) for each in measures}
        return Lookup([left_join(items, keys)], values)
    by = ", ".join(keys)
    tallies = large or len({each.column for each in measures if each.function.of_tally}) <= MOST_TALLIES
    batches: dict[tuple[Callable, object], list[Measure]] = defaultdict(list)
    for each in dict.fromkeys(measures):
        if each.function.of_tally and tallies:
            batches[_tallied, each.column].append(each)
        elif each.function.known_only:
            batches[_known, each.column].append(each)
        elif each.function.as_quantile and large:
            batches[_sorted, each].append(each)
        else:
            batches[_centred if each.function.centre else _totals, each.function.centre].append(each)
    found = Lookup([], {})
    for (summarise, _), batch in batches.items():
        source, results = summarise(query, items, by, batch)
        columns = Columns("a")
        names = [columns.add(result) for result in results]
        relation = query.select("totals", [by, *columns.terms()], source, f"GROUP BY {by}")
        found.joins.append(left_join(relation, keys))
        found.values |= {each: f"{relation}.{column}" for each, column in zip(batch, names, strict=True)}
    return found


def _totals(query: Query, items: str, by: str, measures: list[Measure]) -> tuple[str, list[str]]:
    return items, [each.sql() for each in measures]


def _known(query: Query, items: str, by: str, measures: list[Measure]) -> tuple[str, list[str]]:
    known = query.select("known", ["*"], items, f"WHERE {measures[0].column} IS NOT NULL")
    return _totals(query, known, by, measures)


def _tallied(query: Query, items: str, by: str, measures: list[Measure]) -> tuple[str, list[str]]:
    column = measures[0].column
    columns = [by, f"{column} AS value", "count(*) AS n"]
    tally = select(columns, items, f"WHERE {column} IS NOT NULL", f"GROUP BY {by}, {column}")
    return query.add("tally", tally), [str(each.function.of_tally) for each in measures]


def _sorted(query: Query, items: str, by: str, measures: list[Measure]) -> tuple[str, list[str]]:
    fraction = str(measures[0].fraction)
    return quantiles.around(query, items, by, measures[0], fraction), [f"max({quantiles.of_all(fraction)})"]


def _centred(query: Query, items: str, by: str, measures: list[Measure]) -> tuple[str, list[str]]:
    means = dict.fromkeys(each.sql(f"{each.function.centre} AS {{centre}}") for each in measures)
    centres = query.select("centres", [by, *means], items, f"GROUP BY {by}")
    return _totals(query, f"{items} JOIN {centres} USING ({by})", by, measures)
