"""Quote names and values for SQL, and fill in the formulas of `relsql.queries`."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from importlib.resources import files
from string import Template
from typing import Any

# The values of a statement's `?` or `$name` marks.
Parameters = Sequence[Any] | Mapping[str, Any] | None


def quote(name: str) -> str:
    """`name` as a SQL identifier."""
    return '"' + name.replace('"', '""') + '"'


def literal(text: str) -> str:
    """`text` as a SQL string, for views and standalone SQL, where a parameter cannot be bound."""
    return "'" + text.replace("'", "''") + "'"


def union_all(selects: Iterable[str]) -> str:
    """The rows of all of one or more queries."""
    return "\nUNION ALL\n".join(f"({select})" for select in selects)


def formula(name: str, /, **inputs: str | int) -> str:
    """The query in `queries/<name>.sql`. An input is a query, a SQL expression, a number or a truth value."""
    return _template(name).substitute({key: f"({value})" for key, value in inputs.items()})


@cache
def _template(name: str) -> Template:
    text = files("relsql.queries").joinpath(f"{name}.sql").read_text(encoding="utf-8")
    return Template("\n".join(line for line in text.splitlines() if not line.lstrip().startswith("--")))
