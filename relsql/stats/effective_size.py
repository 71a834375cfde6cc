"""Effective sample size: how many independent objects would give random features such scores."""

from typing import Literal

import numpy as np
from scipy.special import chdtri, stdtrit

Rule = Literal["percentiles", "critical_value"]
RULES: tuple[Rule, ...] = ("percentiles", "critical_value")

_PERCENTILES = np.arange(1, 100) / 100
_BATCHES = 10


def effective_size(
    scores: np.ndarray, n: int, degrees_of_freedom: int = 1, rule: Rule = "percentiles"
) -> float:
    """`n` times the factor that maps chi-square scores of random features onto their distribution in theory.

    "percentiles" minimises the absolute differences at percentiles 1 to 99 (the paper's Table 4), and
    "critical_value" matches the 95th alone (its Figure 4). The result is at most `n`, and NaN where no
    feature had a score, as under a single hub.
    """
    return float(n * np.minimum(_factor(scores, degrees_of_freedom, rule), 1))


def effective_size_interval(
    scores: np.ndarray, n: int, degrees_of_freedom: int, rule: Rule
) -> dict[str, float]:
    """`effective_n`, with the 95% interval that the simulation's own error leaves around it.

    The error comes from the spread of the estimate over batches of the trials.
    """
    batches = np.array(
        [_factor(batch, degrees_of_freedom, rule) for batch in np.array_split(scores, _BATCHES)]
    )
    with np.errstate(invalid="ignore"):
        error = stdtrit(_BATCHES - 1, 0.975) * np.log(batches).std(ddof=1) / np.sqrt(_BATCHES)
    sizes = n * np.minimum(_factor(scores, degrees_of_freedom, rule) * np.exp([0, -error, error]), 1)
    return dict(zip(["effective_n", "effective_n_low", "effective_n_high"], sizes, strict=True))


def _factor(scores: np.ndarray, degrees_of_freedom: int, rule: Rule) -> float:
    scores = np.abs(scores[~np.isnan(scores)])
    if not scores.size or degrees_of_freedom < 1:
        return np.nan
    levels = _PERCENTILES if rule == "percentiles" else np.array([0.95])
    observed, expected = np.quantile(scores, levels), chdtri(degrees_of_freedom, 1 - levels)
    with np.errstate(divide="ignore"):
        ratios = expected / observed
    # The sum of |factor * observed - expected| is least at the median of the ratios, weighted by observed.
    order = np.argsort(ratios)
    return ratios[order][np.searchsorted(np.cumsum(observed[order]), observed.sum() / 2)]
