"""Columns that describe how an object is linked. Aggregates of pure noise follow them, and so may a label."""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtri

from relsql.stats import workspace
from relsql.stats.chunked import inner, subtract
from relsql.stats.mixed.bases import hats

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
        return np.array([counts, counts > 0], np.float32).T
    logs, bins = np.log1p(counts), min(units // _UNITS_A_STEP, _MAX_STEPS)
    cuts = np.unique([0, 1, *np.sort(counts)[np.arange(1, bins) * len(counts) // max(bins, 1)]])
    steps = (counts > cut for cut in cuts[cuts < counts.max()])
    return np.array([counts, logs, logs**2, *steps], np.float32).T


def curve_columns(values: np.ndarray, most_intervals: float = np.inf) -> np.ndarray:
    """A curve in a number: hats on its normal scores, and the number itself. Rows with NaN get zeros.

    A few steps are not enough. What they leave of a skewed confounder makes everything that follows it hold.
    """
    known, positions = ~np.isnan(values), np.full(len(values), np.nan)
    scores = normal_scores(values[known])
    positions[known] = (scores - scores.min()) / np.ptp(scores)
    intervals = int(min(np.ceil(2 * len(scores) ** 0.25), most_intervals))
    return np.column_stack([hats(positions, intervals).astype(np.float32).toarray(), np.nan_to_num(values)])


def normal_scores(values: np.ndarray) -> np.ndarray:
    """The normal quantile of each value's mean rank, so that no tail can dominate a test."""
    _, position, counts = np.unique(values, return_inverse=True, return_counts=True)
    return ndtri((np.cumsum(counts) - counts / 2) / len(values))[position]


def hub_size_columns(sizes: np.ndarray, n_hubs: int) -> np.ndarray:
    """The logarithm of the mean size of an object's hubs, and its square. NaN counts as the average."""
    linked = ~np.isnan(sizes)
    logs = np.log(sizes[linked])
    columns = np.zeros((len(sizes), 1 if n_hubs < FEW_HUBS else 2))
    if len(logs) and np.ptp(logs) > 1e-9:
        powers = logs[:, None] ** np.arange(1, columns.shape[1] + 1)
        columns[linked] = powers - powers.mean(axis=0)
    return columns


def new_directions(columns: np.ndarray, basis: np.ndarray, span: np.ndarray | None = None) -> np.ndarray:
    """An orthonormal basis for what `columns` add to the orthonormal `basis`, which spans the constant.

    With `span`, it is what they add to `basis @ span`.
    """
    columns = _unit(columns).astype(basis.dtype, copy=False)
    along = inner(basis, columns)
    subtract(columns, basis, along if span is None else span @ (span.T @ along))
    return _orthonormal(columns).astype(basis.dtype, copy=False)


def with_intercept(n: int, *groups: np.ndarray) -> np.ndarray:
    """An orthonormal basis for the constant and these groups of columns."""
    basis, width = workspace.array((n, 1 + sum(each.shape[1] for each in groups)), np.float64), 1
    basis[:, 0] = n**-0.5
    for columns in groups:
        added = new_directions(columns, basis[:, :width])
        basis[:, width : width + added.shape[1]] = added
        width += added.shape[1]
    return basis[:, :width]


def explained(column: np.ndarray, basis: np.ndarray) -> bool:
    """Whether a column lies in the span of an orthonormal basis that spans the constant."""
    return not new_directions(column[:, None], basis).size


def coordinates(columns: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """The columns that vary, in terms of `with_intercept`'s basis, once centred and scaled."""
    return inner(basis, _unit(columns).astype(basis.dtype, copy=False))


def span_of(width: int, groups: Sequence[np.ndarray]) -> np.ndarray:
    """`with_intercept`, for groups that are given by their `coordinates`, and in those terms itself."""
    span = np.eye(width, 1)
    for columns in groups:
        span = np.hstack([span, _orthonormal(columns - span @ (span.T @ columns))])
    return span


def _unit(columns: np.ndarray) -> np.ndarray:
    """The columns that vary, with mean 0 and length 1."""
    rows = np.array(columns.T, np.float64, order="C")
    if not (varies := np.ptp(rows, axis=1) > 0).all():
        rows = rows[varies]
    rows -= rows.mean(axis=1, keepdims=True)
    rows /= np.sqrt(np.vecdot(rows, rows))[:, None]
    return rows.T


def _orthonormal(columns: np.ndarray) -> np.ndarray:
    """A basis for what is left of columns that had length 1."""
    rows = columns.T.astype(np.float64, copy=False)
    values, vectors = np.linalg.eigh(rows @ rows.T)
    kept = values > _EXPLAINED
    return ((vectors[:, kept] / np.sqrt(values[kept])).T @ rows).T
