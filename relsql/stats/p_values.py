"""Combine the p-values of one search, and adjust those of many."""

import numpy as np
from scipy.special import logsumexp

CORRECTIONS = ("holm", "benjamini_hochberg")

# Uncapped, one p-value near 1 would cancel any signal.
_CAP = 0.99
_LOG_TINY = -30.0
# The Cauchy tail is exact only in the limit. Near 0.05, many correlated p-values pass it up to this much
# too often.
_MARGIN = 0.4


def cauchy_combination(log_p: np.ndarray) -> float:
    """The logarithm of one p-value for several, however they are correlated. NaN entries are left out.

    The mean of `cot(pi p)` has a Cauchy tail, to which a margin is added. With no entry the p-value is 1.
    """
    log_p = log_p[~np.isnan(log_p)]
    if log_p.size <= 1:
        return float(log_p.sum())
    if log_p.min() < _LOG_TINY:
        combined = np.log(log_p.size) - logsumexp(-log_p)
    else:
        statistic = np.mean(1 / np.tan(np.pi * np.minimum(np.exp(log_p), _CAP)))
        combined = np.log(np.arctan2(1, statistic) / np.pi)
    # 1 - (1 - p)^k is k times a small p, and keeps the order of large ones.
    factor = 1 + _MARGIN * (1 - 1 / log_p.size)
    if combined < _LOG_TINY:
        return float(combined + np.log(factor))
    return float(np.log(-np.expm1(factor * np.log1p(-np.exp(combined)))))


def adjusted(p_values: np.ndarray, correction: str) -> np.ndarray:
    """Holm's p-values, which bound the chance of any false finding, or those that bound their share."""
    if correction != "holm":
        from scipy.stats import false_discovery_control  # It takes a second to import.

        return false_discovery_control(p_values)
    order = np.argsort(p_values, kind="stable")
    ordered = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(ordered, 1)[np.argsort(order)]
