"""The covariance S of a label, as a sum of one term for each way to share a hub."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress

import numpy as np
from scipy import sparse

from relsql.stats.chunked import by_rows, chunks, column_dots
from relsql.stats.mixed.bases import RowGroups

# A term does not matter if its largest hub adds less than this share of the private variance.
_NEGLIGIBLE = 0.02
# In a term with more links than this, it pays to ask the same of each hub.
MANY_LINKS = 1_000_000


@dataclass(frozen=True, eq=False)
class Term:
    """`Z Z' = shared shared' + diag(private)`, whose diagonal is 1.

    A hub with one object joins nothing, so it is folded into `private`. An object with no hub gets a private
    one, without which the fit can diverge. `source` names the link, time or column that the term stands for,
    and `scale` tells the terms of one source apart.
    """

    shared: sparse.csr_array
    private: np.ndarray
    n_hubs: int
    source: str = ""
    scale: int = 0
    groups: RowGroups | None = None

    @classmethod
    def of(cls, incidence: sparse.csr_array, source: str = "", scale: int = 0) -> "Term":
        """From a matrix of objects by hubs, with a weight for each linked pair."""
        shared = unit_rows(incidence, np.float64).copy()
        shared.eliminate_zeros()
        sizes = np.bincount(shared.indices, minlength=shared.shape[1])
        if (sizes <= 1).any():
            shared = shared[:, np.flatnonzero(sizes > 1)]
        shared.sort_indices()
        shared.indices, shared.indptr = sparse.safely_cast_index_arrays(shared)
        return cls(shared, _rest(shared), int(np.count_nonzero(sizes)), source, scale)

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

    @cached_property
    def banded(self) -> bool:
        """Whether each object's hubs are next to each other, as the knots of a hat basis are."""
        counts, starts = np.diff(self.shared.indptr), self.shared.indptr[:-1]
        pairs = starts[counts == 2]
        return bool(
            counts.max() <= 2 and (self.shared.indices[pairs + 1] - self.shared.indices[pairs] == 1).all()
        )

    def incidence(self) -> sparse.csr_array:
        """A matrix from which `of` gives this term again."""
        return sparse.hstack([self.shared, sparse.diags_array(np.sqrt(self.private))], format="csr")

    def above(self, weight: float) -> "Term":
        """The same with its hubs up to this weight folded into `private`."""
        shared = self.shared[:, np.flatnonzero(self.weights > weight)]
        return replace(self, shared=shared, private=_rest(shared))

    def times(self, column: np.ndarray) -> np.ndarray:
        """`Z Z' column`."""
        return self.shared @ (self.shared.T @ column) + self.private * column

    def squares(self, columns: np.ndarray) -> np.ndarray:
        """`|Z' c|^2` for each column c, in the columns' own precision."""
        sums = (self.single if columns.dtype == np.float32 else self.shared).T @ columns
        total, private = column_dots(sums, sums), self.private.astype(columns.dtype)
        for rows in chunks(len(columns) * bool(private.any())):
            total += private[rows] @ np.square(columns[rows])
        return total

    @cached_property
    def single(self) -> sparse.csr_array:
        """`shared` in single precision."""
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

    def hubs(self, chosen: np.ndarray) -> tuple[sparse.csr_array, sparse.csr_array]:
        """Some columns of H, where `S = diag(private) + H H'`, as a product: rows by units, and units by
        hubs.
        """
        parts, weights = self._factors
        weights = weights[:, chosen]
        used = np.diff(weights.indptr) > 0
        ends = np.cumsum([part.shape[1] for part in parts])
        taken = (
            part[:, np.flatnonzero(own)]
            for part, own in zip(parts, np.split(used, ends[:-1]), strict=True)
            if own.any()
        )
        return sparse.hstack([parts[0], *taken], format="csr"), weights[np.flatnonzero(used)]

    def only(self, kept: Sequence[bool]) -> "Covariance":
        return Covariance(list(compress(self.terms, kept)), self.variances[np.array(kept)])

    def without_small_terms(self) -> "Covariance":
        """The same without terms too small to matter, each of which would slow every solve."""
        least = _NEGLIGIBLE * self.variances[0]
        return self.only(
            [t * term.largest > least for t, term in zip(self.variances, self.terms, strict=True)]
        )

    def trimmed(self) -> "Covariance":
        """The same with the small hubs of each very large term made private."""
        terms = [
            term.above(_NEGLIGIBLE * self.variances[0] / t) if term.shared.nnz > MANY_LINKS else term
            for t, term in zip(self.variances, self.terms, strict=True)
        ]
        return Covariance(terms, self.variances)

    def times(self, columns: np.ndarray) -> np.ndarray:
        """`S columns`, in the columns' own precision."""
        units, weights = self._single if columns.dtype == np.float32 else self._double
        columns = columns if columns.flags.c_contiguous else by_rows(columns, columns.dtype.type)
        product = units @ (weights @ (weights.T @ (units.T @ columns)))
        private = self.private.astype(columns.dtype)
        for rows in chunks(len(columns)):
            product[rows] += private[rows, None] * columns[rows]
        return product

    def shares(self) -> dict[str, float]:
        """Each source's share of the variance between rows. That of the identity is under the name ""."""
        shares: dict[str, float] = {}
        for t, term in zip(self.variances, self.terms, strict=True):
            in_common = np.sum(term.shared.mean(axis=0) ** 2) if term.shared.nnz else 0
            shares[term.source] = shares.get(term.source, 0) + t * (1 - in_common)
        return {source: share / sum(shares.values()) for source, share in shares.items()}

    def kept_shares(self, columns: np.ndarray) -> np.ndarray:
        """The variance of each centred column's score under independence over that under S, at most 1."""
        with np.errstate(invalid="ignore"):
            ratios = column_dots(columns, columns) / column_dots(columns, self.times(columns))
        return np.minimum(self.variances.sum() * ratios, 1)

    def simulate(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """`count` normal labels with this covariance, as columns."""
        labels, shared = self.simulate_parts(count, rng)
        labels += shared
        return labels

    def simulate_parts(self, count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """The private and the shared part of such labels."""
        (units, weights), n = self._single, len(self.private)
        private = rng.standard_normal((n, count), np.float32)
        private *= np.sqrt(self.private, dtype=np.float32)[:, None]
        return private, units @ (weights @ rng.standard_normal((weights.shape[1], count), np.float32))

    @cached_property
    def _factors(self) -> tuple[list[sparse.csr_array], sparse.csr_array]:
        """H as some matrices of rows by units, side by side, times one of units by hubs.

        A unit is a hub itself, or a group of rows. All the scales of time thus take one pass over the rows.
        """
        parts = {
            term.groups or term: term.groups.members if term.groups else term.shared for term in self.terms
        }
        blocks = [
            [
                _weights(term, t) if (term.groups or term) is owner else None
                for t, term in zip(self.variances, self.terms, strict=True)
            ]
            for owner in parts
        ]
        return list(parts.values()), sparse.block_array(blocks, format="csr")

    @cached_property
    def _single(self) -> tuple[sparse.csr_array, sparse.csr_array]:
        return self._in_precision(np.float32)

    @cached_property
    def _double(self) -> tuple[sparse.csr_array, sparse.csr_array]:
        return self._in_precision(np.float64)

    def _in_precision(self, dtype: type) -> tuple[sparse.csr_array, sparse.csr_array]:
        parts, weights = self._factors
        cast = [_with_data(part, part.data.astype(dtype, copy=False)) for part in parts]
        return sparse.hstack(cast, format="csr"), weights.astype(dtype)


def _weights(term: Term, variance: float) -> sparse.sparray:
    if term.groups:
        return variance**0.5 * term.shared[term.groups.first_rows]
    return sparse.diags_array(np.full(term.shared.shape[1], variance**0.5), format="csr")


def unit_rows(incidence: sparse.csr_array, dtype: type) -> sparse.csr_array:
    """The matrix with each row that has a hub scaled to length 1. It shares the indices."""
    weights: np.ndarray = incidence.data.astype(dtype)
    lengths = np.sqrt(_with_data(incidence, weights**2) @ np.ones(incidence.shape[1], dtype))
    weights /= np.repeat(lengths, np.diff(incidence.indptr))
    return _with_data(incidence, weights)


def _rest(shared: sparse.csr_array) -> np.ndarray:
    """What each row lacks of a squared length of 1."""
    rest = 1 - _with_data(shared, shared.data**2) @ np.ones(shared.shape[1])
    return np.where(rest > 1e-12, rest, 0)


def _with_data(matrix: sparse.csr_array, data: np.ndarray) -> sparse.csr_array:
    return sparse.csr_array((data, matrix.indices, matrix.indptr), matrix.shape)
