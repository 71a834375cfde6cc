"""What is known of a request's rows, from which the cheapest of several right ways is picked."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from relsql.features.aggregates.values import constant_sql
from relsql.tasks.visibility import Visibility

# The most window edges that are written into a query.
MOST_EDGES = 256


@dataclass(frozen=True)
class Workload:
    """`standalone` SQL is kept for other rows, so it may rest on nothing that holds of these alone."""

    rules: Visibility
    standalone: bool = False

    @cached_property
    def budget(self) -> int:
        """The bytes that aggregates which cannot spill to disk may take."""
        return self.rules.store.memory_budget

    @cached_property
    def n_rows(self) -> int:
        task = self.rules.task
        return (
            task.type.n_objects
            if task.whole_type
            else self.rules.store.value(f"SELECT count(*) FROM {self._rows}")
        )

    @property
    def few_rows(self) -> bool:
        """Whether it pays to follow links only from the objects that the rows reach."""
        return self.n_rows < self.rules.task.type.n_objects / 2

    @cached_property
    def rows_per_object(self) -> int:
        """The most rows that one object has."""
        if not self.rules.several_times:
            return 1
        each = f"SELECT count(*) AS n FROM {self._rows} GROUP BY id"
        return self.rules.store.value(f"SELECT coalesce(max(n), 1) FROM ({each}) AS objects")

    def edges(self, times: Sequence[str]) -> list[str]:
        """Where the rows share a few cutoffs, the sorted values of some SQL of `now` on them."""
        if not 0 < len(self._cutoffs) * len(times) <= 4 * MOST_EDGES:
            return []
        cutoffs = f"(VALUES {', '.join(f'({each})' for each in self._cutoffs)}) AS cutoffs(now)"
        found = {
            edge for row in self.rules.store.rows(f"SELECT {', '.join(times)} FROM {cutoffs}") for edge in row
        }
        return list(map(constant_sql, sorted(found))) if len(found) <= MOST_EDGES else []

    @cached_property
    def _cutoffs(self) -> list[str]:
        if self.standalone or self.rules.own_time:
            return []
        found = self.rules.store.rows(f"SELECT DISTINCT now FROM {self._rows} LIMIT {MOST_EDGES + 1}")
        typed = (f"CAST({now} AS BIGINT)" if isinstance(now, int) else constant_sql(now) for (now,) in found)
        return list(typed) if len(found) <= MOST_EDGES else []

    @property
    def _rows(self) -> str:
        return f"({self.rules.task.sql}) AS task"


def placed(time: str, edges: Sequence[str], results: Sequence[object]) -> str:
    """SQL for the result of the first of the sorted `edges` that is not before `time`, by binary search.

    >>> placed("t", ["1", "5"], "ab")
    'CASE WHEN t <= 5 THEN CASE WHEN t <= 1 THEN a ELSE b END END'
    """

    def search(low: int, high: int) -> str:
        if low == high:
            return str(results[low])
        middle = (low + high) // 2
        before, after = search(low, middle), search(middle + 1, high)
        return f"CASE WHEN {time} <= {edges[middle]} THEN {before} ELSE {after} END"

    return f"CASE WHEN {time} <= {edges[-1]} THEN {search(0, len(edges) - 1)} END"
