"""Recent results, kept so that a statement which is run again on the same rows costs nothing.

Each call that takes a task finds its rows and labels afresh, and on a cluster even a count takes a while.
"""

import re
from collections.abc import Callable, Collection, Hashable, Mapping
from typing import Any, TypeVar

from sqlglot import exp

from relsql.store.spark.dialect import called, duckdb_sql
from relsql.store.spark.scope import folded

Result = TypeVar("Result")

_MOST = 64
_SERIAL = re.compile(r"\b__temporary_\d+\b")
_CLOCKS = (exp.CurrentDate, exp.CurrentTime, exp.CurrentTimestamp, exp.Localtime, exp.Localtimestamp)


class Recent:
    """`changing` names the functions whose value may differ from one statement to the next."""

    def __init__(self, changing: Collection[str]) -> None:
        self._changing, self.in_use = changing, False
        self._results: dict[Hashable, Any] = {}

    def recall(
        self,
        query: exp.Expr,
        tables: Mapping[str, Hashable],
        form: Hashable,
        compute: Callable[[], Result],
        keep: Callable[[Result], bool],
    ) -> Result:
        """What `compute` gives for a query in this `form`. It is kept only if it reads just `tables`."""
        steps = {folded(step.alias) for step in query.find_all(exp.CTE)}
        names = [folded(table.name) for table in query.find_all(exp.Table)]
        changes = query.find(*_CLOCKS) or any(
            called(f) in self._changing for f in query.find_all(exp.Anonymous)
        )
        if changes or not self.in_use or not all(name in tables or name in steps for name in names):
            return compute()
        serials: dict[str, int] = {}
        text = _SERIAL.sub(lambda name: f"#{serials.setdefault(name[0], len(serials))}", duckdb_sql(query))
        key = form, text, *map(tables.get, names)
        result = self._results.pop(key) if key in self._results else compute()
        if keep(result):
            self._results[key] = result
        if len(self._results) > _MOST:
            del self._results[next(iter(self._results))]
        return result

    def clear(self) -> None:
        self._results.clear()
