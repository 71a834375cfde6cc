"""The registry of functions. An aggregate is one entry here: what it takes, what it gives, and its SQL."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from string import Formatter
from typing import Literal

from relsql.features.aggregates.leave_one_out import Others

# What a value is in SQL. Whether it is read as a category is a separate matter: a month is a number.
Sort = Literal["number", "boolean", "text", "date"]

ANY: tuple[Sort, ...] = ("number", "boolean", "text", "date")
NUMBERS: tuple[Sort, ...] = ("number", "boolean")


@dataclass(frozen=True)
class Function:
    """An aggregate. Only `sql` is needed: the other forms are faster ways to the same result.

    In SQL, {v} is the value, {x} the same as a DOUBLE, and {exact} likewise, unless it is a DECIMAL.
    {first} and {last} are the item's earliest and latest time in ticks, {day} is the ticks in a day,
    {now} the row's time, and {p} the parameter.
    Values may be NULL, and the result should be NULL where all are.

    Attributes
    ----------
    sql : The aggregate in a GROUP BY.
    default_for : What it is enumerated for, of the words `numbers`, `truths`, `categories`, `paths` (with no
        value), `aggregates` (stacked on another), `hubs` (on paths that are timed or hop back as well) and
        `recency` (within a window as well).
    takes, gives : The sorts of its value and of its result. With no `gives`, the result is one of the values.
    bare : Whether it may stand without a value. {v} is then 1 or, with `by_time`, the link's time.
    parameter : What follows the comma, if anything: a fraction from 0 to 1, a number of at least 0, or a
        half-life, which `sql` gets in ticks.
    by_time : Whether it needs the items' times.
    finish : The result from that of `sql`, which is {}.
    centre : An aggregate that is computed first, and which `sql` reads as {centre}. {gap} is {x} less that.
    of_one : The result where a group has at most one item.
    of_tally : The result from a row for each distinct `value` and its count `n`.
    as_quantile : Only where the result is itself a quantile: the share of the values below it.
    without_one : Leave one out: the result for a hub less one member, from totals.
    as_of : As of many times: the result from `PARTS`, which are merged from stretches of time.
    of_distinct : Whether `as_of` is of the distinct values.
    known_only : Whether `sql` must not see the items that have no value.
    holds_values : Whether it keeps all of a group's values in memory.
    traits : For ranking, of the words `average`; `associative` (the same over all ends as hop by hop);
        `sparse` (often missing, so that nothing is stacked on it);
        `counts` (follows the number of values); `spread` (of two values, follows from their mean);
        `whole` (gives small whole numbers); and `exact` (gives a DECIMAL of DECIMALs).
    """

    sql: str
    default_for: str = ""
    takes: tuple[Sort, ...] = NUMBERS
    gives: Sort | None = "number"
    bare: bool = False
    parameter: Literal["fraction", "number", "half-life"] | None = None
    by_time: bool = False
    finish: str = "{}"
    centre: str | None = None
    of_one: str | None = None
    of_tally: str | None = None
    as_quantile: str | None = None
    without_one: Callable[[Others], str] | None = None
    as_of: str | None = None
    of_distinct: bool = False
    known_only: bool = False
    holds_values: bool = False
    traits: str = ""

    @property
    def from_now(self) -> bool:
        """Whether it counts back from the row's time."""
        return "{now}" in self.sql + self.finish

    @cached_property
    def parts(self) -> list[str]:
        """The parts that `as_of` needs, with those that it takes to merge them."""
        named = parts_in(self.as_of or "")
        return list(dict.fromkeys(needed for part in named for needed in parts_in(PARTS[part][1])))


def parts_in(sql: str) -> list[str]:
    return [name for _, name, _, _ in Formatter().parse(sql) if name in PARTS]


# fmt: off
# A part's SQL from items, and from the same part of several stretches. One with {over} can be a running
# total. Here {centre} is the latest time, from which weights are taken so that they cannot all round to 0.
_MEANS = "CAST({total} AS DOUBLE) / nullif({n}, 0)"
PARTS = {
    "n": ("count({v})", "CAST(sum({n}){over} AS BIGINT)"),
    "total": ("sum({exact})", "sum({total}){over}"),
    "least": ("min({v})", "min({least}){over}"),
    "most": ("max({v})", "max({most}){over}"),
    # The squares within the stretches and between their means. Unlike sums of squares, covariances keep
    # their digits far from zero.
    "squares": ("var_pop({x}) * count({v})", "sum({squares}){over} + count({total}){over} * ("
        "covar_pop(CAST({total} AS DOUBLE), " + _MEANS + "){over} - CAST(sum({total}){over} AS DOUBLE) "
        "/ sum({n}){over} * covar_pop({n}, " + _MEANS + "){over})"),
    "earliest": ("min({first})", "min({earliest})"),
    "latest": ("max({last})", "max({latest})"),
    "first_value": ("first({v} ORDER BY {first}, {v})",
        "first({first_value} ORDER BY {earliest}, {first_value})"),
    "last_value": ("first({v} ORDER BY {last} DESC, {v})",
        "first({last_value} ORDER BY {latest} DESC, {last_value})"),
    "weight": ("sum(pow(0.5, ({centre} - {last}) / {p}))",
        "sum({weight} * pow(0.5, ({centre} - {latest}) / {p}))"),
    "weighted": ("sum({x} * pow(0.5, ({centre} - {last}) / {p}))",
        "sum({weighted} * pow(0.5, ({centre} - {latest}) / {p}))"),
}
# The parts that an item cannot change by coming twice.
REPEATABLE = {"least", "most", "earliest", "latest", "first_value", "last_value"}

_COUNT = Function("count({v})", "paths hubs", ANY, bare=True, finish="coalesce({}, 0)", traits="whole",
    of_one="CAST({v} IS NOT NULL AS BIGINT)", without_one=Others.count, as_of="{n}")
_MEAN = Function("avg({exact})", "numbers aggregates hubs", of_one="{x}", without_one=Others.mean,
    as_of=_MEANS, traits="average")
_MIN = Function("min({v})", "numbers aggregates hubs", ANY, None, of_one="{v}", without_one=Others.min,
    as_of="{least}", traits="associative")
_MAX = replace(_MIN, sql="max({v})", without_one=Others.max, as_of="{most}")
_OF_TRUTHS: dict = {"default_for": "truths", "takes": ("boolean",), "gives": "boolean"}
_AGE: dict = {"default_for": "paths", "takes": (), "gives": "number", "bare": True, "by_time": True,
    "finish": "(({now} - {}) / {day})", "traits": ""}
_DECAYED = Function("sum({x} * pow(0.5, ({now} - {last}) / {p}))", parameter="half-life", by_time=True,
    finish="coalesce({}, 0)", as_of="{weighted} * pow(0.5, ({now} - {latest}) / {p})", traits="counts")

AGGREGATES = {
    "count": _COUNT,
    "n_links": replace(_COUNT, takes=()),
    "sum": Function("sum({exact})", "numbers aggregates hubs", finish="coalesce({}, 0)", of_one="{exact}",
        without_one=Others.sum, as_of="{total}", traits="associative counts exact"),
    "mean": _MEAN,
    "min": _MIN,
    "max": _MAX,
    "std": Function("stddev_samp({x})", "numbers hubs", without_one=Others.std, traits="spread",
        as_of="CASE WHEN {n} < 2 THEN NULL WHEN {least} = {most} THEN 0 "
        "WHEN {n} > 1 THEN sqrt(greatest({squares}, 0) / ({n} - 1)) END"),
    # From each value's gap to the mean, as DuckDB's own skewness loses its digits far from zero. Values that
    # differ only by rounding, as stacked means do, count as constant, and their skew is undefined.
    "skew": Function("CASE WHEN count({v}) > 2 AND max({x}) - min({x}) > 1e-14 * abs(max({centre})) "
        "THEN avg({gap} * {gap} * {gap}) / pow(avg({gap} * {gap}), 1.5) "
        "* sqrt(count({v}) * (count({v}) - 1)) / (count({v}) - 2) END",
        "numbers", centre="avg({x})", without_one=Others.skew, holds_values=True, traits="spread sparse"),
    "median": Function("median({x})", "numbers", of_one="{x}", as_quantile="0.5", holds_values=True,
        traits="spread"),
    "quantile": Function("quantile_cont({x}, {p})", parameter="fraction", of_one="{x}", as_quantile="{p}",
        holds_values=True, traits="spread"),
    # Without an order, DuckDB breaks ties differently from run to run.
    "mode": Function("mode({v} ORDER BY {v})", "categories", ANY, None, of_one="{v}", holds_values=True,
        of_tally="first(value ORDER BY n DESC, value)", traits="associative"),
    "n_unique": Function("nullif(count(DISTINCT {v}), 0)", "categories", ANY, of_tally="count(*)",
        as_of="nullif({n}, 0)", of_distinct=True, holds_values=True, traits="counts whole"),
    "entropy": Function("CASE WHEN count({v}) > 0 THEN entropy({v}) * ln(2) END", "categories", ANY,
        of_tally="CASE WHEN count(*) = 1 THEN 0 ELSE ln(sum(n)) - sum(n * ln(n)) / sum(n) END",
        holds_values=True, traits="counts spread"),
    "share": replace(_MEAN, default_for="truths hubs", takes=("boolean",)),
    "any": replace(_MAX, **_OF_TRUTHS),
    "all": replace(_MIN, **_OF_TRUTHS),
    "first": Function("first({v} ORDER BY {first}, {v}) FILTER ({first} IS NOT NULL)",
        "numbers truths categories", ANY, None, by_time=True, as_of="{first_value}"),
    "last": Function("first({v} ORDER BY {last} DESC, {v}) FILTER ({last} IS NOT NULL)",
        "numbers truths categories recency", ANY, None, by_time=True, as_of="{last_value}"),
    "trend": Function("CASE WHEN min({first}) < max({first}) THEN regr_slope({x}, {first}) END", "numbers",
        by_time=True, finish="({} * {day})", traits="sparse"),
    "time_since_first": replace(_MIN, **_AGE),
    "time_since_last": replace(_MAX, **_AGE),
    "n_times": Function("count(DISTINCT {v})", takes=(), bare=True, by_time=True, finish="coalesce({}, 0)",
        of_tally="count(*)", as_of="{n}", of_distinct=True, holds_values=True, traits="whole"),
    "mean_gap": Function("(max({v}) - min({v})) / nullif(count(DISTINCT {v}) - 1, 0)", takes=(), bare=True,
        by_time=True, finish="({} / {day})", of_tally="(max(value) - min(value)) / nullif(count(*) - 1, 0)",
        as_of="({most} - {least}) / nullif({n} - 1, 0)", of_distinct=True, holds_values=True),
    "decayed_sum": _DECAYED,
    "decayed_count": replace(_DECAYED, sql="sum(pow(0.5, ({now} - {last}) / {p}))", takes=ANY, bare=True,
        as_of="{weight} * pow(0.5, ({now} - {latest}) / {p})"),
    "decayed_mean": Function("sum({x} * pow(0.5, ({centre} - {last}) / {p})) "
        "/ sum(pow(0.5, ({centre} - {last}) / {p}))",
        parameter="half-life", by_time=True, centre="max({last})", as_of="{weighted} / {weight}",
        traits="average"),
}
# fmt: on

# Functions of one row's value, as SQL. Monday is weekday 0, as in Python.
DATE_PARTS = {part: f"{part}({{}})" for part in ("year", "quarter", "month", "day", "hour", "minute")}
DATE_PARTS |= {"week": "weekofyear({})", "weekday": "(isodow({}) - 1)"}
ROW_FUNCTIONS = {**DATE_PARTS, "missing": "({} IS NULL)", "length": "len({})"}
ROW_FUNCTIONS["time_since"] = "(({now} - {ticks}) / {day})"


def aggregates_with(word: str) -> tuple[str, ...]:
    """The names of the aggregates that have `word` in their `default_for` or `traits`.

    >>> aggregates_with("average")
    ('mean', 'share', 'decayed_mean')
    """
    return tuple(
        name for name, each in AGGREGATES.items() if word in f"{each.default_for} {each.traits}".split()
    )
