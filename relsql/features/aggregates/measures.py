"""What the strategies for computing an aggregate are asked for, and what they give back."""

from collections.abc import Mapping
from dataclasses import dataclass

from relsql.features.aggregates.functions import Function


@dataclass(frozen=True)
class Measure:
    """An aggregate of one column of items. `exact` says that the values are small whole numbers."""

    function: Function
    column: str
    exact: bool = False

    def sql(self, template: str | None = None, table: str = "") -> str:
        """One of its function's forms, by default that for GROUP BY, on its column of `table`."""
        v = f"{table}.{self.column}" if table else self.column
        x, extras = f"CAST({v} AS DOUBLE)", {name: f"{v}_{name}" for name in ("first", "last", "centre")}
        return (template or self.function.sql).format(v=v, x=x, gap=f"({x} - {v}_centre)", **extras)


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
