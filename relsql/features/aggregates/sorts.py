"""Which sorts of value, and which constants, each function and operator takes."""

from datetime import datetime
from math import isfinite

from relsql.errors import UsageError
from relsql.features.aggregates.functions import DATE_PARTS, NUMBERS
from relsql.features.aggregates.tree import Aggregate, Apply, Compare, Constant, Feature, Number, Operation
from relsql.tasks.clock import Clock, clocks
from relsql.tasks.cutoffs import read_moment
from relsql.tasks.windows import Window, read_window

_SORTS = {"number": "a number", "boolean": "true or false", "text": "text", "date": "a date"}
_EXAMPLES = {"number": "65", "boolean": "true", "text": "'LA'", "date": "'2001-12-31'"}
MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}


def described(feature: Feature) -> str:
    return f"{feature} is {'a list' if feature.is_list else _SORTS[feature.sort]}"


def check_applied(applied: Apply, clock: Clock | None) -> None:
    """`clock` is the rows', for a function that counts back from their time."""
    function, of = applied.function, applied.of
    wanted = "number" if clock and not clock.dated else "date"
    if (clock or function in DATE_PARTS) and (of.sort != wanted or of.is_list):
        reason = ", as the rows' times are" if clock else ""
        raise UsageError(f"{function} takes {_SORTS[wanted]}{reason}, but {described(of)}.")
    if function == "length" and not of.is_list and of.sort != "text":
        raise UsageError(f"length takes a list or text, but {described(of)}.")


def check_operand(operation: Operation, operand: Feature) -> None:
    of_dates = operation.operator == "-" and [each.sort for each in operation.operands] == ["date", "date"]
    takes = ("boolean",) if operation.sort == "boolean" else ("date",) if of_dates else NUMBERS
    if operand.sort not in takes or operand.is_list:
        raise UsageError(f"{operation.operator} takes {_SORTS[takes[0]]}, but {described(operand)}.")


def check_aggregated(aggregate: Aggregate) -> None:
    name, of, function = aggregate.function, aggregate.of, aggregate.entry
    if of is None:
        if not function.bare:
            step = aggregate.steps[-1]
            raise UsageError(f"{name} needs a value, as in {name}({step}.attribute) or ({step}@attribute).")
    elif not function.takes:
        raise UsageError(f"{name} takes a path alone. To narrow it, use a filter in [brackets].")
    elif of.is_list:
        raise UsageError(f"{of} is a list. Use length({of}), or ask for an element: {of} = 'a'.")
    elif of.sort not in function.takes:
        compare = function.takes == ("boolean",)
        hint = f" Compare it with a value: {of} = {_EXAMPLES[of.sort]}." if compare else ""
        raise UsageError(f"{name} takes {_SORTS[function.takes[0]]}, but {described(of)}.{hint}")


def parameter(aggregate: Aggregate, text: str | None) -> Window | float | None:
    """What follows the comma in an aggregate."""
    name, wanted = aggregate.function, aggregate.entry.parameter
    if not wanted:
        if text:
            raise UsageError(f"{name} takes nothing after a comma.")
        return None
    if wanted == "half-life":
        dated = clocks(aggregate.steps[-1].hop)[0].dated
        half_life = read_window(text) if text else None
        if not half_life or half_life.counts_links or bool(half_life.unit) != dated:
            raise UsageError(f"{name} needs a half-life, as in {name}(..., {'30 days' if dated else 5}).")
        return half_life
    if not text or text[-1].isalpha() or not 0 <= float(text) <= (1 if wanted == "fraction" else 1e300):
        example = "a fraction from 0 to 1" if wanted == "fraction" else "a number of at least 0"
        raise UsageError(f"{name} needs {example}, as in {name}(..., 0.9).")
    return float(text)


def comparison(of: Feature, operator: str, other: Feature | Constant) -> Feature:
    if isinstance(of, Number) and isinstance(other, Feature):
        return comparison(other, MIRRORED.get(operator, operator), of.value)
    if isinstance(other, Feature):
        if of.sort != other.sort or of.is_list or other.is_list:
            raise UsageError(f"Cannot compare these: {described(of)}, and {described(other)}.")
        return Operation(operator, (of, other))
    constant = read_moment(other) if isinstance(other, str) and of.sort == "date" else other
    sort = {bool: "boolean", int: "number", float: "number", str: "text", datetime: "date"}.get(
        type(constant)
    )
    if constant is None or sort != of.sort:
        raise UsageError(f"{described(of)}, so compare it with a value such as {_EXAMPLES[of.sort]}.")
    return Compare(of, operator, constant)


def number(text: str) -> int | float:
    if not isfinite(value := float(text)):
        raise UsageError("This number is too large.")
    return int(text) if text.isdigit() and len(text) < 39 else value
