"""Sums over linked pairs for many labellings at once, from the pairs' factored adjacency matrix."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse


@dataclass(frozen=True)
class PairMatrix:
    """The adjacency `left' @ blocks @ right`. `left` and `right` are sets by objects."""

    left: sparse.csr_array
    blocks: sparse.csr_array
    right: sparse.csr_array

    def gram(self, terms: Sequence[np.ndarray]) -> np.ndarray:
        """The sum over pairs (x, y) of `a[x] * b[y]`, as labellings by a by b.

        The first a and b is the constant 1, and the others are `terms`, each objects by labellings.
        """
        terms = [np.ones((self.left.shape[1], 1), terms[0].dtype), *terms]
        reached = [self.left.T @ (self.blocks @ (self.right @ term)) for term in terms]
        # Counts of pairs pass what 32 bits hold.
        total = np.promote_types(terms[0].dtype, np.int64)
        gram = np.empty((terms[1].shape[1], len(terms), len(terms)), total)
        for row, a in enumerate(terms):
            for column, b in enumerate(reached):
                gram[:, row, column] = np.einsum("it,it->t", a, b, dtype=total)
        return gram

    def tables(self, labels: np.ndarray, n_classes: int) -> np.ndarray:
        """Counts of pairs, as labellings by class of x by class of y."""
        gram = self.gram([(labels == each).astype(np.int32) for each in range(1, n_classes)])
        # Being in the first class is 1 less being in any other.
        gram[:, 0, :] -= gram[:, 1:, :].sum(axis=1)
        gram[:, :, 0] -= gram[:, :, 1:].sum(axis=2)
        return gram
