"""The kernel that a description defines, and the kernel perceptron."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from relsql.database import Database
from relsql.errors import at_least, one_of
from relsql.features.languages.translation import Generators
from relsql.learn.labels import has_wildcard, stored_label
from relsql.learn.winnow import best, encoded


class DescriptionKernel:
    """`kernel(keys, other_keys)` is the matrix of dot products of those examples' features.

    `options` are those of `Database.kernel`. Name the `label`, so that no example's features show its own;
    `rgf.attributes()` needs it, or else `label=False`. With `normalize`, features are scaled to length 1.
    """

    def __init__(
        self, db: Database, type: str, generators: Generators, *, normalize: bool = False, **options: Any
    ) -> None:
        self.db, self.type, self.generators = db, type, generators
        automatic = options.get("pairs") is None and has_wildcard(generators)
        self.normalize = normalize
        self.options: dict[str, Any] = options | {
            "label": stored_label(options.get("label"), automatic=automatic)
        }

    def __call__(self, keys: Any, other_keys: Any = None) -> np.ndarray:
        if not self.normalize:
            return self.db.kernel(self.type, self.generators, keys, other_keys, **self.options)
        both = [*keys, *(() if other_keys is None else other_keys)]
        gram = self.db.kernel(self.type, self.generators, both, **self.options)
        lengths = np.sqrt(np.where(gram.diagonal() > 0, gram.diagonal(), 1))
        return (gram / np.outer(lengths, lengths))[: len(keys), 0 if other_keys is None else len(keys) :]


class KernelPerceptron(ClassifierMixin, BaseEstimator):
    """The averaged multi-class perceptron, in dual form.

    `kernel` is a function of two lists of examples, such as a `DescriptionKernel` of keys, or "precomputed",
    where X is the kernel matrix against the training examples. Each mistake changes the scores of the
    examples after it, so training loops over the mistakes; the rows between two are checked together.
    """

    def __init__(
        self,
        kernel: str | Callable[..., np.ndarray] = "precomputed",
        max_iter: int = 20,
        random_state: int | None = 0,
    ) -> None:
        self.kernel = kernel
        self.max_iter = max_iter
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        """Make up to `max_iter` shuffled passes, and stop after one without a mistake."""
        at_least("max_iter", self.max_iter, 1)
        examples = None
        if callable(self.kernel):
            examples = _rows(X)
            X = self.kernel(examples, examples)
        else:
            one_of("kernel", self.kernel, ["precomputed"])
        gram, y = validate_data(self, X, y)
        if gram.shape[0] != gram.shape[1]:
            raise ValueError(f"A precomputed kernel must be a square matrix, not of shape {gram.shape}.")
        self.classes_, targets = encoded(y)
        dual = self._trained(gram, targets)
        self.support_ = np.flatnonzero(dual.any(axis=1))
        self.dual_coef_ = dual[self.support_]
        self.support_examples_ = examples and [examples[i] for i in self.support_]
        return self

    def decision_function(self, X: Any) -> np.ndarray:
        """Each class's score or, with two classes, how far the second is ahead."""
        check_is_fitted(self)
        if callable(self.kernel):
            gram = self.kernel(_rows(X), self.support_examples_)
        else:
            gram = validate_data(self, X, reset=False)[:, self.support_]
        scores = (gram + 1) @ self.dual_coef_
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def predict(self, X: Any) -> np.ndarray:
        scores = self.decision_function(X)
        return self.classes_[best(scores)]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = not callable(self.kernel)
        return tags

    def _trained(self, gram: np.ndarray, targets: np.ndarray) -> np.ndarray:
        count, rng = len(targets), np.random.default_rng(self.random_state)
        dual, dated, scores = np.zeros((3, count, len(self.classes_)))
        self.n_iter_, erred = 0, True
        while erred and self.n_iter_ < self.max_iter:
            order, position, erred = rng.permutation(count), 0, False
            while mistake := _next_mistake(scores, targets, order, position):
                position, rival = mistake
                example, change = order[position], np.zeros(len(self.classes_))
                change[[targets[example], rival]] = 1, -1
                dual[example] += change
                dated[example] += change * (self.n_iter_ * count + position)
                # The 1 is a constant feature, which gives each class its bias.
                scores += np.outer(gram[:, example] + 1, change)
                position, erred = position + 1, True
            self.n_iter_ += 1
        return dual - dated / (self.n_iter_ * count) if erred else dual


def _rows(X: Any) -> list[Any]:
    """Iterating over a DataFrame would give its columns' names."""
    return list(X.to_numpy() if hasattr(X, "to_numpy") else X)


def _next_mistake(
    scores: np.ndarray, targets: np.ndarray, order: np.ndarray, start: int
) -> tuple[int, int] | None:
    """The first position from `start` whose true class does not win outright, and its best rival."""
    rest, rows = scores[order[start:]], np.arange(len(order) - start)
    own = rest[rows, targets[order[start:]]]
    rest[rows, targets[order[start:]]] = -np.inf
    wrong = np.flatnonzero(own <= rest.max(axis=1))
    return (start + wrong[0], rest[wrong[0]].argmax()) if len(wrong) else None
