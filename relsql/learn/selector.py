"""A scikit-learn selector that keeps the columns which hold on linked data."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from relsql.analysis.ranking.search import Search
from relsql.analysis.ranking.table import Options, rank
from relsql.arguments import Names, Rng
from relsql.database import Database
from relsql.database.stated_task import StatedTask, label_question
from relsql.errors import UsageError, at_least
from relsql.features.questions import posed
from relsql.files import PathLike
from relsql.learn.aggregates import OnDatabase
from relsql.tasks.labels import Label


class RankSelector(OnDatabase, SelectorMixin, BaseEstimator):
    """Keep the columns that `Database.rank` finds to hold or, with `k`, its first `k`.

    X is a DataFrame indexed by key. `fit` studies those objects alone, with the labels `y` or, without them,
    the database's. It sets `ranking_`, the result of `rank`, and `pvalues_`, in the order of the columns.
    The other parameters are those of `rank`.
    """

    def __init__(
        self,
        db: Database | PathLike,
        label: str | StatedTask,
        *,
        k: int | None = None,
        alpha: float = 0.05,
        correction: str = "holm",
        feature_paths: str | Mapping[str, str] | None = None,
        given: Names = None,
        paths: Names = None,
        hubs: Names = None,
        ignore: Names = None,
        rng: Rng = 0,
    ) -> None:
        self.db = db
        self.label = label
        self.k = k
        self.alpha = alpha
        self.correction = correction
        self.feature_paths = feature_paths
        self.given = given
        self.paths = paths
        self.hubs = hubs
        self.ignore = ignore
        self.rng = rng

    def fit(self, X: pd.DataFrame, y: Any = None) -> Self:
        _check_keyed(X)
        at_least("k", 1 if self.k is None else self.k, 1)
        options = Options(correction=self.correction, alpha=self.alpha)
        validate_data(self, X, skip_check_array=True)
        question = replace(label_question(self.label), all_rows=y is not None)
        with self._store() as store, posed(store, question) as task:
            assert task.label
            search = Search(
                features=X,
                labels=None if y is None else _labels(task.label, y, len(X)),
                **{
                    name: getattr(self, name)
                    for name in ("feature_paths", "given", "paths", "hubs", "ignore")
                },
            )
            with search.candidates(store, task) as candidates:
                self.ranking_ = ranking = rank(candidates, options, self.rng)
        names, tested = X.columns.map(str), ranking[ranking["z"].notna()]
        kept = tested[tested["verdict"] == "holds"] if self.k is None else tested.head(self.k)
        self.pvalues_ = ranking.set_index("attribute")["p_value"].reindex(names).to_numpy()
        self.support_ = names.isin(kept["attribute"])
        return self

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        return self.support_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.categorical = True
        return tags


def _check_keyed(X: Any) -> None:
    # Row numbers could pass for numeric keys, and each row would then get another object's links.
    if not isinstance(X, pd.DataFrame) or (X.index.name is None and X.index.dtype.kind in "iu"):
        raise UsageError(
            "RankSelector needs a DataFrame indexed by key, as text or in an index with a name. In a "
            "Pipeline, call set_output(transform='pandas') and index the input by key."
        )


def _labels(label: Label, y: Any, n: int) -> pa.Array:
    """`y` as numbers where the label is numeric. Otherwise it names classes, even if by number."""
    values = pd.Series(column_or_1d(y))
    if len(values) != n:
        raise UsageError(f"X has {n:,} rows, but y has {len(values):,}.")
    as_it_is = values.dtype.kind == "b" or (label.kind != "categorical" and values.dtype.kind != "O")
    return pa.array(values if as_it_is else values.astype("str"), from_pandas=True)
