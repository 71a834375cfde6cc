"""95% intervals for scores, from a jackknife that leaves out whole objects or hubs, and whole periods."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit, stdtrit

from relsql.models.metrics import SHARES, improvement, jackknife

_PERIODS = 10
_FEWEST_GROUPS = 3


class Interval(NamedTuple):
    value: float
    low: float
    high: float


@dataclass(frozen=True)
class HeldOut:
    """The labels of rows that a model has not seen. Rows in one of `groups`, or near in time, are alike."""

    y: np.ndarray
    groups: np.ndarray
    times: np.ndarray | None = None

    def score(self, metric: str, predictions: np.ndarray) -> Interval:
        value, without = jackknife(metric, self.y, predictions, self._groupings)
        error, t = self._error(without)
        if metric in SHARES and value in (0, 1):
            # No group changes a perfect score. Wilson's bound says how much that many rows can hide.
            sizes = np.bincount(self.y)
            n = sizes[sizes > 0].min() if metric == "auc" else len(self.y)
            slack = t**2 / (n + t**2)
            return Interval(value, max(value - slack, 0), min(value + slack, 1))
        if not error > 0:
            return Interval(value, value, value)
        # Scores are skewed near their bounds, so the interval is symmetric on a scale that has none.
        reach = np.array([-t, t]) * error / value
        ends = expit(logit(value) + reach / (1 - value)) if metric in SHARES else value * np.exp(reach)
        return Interval(value, *ends.tolist())

    def gain(self, metric: str, predictions: np.ndarray, baseline: np.ndarray) -> Interval:
        """How much better `predictions` score than `baseline` on the same rows. Above 0 is better."""
        ours, ours_without = jackknife(metric, self.y, predictions, self._groupings)
        theirs, theirs_without = jackknife(metric, self.y, baseline, self._groupings)
        error, t = self._error([a - b for a, b in zip(ours_without, theirs_without, strict=True)])
        value = improvement(metric, ours - theirs) + 0.0
        return Interval(value, value - t * error, value + t * error)

    @cached_property
    def _groupings(self) -> list[np.ndarray]:
        """Single rows; then the groups and the periods, where there are enough and they join any rows."""
        found = [self.groups] if self.times is None else [self.groups, periods(self.times, _PERIODS)]
        numbered = [np.unique(each, return_inverse=True)[1] for each in found]
        n = len(self.y)
        return [np.arange(n), *(each for each in numbered if _FEWEST_GROUPS <= each.max() + 1 < n)]

    def _error(self, without: list[np.ndarray]) -> tuple[float, float]:
        """The standard error, and the quantile of Student's t by which to multiply it.

        The variance is that of independent rows plus what each grouping adds to it. A few large groups
        measure their part badly, which Satterthwaite's degrees of freedom allow for.
        """
        rows, *grouped = [(len(each) - 1) * np.var(each) for each in without]
        variance = rows + sum(max(each - rows, 0) for each in grouped)
        freedoms = [
            max(len(groups) ** 2 / np.sum(np.bincount(groups) ** 2.0) - 1, 1) for groups in self._groupings
        ]
        doubt = sum(each**2 / freedom for each, freedom in zip([rows, *grouped], freedoms, strict=True))
        freedom = max(variance**2 / doubt, min(freedoms)) if doubt > 0 else freedoms[0]
        return float(np.sqrt(variance)), float(stdtrit(freedom, 0.975))


def periods(times: np.ndarray, most: int) -> np.ndarray:
    """Each row's period: its own time if there are few, and else one of `most` stretches of like size."""
    distinct, places, counts = np.unique(times, return_inverse=True, return_counts=True)
    if len(distinct) <= most:
        return places
    stretches = ((np.cumsum(counts) - counts / 2) * most / len(times)).astype(int)
    return np.unique(stretches, return_inverse=True)[1][places]
