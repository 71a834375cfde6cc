"""Combine the p-values of one search, and adjust those of many."""

import numpy as np
from scipy.special import betaln, logsumexp, stdtr

CORRECTIONS = ("holm", "benjamini_hochberg")

# Uncapped, one p-value near 1 would cancel any signal.
_CAP = 0.99
_LOG_TINY = -30.0
# The Cauchy tail is exact only in the limit. Near 0.05, many correlated p-values pass it up to this much
# too often.
_MARGIN = 0.4


def log_t_tail(t: np.ndarray, freedom: np.ndarray | float) -> np.ndarray:
    """The logarithm of Student's two-sided p-value, also where that is too small for a float."""
    t = np.minimum(np.abs(t), 1e100)
    with np.errstate(divide="ignore", invalid="ignore"):
        tail, half = 2 * stdtr(freedom, -t), freedom / 2
        far = (
            -half * np.log1p(t**2 / freedom) + np.log1p(freedom / t**2) / 2 - np.log(half) - betaln(half, 0.5)
        )
        return np.where(tail < 1e-290, far, np.log(tail))


def cauchy_combination(log_p: np.ndarray, weights: np.ndarray | None = None) -> float:
    """The logarithm of one p-value for several, however they are correlated. NaN entries are left out.

    The weighted mean of `cot(pi p)` has a Cauchy tail, to which a margin is added for the number of entries
    that carry much weight. With no entry the p-value is 1.
    """
    known = ~np.isnan(log_p)
    log_p, weights = log_p[known], np.ones(known.sum()) if weights is None else weights[known]
    if log_p.size <= 1:
        return float(log_p.sum())
    weights = weights / weights.sum()
    if log_p.min() < _LOG_TINY:
        combined = -logsumexp(-log_p, b=weights)
    else:
        statistic = weights @ (1 / np.tan(np.pi * np.minimum(np.exp(log_p), _CAP)))
        combined = np.log(np.arctan2(1, statistic) / np.pi)
    # 1 - (1 - p)^k is k times a small p, and keeps the order of large ones.
    factor = 1 + _MARGIN * (1 - 1 / np.count_nonzero(weights > weights.max() / 2))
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
