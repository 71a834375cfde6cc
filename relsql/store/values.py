"""Turn the columns of a wide table into rows, in a form that a filter on the attribute prunes."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from math import ceil

from relsql.sql.text import formula, literal, union_all
from relsql.store.catalog import Attribute, Attributed, ObjectType, default_kind

# Planning a branch costs time in proportion to the table's width, so past this many attributes a branch
# holds several. A query for one of them then reads that branch's columns.
_MAX_BRANCHES = 32


@dataclass(frozen=True)
class Variable:
    """A value to measure: SQL on one row of a relation, read as a category or as a number."""

    name: str
    sql: str
    sql_type: str
    categorical: bool

    @classmethod
    def of(cls, attribute: Attribute) -> "Variable":
        return cls(attribute.name, attribute.column, attribute.sql_type, attribute.kind == "categorical")

    @property
    def text(self) -> str:
        return f"CAST({self.sql} AS VARCHAR)"

    @property
    def number(self) -> str:
        """A time counts in seconds."""
        return (
            f"epoch({self.sql})" if default_kind(self.sql_type) == "time" else f"CAST({self.sql} AS DOUBLE)"
        )


def measurable(owner: ObjectType) -> list[Variable]:
    """The attributes that have a correlation: all but lists, identifiers and free text."""
    return [
        Variable.of(each) for each in owner.attributes.values() if not each.is_list and not each.is_identifier
    ]


def names(variables: Sequence[Variable]) -> str:
    """SQL for `(attribute, categorical)`."""
    rows = ", ".join(f"({literal(variable.name)}, {variable.categorical})" for variable in variables)
    return f"SELECT * FROM (VALUES {rows}) AS names (attribute, categorical)"


def as_text(owner: Attributed, variables: Iterable[Variable]) -> str:
    """SQL for `(id, key, attribute, value)`: each known value, and each element of a list, as text."""
    key = "__key" if isinstance(owner, ObjectType) else "CAST(__id AS VARCHAR)"
    start = f"__id AS id, {key} AS key"
    scalars: dict[str, str] = {}
    branches: list[str] = []
    for variable in variables:
        if variable.sql_type.endswith("[]"):
            elements = {variable.name: f"CAST(unnest({variable.sql}) AS VARCHAR)"}
            branches += _branches(owner.table, start, elements)
        else:
            scalars[variable.name] = variable.text
    return union_all([*branches, *_branches(owner.table, start, scalars)])


def as_terms(relation: str, variables: Sequence[Variable]) -> str:
    """SQL for `(id, attribute, level, number)`, as set_sums.sql takes it, from a relation with an `__id`."""
    levels = {variable.name: variable.text for variable in variables if variable.categorical}
    numbers = {variable.name: variable.number for variable in variables if not variable.categorical}
    categories = [
        f"SELECT id, attribute, value AS level, CAST(0 AS DOUBLE) AS number FROM ({branch}) AS known"
        for branch in _branches(relation, "__id AS id", levels)
    ]
    # Sums of squares lose their digits far from zero, and the median stays near the data despite outliers.
    centred = [
        "SELECT id, attribute, CAST(NULL AS VARCHAR) AS level, "
        f"value - median(value) OVER (PARTITION BY attribute) AS number FROM ({branch}) AS known "
        "WHERE isfinite(value)"
        for branch in _branches(relation, "__id AS id", numbers)
    ]
    return union_all(categories + centred)


def of_one(relation: str, variable: Variable) -> str:
    """As `as_terms`, for a single variable, which needs no column for its name."""
    if not variable.categorical:
        return formula(
            "centred_values", numbers=f"SELECT __id AS id, {variable.number} AS value FROM {relation}"
        )
    known = f"FROM {relation} WHERE {variable.sql} IS NOT NULL"
    return f"SELECT __id AS id, {variable.text} AS level, CAST(0 AS DOUBLE) AS number {known}"


def _branches(relation: str, start: str, values: dict[str, str]) -> Iterator[str]:
    ordered = sorted(values)
    size = ceil(len(ordered) / _MAX_BRANCHES) or 1
    for first in range(0, len(ordered), size):
        chunk = ordered[first : first + size]
        name, value = ", ".join(map(literal, chunk)), ", ".join(values[each] for each in chunk)
        if len(chunk) > 1:
            name, value = f"unnest([{name}])", f"unnest([{value}])"
        # The range is always true. It lets the planner drop the branch when another attribute is asked for.
        yield (
            f"SELECT * FROM (SELECT {start}, {name} AS attribute, {value} AS value FROM {relation}) AS long "
            f"WHERE value IS NOT NULL AND attribute BETWEEN {literal(chunk[0])} AND {literal(chunk[-1])}"
        )
