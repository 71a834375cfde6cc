"""A scikit-learn transformer from objects' keys to their aggregate features."""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import fields, replace
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
import pyarrow as pa
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_consistent_length, check_is_fitted

from relsql.arguments import Names, Rng
from relsql.database import Database, connect
from relsql.database.stated_task import StatedTask
from relsql.errors import UsageError, at_least
from relsql.features.aggregates.enumeration.profile import COMMON_LEVELS
from relsql.features.aggregates.families import indicators
from relsql.features.aggregates.feature_set import FeatureSet
from relsql.features.aggregates.names import distinct_names, safe_name
from relsql.features.aggregates.request import MAX_FEATURES, FeatureRequest
from relsql.features.aggregates.tree import Feature
from relsql.features.questions import posed
from relsql.files import PathLike
from relsql.learn.labels import stored_label
from relsql.load.listed_rows import named_rows
from relsql.store.connection import Store
from relsql.store.frames import to_array
from relsql.tasks.question import Question
from relsql.tasks.task import Task


class OnDatabase:
    """For estimators whose `db` is a file's path, or an open database, which is pickled as its path."""

    db: Database | PathLike

    @contextmanager
    def _store(self) -> Iterator[Store]:
        if isinstance(self.db, Database):
            yield self.db._store
        else:
            with connect(self.db, read_only=True) as opened:
                yield opened._store

    def __getstate__(self) -> dict[str, Any]:
        if not isinstance(self.db, Database):
            return dict(vars(self))
        if (path := self.db._store.path) is None:
            raise UsageError("A database in memory cannot be pickled or sent to other processes. Use a file.")
        return vars(self) | {"db": os.fspath(path)}


def keys_and_cutoffs(X: Any) -> pa.Table:
    """Keys, as a sequence or one column; or keys and their cutoffs, as two columns or a task's index."""
    frame = X.to_frame(index=False) if isinstance(X, pd.MultiIndex) else pd.DataFrame(X)
    if frame.shape[1] > 2:
        raise UsageError(
            f"X holds objects' keys, or two columns of keys and cutoffs, but it has {frame.shape[1]} columns."
        )
    columns = [to_array(values.infer_objects()) for _, values in frame.items()] or [pa.array([], pa.string())]
    return named_rows(pa.table(columns, ["0", "1"][: len(columns)]), ["key"], ["key", "cutoff"], what="X")


class AggregateFeatures(OnDatabase, TransformerMixin, BaseEstimator):
    """Turn keys into the numbers of `Database.features`, whose arguments it takes.

    `type` may be a task. X is a sequence of keys, two columns of keys and cutoffs, or the index of
    `db.labels(task)`. `fit` fixes the columns, as `feature_set_`, and leaves out enumerated
    ones that no training row has. A category becomes a 0/1 column for each of its
    `max_categories` commonest values, a date its days since 1970, and a missing value NaN.

    Enumerated features need the `label`, or else `label=False`, which says that the database lacks it.

    With `neighbor_labels`, features read only the labels `y` given to `fit`, under the name `label`. The
    training objects' own rows are cross-fitted, in `transform` as in `fit_transform`. On timed data, each
    row reads the stored labels that are known by its own time, also after the training period.
    """

    def __init__(
        self,
        db: Database | PathLike,
        type: str | StatedTask,
        features: Names = None,
        *,
        depth: int | None = None,
        label: str | StatedTask | Literal[False] | None = None,
        cutoff: Any = None,
        window: Any = None,
        include: Names = None,
        exclude: Names = None,
        aggregates: Names = None,
        allow: Names = None,
        neighbor_labels: bool | str = False,
        folds: int = 5,
        max_categories: int = COMMON_LEVELS,
        safe_names: bool = False,
        max_features: int = MAX_FEATURES,
        rng: Rng = 0,
    ) -> None:
        self.db = db
        self.type = type
        self.features = features
        self.depth = depth
        self.label = label
        self.cutoff = cutoff
        self.window = window
        self.include = include
        self.exclude = exclude
        self.aggregates = aggregates
        self.allow = allow
        self.neighbor_labels = neighbor_labels
        self.folds = folds
        self.max_categories = max_categories
        self.safe_names = safe_names
        self.max_features = max_features
        self.rng = rng

    def fit(self, X: Any, y: Any = None) -> Self:
        self._fit(X, y)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> np.ndarray:
        return self._fit(X, y)

    def transform(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        given = keys_and_cutoffs(X)
        if ("cutoff" in given.column_names) != self._has_cutoffs:
            had = "a" if self._has_cutoffs else "no"
            raise UsageError(f"X had {had} column of cutoffs at fit, so it must have {had} such column now.")
        with self._store() as store, self._task(store, given) as task:
            return _matrix(self.feature_set_.table(store, task, self._training), len(given))

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        check_is_fitted(self)
        names = self.features_
        return np.array(
            distinct_names(map(safe_name, names), fold_case=True) if self.safe_names else names, object
        )

    def _fit(self, X: Any, y: Any) -> np.ndarray:
        at_least("max_categories", self.max_categories, 1)
        given = keys_and_cutoffs(X)
        self._has_cutoffs = "cutoff" in given.column_names
        if self._has_cutoffs and self.cutoff is not None:
            raise UsageError("X has a cutoff for each key, so leave out `cutoff`.")
        seed, self._training = int(np.random.default_rng(self.rng).integers(2**31)), self._labels(given, y)
        options = {each.name: getattr(self, each.name) for each in fields(FeatureRequest) if not each.kw_only}
        request = replace(FeatureRequest(**options), rng=seed, training=self._training)
        with self._store() as store, self._task(store, given, y) as task, request.plan(store, task) as plan:
            chosen = FeatureSet.of(request, plan, self.max_categories)
            columns = {number: each for each in plan.features for number in _as_numbers(each, chosen)}
            plan.builder.check_room(len(columns))
            table = plan.builder.table(list(columns))
        # Some learners fail on a column with no value at all.
        empty = [column.null_count == len(table) for column in table.columns]
        table = table.select(
            [i for i, each in enumerate(columns.values()) if each in plan.named or not empty[i]]
        )
        self.feature_set_, self.features_ = chosen.only(table.column_names), table.column_names
        return _matrix(table, len(given))

    def _task(self, store: Store, given: pa.Table, y: Any = None) -> AbstractContextManager[Task]:
        """The rows in X, with the label that their features must not read."""
        stated = next((each for each in (self.type, self.label) if isinstance(each, StatedTask)), None)
        if stated:
            if self.cutoff is not None:
                raise UsageError(
                    "A task already gives its rows their times. Give `cutoff` to db.task instead."
                )
            question = stated.question
            if question.label_name and y is not None:
                # With the labels' values, a stored copy of them can be found.
                given = given.append_column("label", to_array(pd.DataFrame(y).iloc[:, 0]))
        else:
            label = stored_label(self.label, automatic=self.features is None or self.depth is not None)
            question = Question.of(type=self.type, label=label, cutoff=self.cutoff)
        return posed(store, question.of_rows(given), self.allow)

    def _labels(self, given: pa.Table, y: Any) -> pa.Table | None:
        if not self.neighbor_labels:
            return None
        keys = given.select(["key"])
        if y is None:
            return keys
        check_consistent_length(given["key"], y)
        labels = pd.DataFrame(y)
        if labels.shape[1] != 1:
            raise UsageError(f"To read neighbours' labels, y must have one column, not {labels.shape[1]}.")
        return keys.append_column("label", to_array(labels.iloc[:, 0]))


def _as_numbers(feature: Feature, chosen: FeatureSet) -> list[Feature]:
    if feature.is_list:
        raise UsageError(f"{feature} is a list. Use length({feature}), or an element: {feature} = 'a'.")
    return indicators(feature, chosen.levels[str(feature)]) if str(feature) in chosen.levels else [feature]


def _matrix(table: pa.Table, n_rows: int) -> np.ndarray:
    matrix = np.empty((n_rows, table.num_columns), order="F")
    for position, column in enumerate(table.columns):
        matrix[:, position] = _numbers(column)
    return matrix


def _numbers(column: pa.ChunkedArray) -> np.ndarray:
    if pa.types.is_temporal(column.type):
        return (column.to_numpy() - np.datetime64("1970-01-01")) / np.timedelta64(1, "D")
    return column.cast(pa.float64(), safe=False).to_numpy()
