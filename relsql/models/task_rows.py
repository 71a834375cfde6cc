"""A task's rows in memory, where they can be split, sampled and moved back in time."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from relsql.store.connection import Store
from relsql.tasks.task import Task

# A feature's value is held as it arrives, as a number, and in the copies that learners take.
_BYTES_A_VALUE = 20


@dataclass(frozen=True)
class TaskRows:
    """`table` has the columns of `task.sql`, in order of position."""

    store: Store
    task: Task
    table: pa.Table

    @classmethod
    def of(cls, store: Store, task: Task) -> "TaskRows":
        return cls(store, task, store.arrow(f"SELECT * FROM ({task.sql}) AS task ORDER BY position"))

    def __len__(self) -> int:
        return len(self.table)

    @cached_property
    def ids(self) -> np.ndarray:
        return self.table["id"].to_numpy()

    @property
    def object_ids(self) -> str:
        """SQL for the `id` of each of the task's objects."""
        return f"SELECT id FROM ({self.task.objects}) AS objects"

    @cached_property
    def now(self) -> np.ndarray:
        """For timed rows, the ticks up to which their features see."""
        return self.table["now"].to_numpy()

    @cached_property
    def times(self) -> np.ndarray:
        """For timed rows, numbers in the order of their cutoffs."""
        return pc.rank(self.table["cutoff"], tiebreaker="dense").to_numpy()

    def room(self, n_features: int) -> int:
        """How many rows of that many features fit in the memory that arrays may take."""
        return max(self.store.memory_budget // (_BYTES_A_VALUE * max(n_features, 1)), 1)

    def take(self, rows: np.ndarray) -> "TaskRows":
        """`rows` are places, in increasing order."""
        if len(rows) == len(self):
            return self
        return TaskRows(self.store, replace(self.task, whole_type=False), self.table.take(rows))

    def earlier(self, ticks: np.ndarray) -> "TaskRows":
        """The same rows, each seeing only what was there that long before its time."""
        if self.task.time is None or not ticks.any():
            return self
        now = pa.array((self.now - ticks).astype(self.now.dtype))
        table = self.table.set_column(self.table.column_names.index("now"), "now", now)
        return TaskRows(self.store, replace(self.task, time=replace(self.task.time, own=False)), table)

    @contextmanager
    def posed(self) -> Iterator[Task]:
        with (
            self.store.registered(self.table) as name,
            self.store.temporary(f"SELECT * FROM {name}") as table,
        ):
            yield replace(self.task, sql=f"SELECT * FROM {table}")
