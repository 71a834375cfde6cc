"""Arithmetic on matrices with a row for each object, a chunk of rows at a time.

A chunk stays in the cache, needs no copy of the whole, and keeps sums in single precision from drifting.
"""

from collections.abc import Iterator, Sequence

import numpy as np

_ROWS = 4096
# NumPy is slow along short rows, so this many are read as one.
_FOLD = 64


def chunks(n: int) -> Iterator[slice]:
    return (slice(start, start + _ROWS) for start in range(0, n, _ROWS))


def inner(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """`left' right`, in double precision."""
    total = np.zeros((left.shape[1], right.shape[1]))
    dtype = np.result_type(left, right)
    for rows in chunks(len(left)):
        total += left[rows].astype(dtype, copy=False).T @ right[rows].astype(dtype, copy=False)
    return total


def subtract(target: np.ndarray, columns: np.ndarray, coefficients: np.ndarray) -> None:
    """Take `columns @ coefficients` from `target`, in place."""
    if not columns.shape[1]:
        return
    coefficients = coefficients.astype(np.result_type(target, columns))
    buffer = np.empty_like(target[:_ROWS], coefficients.dtype)
    for rows in chunks(len(target)):
        part = target[rows]
        part -= np.matmul(columns[rows], coefficients, out=buffer[: len(part)])


def by_rows(columns: np.ndarray, dtype: type) -> np.ndarray:
    """A copy in which each row is contiguous, as a sparse product needs."""
    result: np.ndarray = np.empty(columns.shape, dtype)
    for rows in chunks(len(columns)):
        result[rows] = columns[rows]
    return result


def side_by_side(parts: Sequence[np.ndarray]) -> np.ndarray:
    """All these columns in single precision, each contiguous."""
    result = np.empty((len(parts[0]), sum(part.shape[1] for part in parts)), np.float32, "F")
    return np.concatenate(parts, axis=1, out=result)


def column_dots(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Each column's dot product."""
    total = np.zeros(left.shape[1])
    for a, b in _folded(left, right):
        total += np.einsum("ij,ij->j", a, b).reshape(-1, len(total)).sum(axis=0, dtype=np.float64)
    return total


def add_multiples(target: np.ndarray, columns: np.ndarray, factors: np.ndarray) -> None:
    """Add to each column of `target` that of `columns` times its factor, in place."""
    repeated = np.tile(factors.astype(target.dtype), _FOLD)
    for part, added in _folded(target, columns):
        part += added * repeated[: part.shape[1]]


def _folded(left: np.ndarray, right: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Views of the same rows of both, with `_FOLD` rows side by side where they are contiguous."""
    n, width = left.shape
    whole = n - n % _FOLD if left.flags.c_contiguous and right.flags.c_contiguous else 0
    for start in range(0, whole if width else 0, 2 * _ROWS):
        rows = slice(start, min(start + 2 * _ROWS, whole))
        yield left[rows].reshape(-1, _FOLD * width), right[rows].reshape(-1, _FOLD * width)
    for start in range(whole, n if width else 0, _ROWS):
        yield left[start : start + _ROWS], right[start : start + _ROWS]
