"""Terms for rows that are close in time or space, as sparse matrices of rows by knots.

A hat basis shares each row between its two nearest knots, in proportion to how near it is. Hard bins would
leave the trend within each bin unmodelled. Each source has a basis for every scale, from coarse to fine, and
each is given as a function that builds it, since most are looked at once and never fitted.
"""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pandas as pd
from scipy import sparse

Basis = Callable[[], sparse.csr_array]

DAY = 86_400_000_000
_YEAR = 365.2425 * DAY
_FINEST_GRID = 3**12


def hats(positions: np.ndarray, intervals: int, *, cyclic: bool = False) -> sparse.csr_array:
    """Two weights for each position from 0 to 1, and none for NaN. On a cycle, 1 is 0 again."""
    known = ~np.isnan(positions)
    scaled = positions[known] * intervals
    below = np.minimum(scaled.astype(np.int32), intervals - 1)
    knots, weights = np.empty((len(below), 2), np.int32), np.empty((len(below), 2))
    knots[:, 0], knots[:, 1] = below, (below + 1) % intervals if cyclic else below + 1
    weights[:, 1] = scaled - below
    weights[:, 0] = 1 - weights[:, 1]
    shape = len(positions), intervals + (not cyclic)
    return sparse.csr_array((weights.ravel(), knots.ravel(), _starts(2 * known)), shape)


def indicators(codes: np.ndarray) -> sparse.csr_array:
    """A hub for each code from 0 up. A negative code has none."""
    known = codes >= 0
    shape = len(codes), int(codes.max(initial=0)) + 1
    return sparse.csr_array((np.ones(known.sum()), codes[known].astype(np.int32), _starts(known)), shape)


def with_hats(incidence: sparse.csr_array, positions: np.ndarray, intervals: int) -> sparse.csr_array:
    """The row-wise product with a hat basis: each hub has knots of its own."""
    counts = np.diff(incidence.indptr)
    links = hats(positions.repeat(counts), intervals)
    taken = np.diff(links.indptr)
    knots = incidence.indices.repeat(taken).astype(np.int64) * (intervals + 1) + links.indices
    width = incidence.shape[1] * (intervals + 1)
    if width > len(knots):
        knots, distinct = pd.factorize(knots, sort=True)
        width = len(distinct)
    cells = links.data * incidence.data.repeat(taken), knots, links.indptr[incidence.indptr]
    return sparse.csr_array(cells, (len(positions), width))


class RowGroups:
    """Rows that some terms cannot tell apart, such as those of one time.

    Such terms are applied a group at a time.
    """

    def __init__(self, codes: np.ndarray) -> None:
        _, self.first_rows, dense = np.unique(codes, return_index=True, return_inverse=True)
        self.members = indicators(dense)


class TimeBases:
    """The bases for rows with these times.

    A row's position is its place among the distinct times, so that one stray date cannot squeeze the others
    together.
    """

    def __init__(self, times: np.ndarray) -> None:
        self._times = times
        self._codes, distinct = pd.factorize(times, sort=True)
        self.n_times = len(distinct)
        self._positions = np.where(self._codes < 0, np.nan, self._codes / max(self.n_times - 1, 1))

    def groups(self) -> RowGroups | None:
        """The rows of each time, where they are many enough to be worth it."""
        return RowGroups(self._codes) if self.n_times <= len(self._codes) / 4 else None

    def trends(self) -> list[Basis]:
        """Drift at every scale, down to what the rows of a single time share."""
        n = np.count_nonzero(self._codes >= 0)
        found: list[Basis] = [
            partial(hats, self._positions, k) for k in _scales(1, 4, min(self.n_times / 2, n / 4))
        ]
        return [*found, partial(indicators, self._codes)] if 1 < self.n_times <= n / 2 else found

    def seasons(self) -> list[Basis]:
        """The year, the week and the day, where times in microseconds go round them more than once."""
        times, found = self._times, list[Basis]()
        span = np.nanmax(times) - np.nanmin(times) if self.n_times > 2 else 0
        for period, knots in ((_YEAR, 12), (DAY, 24)):
            if span > period and np.nanmax(phases := times % period / period) > np.nanmin(phases):
                found.append(partial(hats, phases, knots, cyclic=True))
        if span > 7 * DAY:
            found.append(partial(indicators, np.nan_to_num(times // DAY % 7, nan=-1)))
        return found

    def within(self, incidence: sparse.csr_array) -> list[Basis]:
        """Drift of each hub on its own, at every scale that its rows can show."""
        sizes = np.bincount(incidence.indices).astype(np.float64)
        typical = float(sizes @ sizes) / max(incidence.nnz, 1)
        scales = _scales(2, 4, min(typical, self.n_times) / 1.5)
        return [partial(with_hats, incidence, self._positions, k) for k in scales]


def grids(latitudes: np.ndarray, longitudes: np.ndarray) -> list[Basis]:
    """Bilinear hats on ever finer grids, until the median row shares its cell with no other place."""
    known = ~np.isnan(latitudes + longitudes)
    if not known.any():
        return []
    north = np.where(known, latitudes, np.nan)
    east = np.where(known, longitudes, np.nan) * np.cos(np.radians(np.nanmedian(north)))
    north, east = north - np.nanmin(north), east - np.nanmin(east)
    if not (side := max(np.nanmax(north), np.nanmax(east))):
        return []
    north, east, found = north / side, east / side, list[Basis]()
    places, distinct = pd.factorize((north + 1j * east)[known])
    for k in _scales(1, 3, _FINEST_GRID):
        found.append(partial(_grid, north, east, k))
        cells = pd.factorize(np.floor(distinct.real * k) * (k + 1) + np.floor(distinct.imag * k))[0]
        if np.median(np.bincount(cells)[cells][places]) <= 1:
            break
    codes = np.full(len(known), -1)
    codes[known] = places
    return [*found, partial(indicators, codes)] if len(distinct) <= len(places) / 2 else found


def _grid(north: np.ndarray, east: np.ndarray, intervals: int) -> sparse.csr_array:
    return with_hats(hats(north, intervals), east, intervals)


def _scales(first: int, factor: int, limit: float) -> Iterator[int]:
    while first < limit:
        yield first
        first *= factor


def _starts(counts: np.ndarray) -> np.ndarray:
    starts = np.zeros(len(counts) + 1, sparse.get_index_dtype(maxval=2 * len(counts)))
    np.cumsum(counts, out=starts[1:])
    return starts
