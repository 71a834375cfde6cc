"""Empirical Bayes: learn a prior from all the estimates, and update it by each one's own precision."""

import numpy as np

_STEPS = 200
# The prior counts this many extra estimates as pure noise, so a few estimates cannot talk themselves up.
_EXTRA_NULLS = 1.0


def shrunk(estimates: np.ndarray, standard_errors: np.ndarray) -> np.ndarray:
    """Posterior means, under a prior that mixes zero with centred normals of doubling widths.

    The mixture's weights are fitted by EM. It lets a large effect stand while noise goes to zero, which one
    normal cannot do. NaN stays NaN.
    """
    result = np.full(len(estimates), np.nan)
    known = np.isfinite(estimates + standard_errors) & (standard_errors > 0)
    if not known.any():
        return result
    values, errors = estimates[known, None], standard_errors[known, None]
    narrowest = errors.min() / 2
    doublings = np.log2(max(np.abs(values).max() / narrowest, 1))
    prior = np.append(0, narrowest * 2 ** np.arange(np.ceil(doublings) + 1)) ** 2
    total = prior + errors**2
    log_likelihood = -(np.log(total) + values**2 / total) / 2
    likelihood = np.exp(log_likelihood - log_likelihood.max(axis=1, keepdims=True))
    weights = np.ones(len(prior))
    for _ in range(_STEPS):
        posterior = likelihood * weights
        posterior /= posterior.sum(axis=1, keepdims=True)
        weights = posterior.sum(axis=0) + _EXTRA_NULLS * (prior == 0)
    result[known] = (posterior * values * prior / total).sum(axis=1)
    return result
