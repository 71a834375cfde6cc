"""Predictions that need no learner, which a model has to beat."""

import numpy as np
import pandas as pd

from relsql.errors import UsageError
from relsql.features.aggregates.builder import Builder
from relsql.features.aggregates.feature_set import FeatureSet
from relsql.features.aggregates.traversal import looking_back
from relsql.models.response import Response
from relsql.models.splits import Split
from relsql.models.task_rows import TaskRows
from relsql.tasks.clock import NEVER
from relsql.tasks.visibility import Visibility


def constant(response: Response, y: np.ndarray, split: Split) -> np.ndarray:
    training, test = split
    return np.repeat(response.constant(y[training])[None], len(test), axis=0)


def last_labels(rows: TaskRows, response: Response, y: np.ndarray) -> np.ndarray | None:
    """For each row of a forecast, its label's last value as `y` has it, or NaN where there was none.

    That is the label with its windows turned back or, where that has no value, the object's latest label.
    """
    task = rows.task
    if not (task.label and task.time and task.horizon):
        return None
    last = _previous_labels(y, rows.ids, rows.now, rows.table["known"].fill_null(-NEVER).to_numpy())
    if not (task.label.feature and task.label.looks_forward):
        return last
    with rows.posed() as posed:
        builder = Builder(Visibility.for_labels(rows.store, posed))
        mirrored = looking_back(builder.parse(task.label.feature))
        try:
            values = FeatureSet(type=task.type.name, names=(str(mirrored),)).table(rows.store, posed)[0]
        except UsageError:
            # It reads an outcome, whose past values a row may not see.
            return last
    past = response.numbers(values)
    return np.where(np.isfinite(past), past, last)


def _previous_labels(y: np.ndarray, objects: np.ndarray, now: np.ndarray, known: np.ndarray) -> np.ndarray:
    asking = pd.DataFrame({"object": objects, "time": now, "row": np.arange(len(y))}).sort_values("time")
    labels = pd.DataFrame({"object": objects, "time": known.astype(now.dtype), "label": y})
    # A label that is known by its own row's time must not answer for that row.
    labels = labels[known > now].sort_values("time", kind="stable")
    return pd.merge_asof(asking, labels, on="time", by="object").sort_values("row")["label"].to_numpy(float)


def last_value(response: Response, y: np.ndarray, last: np.ndarray, split: Split) -> np.ndarray:
    """The same as `last`. For classes, that is how often each followed that value in the training rows."""
    training, test = split
    usual = response.constant(y[training])
    if not response.classes:
        return np.where(np.isnan(last[test]), usual, last[test])
    k = len(response.classes)
    before = np.nan_to_num(last, nan=k).astype(int)
    counts = np.bincount(before[training] * k + y[training], minlength=(k + 1) * k).reshape(-1, k) + usual
    return (counts / counts.sum(axis=1, keepdims=True))[before[test]]
