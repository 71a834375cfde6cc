"""A long query as named steps. A step that several others read is computed once."""

import re
from collections import Counter
from collections.abc import Iterable
from contextlib import ExitStack

from relsql.store.connection import Store

_NAME = re.compile(r"\b__step_\d+\b")
# Planning time grows steeply with the joins in one statement, so a long chain of steps is cut.
_MAX_INLINED = 24


class Steps:
    def __init__(self) -> None:
        self._names: dict[str, str] = {}
        self._queries: dict[str, str] = {}
        self._reads: dict[str, list[str]] = {}
        self._kept: set[str] = set()
        self._tables: dict[str, str] = {}

    def add(self, sql: str) -> str:
        """The name of the step with this query. Equal queries are one step, which is how trees share work."""
        if sql not in self._names:
            name = self._names[sql] = f"__step_{len(self._names) + 1}"
            self._reads[name] = self._named(sql)
            self._queries[name] = sql
        return self._names[sql]

    def text(self, sql: str) -> str:
        """A query on steps, as one statement that stands alone."""
        return self._with(sql, {})

    def expect(self, queries: Iterable[str]) -> None:
        """Note all that is about to be run, to find the steps that are worth keeping."""
        direct = [name for sql in queries for name in self._named(sql)]
        needed = self._needed(direct, {})
        uses = Counter([*direct, *(read for name in needed for read in self._reads[name])])
        sizes: dict[str, int] = {}
        for name in needed:
            sizes[name] = 1 + sum(1 if read in self._kept else sizes[read] for read in self._reads[name])
            if uses[name] > 1 or sizes[name] > _MAX_INLINED:
                self._kept.add(name)

    def prepared(self, store: Store, stack: ExitStack, sql: str) -> str:
        """As `text`, once the kept steps that it reads are in temporary tables, which `stack` drops."""
        for name in self._needed(self._named(sql), self._tables):
            if name in self._kept and name not in self._tables:
                query = self._with(self._queries[name], self._tables)
                self._tables[name] = stack.enter_context(store.temporary(query))
        return self._with(sql, self._tables)

    def _named(self, sql: str) -> list[str]:
        return [name for name in _NAME.findall(sql) if name in self._queries]

    def _needed(self, names: Iterable[str], tables: dict[str, str]) -> list[str]:
        """These steps and those that they read, each after what it reads. A stored step reads none."""
        found, pending = set(), list(names)
        while pending:
            if (name := pending.pop()) not in found:
                found.add(name)
                pending += [] if name in tables else self._reads[name]
        return sorted(found, key=lambda name: int(name.rpartition("_")[2]))

    def _with(self, sql: str, tables: dict[str, str]) -> str:
        steps = [
            f"{name} AS NOT MATERIALIZED (SELECT * FROM {tables[name]})"
            if name in tables
            else f"{name} AS ({self._queries[name]})"
            for name in self._needed(self._named(sql), tables)
        ]
        return "WITH " + ",\n".join(steps) + f"\n{sql}" if steps else sql
