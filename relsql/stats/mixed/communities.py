"""Dependence that reaches past a shared hub.

Where objects have several hubs, chains of them form communities: the fields of a citation graph, the film
industries of a cast list. A label that follows those makes features from two links away look significant,
unless the model has a term for each scale of community.
"""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from relsql.stats.chunked import column_dots
from relsql.stats.mixed.covariance import Term

_MAX_SCALES = 8
# An object or hub belongs only to communities that hold this share of it, which keeps the terms sparse.
_LEAST_SHARE = 0.04
# The terms are worth their cost once the label is this many standard errors smoother than the model expects.
_SMOOTHER = 1.5
# On large data that can be an excess too small to move a p-value.
_LEAST_EXCESS = 0.05


class Communities:
    """The communities of one hub path, from its matrix of objects by hubs."""

    def __init__(self, incidence: sparse.csr_array, source: str) -> None:
        self._incidence, self.source = incidence, source

    def matter(self, residuals: np.ndarray) -> bool:
        """Whether the first residual varies more between communities than the others, which are simulated."""
        # The transposed walk, since a residual is summed against features and not averaged like one.
        incidence = self._incidence
        sizes = np.bincount(incidence.indices, minlength=incidence.shape[1]).astype(np.float32)
        to_hubs = _averaging(incidence).astype(np.float32).T
        to_objects = sparse.csr_array(
            (1 / sizes[incidence.indices], incidence.indices, incidence.indptr), incidence.shape
        )
        for _ in range(3):
            residuals = to_objects @ (to_hubs @ residuals)
        observed, *simulated = column_dots(residuals, residuals)
        return bool(
            observed
            > np.mean(simulated) + max(_SMOOTHER * np.std(simulated), _LEAST_EXCESS * np.mean(simulated))
        )

    @cached_property
    def terms(self) -> list[Term]:
        """A term for each scale. An object belongs to the communities of those that it shares a hub with."""
        n, terms = self._incidence.shape[0], []
        to_hubs, to_objects = _averaging(self._incidence.T.tocsr()), _averaging(self._incidence)
        for scale, community in enumerate(_merged(self._incidence), 1):
            members = sparse.csr_array((np.ones(n), (np.arange(n), community)))
            terms.append(Term.of(_pruned(to_objects @ _pruned(to_hubs @ members)), self.source, -scale))
        return [term for term in terms if term.shared.nnz]


def _merged(incidence: sparse.csr_array) -> Iterator[np.ndarray]:
    """Each object's community, as again and again every community joins the one it is closest to."""
    n = incidence.shape[0]
    links = sparse.block_array([[None, incidence], [incidence.T, None]], format="csr", dtype=np.float64)
    volumes, community = links.sum(axis=1), np.arange(n)
    for scale in range(_MAX_SCALES + 1):
        count, joined = connected_components(_closest(links, volumes), directed=False)
        community = joined[community]
        # The first merge gives little more than the hubs, and one community of everything says nothing.
        if not links.nnz or np.bincount(community).max() > 0.8 * n:
            return
        if scale:
            yield community
        pairs = links.tocoo()
        rows, columns = joined[pairs.row], joined[pairs.col]
        between = rows != columns
        links = sparse.csr_array((pairs.data[between], (rows[between], columns[between])), (count, count))
        volumes = np.bincount(joined, volumes)


def _closest(links: sparse.csr_array, volumes: np.ndarray) -> sparse.csr_array:
    """An edge from each node to the first neighbour that gives it the greatest share of its own links."""
    links.sort_indices()
    counts = np.diff(links.indptr)
    linked, starts = np.flatnonzero(counts), links.indptr[:-1][counts > 0]
    shares = links.data / volumes[links.indices]
    best = np.flatnonzero(shares == np.repeat(np.maximum.reduceat(shares, starts), counts[linked]))
    neighbours = links.indices[best[np.searchsorted(best, starts)]]
    return sparse.csr_array((np.ones(len(linked)), (linked, neighbours)), links.shape)


def _averaging(incidence: sparse.csr_array) -> sparse.csr_array:
    counts = np.diff(incidence.indptr)
    weights = np.repeat(1 / np.maximum(counts, 1), counts)
    return sparse.csr_array((weights, incidence.indices, incidence.indptr), incidence.shape)


def _pruned(shares: sparse.csr_array) -> sparse.csr_array:
    shares.data[shares.data < _LEAST_SHARE] = 0
    shares.eliminate_zeros()
    return shares
