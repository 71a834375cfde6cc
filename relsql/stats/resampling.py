"""Resampling of linked objects, and scores under the weights that it gives."""

from functools import reduce

import numpy as np
from scipy import sparse
from scipy.special import ndtri, pdtr

from relsql.stats.chunked import chunks
from relsql.stats.scores import score_of_classes, score_of_sums

# The values of a standard normal at which a Poisson count with mean 1 steps up.
_POISSON_STEPS = ndtri(pdtr(np.arange(12), 1))


def exceedance(observed: float, null: np.ndarray) -> float:
    """A permutation p-value: the share of the draws, the observed one included, at least as far from 0."""
    if np.isnan(observed):
        return np.nan
    return (1 + np.count_nonzero(np.abs(null) >= abs(observed) * (1 - 1e-9))) / (1 + len(null))


def hub_copies(incidence: sparse.csr_array, count: int, rng: np.random.Generator) -> np.ndarray:
    """How often each object appears when whole hubs are resampled, as pseudosamples by objects.

    Each hub draws a normal value, and an object takes the Poisson count, of mean 1, at the scaled sum of its
    hubs' values. Objects with one hub are thus copied together with it, objects with several tend to go with
    each of them, and an unlinked object draws alone.
    """
    degrees = np.diff(incidence.indptr)
    normal = incidence.astype(np.float32) @ rng.standard_normal((incidence.shape[1], count), np.float32)
    normal /= np.sqrt(np.maximum(degrees, 1), dtype=np.float32)[:, None]
    normal[degrees == 0] = rng.standard_normal((np.count_nonzero(degrees == 0), count), np.float32)
    copies = np.zeros(normal.shape, np.int8)
    for step in _POISSON_STEPS[normal.max(initial=0) > _POISSON_STEPS].astype(np.float32):
        copies += normal > step
    return copies.T


def link_pseudosample(
    ends: tuple[np.ndarray, np.ndarray], rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The paper's pseudosample: which links are drawn, and which version of its object each end gets.

    An object gains a version each time its degree would pass the greatest at that end in the original.
    """
    drawn = rng.integers(len(ends[0]), size=len(ends[0]))
    x_versions, y_versions = (_occurrence(end[drawn]) // (_occurrence(end).max() + 1) for end in ends)
    return drawn, x_versions, y_versions


def _occurrence(values: np.ndarray) -> np.ndarray:
    """How many equal values come before each."""
    order = np.argsort(values, kind="stable")
    counts = np.empty_like(order)
    counts[order] = np.arange(len(values)) - np.searchsorted(values[order], values[order])
    return counts


def weighted_scores(
    weights: np.ndarray, features: np.ndarray, y: np.ndarray, n_classes: int | None
) -> np.ndarray:
    """Signed chi-square (n r^2 for numbers) as samples by features, where an object counts `weights` times.

    `weights` is samples by objects, and `features` objects by features. An object whose feature is NaN is
    left out of that feature's score.
    """
    # Any known value serves to bring the sums near zero.
    first = np.array([column[np.isnan(column).argmin()] for column in features.T])
    classes = n_classes if n_classes is not None and n_classes > 2 else None
    labels = y if classes else np.subtract(y, y[0], dtype=float)
    parts = (
        _weighted_sums(weights[:, rows].astype(float), features[rows] - first, labels[rows], classes)
        for rows in chunks(len(y))
    )
    sums = reduce(np.add, parts)
    if classes:
        return score_of_classes(sums[:classes], sums[classes:-1], sums[-1])
    return score_of_sums(sums[0], (sums[1], sums[2]), (sums[3], sums[4]), sums[5])


def _weighted_sums(
    weights: np.ndarray, features: np.ndarray, y: np.ndarray, classes: int | None
) -> np.ndarray:
    """The arguments of `score_of_classes` or, with no `classes`, of `score_of_sums`, along the first axis."""
    known = ~np.isnan(features)
    values, known = np.where(known, features, 0).astype(float, copy=False), known.astype(float)
    squares = weights @ values**2
    if classes:
        members = [y == each for each in range(classes)]
        return np.array(
            [*(weights[:, rows] @ each[rows] for each in (known, values) for rows in members), squares]
        )
    by_label = weights * y
    return np.array(
        [
            weights @ known,
            weights @ values,
            squares,
            by_label @ known,
            (by_label * y) @ known,
            by_label @ values,
        ]
    )


def split_by_hubs(hubs: np.ndarray, count: int, share: float, rng: np.random.Generator) -> np.ndarray:
    """Which objects are drawn, as draws by objects: whole hubs in random order, to about `share` of them."""
    sizes = np.bincount(hubs)
    held_out, drawn = np.empty((count, len(hubs)), bool), np.empty(len(sizes), bool)
    for row in held_out:
        order = rng.permuted(np.arange(len(sizes)))
        drawn[order] = np.cumsum(sizes[order]) - sizes[order] / 2 < share * len(hubs)
        row[:] = drawn[hubs]
    return held_out


def equivalence_classes(scores: np.ndarray, draws: np.ndarray, confidence: float = 0.95) -> np.ndarray:
    """Each feature's class, 1 for the best, from scores and their pseudosamples by features.

    Going down the scores, a feature starts a new class when some member of the current one beats it in at
    least `confidence` of the pseudosamples. No two members of a class can then be told apart.
    """
    classes, order = np.empty(len(scores), int), np.argsort(-scores, kind="stable")
    ordered, start, number = draws.T[order], 0, 1
    for place, feature in enumerate(order):
        if ((ordered[start:place] > ordered[place]).mean(axis=1) >= confidence).any():
            start, number = place, number + 1
        classes[feature] = number
    return classes
