"""Effective sample size: how many independent objects would give random features such scores."""

from typing import Literal

import numpy as np
from scipy.special import chdtri

Rule = Literal["percentiles", "critical_value"]
RULES: tuple[Rule, ...] = ("percentiles", "critical_value")

_PERCENTILES = np.arange(1, 100) / 100


def effective_size(
    scores: np.ndarray, n: int, degrees_of_freedom: int = 1, rule: Rule = "percentiles"
) -> float:
    """`n` times the factor that maps chi-square scores of random features onto their distribution in theory.

    "percentiles" minimises the absolute differences at percentiles 1 to 99 (the paper's Table 4), and
    "critical_value" matches the 95th alone (its Figure 4). The result is at most `n`, and NaN where no
    feature had a score, as under a single hub.
    """
    scores = np.abs(scores[~np.isnan(scores)])
    if not scores.size or degrees_of_freedom < 1:
        return np.nan
    levels = _PERCENTILES if rule == "percentiles" else np.array([0.95])
    observed, expected = np.quantile(scores, levels), chdtri(degrees_of_freedom, 1 - levels)
    with np.errstate(divide="ignore"):
        ratios = expected / observed
    # The sum of |factor * observed - expected| is least at the median of the ratios, weighted by observed.
    order = np.argsort(ratios)
    factor = ratios[order][np.searchsorted(np.cumsum(observed[order]), observed.sum() / 2)]
    return float(n * min(factor, 1))
