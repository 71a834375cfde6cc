"""What the strategies for computing an aggregate are asked for, and what they give back."""

from collections.abc import Mapping
from dataclasses import dataclass

from relsql.features.aggregates.functions import Function
from relsql.tasks.windows import Window


@dataclass(frozen=True)
class Measure:
    """An aggregate of one column of items. `exact` says that sums of the values have no rounding.

    It has a `window` if the column does not already leave out what lies outside.
    """

    function: Function
    column: str
    exact: bool = False
    decimal: bool = False
    parameter: str = ""
    window: Window | None = None
    day: int = 1

    @property
    def subtracts(self) -> bool:
        """Whether items can be taken out of its parts again, with no rounding."""
        return set(self.function.parts) <= ({"n", "total"} if self.exact else {"n"})

    @property
    def fraction(self) -> str | None:
        """SQL for the share of the values that lie below it, if it is a quantile."""
        return self.function.as_quantile and f"CAST({self.sql(self.function.as_quantile)} AS DOUBLE)"

    def finished(self, result: str) -> str:
        """The feature's SQL on `here`, from that of the aggregate's `result`."""
        return self.function.finish.format(result, now="here.now", day=self.day)

    def sql(self, template: str | None = None, table: str = "", **more: str) -> str:
        """One of its function's forms, by default that for GROUP BY, on its column of `table`."""
        v = f"{table}.{self.column}" if table else self.column
        x, names = f"CAST({v} AS DOUBLE)", {name: f"{v}_{name}" for name in ("first", "last", "centre")}
        names |= {"v": v, "x": x, "exact": v if self.decimal else x, "gap": f"({x} - {v}_centre)"}
        return (template or self.function.sql).format(
            **{"p": self.parameter, "now": "now", "day": self.day, **names, **more}
        )


@dataclass
class Lookup:
    """What to join to the relation `here`, and then the SQL of each measure."""

    joins: list[str]
    values: dict[Measure, str]


def left_join(relation: str, keys: Mapping[str, str], *conditions: str, alias: str = "") -> str:
    """`keys` maps the relation's columns to those of `here`."""
    equal = [f"{alias or relation}.{theirs} = here.{ours}" for theirs, ours in keys.items()]
    named = f"{relation} AS {alias}" if alias else relation
    return f"LEFT JOIN {named} ON {' AND '.join([*equal, *conditions])}"
