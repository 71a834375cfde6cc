"""What a model's test showed, as plain data."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from relsql.models.intervals import HeldOut, Interval, periods
from relsql.models.leak_check import Suspect
from relsql.models.metrics import score
from relsql.models.response import Response

OURS, OWN = "relsql", "own attributes"
_PERIODS = 24
_BINS = 10


@dataclass(frozen=True, kw_only=True, eq=False)
class Evaluation:
    """The tables are described on `Model`. `tested_on` says in words which rows were held out.

    Of the task's `n_rows`, the final model was fitted on `n_fitted`: fewer only if they were sampled.
    `over` has the model's gain over each of the others in `scores`.
    """

    tested_on: str
    n_rows: int
    n_fitted: int
    n_training: int
    n_test: int
    over: Mapping[str, Interval]
    scores: pd.DataFrame
    gains: pd.DataFrame
    by_cutoff: pd.DataFrame
    calibration: pd.DataFrame
    suspects: tuple[Suspect, ...]


def scores_table(response: Response, held: HeldOut, predictions: Mapping[str, np.ndarray]) -> pd.DataFrame:
    rows = [
        (model, metric, *held.score(metric, each), len(held.y))
        for metric in response.metrics
        for model, each in predictions.items()
    ]
    return pd.DataFrame(rows, columns=["model", "metric", "value", "low", "high", "n_test"])


def by_cutoff_table(
    response: Response, held: HeldOut, cutoffs: pd.Series | None, predictions: Mapping[str, np.ndarray]
) -> pd.DataFrame:
    rows = []
    if held.times is not None and cutoffs is not None:
        stretches = periods(held.times, _PERIODS)
        for stretch, first in cutoffs.groupby(stretches).min().items():
            inside = stretches == stretch
            rows += [
                (first, model, score(response.metric, held.y[inside], each[inside]), inside.sum())
                for model, each in predictions.items()
            ]
    return pd.DataFrame(rows, columns=["cutoff", "model", "value", "n_test"])


def calibration_table(response: Response, y: np.ndarray, predictions: np.ndarray) -> pd.DataFrame:
    if response.is_binary:
        predictions = predictions[:, 1]
    elif response.classes:
        predictions, y = predictions.max(axis=1), predictions.argmax(axis=1) == y
    bins = pd.DataFrame({"predicted": predictions, "observed": y.astype(float)}).groupby(
        periods(predictions, min(_BINS, max(len(y) // _BINS, 2)))
    )
    table = bins.mean().assign(n_test=bins.size())
    if not response.classes:
        low, median, high = (bins["observed"].quantile(each) for each in (0.25, 0.5, 0.75))
        table = table.assign(lower_quartile=low, median=median, upper_quartile=high)
    return table.reset_index(drop=True)
