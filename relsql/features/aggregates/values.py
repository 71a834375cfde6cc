"""SQL for what needs only one row: attributes, functions of them, arithmetic and comparisons."""

from collections.abc import Mapping
from datetime import date

from relsql.features.aggregates.functions import ROW_FUNCTIONS
from relsql.features.aggregates.traversal import picked
from relsql.features.aggregates.tree import (
    Aggregate,
    Apply,
    Compare,
    Constant,
    Cutoff,
    Feature,
    Number,
    Operation,
    Read,
    written,
)
from relsql.sql.text import literal, quote
from relsql.store.catalog import default_kind
from relsql.tasks.clock import NEVER, Clock

_NOW = f"nullif(here.now, {NEVER})"
_DATES = Clock("a date", "TIMESTAMP")


def stored_value(read: Read, column: str) -> str:
    """An attribute as features give it. Infinity is missing, and a sort that they lack is text."""
    sql_type = read.attribute.sql_type
    base, brackets = sql_type.removesuffix("[]"), "[]" if read.is_list else ""
    if read.sort == "text":
        return column if base == "VARCHAR" else f"CAST({column} AS VARCHAR{brackets})"
    if default_kind(base) != "numeric" or ("INT" in base and "HUGE" not in base):
        return column
    number = f"CAST({column} AS DOUBLE{brackets})"
    return f"CASE WHEN isfinite({column}) THEN {number} END" if sql_type in ("DOUBLE", "FLOAT") else number


def is_decimal(feature: Feature | None) -> bool:
    """Whether it is held as a DECIMAL, and so stays exact until it leaves the query."""
    if isinstance(feature, Aggregate):
        return (not feature.entry.gives or "exact" in feature.entry.traits) and is_decimal(feature.of)
    if isinstance(feature, Operation) and feature.operator in ("+", "-"):
        plain = [each for each in feature.operands if isinstance(each, Number) and "e" not in str(each)]
        exact = [each in plain or is_decimal(each) for each in feature.operands]
        return all(exact) and any(map(is_decimal, feature.operands))
    return (
        isinstance(feature, Read) and feature.attribute.sql_type.startswith("DECIMAL") and not feature.is_list
    )


def is_unrounded(feature: Feature) -> bool:
    """Whether it is held in a type with more digits than the DOUBLE that it leaves the query as."""
    source = picked(feature)
    return is_decimal(feature) or bool(source and source.attribute.sql_type.endswith("HUGEINT"))


def column_of(on_link: bool, attribute: str) -> str:
    """An attribute's column among walks, where it cannot clash with those that the query adds."""
    return quote(f"{'link' if on_link else 'end'}__{attribute}")


def value_sql(feature: Feature, aggregates: Mapping[Feature, str]) -> str:
    """A value on a row of the walks called `here`, given the SQL of the aggregates in it."""
    if isinstance(feature, Read):
        return f"here.{column_of(feature.on_link, feature.attribute.name)}"
    if isinstance(feature, Number):
        return constant_sql(float(feature.value))
    if isinstance(feature, Cutoff):
        return f"make_timestamp({_NOW})" if feature.dated else _NOW
    if isinstance(feature, Apply):
        value, dated = value_sql(feature.of, aggregates), feature.of.sort == "date"
        ticks = _DATES.ticks(value) if dated else f"CAST({value} AS DOUBLE)"
        return ROW_FUNCTIONS[feature.function].format(
            value, now=_NOW, ticks=ticks, day=_DATES.day if dated else 1
        )
    if isinstance(feature, Compare):
        return _comparison(feature, value_sql(feature.of, aggregates))
    if not isinstance(feature, Operation):
        return aggregates[feature]
    if feature.sort == "boolean":
        return _joined(feature.operator.upper(), [value_sql(each, aggregates) for each in feature.operands])
    divisors: list[str] = []
    result = _arithmetic(feature, aggregates, divisors)
    defined = " AND ".join([*(f"{each} <> 0" for each in divisors), f"isfinite({result})"])
    return result if is_decimal(feature) else f"CASE WHEN {defined} THEN {result} END"


def constant_sql(constant: Constant) -> str:
    if isinstance(constant, date):
        return f"CAST({literal(str(constant))} AS TIMESTAMP)"
    # DuckDB reads 0.1 as a decimal, whose conversion may differ from the double in the last digit.
    return f"CAST('{constant!r}' AS DOUBLE)" if isinstance(constant, float) else written(constant)


def _arithmetic(feature: Feature, aggregates: Mapping[Feature, str], divisors: list[str]) -> str:
    """Unguarded, as a guard at each level would double the SQL. `divisors` collects what must not be 0."""
    if not isinstance(feature, Operation) or feature.sort != "number":
        return value_sql(feature, aggregates)
    operands = [_arithmetic(each, aggregates, divisors) for each in feature.operands]
    if is_decimal(feature):
        pairs = zip(feature.operands, operands, strict=True)
        return _joined(
            feature.operator, [f"({each})" if isinstance(each, Number) else sql for each, sql in pairs]
        )
    if feature.operands[0].sort == "date":
        return f"({_joined('-', [_DATES.ticks(each) for each in operands])} / {_DATES.day})"
    operands = [f"CAST({each} AS DOUBLE)" for each in operands]
    divisors += operands[1:] if feature.operator == "/" else []
    return _joined(feature.operator, operands)


def _joined(operator: str, operands: list[str]) -> str:
    return f"({f' {operator} '.join(operands)})" if len(operands) > 1 else f"({operator} {operands[0]})"


def _comparison(feature: Compare, value: str) -> str:
    operator, constant = feature.operator, constant_sql(feature.constant)
    if is_decimal(feature.of):
        constant = written(feature.constant)
    elif (source := picked(feature.of)) and source.attribute.sql_type.startswith("FLOAT"):
        # A single-precision 0.1 is not the double 0.1.
        constant = f"coalesce(TRY_CAST({constant} AS FLOAT), CAST({constant} AS DOUBLE))"
    if not feature.of.is_list:
        return f"({value} {operator} {constant})"
    if operator in ("=", "!="):
        return f"({'NOT ' if operator == '!=' else ''}list_contains({value}, {constant}))"
    return f"(len(list_filter({value}, lambda element: element {operator} {constant})) > 0)"
