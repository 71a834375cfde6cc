"""Tell a number that stands for a group, such as a store's, from a quantity."""

import numpy as np

# The steps must be this many standard errors greater than chance makes them.
_ERRORS = 3.0
# Between the values of a code, a step is as great as any other difference. It must be this share of that.
_ROUGH = 0.5


def acts_as_code(ranks: np.ndarray, label: np.ndarray) -> bool:
    """Whether the label differs between values, and about as much between neighbouring values as any others.

    `ranks` holds each row's place among the distinct values, from 0 up.
    """
    sizes, label = np.bincount(ranks), label - label.mean()
    means = np.bincount(ranks, label) / sizes
    within = np.sum((label - means[ranks]) ** 2) / (len(ranks) - len(sizes))
    weights = 1 / (1 / sizes[1:] + 1 / sizes[:-1])
    steps = np.mean(weights * np.diff(means) ** 2) - within
    spread = np.mean(weights * (means[1:] ** 2 + means[:-1] ** 2)) - within
    error = within * np.sqrt(3 / len(weights) + 2 / (len(ranks) - len(sizes)))
    return bool(steps > max(_ERRORS * error, _ROUGH * spread))
