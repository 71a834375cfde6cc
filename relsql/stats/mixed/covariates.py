"""Columns that describe how an object is linked. Aggregates of pure noise follow them, and so may a label."""

import numpy as np

# Under this many hubs, a path's hubs cannot spare more than one covariate, nor estimate a variance alone.
FEW_HUBS = 10
# A column is explained by others when they leave less than this share of its sum of squares.
_EXPLAINED = 1e-7

_UNITS_A_STEP = 100
_MAX_STEPS = 8


def count_columns(counts: np.ndarray, units: int) -> np.ndarray:
    """A curve in a count, as flexible as `units` independent objects or hubs can afford.

    It has the count, its logarithm and that squared, and steps after 0, after 1 and at quantiles.
    """
    if units < FEW_HUBS:
        return np.column_stack([counts, counts > 0])
    logs, bins = np.log1p(counts), min(units // _UNITS_A_STEP, _MAX_STEPS)
    cuts = np.unique([0, 1, *np.sort(counts)[np.arange(1, bins) * len(counts) // max(bins, 1)]])
    return np.column_stack([counts, logs, logs**2, counts[:, None] > cuts[cuts < counts.max()]])


def hub_size_columns(sizes: np.ndarray, n_hubs: int) -> np.ndarray:
    """The logarithm of the mean size of an object's hubs, and its square. NaN counts as the average."""
    linked = ~np.isnan(sizes)
    logs = np.log(sizes[linked])
    columns = np.zeros((len(sizes), 1 if n_hubs < FEW_HUBS else 2))
    if len(logs) and np.ptp(logs) > 1e-9:
        powers = logs[:, None] ** np.arange(1, columns.shape[1] + 1)
        columns[linked] = powers - powers.mean(axis=0)
    return columns


def new_directions(columns: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """An orthonormal basis for what `columns` add to the orthonormal `basis`, which spans the constant."""
    columns = np.array(columns, np.float64, order="F")
    columns = columns[:, np.ptp(columns, axis=0) > 0]
    columns -= columns.mean(axis=0)
    columns /= np.linalg.norm(columns, axis=0)
    columns -= basis @ (basis.T @ columns)
    values, vectors = np.linalg.eigh(columns.T @ columns)
    kept = values > _EXPLAINED
    return columns @ (vectors[:, kept] / np.sqrt(values[kept]))


def with_intercept(n: int, *groups: np.ndarray) -> np.ndarray:
    """An orthonormal basis for the constant and these groups of columns."""
    basis = np.full((n, 1), n**-0.5)
    for columns in groups:
        basis = np.hstack([basis, new_directions(columns, basis)])
    return basis


def explained(column: np.ndarray, basis: np.ndarray) -> bool:
    """Whether a column lies in the span of an orthonormal basis that spans the constant."""
    return not new_directions(column[:, None], basis).size
