"""Run several statements on one `Query`, computing the steps that they share once."""

from collections.abc import Iterable
from contextlib import ExitStack

from relsql.sql.query import Query
from relsql.store.connection import Store


class Batch:
    """`statements` are all that will be run. Shared steps go to temporary tables, which `stack` drops."""

    def __init__(self, store: Store, stack: ExitStack, query: Query, statements: Iterable[str]) -> None:
        self._store, self._stack, self._query = store, stack, query
        self._shared = query.worth_storing(statements)
        self._tables: dict[str, str] = {}

    def prepared(self, sql: str) -> str:
        """One of the statements, ready to run, once the shared steps that it reads are stored."""
        for name in self._query.needed_by(sql, self._tables):
            if name in self._shared and name not in self._tables:
                step = self._query.ending_in(self._query.steps[name], self._tables)
                self._tables[name] = self._stack.enter_context(self._store.temporary(step))
        return self._query.ending_in(sql, self._tables)
