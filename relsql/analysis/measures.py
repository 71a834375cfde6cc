"""Linkage, correlation and autocorrelation along a path of any length."""

import math

from relsql.errors import DataError, UsageError, one_of
from relsql.store import measures
from relsql.store.catalog import MAX_LEVELS, default_kind
from relsql.store.connection import Store
from relsql.store.hubs import HubPath
from relsql.store.measures import Side
from relsql.store.paths import Path
from relsql.store.values import Variable
from relsql.tasks.labels import Label
from relsql.tasks.task import Task

# The column of default_measure.sql that holds each measure.
_COLUMNS = {
    "contingency": "correlation",
    "chi_square": "chi_square",
    "information_gain": "information_gain",
    "pearson": "correlation",
}


def linkage(store: Store, hub: HubPath, xs: str) -> dict[str, float]:
    """The row of linkage.sql for the objects in `xs`."""
    hub.path.check_size(store, xs)
    return record(store, measures.linkage(hub.ends(xs), xs))


def correlation(store: Store, x: Task, path: Path, y: Task, measure: str | None) -> float:
    """The association of the label of `x` at the start of a path with that of `y` at its end."""
    assert y.label
    if path.end.name != y.type.name:
        raise UsageError(
            f"The path {path} ends at {path.end.name}, but {y.label.text} is about {y.type.name}."
        )
    if not path.hops:
        raise UsageError("The path must have a link: an object is never paired with itself.")
    if measure is not None:
        one_of("measure", measure, _COLUMNS)
    halves = path_halves(store, path, *(None if _covers_type(each) else each.objects for each in (x, y)))
    left, right = (
        _side(store, task, walks, measure, second=task is not x)
        for task, walks in zip((x, y), halves, strict=True)
    )
    return record(store, measures.association(left, right, same_attribute=True))[
        _COLUMNS[measure or "contingency"]
    ]


def _covers_type(task: Task) -> bool:
    return task.label is not None and task.label.stored and task.own_time and task.label.covers_type


def _side(store: Store, task: Task, walks: str, measure: str | None, *, second: bool) -> Side:
    """A task's rows as one end of the pairs, given the `walks` from their objects."""
    assert task.label
    rows = f"SELECT id AS __id, label FROM ({task.sql}) AS task"
    if task.repeats:
        # Rows need ids that no object has, nor any row of the other task.
        rows = f"SELECT -2 * position - {2 if second else 1} AS __id, id, label FROM ({task.sql}) AS task"
        walks = f"SELECT __id AS x_id, y_id FROM ({walks}) AS walks JOIN ({rows}) AS task ON task.id = x_id"
    categorical = _is_categorical(store, task.label, rows, measure)
    variable = Variable("label", "label", task.label.expression.sql_type, categorical)
    return Side(walks, f"({rows}) AS members", [variable])


def path_halves(store: Store, path: Path, *ends: str | None) -> list[str]:
    """SQL for the walks to a path's middle from each end: from the objects of a query, or from all."""
    halves = list(zip(measures.cheapest_halves(store, path), ends, strict=True))
    for half, xs in halves:
        half.check_size(store, xs)
    return [half.walks(xs) for half, xs in halves]


def _is_categorical(store: Store, label: Label, rows: str, measure: str | None) -> bool:
    categorical = label.kind in ("categorical", "text") if measure is None else measure != "pearson"
    sql_type = label.expression.sql_type
    if sql_type == "BOOLEAN":
        return categorical
    if not categorical and default_kind(sql_type) not in ("numeric", "time"):
        raise UsageError(f"Pearson's r needs numbers, and {label.text} is {sql_type}. Use 'contingency'.")
    if (
        categorical
        and (levels := store.value(f"SELECT count(DISTINCT label) FROM ({rows}) AS known")) > MAX_LEVELS
    ):
        raise DataError(
            f"{label.text} has {levels:,} different values, and a table of counts takes at most "
            f"{MAX_LEVELS:,}. Group them with an expression or, for numbers, use measure='pearson'."
        )
    return categorical


def record(store: Store, sql: str) -> dict[str, float]:
    """A query's only row, with NaN for NULL."""
    names, [row] = store.table(sql)
    return {name: math.nan if value is None else value for name, value in zip(names, row, strict=True)}
