"""SQL for what needs only one row: attributes, functions of them and comparisons."""

from collections.abc import Mapping
from datetime import date

from relsql.features.aggregates.functions import ROW_FUNCTIONS
from relsql.features.aggregates.tree import Apply, Compare, Constant, Feature, Read, picked, written
from relsql.sql.text import literal, quote
from relsql.store.catalog import default_kind


def stored_value(read: Read, column: str) -> str:
    """An attribute as features read it. Infinity is missing, and a sort that they lack is text."""
    sql_type = read.attribute.sql_type
    base, brackets = sql_type.removesuffix("[]"), "[]" if read.is_list else ""
    if read.sort == "text":
        return column if base == "VARCHAR" else f"CAST({column} AS VARCHAR{brackets})"
    if default_kind(base) != "numeric" or ("INT" in base and "HUGE" not in base):
        return column
    number = f"CAST({column} AS DOUBLE{brackets})"
    return f"CASE WHEN isfinite({column}) THEN {number} END" if sql_type in ("DOUBLE", "FLOAT") else number


def column_of(on_link: bool, attribute: str) -> str:
    """An attribute's column among walks, where it cannot clash with those that the query adds."""
    return quote(f"{'link' if on_link else 'end'}__{attribute}")


def value_sql(feature: Feature, aggregates: Mapping[Feature, str]) -> str:
    """A value on a row of the walks called `here`, given the SQL of the aggregates in it."""
    if isinstance(feature, Read):
        return f"here.{column_of(feature.on_link, feature.attribute.name)}"
    if isinstance(feature, Apply):
        return ROW_FUNCTIONS[feature.function].format(value_sql(feature.of, aggregates))
    if isinstance(feature, Compare):
        return _comparison(feature, value_sql(feature.of, aggregates))
    return aggregates[feature]


def constant_sql(constant: Constant) -> str:
    if isinstance(constant, date):
        return f"CAST({literal(str(constant))} AS TIMESTAMP)"
    # DuckDB reads 0.1 as a decimal, whose conversion may differ from the double in the last digit.
    return f"CAST('{constant!r}' AS DOUBLE)" if isinstance(constant, float) else written(constant)


def _comparison(feature: Compare, value: str) -> str:
    operator, constant = feature.operator, constant_sql(feature.constant)
    if (source := picked(feature.of)) and source.attribute.sql_type.startswith("FLOAT"):
        # A single-precision 0.1 is not the double 0.1.
        constant = f"coalesce(TRY_CAST({constant} AS FLOAT), CAST({constant} AS DOUBLE))"
    if not feature.of.is_list:
        return f"({value} {operator} {constant})"
    if operator in ("=", "!="):
        return f"({'NOT ' if operator == '!=' else ''}list_contains({value}, {constant}))"
    return f"(len(list_filter({value}, lambda element: element {operator} {constant})) > 0)"
