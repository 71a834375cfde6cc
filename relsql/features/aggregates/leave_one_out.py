"""Formulas for a hub's aggregate over all its members but one, from its totals and that member's share."""

from dataclasses import dataclass

from relsql.sql.query import Columns, when

# From the moments about a centre. Values that differ only by rounding count as constant.
_SKEW = (
    "CASE WHEN {n} > 2 AND {m2} - pow({m1}, 2) > 1e-29 * pow({centre}, 2) + 1e-13 * {m2} "
    "THEN ({m3} - 3 * {m1} * {m2} + 2 * pow({m1}, 3)) / pow({m2} - pow({m1}, 2), 1.5) "
    "* sqrt({n} * ({n} - 1)) / ({n} - 2) END"
)


class Joined(Columns):
    """The columns of a step that will be written, and joined as `alias`, once they are all known."""

    def __init__(self, alias: str, stem: str) -> None:
        super().__init__(stem)
        self.alias = alias

    def read(self, sql: str) -> str:
        return f"{self.alias}.{self.add(sql)}"


@dataclass(frozen=True)
class Others:
    """The values in `column` at a hub, less those of its member `here.x_id`, who has `many` or at most one.

    `totals` are aggregates of all the values, and `own` those of the member's, or its one value. `exact` says
    that sums have no rounding, and `centre` is an aggregate that lies among the values whoever leaves.

    Taking away a value that dwarfs the others would leave only rounding. So a second pass, `spares`,
    aggregates afresh without the member who holds such a value, or who holds the min or the max.
    """

    column: str
    exact: bool
    decimal: bool
    many: bool
    totals: Joined
    own: Joined
    spares: Joined
    centre: str = ""

    @property
    def number(self) -> str:
        return f"CAST({self.column} AS DOUBLE)"

    def count(self) -> str:
        return f"({self.totals.read(f'count({self.column})')} - {self._own_count()})"

    def sum(self) -> str:
        values = self.column if self.decimal else self.number
        own = self.own.read(f"sum({values})" if self.many else values)
        rest = f"({self.totals.read(f'sum({values})')} - coalesce({own}, 0))"
        rest = when([f"{self.count()} > 0"], rest)
        return rest if self.exact else self._guarded("sum(CAST({} AS DOUBLE))", rest)

    def mean(self) -> str:
        return f"({self.sum()} / {self.count()})"

    def std(self) -> str:
        # The pooled-variance formula, run backwards. Unlike sums of squares, it keeps digits far from zero.
        n, left, own_n = self.totals.read(f"count({self.column})"), self.count(), self._own_count()
        variance, mean = f"var_pop({self.number})", self.totals.read(f"avg({self.number})")
        gap = f"{self._own_sum()} - {own_n} * {mean}"
        squares = f"{self.totals.read(variance)} * {n} - coalesce(({gap}) * ({gap}), 0) * {n} / {left}"
        if self.many:
            squares += f" / greatest({own_n}, 1) - coalesce({self.own.read(variance)} * {own_n}, 0)"
        usual = when([f"{left} > 1"], f"sqrt(greatest({squares}, 0) / ({left} - 1))")
        return self._guarded("stddev_samp(CAST({} AS DOUBLE))", usual)

    def min(self) -> str:
        return self._extreme("min")

    def max(self) -> str:
        return self._extreme("max")

    def skew(self) -> str:
        """From sums of powers about the centre."""
        [holder], centre = map(self.totals.add, self._outliers()), self.totals.add(self.centre)
        hub, n = self.totals.alias, self.count()
        own = f"coalesce({self._own_sum()} - {hub}.{centre}, 0)"

        def moment(order: int) -> str:
            power = " * ".join([f"({self.number} - {centre})"] * order)
            spare = self.spares.read(f"sum(CASE WHEN y_id <> {holder} THEN {power} END)")
            less_own = f"{self.spares.read(f'sum({power})')} - {' * '.join([own] * order)}"
            return f"(CASE here.x_id WHEN {hub}.{holder} THEN {spare} ELSE {less_own} END / nullif({n}, 0))"

        return _SKEW.format(n=n, centre=f"{hub}.{centre}", m1=moment(1), m2=moment(2), m3=moment(3))

    def _extreme(self, end: str) -> str:
        usual = self.totals.read(f"{end}({self.column})")
        return self._afresh(f"{end}({{}})", [f"arg_{end}(y_id, {self.column})"], usual)

    def _guarded(self, aggregate: str, usual: str) -> str:
        """`usual`, or `aggregate` of the others where the member's values may dwarf theirs."""
        return self._afresh(aggregate, self._outliers(), usual)

    def _afresh(self, aggregate: str, holders: list[str], usual: str) -> str:
        cases = []
        for holder in holders:
            spare = aggregate.format(when([f"y_id <> {self.totals.add(holder)}"], self.column))
            cases.append(f"WHEN {self.totals.read(holder)} THEN {self.spares.read(spare)}")
        return f"CASE here.x_id {' '.join(cases)} ELSE {usual} END"

    def _outliers(self) -> list[str]:
        """SQL aggregates for the members whose values may dwarf the rest."""
        least, most = (f"arg_{end}(y_id, {self.column})" for end in ("min", "max"))
        if self.many:
            return [least, most]
        # Of single values only the furthest from the mean can or, of two, the furthest from zero.
        middle = f"CASE WHEN count({self.column}) > 2 THEN avg({self.number}) ELSE 0 END"
        ends = " + ".join(f"CAST({end}({self.column}) AS DOUBLE)" for end in ("min", "max"))
        return [f"CASE WHEN {ends} > 2 * {middle} THEN {most} ELSE {least} END"]

    def _own_count(self) -> str:
        if self.many:
            return f"coalesce({self.own.read(f'count({self.column})')}, 0)"
        return f"CAST({self.own.read(self.column)} IS NOT NULL AS BIGINT)"

    def _own_sum(self) -> str:
        own = self.own.read(f"sum({self.number})" if self.many else self.column)
        return f"CAST({own} AS DOUBLE)"
