"""Boosted trees, by LightGBM."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from types import ModuleType
from typing import TYPE_CHECKING, Any

import numpy as np

from relsql.errors import UsageError
from relsql.models.inputs import Fold, LabelledMatrix
from relsql.models.metrics import score
from relsql.models.response import Response

if TYPE_CHECKING:
    from lightgbm import Booster

MAX_ROUNDS = 600
# Validation rows are scored after every few rounds, and training stops once several looks bring nothing.
_ROUNDS_A_LOOK = 10
_PATIENCE = 3
_LEAST_GAIN = 1e-3


@dataclass(frozen=True)
class Trees:
    """Fitted trees, in LightGBM's text format. They predict the label less `centre`, over `scale`."""

    text: str
    centre: float
    scale: float

    @cached_property
    def _booster(self) -> "Booster":
        return _lightgbm().Booster(model_str=self.text)

    def margins(self, X: np.ndarray) -> np.ndarray:
        return self.centre + self.scale * np.reshape(self._booster.predict(X, raw_score=True), (len(X), -1))

    def contributions(self, X: np.ndarray) -> np.ndarray:
        """SHAP values, as rows by margins by columns."""
        values = self._booster.predict(X, pred_contrib=True)
        return self.scale * np.reshape(values, (len(X), -1, X.shape[1] + 1))[:, :, :-1]

    def importance(self) -> np.ndarray:
        return self._booster.feature_importance("gain")


@dataclass(frozen=True)
class Boosting:
    response: Response
    seed: int
    threads: int
    parameters: dict[str, Any] | None = None
    rounds: int = 0

    def tuned(self, folds: Sequence[Fold]) -> tuple["Boosting", np.ndarray]:
        """The learner with the best number of rounds, and its margins on the folds' validation rows."""
        parameters = self._parameters(max((training for training, _ in folds), key=len))
        started = [self._start(training, parameters) for training, _ in folds]
        y = np.concatenate([validation.y for _, validation in folds])
        centres = [np.full(len(fold[1]), centre) for (_, centre, _), fold in zip(started, folds, strict=True)]
        margins = best = np.concatenate(centres)[:, None]
        least, rounds = np.inf, 0
        for done in range(0, MAX_ROUNDS, _ROUNDS_A_LOOK):
            steps = [
                scale * _further(booster, validation.X, self.threads)
                for (booster, _, scale), (_, validation) in zip(started, folds, strict=True)
            ]
            margins = margins + np.vstack(steps)
            loss = score(self.response.loss, y, self.response.predictions(margins))
            if loss < least * (1 - _LEAST_GAIN):
                least, rounds, best = loss, done + _ROUNDS_A_LOOK, margins
            elif done >= rounds + (_PATIENCE - 1) * _ROUNDS_A_LOOK:
                break
        return Boosting(self.response, self.seed, self.threads, parameters, rounds), best

    def fit(self, examples: LabelledMatrix) -> Trees:
        booster, centre, scale = self._start(examples, self.parameters or {})
        for _ in range(self.rounds):
            booster.update()
        return Trees(booster.model_to_string(), centre, scale)

    def _parameters(self, examples: LabelledMatrix) -> dict[str, Any]:
        n = len(examples)
        if self.response.classes:
            objective = "binary" if self.response.width == 1 else "multiclass"
        else:
            objective = "l1" if self.response.metric == "mae" else "l2"
        return {
            "objective": objective,
            "num_class": self.response.width,
            "learning_rate": 0.1 if n < 200_000 else 0.2,
            "num_leaves": int(np.clip(np.sqrt(n) / 12, 6, 63)),
            "min_data_in_leaf": int(np.clip(n / 50, 3, 60)),
            "lambda_l2": 5,
            # Random thresholds smooth the trees, which pays until there are rows enough to place them well.
            "extra_trees": n < 50_000,
            "max_bin": 63,
            "bin_construct_sample_cnt": 50_000,
            "min_data_per_group": 20,
            "feature_pre_filter": False,
            "seed": self.seed,
            "num_threads": self.threads,
            "deterministic": True,
            "force_col_wise": True,
            "verbose": -1,
        }

    def _start(self, examples: LabelledMatrix, parameters: dict[str, Any]) -> tuple["Booster", float, float]:
        """A booster with no trees yet, and the centre and scale that fit its label into 32 bits."""
        lightgbm = _lightgbm()
        centre, scale = 0.0, 1.0
        if not self.response.classes:
            centre, scale = float(np.median(examples.y)), float(np.std(examples.y)) or 1.0
        # Of many columns, most are near copies, so each tree needs only a few.
        share = float(np.clip(3 / np.sqrt(examples.X.shape[1]), 0.1, 1))
        parameters = parameters | {"feature_fraction": share}
        categories = np.flatnonzero(examples.n_levels).tolist()
        data = lightgbm.Dataset(
            examples.X, (examples.y - centre) / scale, categorical_feature=categories, params=parameters
        )
        return lightgbm.Booster(parameters, data), centre, scale


def _further(booster: "Booster", X: np.ndarray, threads: int) -> np.ndarray:
    """Train for one more look, and return what that adds to the margins of `X`."""
    done = booster.current_iteration()
    for _ in range(_ROUNDS_A_LOOK):
        booster.update()
    added = booster.current_iteration() - done
    margins = booster.predict(X, done, max(added, 1), raw_score=True, num_threads=threads)
    return np.reshape(margins, (len(X), -1)) * (added > 0)


def _lightgbm() -> ModuleType:
    try:
        import lightgbm
    except OSError as error:
        raise UsageError(
            f"LightGBM cannot start: {error}. It needs the system's OpenMP library: run "
            "`apt-get install libgomp1` on Debian or Ubuntu, or `brew install libomp` on macOS."
        ) from error
    return lightgbm
