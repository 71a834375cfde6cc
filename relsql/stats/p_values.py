"""Combine the p-values of one search, and adjust those of many."""

import numpy as np
from scipy.special import logsumexp

CORRECTIONS = ("holm", "benjamini_hochberg")

# Uncapped, one p-value near 1 would cancel any signal.
_CAP = 0.99
_LOG_TINY = -30.0


def cauchy_combination(log_p: np.ndarray) -> float:
    """The logarithm of one p-value for several, however they are correlated. NaN entries are left out.

    The mean of `cot(pi p)` has a Cauchy tail. With no entry the p-value is 1.
    """
    log_p = log_p[~np.isnan(log_p)]
    if log_p.size <= 1:
        return float(log_p.sum())
    if log_p.min() < _LOG_TINY:
        return float(np.log(log_p.size) - logsumexp(-log_p))
    statistic = np.mean(1 / np.tan(np.pi * np.minimum(np.exp(log_p), _CAP)))
    return float(np.log(np.arctan2(1, statistic) / np.pi))


def adjusted(p_values: np.ndarray, correction: str) -> np.ndarray:
    """Holm's p-values, which bound the chance of any false finding, or those that bound their share."""
    order, count = np.argsort(p_values, kind="stable"), len(p_values)
    if correction == "holm":
        ordered = np.maximum.accumulate(p_values[order] * np.arange(count, 0, -1))
    else:
        ordered = np.minimum.accumulate((p_values[order] * count / np.arange(1, count + 1))[::-1])[::-1]
    return np.minimum(ordered, 1)[np.argsort(order)]
