"""A query as a chain of named steps, and the clauses that they are written from."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

_QUOTES = re.compile("['\"]")


@dataclass
class Query:
    """Common table expressions, in order. A step that is asked for twice is written once."""

    _names: dict[str, str] = field(default_factory=dict)

    def add(self, stem: str, sql: str) -> str:
        return self._names.setdefault(sql, f"{stem}_{len(self._names) + 1}")

    def ending_in(self, sql: str) -> str:
        steps = ",\n".join(f"{name} AS (\n{_indented(body)}\n)" for body, name in self._names.items())
        return f"WITH {steps}\n{sql}"


class Columns(dict[str, str]):
    """The columns of a step, by their SQL. Names are by position, as DuckDB ignores letter case in them."""

    def __init__(self, stem: str) -> None:
        super().__init__()
        self._stem = stem

    def add(self, sql: str) -> str:
        return self.setdefault(sql, f"{self._stem}{len(self) + 1}")

    def terms(self) -> list[str]:
        return [f"{sql} AS {name}" for sql, name in self.items()]


def select(columns: Iterable[str], source: str, *clauses: str) -> str:
    return "\n".join(["SELECT " + ",\n  ".join(columns), f"FROM {source}", *filter(None, clauses)])


def where(conditions: Iterable[str]) -> str:
    joined = " AND ".join(conditions)
    return f"WHERE {joined}" if joined else ""


def when(conditions: Iterable[str], value: str) -> str:
    """`value` where all the conditions hold, and otherwise NULL, which every aggregate passes over."""
    joined = " AND ".join(conditions)
    return f"CASE WHEN {joined} THEN {value} END" if joined else value


def _indented(sql: str) -> str:
    # Text in quotes may hold a line break, after which nothing may be added.
    lines, quote = [], None
    for line in sql.split("\n"):
        lines.append(line if quote else f"  {line}")
        for mark in _QUOTES.findall(line):
            quote = None if mark == quote else quote or mark
    return "\n".join(lines)
