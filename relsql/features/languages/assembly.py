"""Put blocks of columns side by side as one CSR matrix, in scratch files once memory would not hold it."""

import numpy as np
from scipy.sparse import csr_matrix

from relsql.stats.spill import Allocator

# Rows are filled in this many entries at a time, which the processor's cache holds.
_STRIPE = 500_000


class Assembly:
    """Its arrays take at most `budget` bytes of memory. The rest are mapped from files that have no name."""

    def __init__(self, n_rows: int, budget: int, *, binary: bool) -> None:
        self._n_rows, self._binary = n_rows, binary
        self._empty = Allocator(budget, "narrow `where`").empty
        self._blocks: list[list[np.ndarray]] = []
        self._width = 0

    def add(self, rows: np.ndarray, columns: np.ndarray, values: np.ndarray | None, width: int) -> None:
        """The next `width` columns, as distinct entries in any order."""
        if not (rows[1:] > rows[:-1]).all():
            data = np.ones(len(rows), bool) if values is None else values
            ordered = csr_matrix((data, (rows, columns)), (self._n_rows, width)).tocoo(copy=False)
            rows, columns, values = ordered.row, ordered.col, None if values is None else ordered.data
        block = [rows, columns + self._width, *([] if values is None else [values])]
        self._blocks.append([self._kept(each) for each in block])
        self._width += width

    def matrix(self) -> csr_matrix:
        total = sum(len(rows) for rows, *_ in self._blocks)
        index = np.int32 if total < 2**31 else np.int64
        starts, columns = np.zeros(self._n_rows + 1, index), self._empty((total,), index)
        values = None if self._binary else self._empty((total,), float)
        step = max(1, _STRIPE * self._n_rows // (total or 1))
        for first in range(0, self._n_rows, step) if total else ():
            last = min(first + step, self._n_rows)
            stripe, start = self._stripe(first, last), starts[first]
            starts[first : last + 1] = stripe.indptr + start
            columns[start : starts[last]] = stripe.indices
            if values is not None:
                values[start : starts[last]] = stripe.data
        self._blocks.clear()
        if values is None:
            values = self._empty((total,), float)
            values.fill(1)
        return csr_matrix((values, columns, starts), (self._n_rows, self._width))

    def _stripe(self, first: int, last: int) -> csr_matrix:
        # A bound of another type would make NumPy convert the whole array.
        cuts = (slice(*b[0].searchsorted(np.array([first, last], b[0].dtype))) for b in self._blocks)
        parts = [[each[cut] for each in block] for block, cut in zip(self._blocks, cuts, strict=True)]
        rows, columns, *values = map(np.concatenate, zip(*parts, strict=True))
        data = values[0] if values else np.ones(len(rows), bool)
        return csr_matrix((data, (rows - first, columns)), (last - first, self._width))

    def _kept(self, array: np.ndarray) -> np.ndarray:
        copy = self._empty(array.shape, array.dtype)
        copy[:] = array
        return copy
