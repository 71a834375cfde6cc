"""Columns for a linear model: on one scale, with nothing missing, and with a column for each level."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from relsql.models.inputs import LabelledMatrix

_KNOTS = 17
_BEYOND = 0.25
_MOST_LEVELS = 30


@dataclass(frozen=True)
class Curve:
    """A broken line through `knots` and `values`, flat beyond them, as a function of one column."""

    column: int
    knots: Sequence[float]
    values: Sequence[float]
    if_missing: float

    def __call__(self, X: np.ndarray) -> np.ndarray:
        x = X[:, self.column]
        return np.where(np.isnan(x), self.if_missing, np.interp(x, self.knots, self.values))


def terms_of(examples: LabelledMatrix, *, ranks: bool) -> list[Curve]:
    """Centred terms. With `ranks` a number becomes its rank, which tames long tails; else it is scaled."""
    terms, gaps = list[Curve](), set[int]()
    for column, x in enumerate(examples.X.T):
        missing = np.isnan(x)
        known, share = x[~missing], float(missing.mean())
        if len(known) and known.min() < known.max():
            if n_levels := examples.n_levels[column]:
                terms += _levels(column, known, min(n_levels, _MOST_LEVELS), len(x))
            else:
                terms.append(_ranked(column, known) if ranks else _scaled(column, known))
        # The features of one link are all missing together, and one term can say so.
        if 0 < share < 1 and (pattern := hash(missing.tobytes())) not in gaps:
            gaps.add(pattern)
            terms.append(Curve(column, [0.0], [-2 * share], 2 - 2 * share))
    return terms


def design(terms: Sequence[Curve], X: np.ndarray) -> np.ndarray:
    """Rows by terms."""
    columns = np.empty((len(X), len(terms)), np.float32, order="F")
    for place, term in enumerate(terms):
        columns[:, place] = term(X)
    return columns


def _levels(column: int, known: np.ndarray, n_levels: int, n_rows: int) -> Iterator[Curve]:
    shares = np.bincount(known.astype(int))[:n_levels] / n_rows
    for level in np.flatnonzero(shares).tolist():
        off = -2 * float(shares[level])
        yield Curve(column, [level - 1, level, level + 1], [off, off + 2, off], off)


def _ranked(column: int, known: np.ndarray) -> Curve:
    ordered = np.sort(known)
    knots = np.unique(ordered[np.linspace(0, len(known) - 1, _KNOTS).astype(int)])
    ranks = (ordered.searchsorted(knots) + ordered.searchsorted(knots, "right")) / (2 * len(known))
    # A uniform rank has variance 1/12.
    return Curve(column, knots.tolist(), (np.sqrt(12) * (ranks - 0.5)).tolist(), 0.0)


def _scaled(column: int, known: np.ndarray) -> Curve:
    least, most = float(known.min()), float(known.max())
    # A total that grows with time passes its old range, and the line should follow it some way.
    knots = np.array([least, most]) + _BEYOND * (most - least) * np.array([-1, 1])
    values = (knots - known.mean(dtype=float)) / known.std(dtype=float)
    return Curve(column, knots.tolist(), values.tolist(), 0.0)
