"""The covariance S of a label, as a sum of one term for each way to share a hub."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress, pairwise

import numpy as np
from scipy import sparse

from relsql.stats.chunked import by_rows, chunks, column_dots

# A term does not matter if its largest hub adds less than this share of the private variance.
_NEGLIGIBLE = 0.02
# In a term with more links than this, it pays to ask the same of each hub.
MANY_LINKS = 1_000_000


@dataclass(frozen=True, eq=False)
class Term:
    """`Z Z' = shared shared' + diag(private)`, whose diagonal is 1.

    A hub with one object joins nothing, so it is folded into `private`. An object with no hub gets a private
    one, without which the fit can diverge.
    """

    shared: sparse.csr_array
    private: np.ndarray
    n_hubs: int

    @classmethod
    def of(cls, incidence: sparse.csr_array) -> "Term":
        """From a matrix of objects by hubs, with a weight for each linked pair."""
        sizes = np.bincount(incidence.indices, minlength=incidence.shape[1])
        squares = incidence.astype(np.float64).power(2).sum(axis=1)
        shared = incidence[:, np.flatnonzero(sizes > 1)].astype(np.float64)
        shared.sort_indices()
        shared.indices, shared.indptr = sparse.safely_cast_index_arrays(shared)
        shared.data /= np.repeat(np.sqrt(squares), np.diff(shared.indptr))
        return cls(shared, np.maximum(1 - shared.power(2).sum(axis=1), 0), int(np.count_nonzero(sizes)))

    @classmethod
    def identity(cls, n: int) -> "Term":
        return cls(sparse.csr_array((n, 0)), np.ones(n), n)

    @cached_property
    def weights(self) -> np.ndarray:
        """Each shared hub's size, an object with d hubs counting 1/d."""
        return np.bincount(self.shared.indices, self.shared.data**2, self.shared.shape[1])

    @property
    def largest(self) -> float:
        return self.weights.max(initial=1)

    @cached_property
    def effective_hubs(self) -> float:
        """How many hubs of equal size would be as concentrated."""
        return float(len(self.private) ** 2 / (self.weights @ self.weights + self.private @ self.private))

    @cached_property
    def overlaps(self) -> bool:
        """Whether any object has two shared hubs."""
        return bool(np.diff(self.shared.indptr).max() > 1)

    def above(self, weight: float) -> "Term":
        """The same with its hubs up to this weight folded into `private`."""
        shared = self.shared[:, np.flatnonzero(self.weights > weight)]
        return Term(shared, np.maximum(1 - shared.power(2).sum(axis=1), 0), self.n_hubs)

    def times(self, column: np.ndarray) -> np.ndarray:
        """`Z Z' column`."""
        return self.shared @ (self.shared.T @ column) + self.private * column

    def squares(self, columns: np.ndarray) -> np.ndarray:
        """`|Z' c|^2` for each column c, in the columns' own precision."""
        sums = (self._single if columns.dtype == np.float32 else self.shared).T @ columns
        total, private = column_dots(sums, sums), self.private.astype(columns.dtype)
        for rows in chunks(len(columns)):
            total += private[rows] @ np.square(columns[rows])
        return total

    @cached_property
    def _single(self) -> sparse.csr_array:
        return _with_data(self.shared, self.shared.data.astype(np.float32))


@dataclass(frozen=True, eq=False)
class Covariance:
    """`sum_k variances[k] * terms[k]`. The first term is the identity."""

    terms: Sequence[Term]
    variances: np.ndarray

    @cached_property
    def private(self) -> np.ndarray:
        """The variance that each object shares with no other."""
        return np.sum([t * term.private for t, term in zip(self.variances, self.terms, strict=True)], axis=0)

    def hubs(self, chosen: np.ndarray) -> sparse.csr_array:
        """Some columns of H, the matrix of all terms' hubs, where `S = diag(private) + H H'`."""
        ascending = np.sort(chosen)
        ends = np.cumsum([0, *(term.shared.shape[1] for term in self.terms)])
        parts = [sparse.csr_array((len(self.private), 0))]
        for t, term, (start, stop) in zip(self.variances, self.terms, pairwise(ends), strict=True):
            if len(own := ascending[slice(*ascending.searchsorted([start, stop]))]):
                parts.append(t**0.5 * term.shared[:, own - start])
        return sparse.hstack(parts, format="csr")[:, ascending.searchsorted(chosen)]

    def trimmed(self) -> "Covariance":
        """The same without terms too small to matter, each of which would slow every solve."""
        least = _NEGLIGIBLE * self.variances[0]
        kept = self.variances * np.array([term.largest for term in self.terms]) > least
        terms = [
            term.above(least / t) if term.shared.nnz > MANY_LINKS else term
            for t, term in compress(zip(self.variances, self.terms, strict=True), kept)
        ]
        return Covariance(terms, self.variances[kept])

    def times(self, columns: np.ndarray) -> np.ndarray:
        """`S columns`, in the columns' own precision."""
        shared = self._single if columns.dtype == np.float32 else self._double
        columns = columns if columns.flags.c_contiguous else by_rows(columns, columns.dtype.type)
        product = shared @ (shared.T @ columns)
        private = self.private.astype(columns.dtype)
        for rows in chunks(len(columns)):
            product[rows] += private[rows, None] * columns[rows]
        return product

    def simulate(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """`count` normal labels with this covariance, as columns."""
        n, n_hubs = self._single.shape
        labels = rng.standard_normal((n, count), np.float32)
        labels *= np.sqrt(self.private, dtype=np.float32)[:, None]
        labels += self._single @ rng.standard_normal((n_hubs, count), np.float32)
        return labels

    @cached_property
    def _single(self) -> sparse.csr_array:
        return self._side_by_side(np.float32)

    @cached_property
    def _double(self) -> sparse.csr_array:
        return self._side_by_side(np.float64)

    def _side_by_side(self, dtype: type) -> sparse.csr_array:
        parts = [
            _with_data(term.shared, (t**0.5 * term.shared.data).astype(dtype, copy=False))
            for t, term in zip(self.variances, self.terms, strict=True)
        ]
        return sparse.hstack(parts, format="csr")


def _with_data(matrix: sparse.csr_array, data: np.ndarray) -> sparse.csr_array:
    return sparse.csr_array((data, matrix.indices, matrix.indptr), matrix.shape)
