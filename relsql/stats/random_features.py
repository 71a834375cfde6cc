"""Features of pure noise: `Mode(f(Y)) = a` for a fair binary attribute f drawn on the hubs."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from relsql.stats.scores import chi_square

# Trials run in blocks of about this many cells, which bounds memory whatever their number.
_BLOCK_CELLS = 2**24
_MIN_BLOCK = 16


def blocks(trials: int, n_objects: int) -> Iterator[slice]:
    """Cut a run of trials into blocks."""
    size = max(_MIN_BLOCK, _BLOCK_CELLS // max(n_objects, 1))
    return (slice(start, min(start + size, trials)) for start in range(0, trials, size))


def coins(rows: int, columns: int, rng: np.random.Generator) -> np.ndarray:
    """Fair draws of 0 and 1, at one random bit each."""
    count = rows * columns
    bits = np.unpackbits(np.frombuffer(rng.bytes(-(-count // 8)), np.uint8), count=count)
    return bits.view(np.int8).reshape(rows, columns)


class RandomModes:
    """Draws random features over an incidence matrix of objects by hubs, for the objects that have a hub.

    An unlinked object has no mode. Scoring it as "false" would measure having a link, not the attribute.
    """

    def __init__(self, incidence: sparse.csr_array) -> None:
        degrees = np.diff(incidence.indptr)
        self.linked = np.flatnonzero(degrees)
        # The narrowest integers that hold a count of votes make the product several times faster.
        votes = np.min_scalar_type(-2 * int(degrees.max(initial=1)) - 2)
        self._degrees = degrees[self.linked, None].astype(votes)
        self._incidence = incidence[self.linked].astype(votes)

    def draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """`count` features, as linked objects by features. A tie goes either way at random."""
        n_linked, n_hubs = self._incidence.shape
        votes = self._incidence @ coins(n_hubs, count, rng)
        votes += votes
        votes += coins(n_linked, count, rng)
        return votes > self._degrees

    def score(self, features: np.ndarray, labels: np.ndarray, n_classes: int | None) -> np.ndarray:
        """Chi-square of drawn features against the labels of all objects."""
        return chi_square(
            features, labels if len(labels) == len(features) else labels.take(self.linked, axis=0), n_classes
        )


def shuffles(labels: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """`count` independent permutations of the labels, as objects by permutations."""
    shuffled, pending = np.tile(labels, (count, 1)), np.ones(count, bool)
    ones = np.count_nonzero(labels == 1)
    if ones and ones == np.count_nonzero(labels):
        # For 0 and 1 it is several times faster to give the ones to the least of some random keys.
        # A tie at the cut gives too many, and that row is permuted instead.
        keys = rng.integers(2**32, size=shuffled.shape, dtype=np.uint32)
        chosen = keys <= np.partition(keys, ones - 1, axis=1)[:, ones - 1, None]
        pending = np.bitwise_count(np.packbits(chosen, axis=1)).sum(axis=1) != ones
        shuffled[~pending] = chosen[~pending]
    shuffled[pending] = rng.permuted(shuffled[pending], axis=1)
    return np.ascontiguousarray(shuffled.T)


def win_shares(scores: np.ndarray) -> np.ndarray:
    """How often each row of rivals by trials scores highest. Tied rivals share a trial; NaN loses."""
    scores = np.nan_to_num(scores, nan=-np.inf)
    winners = np.isclose(scores, scores.max(axis=0), rtol=1e-9, atol=1e-12)
    return (winners / winners.sum(axis=0)).mean(axis=1)
