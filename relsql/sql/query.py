"""A query as a chain of named steps, and the clauses that they are written from."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping

_QUOTES = re.compile("['\"]")
_STEP_NAME = re.compile(r"\b\w+_\d+\b")
# Planning time grows steeply with the joins in one statement, so a long chain of steps is cut.
_MAX_INLINED = 24


class Query:
    """Named steps (common table expressions), from which statements are written.

    >>> query = Query()
    >>> numbers = query.add("numbers", "FROM range(3)")
    >>> unread = query.add("letters", "SELECT 'a'")
    >>> print(query.ending_in(f"SELECT count(*) FROM {numbers}"))
    WITH numbers_1 AS (
      FROM range(3)
    )
    SELECT count(*) FROM numbers_1
    """

    def __init__(self) -> None:
        self._names: dict[str, str] = {}
        self._reads: dict[str, list[str]] = {}
        self.steps: dict[str, str] = {}

    def add(self, stem: str, sql: str) -> str:
        """The name of the step with this SQL. Equal steps are one, which is how features share work."""
        if sql not in self._names:
            name = self._names[sql] = f"{stem}_{len(self._names) + 1}"
            self._reads[name], self.steps[name] = self._named_in(sql), sql
        return self._names[sql]

    def select(self, stem: str, columns: Iterable[str], source: str, *clauses: str) -> str:
        return self.add(stem, select(columns, source, *clauses))

    def ending_in(self, sql: str, tables: Mapping[str, str] = {}) -> str:
        """`sql` behind the steps that it needs. `tables` names the table of each step that is stored."""
        steps = ",\n".join(
            f"{name} AS NOT MATERIALIZED (SELECT * FROM {tables[name]})"
            if name in tables
            else f"{name} AS (\n{_indented(self.steps[name])}\n)"
            for name in self.needed_by(sql, tables)
        )
        return f"WITH {steps}\n{sql}" if steps else sql

    def needed_by(self, sql: str, tables: Mapping[str, str] = {}) -> list[str]:
        """The steps that `sql` reads, directly or not, each after its inputs. A stored step has none."""
        found, pending = set(), self._named_in(sql)
        while pending:
            if (name := pending.pop()) not in found:
                found.add(name)
                pending += [] if name in tables else self._reads[name]
        return sorted(found, key=lambda name: int(name.rpartition("_")[2]))

    def worth_storing(self, statements: Iterable[str]) -> set[str]:
        """The steps that these statements read more than once, and those that cut a long chain."""
        text = "\n".join(statements)
        needed, stored, sizes = self.needed_by(text), set[str](), dict[str, int]()
        uses = Counter([*self._named_in(text), *(read for name in needed for read in self._reads[name])])
        for name in needed:
            sizes[name] = 1 + sum(1 if read in stored else sizes[read] for read in self._reads[name])
            if uses[name] > 1 or sizes[name] > _MAX_INLINED:
                stored.add(name)
        return stored

    def _named_in(self, sql: str) -> list[str]:
        return [name for name in _STEP_NAME.findall(sql) if name in self.steps]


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
