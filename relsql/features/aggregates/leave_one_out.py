"""A hub's aggregate over all its members but one, from the hub's totals and that member's own share."""

from collections.abc import Callable, Collection
from functools import partial

from relsql.features.aggregates.grouped import direct
from relsql.features.aggregates.measures import Found, Measure, left_join
from relsql.features.aggregates.medians import middles
from relsql.sql.query import Columns, Query, select, when

# Takes SQL for a column of some step, and gives the SQL that reads that column.
Column = Callable[[str], str]

# From the moments about a centre. Values that differ only by rounding count as constant.
_SKEW = (
    "CASE WHEN {n} > 2 AND {m2} - pow({m1}, 2) > 1e-29 * pow({centre}, 2) + 1e-13 * {m2} "
    "THEN ({m3} - 3 * {m1} * {m2} + 2 * pow({m1}, 3)) / pow({m2} - pow({m1}, 2), 1.5) "
    "* sqrt({n} * ({n} - 1)) / ({n} - 2) END"
)


def subtract(measure: Measure, total: Column, share: Column, *, many: bool) -> str:
    """SQL for a count, sum, mean or std without one member, who has `many` values or at most one.

    `total` reads aggregates of all the values, and `share` those of the member's, or its value.
    """
    function, count, add = measure.function, f"count({measure.column})", f"sum({measure.number})"
    n = total(count)
    own_n = f"coalesce({share(count)}, 0)" if many else f"CAST({share(measure.column)} IS NOT NULL AS BIGINT)"
    left = f"({n} - {own_n})"
    if function == "count":
        return left
    if function != "std":
        rest = _rest(measure, total, share, many=many)
        return when([f"{left} > 0"], rest) if function == "sum" else f"({rest} / nullif({left}, 0))"
    # The pooled-variance formula, run backwards. Unlike sums of squares, it keeps its digits far from zero.
    variance, mean = f"var_pop({measure.number})", total(f"avg({measure.number})")
    gap = f"{share(add)} - {own_n} * {mean}" if many else f"CAST({share(measure.column)} AS DOUBLE) - {mean}"
    squares = f"{total(variance)} * {n} - coalesce(({gap}) * ({gap}), 0) * {n} / {left}"
    if many:
        squares += f" / greatest({own_n}, 1) - coalesce({share(variance)} * {own_n}, 0)"
    return when([f"{left} > 1"], f"sqrt(greatest({squares}, 0) / ({left} - 1))")


def _rest(measure: Measure, total: Column, share: Column, *, many: bool) -> str:
    """The sum without one member. Where no value is left, it may be rounding error."""
    add = f"sum({measure.number})"
    own = share(add) if many else f"CAST({share(measure.column)} AS DOUBLE)"
    return f"({total(add)} - coalesce({own}, 0))"


class Subtraction:
    """Measures of the hub `here.y_id` without its member `here.x_id`, who has `many` items or at most one.

    Taking away a value that dwarfs the others would leave only rounding. So a second pass aggregates afresh
    without the member who holds such a value, and likewise without those who hold the min and the max.
    """

    def __init__(self, query: Query, items: str, *, many: bool, large: bool) -> None:
        self._query, self._items, self._many, self._large = query, items, many, large
        self._totals, self._spares, self._shares = Columns("t"), Columns("s"), Columns("o")

    def found(self, measures: Collection[Measure], members: Callable[[], str] | None) -> Found:
        """`members` gives a relation of each member's values by `y_id`, if they are the same at all hubs."""
        values = {measure: self._value(measure) for measure in dict.fromkeys(measures)}
        hub = self._hubs()
        names, joins = {"<hub>": hub}, [left_join(hub, {"x_id": "y_id"})]
        if self._shares:
            keys = {"y_id": "x_id"} if members else {"x_id": "y_id", "y_id": "x_id"}
            source = members() if members else self._items
            body = select([*keys, *self._shares.terms()], source, "GROUP BY x_id, y_id" * self._many)
            names["<own>"] = self._query.add("own", body)
            joins.insert(0, left_join(names["<own>"], keys))
        return Found(joins, {measure: named(sql, names) for measure, sql in values.items()})

    def _hubs(self) -> str:
        hubs = self._query.add("hubs", select(["x_id", *self._totals.terms()], self._items, "GROUP BY x_id"))
        if not self._spares:
            return hubs
        source = f"{self._items} JOIN {hubs} USING (x_id)"
        spares = self._query.add("spares", select(["x_id", *self._spares.terms()], source, "GROUP BY x_id"))
        return self._query.add("hubs", select(["*"], f"{hubs} JOIN {spares} USING (x_id)"))

    def _value(self, measure: Measure) -> str:
        function = measure.function
        if function in ("min", "max"):
            holder = f"arg_{function}(y_id, {measure.column})"
            return self._guarded(measure, [holder], self._total(direct(measure)))
        if function == "skew":
            return self._skew(measure)
        without = partial(subtract, total=self._total, share=self._share, many=self._many)
        if function == "std":
            return self._guarded(measure, self._outliers(measure), without(measure))
        if function == "count" or measure.exact:
            return without(measure)
        # A member who holds all the values is an outlier, so its rest is computed afresh, as NULL.
        summed, left = Measure("sum", measure.column), without(Measure("count", measure.column))
        usual = _rest(summed, self._total, self._share, many=self._many)
        rest = self._guarded(summed, self._outliers(measure), usual)
        return rest if function == "sum" else f"({rest} / nullif({left}, 0))"

    def _skew(self, measure: Measure) -> str:
        """From sums of powers about the hub's median, which lies among the others' values whoever leaves."""
        [outlier], centre = self._outliers(measure), self._totals.add(self._centre(measure))
        holder, gap = self._totals.add(outlier), f"({measure.number} - {centre})"
        own = f"coalesce(CAST({self._share(measure.column)} AS DOUBLE) - <hub>.{centre}, 0)"
        n = subtract(Measure("count", measure.column), self._total, self._share, many=False)

        def moment(order: int) -> str:
            power = " * ".join([gap] * order)
            spare, whole = (f"sum({when(kept, power)})" for kept in ([f"y_id <> {holder}"], []))
            less_own = f"<hub>.{self._spares.add(whole)} - {' * '.join([own] * order)}"
            afresh = f"WHEN <hub>.{holder} THEN <hub>.{self._spares.add(spare)}"
            return f"(CASE here.x_id {afresh} ELSE {less_own} END / nullif({n}, 0))"

        return _SKEW.format(n=n, centre=f"<hub>.{centre}", m1=moment(1), m2=moment(2), m3=moment(3))

    def _centre(self, measure: Measure) -> str:
        if not self._large:
            return f"median({measure.number})"
        name, hubs = f"{measure.column}_middle", middles(self._query, self._items, "x_id", measure)
        source = f"{self._items} AS item LEFT JOIN {hubs} USING (x_id)"
        self._items = self._query.add("centred", select(["item.*", f"middle AS {name}"], source))
        return f"max({name})"

    def _outliers(self, measure: Measure) -> list[str]:
        """SQL aggregates for the members whose values may dwarf the rest."""
        least, most = (f"arg_{end}(y_id, {measure.column})" for end in ("min", "max"))
        if self._many:
            return [least, most]
        # Of single values only the furthest from the mean can or, of two, the furthest from zero.
        x = measure.number
        middle = f"CASE WHEN count({measure.column}) > 2 THEN sum({x}) / count({measure.column}) ELSE 0 END"
        ends = " + ".join(f"CAST({end}({measure.column}) AS DOUBLE)" for end in ("min", "max"))
        return [f"CASE WHEN {ends} > 2 * {middle} THEN {most} ELSE {least} END"]

    def _guarded(self, measure: Measure, holders: list[str], usual: str) -> str:
        cases = []
        for holder in map(self._totals.add, holders):
            spare = self._spares.add(direct(measure, when([f"y_id <> {holder}"], measure.column)))
            cases.append(f"WHEN <hub>.{holder} THEN <hub>.{spare}")
        return f"CASE here.x_id {' '.join(cases)} ELSE {usual} END"

    def _total(self, sql: str) -> str:
        return f"<hub>.{self._totals.add(sql)}"

    def _share(self, sql: str) -> str:
        return f"<own>.{self._shares.add(sql)}"


def named(sql: str, names: dict[str, str]) -> str:
    """Fill in relations, which get their names only when all their columns are known."""
    for mark, name in names.items():
        sql = sql.replace(mark, name)
    return sql
