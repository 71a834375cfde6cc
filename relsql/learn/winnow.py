"""Winnow (Littlestone, 1988), the learner that the feature languages were made for."""

from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from relsql.errors import at_least

# Weights stay within exp of this, far from overflow in float32.
_LARGEST_EXPONENT = 30
# Small data gets at least this many batches an epoch, down to one example each.
_MIN_BATCHES = 200


class Winnow(ClassifierMixin, BaseEstimator):
    """Sparse multi-class Winnow, balanced and averaged. It learns well among many irrelevant features.

    Each class has a positive and a negative weight on each feature, both starting at 1. Where the true class
    does not beat its best rival by `margin`, the active features are promoted by the factor `alpha` for the
    true class and demoted for the rival. Examples are scored `batch_size` at a time, and a batch moves a
    weight by at most one promotion; `batch_size=1` is the classic online algorithm. With `average`, the
    result is the mean of the weights over training, unless they end by separating the data.

    Features are scaled to at most 1 in size, and `coef_` undoes that.
    """

    def __init__(
        self,
        alpha: float = 1.5,
        margin: float = 1.0,
        max_iter: int = 20,
        batch_size: int = 128,
        average: bool = True,
        random_state: int | None = 0,
    ) -> None:
        self.alpha = alpha
        self.margin = margin
        self.max_iter = max_iter
        self.batch_size = batch_size
        self.average = average
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        """Make up to `max_iter` shuffled passes, and stop after one that changes nothing."""
        for name, least in {"alpha": 1.000001, "margin": 0, "max_iter": 1, "batch_size": 1}.items():
            at_least(name, getattr(self, name), least)
        X, y = validate_data(self, X, y, accept_sparse="csr", dtype=np.float32)
        self.classes_, targets = encoded(y)
        X = sparse.hstack([sparse.csr_array(X), np.ones((X.shape[0], 1), np.float32)], format="csr")
        scale = np.zeros(X.shape[1], np.float32)
        np.maximum.at(scale, X.indices, np.abs(X.data))
        scale[scale == 0] = 1
        X.data /= scale[X.indices]
        state, rng = (
            _Weights(X.shape[1], len(self.classes_), self.alpha),
            np.random.default_rng(self.random_state),
        )
        size, self.n_iter_ = min(self.batch_size, max(1, len(targets) // _MIN_BATCHES)), 0
        mistakes = 1
        while mistakes and self.n_iter_ < self.max_iter:
            order = rng.permutation(len(targets))
            shuffled, wanted = X[order], targets[order]
            batches = (slice(start, start + size) for start in range(0, len(order), size))
            mistakes = sum(state.learn(shuffled[rows], wanted[rows], self.margin) for rows in batches)
            self.n_iter_ += 1
        weights = (state.mean() if self.average and mistakes else state.current).T / scale
        weights = weights[1:] - weights[:1] if len(self.classes_) == 2 else weights
        self.coef_, self.intercept_ = weights[:, :-1], weights[:, -1]
        return self

    def decision_function(self, X: Any) -> np.ndarray:
        """Each class's score or, with two classes, how far the second is ahead."""
        check_is_fitted(self)
        scores = validate_data(self, X, accept_sparse="csr", reset=False) @ self.coef_.T + self.intercept_
        return scores[:, 0] if len(self.classes_) == 2 else scores

    def predict(self, X: Any) -> np.ndarray:
        scores = self.decision_function(X)
        return self.classes_[best(scores)]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


def encoded(y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The classes, and each example's place among them."""
    check_classification_targets(y)
    classes, targets = np.unique(y, return_inverse=True)
    if len(classes) < 2:
        raise ValueError("Learning needs examples of at least two classes, and these are of one class.")
    return classes, targets


def best(scores: np.ndarray) -> np.ndarray:
    """The place of the winning class, from what `decision_function` returns."""
    return (scores > 0).astype(int) if scores.ndim == 1 else scores.argmax(axis=1)


class _Weights:
    """A weight promoted k times more than demoted is alpha^k - alpha^-k: positive part less negative."""

    def __init__(self, n_features: int, n_classes: int, alpha: float) -> None:
        self.rate, self.batches = np.log(alpha), 0
        self.exponents, self.current = np.zeros((2, n_features, n_classes), np.float32)
        # Each change times its batch's number, which gives the mean without touching idle weights.
        self.dated_changes = np.zeros((n_features, n_classes))

    def learn(self, X: sparse.csr_array, targets: np.ndarray, margin: float) -> int:
        """Update on one batch, and count the examples that called for it."""
        scores, rows = X @ self.current, np.arange(len(targets))
        own = scores[rows, targets]
        scores[rows, targets] = -np.inf
        rivals = scores.argmax(axis=1)
        wrong = own - scores[rows, rivals] <= margin
        if wrong.any():
            owners = np.repeat(rows, np.diff(X.indptr))
            kept = wrong[owners]
            owners, values, starts = owners[kept], X.data[kept], X.indices[kept] * np.int64(scores.shape[1])
            self._promote(np.r_[starts + targets[owners], starts + rivals[owners]], np.r_[values, -values])
        self.batches += 1
        return int(wrong.sum())

    def mean(self) -> np.ndarray:
        return self.current - self.dated_changes / self.batches

    def _promote(self, cells: np.ndarray, amounts: np.ndarray) -> None:
        cells, places = np.unique(cells, return_inverse=True)
        exponents, current, dated = (
            each.reshape(-1) for each in (self.exponents, self.current, self.dated_changes)
        )
        moved = exponents[cells] + self.rate * np.bincount(places, amounts).clip(-1, 1)
        exponents[cells] = moved = moved.clip(-_LARGEST_EXPONENT, _LARGEST_EXPONENT)
        weights = (2 * np.sinh(moved)).astype(np.float32)
        dated[cells] += self.batches * (weights.astype(float) - current[cells])
        current[cells] = weights
