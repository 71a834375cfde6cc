"""Tests that turn on the model's variances: of a score whose variance was estimated, and of a whole term."""

import numpy as np
from scipy.special import chdtrc, gammaln

from relsql.stats.chunked import column_dots
from relsql.stats.mixed.covariance import Term
from relsql.stats.mixed.solver import Precision
from relsql.stats.p_values import log_t_tail

_MAX_SHARE = 0.99
_PROBES = 32


def log_p_of_score(
    score: np.ndarray, variance: np.ndarray, parts: np.ndarray, information: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each score's log p-value under the model, and the share of the label at its level that it explains.

    The variances were fitted with the feature's own signal still in the label, so `U^2 / V` cannot pass nu,
    about the number of hubs behind it, and `U^2 / (V nu)` is a squared correlation on nu - 1 degrees of
    freedom. `parts` holds each term's part of V, and `information` is REML's, for the variances' logarithms.
    """
    # A variance that the label leaves open counts as one degree of freedom, or it would swamp all the others.
    values, vectors = np.linalg.eigh(information)
    pull = vectors / np.maximum(values, 0.5) @ (vectors.T @ parts) / (2 * variance**2)
    with np.errstate(divide="ignore", invalid="ignore"):
        nu = np.maximum(1 / np.sum(parts * pull, axis=0), 2)
        # Without the signal each variance would fall by `score^2 pull` of itself, but none can fall below 0.
        share = np.maximum(np.sum(parts * np.minimum(score**2 * pull, _MAX_SHARE), axis=0) / variance, 0)
        return log_t_tail(score * np.sqrt((1 - 1 / nu) / (variance * (1 - share))), nu - 1), share


def log_p_of_term(term: Term, residual: np.ndarray, precision: Precision, rng: np.random.Generator) -> float:
    """Refer `|Z' P y|^2` to the chi-square that has its first three cumulants, the traces of `(Z' P Z)^j`.

    The traces are exact for a few hubs, and otherwise come from random probes. A skewed label adds to the
    third, or two cases of a rare label in one small hub would prove that hubs differ.
    """
    hubs, width = term.single, term.shared.shape[1]
    probes = np.eye(width) if width <= _PROBES else rng.choice([-1, 1], (width, _PROBES)) / np.sqrt(_PROBES)
    once = hubs.T @ precision.times(hubs @ probes.astype(np.float32))
    twice = hubs.T @ precision.times(hubs @ once)
    first, second, third = (
        column_dots(*pair).sum() for pair in ((probes, once), (once, once), (once, twice))
    )
    if not first > 1e-4 * width / precision.covariance.variances.sum():
        return np.nan
    cubes = term.shared.power(3)
    pairs = np.sum(cubes.sum(axis=0) ** 2) - cubes.power(2).sum()
    third += pairs * np.mean(residual.astype(np.float64) ** 3) ** 2 / 2
    freedom = second**3 / third**2
    statistic = (np.sum((hubs.T @ residual) ** 2.0) - first) * np.sqrt(freedom / second) + freedom
    if (tail := chdtrc(freedom, max(statistic, 0))) > 1e-300:
        return float(np.log(tail))
    return float((freedom / 2 - 1) * np.log(statistic / 2) - statistic / 2 - gammaln(freedom / 2))
