"""Predict a task's rows with a fitted model."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from relsql import progress
from relsql.errors import UsageError
from relsql.features.aggregates.registered import as_saved
from relsql.features.questions import posed, unanswered
from relsql.models import staleness
from relsql.models.inputs import matrix
from relsql.models.model_features import readable
from relsql.models.predictor import Predictor
from relsql.models.reasons import top_reasons
from relsql.models.state import ModelState
from relsql.models.task_rows import TaskRows
from relsql.store.connection import Store
from relsql.tasks.visibility import Visibility
from relsql.tasks.windows import span


def predict(model: ModelState, store: Store, at: Any, listed: pa.Table | None, reasons: int) -> pd.DataFrame:
    """Rows are scored in as many parts as the memory limit asks for."""
    has_times = at is not None or (listed is not None and "cutoff" in listed.column_names)
    if has_times and not model.timed:
        raise UsageError(
            "This model was fitted on rows with no time, so its rows are keys alone, with no `at`."
        )
    if listed is not None and not len(listed):
        # Empty columns have no types to check against the database's.
        nothing = pa.table({each.name: pa.nulls(0) for each in model.predictor.inputs})
        return _indexed(_from_features(model.predictor, nothing, 0, reasons), listed)
    with as_saved(store, model.feature_set.registered), ExitStack() as stack:
        with _on_this_database():
            task = stack.enter_context(unanswered(store, model.question, at, listed, model.feature_set.allow))
            training = None
            if model.feature_set.neighbor_labels:
                answered = stack.enter_context(posed(store, model.question, model.feature_set.allow))
                task, training = replace(task, label=answered.label), readable(TaskRows.of(store, answered))
        if model.timed != bool(task.time):
            had, has = ("a time", "none") if model.timed else ("no time", "one")
            raise UsageError(
                f"The model's rows had {had}, but here {task.type.name} has {has}. Declare its time as it "
                "was at fit, with db.declare (relsql declare)."
            )
        rows = _as_trained(model, TaskRows.of(store, replace(task, judged_at=model.last_cutoff)))
        if not len(rows) and listed is None:
            none = f"Every {task.type.name} has a label, or is left out by `where`"
            why = f"No {task.type.name} exists and meets `where` then" if "cutoff" in task.index else none
            logging.getLogger("relsql").warning(
                f"{why}, so there is nothing to predict. Add new rows (--with FOLDER), or list stored ones "
                "(--rows FILE, which has their keys, or is their table)."
            )
        step = rows.room(len(model.predictor.inputs))
        starts, parts = range(0, len(rows) or 1, step), []
        with progress.task("Predicting", len(starts)) as advance:
            for start in starts:
                part = rows.take(np.arange(start, min(start + step, len(rows))))
                parts.append(_predicted(model, part, training, reasons))
                advance(1)
    return _indexed(pd.concat(parts, ignore_index=True), rows.table.select(list(task.index)))


def _indexed(predictions: pd.DataFrame, index: pa.Table) -> pd.DataFrame:
    return predictions.set_axis(index.to_pandas(date_as_object=False).set_index(index.column_names).index)


def _as_trained(model: ModelState, rows: TaskRows) -> TaskRows:
    """The rows, set back by the gap that the model was trained for. It warns if their data is older still."""
    task = rows.task
    if not (task.clock and len(rows)):
        return rows
    rules = Visibility.of(rows.store, task, model.feature_set.allow, snapshot=False, find_copies=False)
    ends = staleness.newest(rules, model.paces)
    rows = rows.earlier(model.gap.behind(rows.now, max(ends.values(), default=None)))
    staleness.warn_if_stale(ends, rows.now, task.clock, span(task.horizon) if task.horizon else 0, model.gap)
    return rows


def _predicted(model: ModelState, rows: TaskRows, training: pa.Table | None, reasons: int) -> pd.DataFrame:
    table = pa.table({})
    if model.feature_set.names:
        with rows.posed() as task, _on_this_database():
            table = model.feature_set.table(rows.store, task, training)
    return _from_features(model.predictor, table, len(rows), reasons)


def _from_features(predictor: Predictor, table: pa.Table, n_rows: int, reasons: int) -> pd.DataFrame:
    X = matrix(predictor.inputs, table, n_rows)
    columns = predictor.response.columns(predictor.predict(X))
    return pd.DataFrame(columns | (top_reasons(predictor, table, X, reasons) if reasons else {}))


@contextmanager
def _on_this_database() -> Iterator[None]:
    try:
        yield
    except UsageError as error:
        raise UsageError(f"The model cannot predict these rows of this database. {error}") from error
