"""A scikit-learn estimator of the user's, in place of the built-in learners."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from relsql.errors import UsageError
from relsql.models.design import Curve, design, terms_of
from relsql.models.inputs import LabelledMatrix
from relsql.models.response import Response

_ROWS_FOR_IMPORTANCE = 100


@dataclass(frozen=True)
class FittedEstimator:
    """`sample` holds a few training rows."""

    response: Response
    estimator: Any
    terms: Sequence[Curve]
    sample: np.ndarray

    def margins(self, X: np.ndarray) -> np.ndarray:
        return self._margins(design(self.terms, X))

    def contributions(self, X: np.ndarray) -> np.ndarray:
        """How far each column moves the margins from where its mean would leave them."""
        columns, sources = design(self.terms, X), np.array([term.column for term in self.terms])
        margins = self._margins(columns)
        found = np.zeros((*margins.shape, X.shape[1]))
        for column in np.unique(sources):
            found[:, :, column] = margins - self._margins(columns * (sources != column))
        return found

    def importance(self) -> np.ndarray:
        return np.square(self.contributions(self.sample)).mean(axis=(0, 1))

    def _margins(self, columns: np.ndarray) -> np.ndarray:
        if not self.response.classes:
            return self.response.margins(np.asarray(self.estimator.predict(columns), float))
        if hasattr(self.estimator, "predict_proba"):
            seen = self.estimator.predict_proba(columns)
        elif hasattr(self.estimator, "decision_function"):
            scores = self.estimator.decision_function(columns).reshape(len(columns), -1)
            seen = Response("auc", tuple(self.estimator.classes_)).predictions(scores)
        else:
            seen = self.estimator.predict(columns)[:, None] == self.estimator.classes_
        probabilities = np.zeros((len(columns), len(self.response.classes)))
        probabilities[:, self.estimator.classes_] = seen
        return self.response.margins(probabilities)


@dataclass(frozen=True)
class Estimator:
    """It is given scaled columns with nothing missing, so that any estimator can read them."""

    response: Response
    estimator: Any

    def fit(self, examples: LabelledMatrix) -> FittedEstimator:
        from sklearn.base import clone

        terms = terms_of(examples, ranks=False)
        fitted = clone(self.estimator).fit(design(terms, examples.X), examples.y)
        sample = examples.X[:: max(len(examples) // _ROWS_FOR_IMPORTANCE, 1)].copy()
        return FittedEstimator(self.response, fitted, terms, sample)


def check_estimator(response: Response, estimator: Any) -> None:
    from sklearn.base import is_classifier, is_regressor

    if isinstance(estimator, type) or not hasattr(estimator, "__sklearn_tags__"):
        raise UsageError(
            "learner is 'boosting', 'linear' or a scikit-learn estimator, such as RandomForestClassifier(), "
            f"not {estimator!r}."
        )
    if not (is_classifier if response.classes else is_regressor)(estimator):
        label, needed = ("a class", "classifier") if response.classes else ("a number", "regressor")
        raise UsageError(f"The label is {label}, so learner must be a {needed}, which {estimator!r} is not.")
