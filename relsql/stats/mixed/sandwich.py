"""A variance of the score that trusts no model: the sum over hubs of each hub's share of it, squared.

It guards against rare features, rare or heavy-tailed labels, and a spread that differs from hub to hub.
"""

from collections.abc import Sequence

import numpy as np

from relsql.stats.chunked import by_rows, column_dots
from relsql.stats.mixed.covariance import Term
from relsql.stats.mixed.covariates import FEW_HUBS

# A feature follows a path's hubs when it is this many standard errors more alike within them than by chance.
_CLUSTERED = 4.0


def sandwich(features: np.ndarray, products: np.ndarray, origins: Sequence[Term]) -> np.ndarray:
    """For each feature, from its products with the label's residual: the least sum over its origins.

    The first origin always counts, and the others only for a feature that follows their hubs. Residuals
    cancel within a hub, so a sum over units finer than the feature's own would be far too large.
    """
    first, *others = origins
    products = by_rows(products, np.float32)
    least = _over_hubs(first, products)
    if others:
        features = by_rows(features, np.float32)
        squares = column_dots(features, features)
        for term in others:
            chance = 1 + _CLUSTERED * np.sqrt(2 / term.effective_hubs)
            follows = np.flatnonzero(term.squares(features) > chance * squares)
            if len(follows):
                least[follows] = np.minimum(least[follows], _over_hubs(term, products.take(follows, axis=1)))
    return least


def _over_hubs(term: Term, products: np.ndarray) -> np.ndarray:
    """A few hubs are too few to estimate a variance from, so there the model's stands alone."""
    return term.squares(products) if term.n_hubs >= FEW_HUBS else np.zeros(products.shape[1])
