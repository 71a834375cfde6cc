"""A linear model with an L2 penalty, by scikit-learn: logistic for classes, and ridge for a number."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from relsql.models.design import Curve, design, terms_of
from relsql.models.inputs import Fold, LabelledMatrix
from relsql.models.metrics import score
from relsql.models.response import Response

# Penalties for each training row, strongest first. The search stops when they no longer help.
_PENALTIES = [4.0**power for power in range(2, -9, -1)]
_LEAST_GAIN = 5e-4
# More cells than this teach a linear model little, and they would double the memory of a fit.
_MOST_CELLS = 20_000_000
# The least useful terms, which together make this share of all the terms' spread, are dropped.
_NEGLIGIBLE = 0.01
_UNSEEN_CLASS = -15.0
# Along the penalties one is enough, as each starts from the last one's errors.
_REWEIGHTINGS = 4

Solution = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True)
class Line:
    """A fitted linear model. `weights` is terms by margins, and `spread` how far each column moves them."""

    terms: Sequence[Curve]
    weights: Sequence[Sequence[float]]
    intercept: Sequence[float]
    spread: Sequence[float]

    def margins(self, X: np.ndarray) -> np.ndarray:
        # A matrix product would round differently for different numbers of rows.
        margins = np.tile(self.intercept, (len(X), 1))
        for term, weights in zip(self.terms, self.weights, strict=True):
            margins += np.outer(term(X), weights)
        return margins

    def contributions(self, X: np.ndarray) -> np.ndarray:
        found = np.zeros((len(X), len(self.intercept), X.shape[1]))
        for term, weights in zip(self.terms, self.weights, strict=True):
            found[:, :, term.column] += np.outer(term(X), weights)
        return found

    def importance(self) -> np.ndarray:
        return np.square(self.spread)


@dataclass(frozen=True)
class Linear:
    response: Response
    ranks: bool = True
    penalty: float = 1.0

    def tuned(self, folds: Sequence[Fold]) -> tuple["Linear", np.ndarray]:
        """The learner with the best penalty, and its margins on the folds' validation rows."""
        scales = [True] if self.response.classes else [True, False]
        tried = [replace(self, ranks=ranks)._best_penalty(folds) for ranks in scales]
        return min(tried, key=lambda each: each[0])[1:]

    def fit(self, examples: LabelledMatrix) -> Line:
        terms, columns, y = self._design(examples)
        weights, intercept = next(self._path(columns, y, [self.penalty]))
        spread = np.sqrt(np.einsum("ij,ij->j", columns, columns) / len(y)) * np.linalg.norm(weights, axis=1)
        order = np.argsort(spread, kind="stable")
        # Beside one strong term all others look small, though they may be what a baseline lacks.
        kept = np.sort(order[np.cumsum(spread[order]) > _NEGLIGIBLE * spread[order[:-1]].sum()])
        terms = [terms[place] for place in kept]
        by_column = np.bincount([term.column for term in terms], spread[kept], examples.X.shape[1])
        return Line(terms, weights[kept].tolist(), intercept.tolist(), by_column.tolist())

    def _best_penalty(self, folds: Sequence[Fold]) -> tuple[float, "Linear", np.ndarray]:
        paths, designs = [], []
        for training, validation in folds:
            terms, columns, y = self._design(training)
            paths.append(self._path(columns, y, _PENALTIES))
            designs.append(design(terms, validation.X))
        y = np.concatenate([validation.y for _, validation in folds])
        best = np.inf, self, np.empty(0)
        for penalty, *solutions in zip(_PENALTIES, *paths, strict=True):
            margins = np.vstack([X @ w + b for X, (w, b) in zip(designs, solutions, strict=True)])
            loss = score(self.response.loss, y, self.response.predictions(margins))
            # Under the strongest penalties all is flat, and a gain may be yet to come.
            stalled = loss > best[0] * (1 - _LEAST_GAIN) and penalty < 0.1
            if loss < best[0]:
                best = loss, replace(self, penalty=penalty), margins
            if stalled:
                break
        return best

    def _design(self, examples: LabelledMatrix) -> tuple[list[Curve], np.ndarray, np.ndarray]:
        if (most := _MOST_CELLS // examples.X.shape[1]) < len(examples):
            examples = examples.rows(np.sort(np.random.default_rng(0).choice(len(examples), most, False)))
        terms = terms_of(examples, ranks=self.ranks)
        return terms, design(terms, examples.X), examples.y

    def _path(self, columns: np.ndarray, y: np.ndarray, penalties: Sequence[float]) -> Iterator[Solution]:
        if not columns.shape[1] or y.min() == y.max():
            intercept = self.response.margins(self.response.constant(y)[None])[0]
            return ((np.zeros((columns.shape[1], len(intercept))), intercept) for _ in penalties)
        return (self._logistic if self.response.classes else self._ridge)(columns, y, penalties)

    def _logistic(self, columns: np.ndarray, y: np.ndarray, penalties: Sequence[float]) -> Iterator[Solution]:
        from sklearn.linear_model import LogisticRegression

        model = LogisticRegression(warm_start=True, tol=5e-4, max_iter=150)
        for penalty in penalties:
            model.set_params(C=1 / (penalty * len(y))).fit(columns, y)
            if self.response.width == 1:
                yield model.coef_.T.astype(float), model.intercept_.astype(float)
                continue
            weights = np.zeros((columns.shape[1], self.response.width))
            intercept = np.full(self.response.width, _UNSEEN_CLASS)
            # Of two classes, scikit-learn gives the second's margin over the first.
            intercept[model.classes_] = 0
            fitted = model.classes_[-len(model.coef_) :]
            weights[:, fitted], intercept[fitted] = model.coef_.T, model.intercept_
            yield weights, intercept

    def _ridge(self, columns: np.ndarray, y: np.ndarray, penalties: Sequence[float]) -> Iterator[Solution]:
        """For the median, rows are weighted again and again by one over their errors (Huber's method)."""
        from sklearn.linear_model import Ridge

        robust, columns = self.response.metric == "mae", columns.astype(float)
        errors, steps = np.abs(y - np.median(y)), _REWEIGHTINGS if robust and len(penalties) == 1 else 1
        for penalty in penalties:
            for _ in range(steps):
                shares = (
                    1 / np.maximum(errors, errors.mean() / 4) if robust and errors.any() else np.ones(len(y))
                )
                model = Ridge(penalty).fit(columns, y, shares / shares.sum())
                errors = np.abs(y - columns @ model.coef_ - model.intercept_)
            yield model.coef_[:, None], np.array([model.intercept_])
