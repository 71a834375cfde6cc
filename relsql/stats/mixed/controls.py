"""Covariates that only some features are adjusted for, added to a fitted model at one solve a column."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha1

import numpy as np

from relsql.stats import workspace
from relsql.stats.chunked import inner, side_by_side, subtract
from relsql.stats.mixed.covariates import new_directions
from relsql.stats.mixed.solver import Precision

_CUTOFF = 1e-5


@dataclass(frozen=True, eq=False)
class Control:
    """Covariates of some features alone, as rows by columns.

    Equal ones are solved once. `name` is for readers.
    """

    columns: np.ndarray
    name: str = ""

    @cached_property
    def key(self) -> bytes:
        return sha1(np.ascontiguousarray(self.columns.T).data, usedforsecurity=False).digest()


class Adjustment:
    """Several controls together. `parts` holds each one's new directions C, and `solved` P times them."""

    def __init__(self, parts: Sequence[np.ndarray], solved: Sequence[np.ndarray]) -> None:
        self._parts, self._solved = parts, solved
        self._inverse = np.linalg.pinv(np.hstack([_inner(parts, each) for each in solved]), _CUTOFF)
        self._plain_inverse = np.linalg.pinv(np.hstack([_inner(parts, each) for each in parts]), _CUTOFF)
        self._scores: np.ndarray | None = None

    def explained(self, columns: np.ndarray) -> np.ndarray:
        """How much of each column's sum of squares the controls account for."""
        along = _inner(self._parts, columns)
        return np.sum(along * (self._plain_inverse @ along), axis=0)

    def scores(self, residuals: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """The controls' part in `residuals' columns`. The residuals must be the same at each call."""
        if self._scores is None:
            self._scores = _inner(self._parts, residuals).T
        return self._scores @ self._coefficients(columns)

    def remove(self, columns: np.ndarray) -> None:
        """Take from each column its generalised least-squares fit."""
        _subtract(columns, self._parts, self._coefficients(columns))

    def residual(self, residual: np.ndarray) -> np.ndarray:
        """What `P y` becomes once the controls are among the covariates."""
        result = residual.copy()
        _subtract(result, self._solved, self._inverse @ _inner(self._parts, residual))
        return result

    def _coefficients(self, columns: np.ndarray) -> np.ndarray:
        return self._inverse.T @ _inner(self._solved, columns)


class SolvedControls:
    """The controls that one model has met. Its covariates are `basis`, or with a span, `basis @ span`."""

    def __init__(self, precision: Precision, basis: np.ndarray, span: np.ndarray | None) -> None:
        self._precision, self._basis, self._span = precision, basis, span
        self._solved: dict[bytes, tuple[np.ndarray, np.ndarray]] = {}
        self._together: dict[tuple[bytes, ...], Adjustment] = {}

    def solve(self, controls: Iterable[Control], keep: float = np.inf) -> None:
        """Have these at hand. The others are dropped if they take more than `keep` bytes."""
        wanted = {each.key: each for each in controls}
        if sum(2 * columns.nbytes for columns, _ in self._solved.values()) > keep:
            self._solved, self._together = (
                {key: self._solved[key] for key in wanted.keys() & self._solved},
                {},
            )
        if new := [control for key, control in wanted.items() if key not in self._solved]:
            directions = workspace.each(
                lambda control: new_directions(control.columns, self._basis, self._span),
                new,
                len(self._basis),
            )
            solved = side_by_side(directions)
            self._precision.times(solved, out=solved)
            parts = np.hsplit(solved, np.cumsum([columns.shape[1] for columns in directions])[:-1])
            for control, columns, part in zip(new, directions, parts, strict=True):
                self._solved[control.key] = columns.astype(np.float32, copy=False), part.copy("F")

    def adjustment(self, controls: Sequence[Control]) -> Adjustment | None:
        """None where the controls add nothing to the covariates."""
        self.solve(controls)
        keys = tuple(each.key for each in controls if self._solved[each.key][0].size)
        if keys and keys not in self._together:
            self._together[keys] = Adjustment(*zip(*map(self._solved.__getitem__, keys), strict=True))
        return self._together.get(keys)


def _inner(parts: Sequence[np.ndarray], columns: np.ndarray) -> np.ndarray:
    return np.vstack([inner(part, columns) for part in parts])


def _subtract(target: np.ndarray, parts: Sequence[np.ndarray], coefficients: np.ndarray) -> None:
    ends = np.cumsum([part.shape[1] for part in parts])
    for part, own in zip(parts, np.split(coefficients, ends[:-1]), strict=True):
        subtract(target, part, own)
