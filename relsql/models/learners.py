"""Choose between the learners, or average them, on validation rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from relsql.errors import one_of
from relsql.models.boosting import Boosting, Trees
from relsql.models.estimator import Estimator, FittedEstimator, check_estimator
from relsql.models.inputs import Fold, LabelledMatrix
from relsql.models.intervals import HeldOut
from relsql.models.linear import Line, Linear
from relsql.models.metrics import score
from relsql.models.response import Response

NAMES = {Trees: "boosting", Line: "linear"}


def check_learner(response: Response, learner: Any) -> None:
    if isinstance(learner, str):
        one_of("learner", learner, NAMES.values())
    elif learner is not None:
        check_estimator(response, learner)


@dataclass(frozen=True)
class Blend:
    """The mean of some fitted learners' margins. Each reads the same `columns` of the matrix it is given."""

    response: Response
    parts: Sequence[Trees | Line | FittedEstimator]
    columns: np.ndarray
    never_negative: bool = False

    @property
    def name(self) -> str:
        return " and ".join(
            type(part.estimator).__name__ if isinstance(part, FittedEstimator) else NAMES[type(part)]
            for part in self.parts
        )

    def predict(self, X: np.ndarray) -> np.ndarray:
        X = X[:, self.columns]
        predictions = self.response.predictions(np.mean([part.margins(X) for part in self.parts], axis=0))
        return np.maximum(predictions, 0) if self.never_negative else predictions

    def contributions(self, X: np.ndarray) -> np.ndarray:
        """How far each of `columns` moves each margin from its usual value: rows by margins by columns."""
        return np.mean([part.contributions(X[:, self.columns]) for part in self.parts], axis=0)

    @property
    def is_built_in(self) -> bool:
        return not any(isinstance(part, FittedEstimator) for part in self.parts)

    @cached_property
    def importance(self) -> np.ndarray:
        """The share that each of `columns` has in the model."""
        shares = [each / (each.sum() or 1) for each in (part.importance() for part in self.parts)]
        total = np.sum(shares, axis=0)
        return total / (total.sum() or 1)


@dataclass(frozen=True)
class LearnerSet:
    """Learners with their settings. `loss` is what they reached on the validation rows, once tuned."""

    response: Response
    learners: Sequence[Boosting | Linear | Estimator]
    loss: float = np.nan

    @classmethod
    def of(cls, response: Response, learner: Any, seed: int, threads: int) -> "LearnerSet":
        """`learner` is None for both of the built-in ones, the name of one, or an estimator."""
        if not isinstance(learner, str | None):
            return cls(response, [Estimator(response, learner)])
        trees, line = Boosting(response, seed, threads), Linear(response)
        return cls(response, [trees, line] if learner is None else [line if learner == "linear" else trees])

    def tuned(self, folds: Sequence[Fold], columns: np.ndarray) -> "LearnerSet":
        """Tune each learner. Then average them, unless one alone is clearly better."""
        response, y = self.response, np.concatenate([validation.y for _, validation in folds])
        folds = [(training.columns(columns), validation.columns(columns)) for training, validation in folds]
        tunable = [each for each in self.learners if not isinstance(each, Estimator)]
        if not tunable or not len(columns):
            return self
        learners, margins = zip(*(each.tuned(folds) for each in tunable), strict=True)
        mean = response.predictions(np.mean(margins, axis=0))
        metric = response.metric if len(np.unique(y)) > 1 else response.loss
        judge, best = HeldOut(y, np.arange(len(y))), (0.0, learners, mean)
        for learner, alone in zip(learners, map(response.predictions, margins), strict=True):
            gain = judge.gain(metric, alone, mean)
            # About three standard errors: rows are not independent, and an average is seldom much worse.
            if (lead := gain.low - (gain.value - gain.low) / 2) > best[0]:
                best = lead, (learner,), alone
        return LearnerSet(response, best[1], score(response.loss, y, best[2]))

    def fit(self, examples: LabelledMatrix, columns: np.ndarray) -> Blend:
        """With no columns, the result is the constant model."""
        chosen = examples.columns(columns)
        if not len(columns):
            margins = self.response.margins(self.response.constant(examples.y)[None])[0]
            return Blend(self.response, [Line([], [], margins.tolist(), [])], columns)
        parts = [each.fit(chosen) for each in self.learners]
        return Blend(self.response, parts, columns, never_negative=bool(examples.y.min() >= 0))
