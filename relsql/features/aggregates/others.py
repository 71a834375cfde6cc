"""A hub's aggregate over all its members but one, from the hub's totals and that member's own share."""

from collections.abc import Callable, Collection
from dataclasses import dataclass

from relsql.features.aggregates.grouped import direct
from relsql.features.aggregates.query import Columns, Found, Measure, Query, left_join, select, when

# Takes a SQL aggregate, and gives the SQL that reads its result.
Total = Callable[[str], str]


@dataclass(frozen=True)
class Moments:
    """SQL for the count, sum and sum of squared deviations of some values. Each is asked for as needed."""

    n: Callable[[], str]
    sum: Callable[[], str]
    squares: Callable[[], str]

    @classmethod
    def of_many(cls, measure: Measure, total: Total) -> "Moments":
        def n() -> str:
            return f"coalesce({total(f'count({measure.column})')}, 0)"

        return cls(
            n,
            lambda: f"coalesce({total(f'sum({measure.number})')}, 0)",
            lambda: f"coalesce({total(f'var_pop({measure.number})')} * {n()}, 0)",
        )

    @classmethod
    def of_one(cls, value: str) -> "Moments":
        return cls(
            lambda: f"CAST({value} IS NOT NULL AS INTEGER)",
            lambda: f"coalesce(CAST({value} AS DOUBLE), 0)",
            lambda: "0",
        )


def subtract(function: str, whole: Moments, own: Moments) -> str:
    """SQL for a count, sum, mean or std of the whole without its part `own`."""
    n = f"({whole.n()} - {own.n()})"
    if function == "count":
        return n
    if function in ("sum", "mean"):
        rest = f"({whole.sum()} - {own.sum()})"
        return when([f"{n} > 0"], rest if function == "sum" else f"{rest} / {n}")
    # The pooled-variance formula, run backwards. Unlike sums of squares, it keeps its digits far from zero.
    gap = f"({own.sum()} / greatest({own.n()}, 1) - {whole.sum()} / {whole.n()})"
    squares = f"{whole.squares()} - {own.squares()} - {gap} * {gap} * {own.n()} * {whole.n()} / {n}"
    return when([f"{n} > 1"], f"sqrt(greatest({squares}, 0) / ({n} - 1))")


def subtracted(query: Query, items: str, own: str | None, measures: Collection[Measure], many: bool) -> Found:
    """The measures of hub `here.y_id` without its member `here.x_id`, who has `many` items or at most one.

    `own` is a relation with each member's values by `y_id`, if they are the same at all of its hubs.

    Taking away a value that dwarfs the others would leave only rounding. So for the two members who hold a
    hub's least and greatest value, the others are aggregated afresh, which also gives the min and max.
    """
    totals, spares, shares = Columns("t"), Columns("s"), Columns("o")

    def total(sql: str) -> str:
        return f"<hub>.{totals.add(sql)}"

    def without_holder(measure: Measure, extreme: str) -> str:
        holder = totals.add(f"arg_{extreme}(y_id, {measure.column})")
        spare = spares.add(direct(measure, when([f"y_id <> {holder}"], measure.column)))
        return f"WHEN <hub>.{holder} THEN <spare>.{spare}"

    def value(measure: Measure) -> str:
        if measure.function in ("min", "max"):
            usual, extremes = total(direct(measure)), [measure.function]
        else:
            share = (
                Moments.of_many(measure, lambda sql: f"<own>.{shares.add(sql)}")
                if many
                else Moments.of_one(f"<own>.{shares.add(measure.column)}")
            )
            usual = subtract(measure.function, Moments.of_many(measure, total), share)
            safe = measure.function == "count" or (measure.exact and measure.function != "std")
            extremes = [] if safe else ["min", "max"]
        cases = " ".join(without_holder(measure, extreme) for extreme in extremes)
        return f"CASE here.x_id {cases} ELSE {usual} END" if cases else usual

    values = {measure: value(measure) for measure in measures}
    hub = query.add("hubs", select(["x_id", *totals.terms()], items, "GROUP BY x_id"))
    names, joins = {"<hub>": hub}, [left_join(hub, {"x_id": "y_id"})]
    if spares:
        source = f"{items} JOIN {hub} USING (x_id)"
        names["<spare>"] = query.add("spares", select(["x_id", *spares.terms()], source, "GROUP BY x_id"))
        joins.append(left_join(names["<spare>"], {"x_id": "y_id"}))
    if shares:
        keys = {"y_id": "x_id"} if own else {"x_id": "y_id", "y_id": "x_id"}
        body = select([*keys, *shares.terms()], own or items, "GROUP BY x_id, y_id" * many)
        names["<own>"] = query.add("own", body)
        joins.append(left_join(names["<own>"], keys))
    return Found(joins, {measure: named(sql, names) for measure, sql in values.items()})


def named(sql: str, names: dict[str, str]) -> str:
    """Fill in relations, which get their names only when all their columns are known."""
    for mark, name in names.items():
        sql = sql.replace(mark, name)
    return sql
