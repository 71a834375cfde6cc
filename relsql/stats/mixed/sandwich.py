"""A variance of the score that trusts no model: the sum over hubs of each hub's share of it, squared.

It guards against rare features, rare or heavy-tailed labels, and a spread that differs from hub to hub.
Residuals cancel within a hub, so a sum over units finer than the feature's own would be far too large. Each
feature therefore gets the most favourable of the terms that it follows.
"""

from collections.abc import Sequence

import numpy as np

from relsql.stats.chunked import column_dots
from relsql.stats.mixed.covariance import Term
from relsql.stats.mixed.covariates import FEW_HUBS
from relsql.stats.p_values import log_t_tail

# A feature follows a path's hubs when it is this many standard errors more alike within them than by chance.
_CLUSTERED = 4.0
# A few hubs count only for a feature that has this share of its variance between them.
_ON_FEW_HUBS = 0.5
# The constant and the curve in hub size take at most this many degrees of freedom from the hubs.
_HUB_COVARIATES = 3
_MAX_LEVERAGE = 0.99


def follows(features: np.ndarray, origins: Sequence[Term]) -> np.ndarray:
    """Whether each feature follows the hubs of each term, as terms by features."""
    squares, found = column_dots(features, features), []
    for term in origins:
        if term.n_hubs < FEW_HUBS:
            spread = term.shared.T @ term.shared.sum(axis=1)
            found.append(1 / spread @ (term.shared.T @ features) ** 2 > _ON_FEW_HUBS * squares)
        elif term.shared.nnz:
            found.append(
                term.squares(features) > (1 + _CLUSTERED * np.sqrt(2 / term.effective_hubs)) * squares
            )
        else:
            found.append(np.zeros(len(squares), bool))
    return np.array(found)


def sandwich(features: np.ndarray, products: np.ndarray, origins: Sequence[Term]) -> np.ndarray:
    """For each feature, from its products with the label's residual: the least sum over its origins.

    The first origin always counts, and the others only for a feature that follows them. A few hubs are too
    few to estimate a variance from, so for a feature on them the model's stands alone.
    """
    least = np.full(features.shape[1], np.inf)
    counted = [np.ones(len(least), bool), *follows(features, origins[1:])]
    for term, chosen in zip(origins, counted, strict=True):
        if chosen.any():
            total = term.squares(products.compress(chosen, axis=1)) if term.n_hubs >= FEW_HUBS else 0
            least[chosen] = np.minimum(least[chosen], total)
    return least


def corrected_log_p(
    score: np.ndarray,
    products: np.ndarray,
    leverages: np.ndarray,
    origins: Sequence[Term],
    followed: np.ndarray,
    n_covariates: int,
) -> np.ndarray:
    """The log p-value by the CR2 sandwich, which is exact for few or unequal hubs where `sandwich` is timid.

    `products` holds each feature times the residual that is left once its own effect is taken out, and
    `leverages` each row's share of its information.
    """
    least = np.zeros(len(score))
    for term, chosen in zip(origins, [np.ones(len(score), bool), *followed[1:]], strict=True):
        if term.n_hubs < FEW_HUBS:
            least[chosen] = -np.inf
        elif chosen.any():
            parts = products.compress(chosen, axis=1), leverages.compress(chosen, axis=1)
            least[chosen] = np.minimum(least[chosen], _cr2(term, score[chosen], *parts, n_covariates))
    return least


def _cr2(
    term: Term, score: np.ndarray, products: np.ndarray, leverages: np.ndarray, n_covariates: int
) -> np.ndarray:
    alone = np.flatnonzero(term.private > 1e-9)
    private = term.private[alone, None].astype(np.float32)
    units = [
        ((term.single.T @ products) ** 2, term.single.power(2).T @ leverages),
        (private * products[alone] ** 2, private * leverages[alone]),
    ]
    variance, concentration = np.zeros((2, len(score)))
    for squares, shares in units:
        np.clip(shares, 0, _MAX_LEVERAGE, out=shares)
        variance += column_dots(squares, 1 / (1 - shares))
        concentration += column_dots(shares, shares)
    variance *= term.n_hubs / (term.n_hubs - min(n_covariates, _HUB_COVARIATES))
    with np.errstate(divide="ignore", invalid="ignore"):
        return log_t_tail(score / np.sqrt(variance), np.maximum(1 / concentration - 1, 1))
