"""A task at a glance: its rows, its cutoffs, its label by cutoff, and what was left out."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from relsql.store.catalog import default_kind
from relsql.store.connection import Store
from relsql.tasks.task import Task

_PERIODS_SHOWN = 12


@dataclass(frozen=True)
class TaskSummary:
    """`by_cutoff` has the first cutoff, the rows and the label's `figure` for each stretch of cutoffs."""

    label: str
    type: str
    n_rows: int
    n_objects: int
    n_cutoffs: int
    period: tuple[Any, Any]
    figure: str
    overall: Any
    by_cutoff: list[tuple[Any, int, Any]]
    left_out: Mapping[str, int]

    @classmethod
    def of(cls, store: Store, task: Task) -> "TaskSummary":
        assert task.label
        sql_type = task.label.expression.sql_type
        figure, value = "classes", "count(DISTINCT label)"
        if sql_type == "BOOLEAN" or (task.label.kind == "numeric" == default_kind(sql_type)):
            figure, value = "rate" if sql_type == "BOOLEAN" else "mean", "avg(CAST(label AS DOUBLE))"
        times = "count(DISTINCT cutoff), min(cutoff), max(cutoff)" if task.clock else "0, NULL, NULL"
        [(n_rows, n_objects, overall, n_cutoffs, *period)] = store.rows(
            f"SELECT count(*), count(DISTINCT id), {value}, {times} FROM ({task.sql}) AS task"
        )
        by_cutoff = []
        if n_cutoffs > 1:
            size = -(-n_cutoffs // _PERIODS_SHOWN)
            place = "dense_rank() OVER (ORDER BY cutoff) AS place"
            placed = f"SELECT cutoff, label, {place} FROM ({task.sql}) AS task"
            by_cutoff = store.rows(
                f"SELECT min(cutoff), count(*), {value} FROM ({placed}) AS placed WHERE cutoff IS NOT NULL "
                f"GROUP BY (place - 1) // {size} ORDER BY 1"
            )
        counts = n_rows, n_objects, n_cutoffs
        first, last = period
        return cls(
            task.label.text, task.type.name, *counts, (first, last), figure, overall, by_cutoff, task.left_out
        )

    @property
    def sentences(self) -> list[str]:
        first, last = map(_time, self.period)
        rows = f"{self.n_rows:,} rows of {self.n_objects:,} objects of {self.type}"
        rows = rows if self.n_rows != self.n_objects else f"{self.n_rows:,} rows of {self.type}"
        times = {0: "", 1: f", at {first}"}.get(
            self.n_cutoffs, f", at {self.n_cutoffs:,} cutoffs from {first} to {last}"
        )
        label = {"rate": "is true for {}", "mean": "has the mean {}", "classes": "has {} classes"}[
            self.figure
        ]
        found = [
            f"{rows}{times}.",
            *([f"The label {label.format(self._shown(self.overall))}."] if self.n_rows else []),
        ]
        reasons = "; ".join(f"{count:,} that {why}" for why, count in self.left_out.items())
        return [*found, f"Left out: {reasons}."] if reasons else found

    @property
    def table(self) -> list[tuple[str, str, str]]:
        """The label by cutoff as text, under a header; or nothing, with at most one cutoff."""
        header = "cutoff" if self.n_cutoffs <= _PERIODS_SHOWN else "cutoffs from", "rows", self.figure
        rows = [(_time(cutoff), f"{n:,}", self._shown(value)) for cutoff, n, value in self.by_cutoff]
        return [header, *rows] if rows else []

    def __str__(self) -> str:
        widths = [max(map(len, column)) for column in zip(*self.table, strict=True)]
        lines = [f"  {a:<{widths[0]}}  {b:>{widths[1]}}  {c:>{widths[2]}}" for a, b, c in self.table]
        return "\n".join([f"Task: {self.label}", *self.sentences, *lines])

    def _shown(self, value: Any) -> str:
        return format(value, ".1%" if self.figure == "rate" else ",.0f" if abs(value) >= 1000 else ".4g")


def _time(moment: Any) -> str:
    return str(moment).removesuffix(" 00:00:00")
