"""The functions that a feature may use: what each takes and what it gives."""

from dataclasses import dataclass
from typing import Literal

# What a value is in SQL. Whether it is read as a category is a separate matter: a month is a number.
Sort = Literal["number", "boolean", "text", "date"]

_ANY: tuple[Sort, ...] = ("number", "boolean", "text", "date")
_NUMBERS: tuple[Sort, ...] = ("number", "boolean")


@dataclass(frozen=True)
class Function:
    """An aggregate. With no `gives`, the result is one of the values.

    `bare` says that it may stand without a value, and `by_time` that it needs the items' times.
    """

    takes: tuple[Sort, ...]
    gives: Sort | None = "number"
    bare: bool = False
    by_time: bool = False


AGGREGATES = {
    "count": Function(_ANY, bare=True),
    "n_links": Function((), bare=True),
    "sum": Function(_NUMBERS),
    "mean": Function(_NUMBERS),
    "min": Function(_ANY, None),
    "max": Function(_ANY, None),
    "std": Function(_NUMBERS),
    "skew": Function(_NUMBERS),
    "median": Function(_NUMBERS),
    "mode": Function(_ANY, None),
    "n_unique": Function(_ANY),
    "entropy": Function(_ANY),
    "share": Function(("boolean",)),
    "any": Function(("boolean",), "boolean"),
    "all": Function(("boolean",), "boolean"),
    "first": Function(_ANY, None, by_time=True),
    "last": Function(_ANY, None, by_time=True),
    "trend": Function(_NUMBERS, by_time=True),
    "time_since_first": Function((), bare=True, by_time=True),
    "time_since_last": Function((), bare=True, by_time=True),
}

# Functions of one row's value, as SQL. Monday is weekday 0, as in Python.
DATE_PARTS = {
    "year": "year({})",
    "quarter": "quarter({})",
    "month": "month({})",
    "week": "weekofyear({})",
    "day": "day({})",
    "weekday": "(isodow({}) - 1)",
    "hour": "hour({})",
    "minute": "minute({})",
}
ROW_FUNCTIONS = {**DATE_PARTS, "missing": "({} IS NULL)", "length": "len({})"}
