"""Scores of predictions, and what each score would be without one group of rows."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from relsql.models.response import log_probabilities

# The metrics that lie between 0 and 1. For them more is better, and the others are errors.
SHARES = ("auc", "accuracy")
NAMES = {"auc": "AUC", "log_loss": "log loss", "accuracy": "accuracy", "mae": "MAE", "rmse": "RMSE"}


def figure(value: float) -> str:
    """A score for people to read."""
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:#.3g}".removesuffix(".")


def score(metric: str, y: np.ndarray, predictions: np.ndarray) -> float:
    """`predictions` are numbers, or probabilities as rows by classes. AUC is NaN with only one class."""
    return jackknife(metric, y, predictions, [])[0]


def improvement(metric: str, change: float) -> float:
    """A change in a score, signed so that more is better."""
    return change if metric in SHARES else -change


def jackknife(
    metric: str, y: np.ndarray, predictions: np.ndarray, groupings: Sequence[np.ndarray]
) -> tuple[float, list[np.ndarray]]:
    """The score and, for each way to number the rows' groups, the score with each group left out."""
    if metric == "auc":
        return _mean_auc(y, predictions, groupings)
    values = _by_row(metric, y, predictions)
    total, power = values.sum(), 0.5 if metric == "rmse" else 1
    without = [
        np.maximum(total - np.bincount(groups, values), 0) / (len(y) - np.bincount(groups))
        for groups in groupings
    ]
    return float(total / len(y)) ** power, [each**power for each in without]


def _by_row(metric: str, y: np.ndarray, predictions: np.ndarray) -> np.ndarray:
    if metric == "accuracy":
        return (predictions.argmax(axis=1) == y).astype(float)
    if metric == "log_loss":
        return -log_probabilities(predictions[np.arange(len(y)), y])
    return np.abs(y - predictions) if metric == "mae" else (y - predictions) ** 2


def _mean_auc(
    y: np.ndarray, probabilities: np.ndarray, groupings: Sequence[np.ndarray]
) -> tuple[float, list[np.ndarray]]:
    """Each class that occurs against the rest, averaged."""
    present = np.flatnonzero(np.bincount(y))
    if len(present) < 2:
        return np.nan, [np.full(groups.max() + 1, np.nan) for groups in groupings]
    classes = present[1:] if probabilities.shape[1] == 2 else present
    values, without = zip(*(_auc(y == k, probabilities[:, k], groupings) for k in classes), strict=True)
    return float(np.mean(values)), [np.mean(each, axis=0) for each in zip(*without, strict=True)]


def _auc(
    positive: np.ndarray, scores: np.ndarray, groupings: Sequence[np.ndarray]
) -> tuple[float, list[np.ndarray]]:
    levels = np.unique(scores, return_inverse=True)[1]
    ups, downs = np.bincount(levels, positive), np.bincount(levels, ~positive)
    # The rightly ordered pairs that each row is in. A tie counts as half.
    below, above = np.cumsum(downs) - downs / 2, ups.sum() - np.cumsum(ups) + ups / 2
    right = np.where(positive, below[levels], above[levels])
    total, without = right[positive].sum(), []
    for groups in groupings:
        n_up, n_down = np.bincount(groups, positive), np.bincount(groups, ~positive)
        left = total - np.bincount(groups, right)
        if (n_up * n_down).any():
            # A pair within the group was taken away twice.
            ranks = pd.Series(levels).groupby(groups).rank().to_numpy()
            left += np.bincount(groups, ranks * positive) - n_up * (n_up + 1) / 2
        pairs = (ups.sum() - n_up) * (downs.sum() - n_down)
        without.append(np.divide(left, pairs, out=np.full(len(pairs), 0.5), where=pairs > 0))
    return float(total / (ups.sum() * downs.sum())), without
