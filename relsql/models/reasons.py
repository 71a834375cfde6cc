"""Why a row got its prediction: the features that moved it most."""

from typing import Any

import numpy as np
import pyarrow as pa

from relsql.models.predictor import Predictor

_CELLS_AT_ONCE = 4_000_000


def top_reasons(predictor: Predictor, table: pa.Table, X: np.ndarray, count: int) -> dict[str, Any]:
    """The columns `reason_1`, `value_1`, `effect_1` and so on, the largest effect first.

    An effect is on the log odds of true or of the predicted class, or else on the number itself.
    """
    places, effects = np.full((len(X), count), -1), np.full((len(X), count), np.nan)
    step = max(_CELLS_AT_ONCE // (X.shape[1] * predictor.response.width or 1), 1)
    for start in range(0, len(X), step):
        moves = _moves(predictor, X[start : start + step])
        best = np.argsort(-np.abs(moves), axis=1, kind="stable")[:, :count]
        sizes, block = np.take_along_axis(moves, best, axis=1), np.s_[start : start + step, : best.shape[1]]
        places[block], effects[block] = np.where(sizes, best, -1), np.where(sizes, sizes, np.nan)
    names = np.array([*(each.name for each in predictor.inputs), None], object)
    columns: dict[str, Any] = {}
    for rank, (chosen, effect) in enumerate(zip(places.T, effects.T, strict=True), 1):
        values = np.full(len(X), None, object)
        for place in np.unique(chosen[chosen >= 0]):
            values[chosen == place] = table[names[place]].filter(chosen == place).to_pylist()
        columns |= {f"reason_{rank}": names[chosen], f"value_{rank}": values, f"effect_{rank}": effect}
    return columns


def _moves(predictor: Predictor, X: np.ndarray) -> np.ndarray:
    contributions, response = predictor.contributions(X), predictor.response
    if response.is_binary or not response.classes:
        return contributions[:, 0]
    predicted = predictor.predict(X).argmax(axis=1)
    if response.width == 1:
        return contributions[:, 0] * (2 * predicted - 1)[:, None]
    return contributions[np.arange(len(X)), predicted]
