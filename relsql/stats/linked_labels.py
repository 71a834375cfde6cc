"""The paper's section 3.1: binary labels under single linkage, with a chosen L and C'.

Each hub draws a label. Each of its objects copies that with probability q, and otherwise draws its own. Two
objects of one hub then correlate at phi = q^2, and their corrected contingency coefficient is
C' = phi * sqrt(2 / (1 + phi^2)).
"""

import numpy as np

from relsql.stats.scores import score_of_sums

# One draw's C' strays from its expectation, so `draw_labels` keeps the closest of this many.
_CANDIDATES = 256


def equal_hub_sizes(n: int, linkage: float) -> np.ndarray:
    """The sizes, equal to within one, of the whole number of hubs that comes closest to L = 1 - hubs / n."""
    hubs = max(1, round(n * (1 - linkage)))
    return n // hubs + (np.arange(hubs) < n % hubs)


def pair_correlation(autocorrelation: float) -> float:
    """The phi that gives this C'."""
    return float(autocorrelation / np.sqrt(2 - autocorrelation**2))


def variance_inflation(sizes: np.ndarray, autocorrelation: float) -> float:
    """The factor by which a random hub attribute's chi-square exceeds that of independent objects."""
    return 1 + (float(sizes @ sizes) / sizes.sum() - 1) * pair_correlation(autocorrelation)


def draw_labels(
    sizes: np.ndarray, autocorrelation: float, rng: np.random.Generator, share: float = 0.5
) -> np.ndarray:
    """Labels for objects that stand hub by hub, about `share` of them true."""
    target = pair_correlation(autocorrelation)
    copied = np.sqrt(target)
    best, least = sizes, np.inf
    for _ in range(_CANDIDATES):
        positives = rng.binomial(sizes, copied * (rng.random(len(sizes)) < share) + (1 - copied) * share)
        miss = abs(_phi(sizes, positives) - target) + abs(positives.sum() / sizes.sum() - share) / 4
        if miss < least:
            best, least = positives, miss
    place_in_hub = np.arange(sizes.sum()) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    return place_in_hub < np.repeat(best, sizes)


def _phi(sizes: np.ndarray, positives: np.ndarray) -> float:
    """The correlation over ordered pairs that share a hub. Zero where it is undefined."""
    negatives = sizes - positives
    both, neither = float(positives @ (positives - 1)), float(negatives @ (negatives - 1))
    mixed = float(positives @ negatives)
    margins = (both + mixed) * (neither + mixed)
    return (both * neither - mixed**2) / margins if margins else 0.0


def random_scores(
    sizes: np.ndarray, autocorrelation: float, sets: int, rng: np.random.Generator
) -> np.ndarray:
    """Signed chi-square between a fair label and a fair hub attribute, in each of `sets` fresh data sets.

    A set's table depends only on how many objects sit under each attribute value and hub label, and hubs of
    one size are interchangeable, so a set costs a few draws whatever its size.
    """
    n, copied = int(sizes.sum()), np.sqrt(pair_correlation(autocorrelation))
    distinct, counts = np.unique(sizes, return_counts=True)
    hubs = rng.multinomial(counts, [0.25] * 4, size=(sets, len(counts)))
    # Sets by attribute value by hub label.
    objects = np.einsum("s,nsc->nc", distinct, hubs).reshape(sets, 2, 2)
    positives = rng.binomial(objects, [(1 - copied) / 2, (1 + copied) / 2]).sum(axis=2).astype(float)
    carriers, total = objects[:, 1].sum(axis=1).astype(float), positives.sum(axis=1)
    return score_of_sums(n, (carriers, carriers), (total, total), positives[:, 1])
