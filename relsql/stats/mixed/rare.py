"""The test of a feature that few rows have, against a binary label.

Its score is a sum of a few skewed residuals, so the normal tail is far too thin, and the sandwich so timid
that twenty carriers prove nothing. The saddlepoint tail of a sum of Bernoulli draws is right in between.
"""

import numpy as np
from scipy.optimize import brentq, isotonic_regression
from scipy.special import expit, log_ndtr, logit

from relsql.stats.mixed.solver import Precision

# At most a tenth of the rows carry a rare feature, so its standardised value is at least this.
_LEAST_VALUE = 3.0
# With more carriers than this, the sandwich has degrees of freedom enough.
_MAX_CARRIERS = 500
# No row's chance of either class is put below this share of the class's base rate.
_LEAST_CHANCE = 0.1
_SIMULATIONS = 32


def carriers(feature: np.ndarray) -> np.ndarray | None:
    """The rows on the rare side of a standardised true-or-false column. None for any other column."""
    value = feature[np.abs(feature).argmax()]
    rows = np.flatnonzero(feature == value)
    rare = abs(value) >= _LEAST_VALUE and len(rows) * value**2 >= 0.89 * (feature @ feature)
    return rows if rare and len(rows) <= _MAX_CARRIERS else None


class RareTail:
    """Each row's weight in a score, `diag(P)`, and its chance of being true given all the other rows."""

    def __init__(self, label: np.ndarray, residual: np.ndarray, precision: Precision, seed: int) -> None:
        self._weights = _diagonal(precision, np.random.default_rng(seed))
        self._predicted = label - residual / self._weights
        order, rate = np.argsort(self._predicted, kind="stable"), label.mean()
        chances = np.empty(len(label))
        chances[order] = isotonic_regression(label[order]).x
        self._log_odds = logit(np.clip(chances, _LEAST_CHANCE * rate, 1 - _LEAST_CHANCE * (1 - rate)))

    def log_p(self, rows: np.ndarray, z: float) -> float:
        """Two-sided, for the feature that is true on these rows and has this z under the model."""
        weights, log_odds, side = self._weights[rows], self._log_odds[rows], np.sign(z)
        unit = weights.mean()
        total = (weights @ self._predicted[rows] + z * np.sqrt(weights.sum())) / unit - side / 4
        weights, total = weights / unit, np.clip(total, 1 / 4, len(rows) - 1 / 4)
        if side * (total - weights @ expit(log_odds)) < 0.1:
            return np.log(0.5)
        reach = 50 / weights.min()
        tilt = brentq(lambda t: weights @ expit(log_odds + t * weights) - total, -reach, reach)
        tilted = log_odds + tilt * weights
        cumulant = np.sum(np.logaddexp(0, tilted) - np.logaddexp(0, log_odds))
        root = np.sqrt(2 * (tilt * total - cumulant))
        spread = abs(tilt) * np.sqrt(weights**2 @ (expit(tilted) * expit(-tilted)))
        return min(np.log(2) + log_ndtr(-root - np.log(spread / root) / root), np.log(0.5))


def _diagonal(precision: Precision, rng: np.random.Generator) -> np.ndarray:
    """`diag(P)`, from how much of a simulated row's private part the model recovers.

    The error is in proportion to the part that it misses, so there is none for independent rows.
    """
    variances = precision.covariance.private
    private, shared = precision.covariance.simulate_parts(_SIMULATIONS, rng)
    shared += private
    recovered = precision.times(shared, out=shared)
    recovered *= variances[:, None]
    private -= recovered
    found, missed = np.vecdot(recovered, recovered), np.vecdot(private, private)
    return np.maximum(found / (found + missed), 1e-3) / variances
