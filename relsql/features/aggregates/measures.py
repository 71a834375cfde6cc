"""What the strategies for computing an aggregate are asked for, and what they give back."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Measure:
    """An aggregate of one column of items. `exact` says that the values are small whole numbers."""

    function: str
    column: str
    exact: bool = False

    @property
    def number(self) -> str:
        return f"CAST({self.column} AS DOUBLE)"


@dataclass
class Found:
    """What to join to the relation `here`, and then the SQL of each measure."""

    joins: list[str]
    values: dict[Measure, str]


def left_join(relation: str, keys: Mapping[str, str], *conditions: str) -> str:
    """`keys` maps the relation's columns to those of `here`."""
    equal = [f"{relation}.{theirs} = here.{ours}" for theirs, ours in keys.items()]
    return f"LEFT JOIN {relation} ON {' AND '.join([*equal, *conditions])}"
