"""The score test of features against a fitted model of one label.

With g the part of a feature that the covariates leave, the score is `g' P y`. Its variance is the greater of
`g' P g`, which the model implies, and a sandwich over hubs, which holds where the model does not.
"""

from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha1
from itertools import groupby
from typing import NamedTuple

import numpy as np
from scipy.special import log_ndtr, stdtr

from relsql.stats.mixed.covariance import Covariance, Term, column_dots
from relsql.stats.mixed.covariates import new_directions
from relsql.stats.mixed.sandwich import sandwich
from relsql.stats.mixed.solver import Precision

_LABEL_TOLERANCE = 1e-6
# A feature of which the covariates leave less than this share, such as a sum of years, only restates them.
_LEAST_LEFT = 1e-3
_KEPT_CONTROL_CELLS = 2**24


@dataclass(frozen=True, eq=False)
class Control:
    """Covariates of some features alone, as objects by columns. Equal ones are solved once."""

    columns: np.ndarray

    @cached_property
    def key(self) -> bytes:
        return sha1(np.ascontiguousarray(self.columns).data, usedforsecurity=False).digest()


@dataclass(frozen=True)
class Setting:
    """How to test a feature: what it is adjusted for, and the terms whose hubs it may come from."""

    origins: tuple[Term, ...]
    controls: tuple[Control, ...] = ()


class Scores(NamedTuple):
    """One entry a feature. Where the covariates explain a feature, its entries are NaN."""

    z: np.ndarray
    log_p: np.ndarray
    slope: np.ndarray
    standard_error: np.ndarray


class NullModel:
    """A label with its fitted covariance and its orthonormal covariates."""

    def __init__(
        self, label: np.ndarray, covariance: Covariance, covariates: np.ndarray, simulations: int, seed: int
    ) -> None:
        self.label, self.covariance = label, covariance
        self._simulations, self._seed = simulations, seed
        self._adjust_for(covariates, Precision(covariance, covariates[:, :0]).times(covariates))

    def with_fewer(self, covariates: np.ndarray) -> "NullModel":
        """The same label and variances, with covariates that lie in the span of these."""
        model = copy(self)
        model._adjust_for(covariates, self._weighted @ (self._basis.T @ covariates))
        return model

    def _adjust_for(self, covariates: np.ndarray, weighted: np.ndarray) -> None:
        """`weighted` is the inverse of S times the covariates."""
        self._basis, self._weighted = covariates, weighted.astype(np.float32)
        exact = Precision(self.covariance, covariates, _LABEL_TOLERANCE)
        self._residual = exact.times(self.label[:, None]).astype(np.float32)
        self._covariates, self._coefficients = _projection(covariates, weighted)
        self._precision = Precision(self.covariance, self._covariates)
        self._solved: dict[bytes, tuple[np.ndarray, np.ndarray]] = {}
        self._null_residuals: np.ndarray | None = None

    def test(self, features: np.ndarray, settings: Sequence[Setting], *, exact: bool) -> Scores:
        """Test standardised columns, each in its own setting.

        `exact` costs a solve for each column. Otherwise `g' P g` is the mean square of the scores against
        labels simulated from the model, which takes one matrix product and makes the ratio Student's t.
        """
        left, products = self._adjusted(features, settings)
        testable = column_dots(left, left) > _LEAST_LEFT * column_dots(features, features)
        if exact:
            information = column_dots(left, self._precision.times(left))
        else:
            if self._null_residuals is None:
                self._null_residuals = self._simulated()
            null_scores = self._null_residuals.T @ left
            information = column_dots(null_scores, null_scores) / self._simulations
        information = np.where(testable, information, np.nan)
        score = products.sum(axis=0, dtype=np.float64)
        variance = information.copy()
        for origins, run in _runs([setting.origins for setting in settings]):
            variance[run] = np.maximum(variance[run], sandwich(left[:, run], products[:, run], origins))
        z = score / np.sqrt(variance)
        log_p = np.log(2) + log_ndtr(-np.abs(z))
        if not exact:
            tail = 2 * stdtr(self._simulations, -np.abs(score) / np.sqrt(information))
            log_p = np.maximum(log_p, np.log(np.maximum(tail, np.finfo(float).tiny)))
        return Scores(z, log_p, score / information, np.sqrt(variance) / information)

    def _simulated(self) -> np.ndarray:
        rng, count = np.random.default_rng(self._seed), self._simulations
        residuals = np.empty((len(self.label), count), np.float32)
        for start in range(0, count, 16):
            simulated = self.covariance.simulate(min(16, count - start), rng)
            residuals[:, start : start + 16] = self._precision.times(simulated)
        return residuals

    def _adjusted(self, features: np.ndarray, settings: Sequence[Setting]) -> tuple[np.ndarray, np.ndarray]:
        """Each feature less its generalised least-squares fit, and that times the label's residual."""
        self._solve_controls([control for setting in settings for control in setting.controls])
        left = np.array(features, order="C")
        residuals = []
        for controls, run in _runs([setting.controls for setting in settings]):
            residual = self._residual
            if controls:
                columns, solved = map(
                    np.hstack, zip(*(self._solved[each.key] for each in controls), strict=True)
                )
                columns, coefficients = _projection(columns, solved)
                left[:, run] -= columns @ (coefficients.T @ left[:, run])
                residual = residual - coefficients @ (columns.T @ residual)
            residuals.append((run, residual))
        products = self._covariates @ (self._coefficients.T @ left)
        left -= products
        for run, residual in residuals:
            np.multiply(left[:, run], residual, out=products[:, run])
        return left, products

    def _solve_controls(self, controls: Sequence[Control]) -> None:
        """Have each control's new directions, and P times them, at hand."""
        wanted = {control.key: control for control in controls}
        if sum(columns.size for columns, _ in self._solved.values()) > _KEPT_CONTROL_CELLS:
            self._solved = {key: pair for key, pair in self._solved.items() if key in wanted}
        new = {
            key: new_directions(control.columns, self._basis).astype(np.float32)
            for key, control in wanted.items()
            if key not in self._solved
        }
        if new:
            solved = self._precision.times(np.hstack(list(new.values())))
            parts = np.hsplit(solved, np.cumsum([columns.shape[1] for columns in new.values()])[:-1])
            self._solved |= {key: (new[key], part) for key, part in zip(new, parts, strict=True)}


def _projection(columns: np.ndarray, weighted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The columns, and the weights whose product with a vector gives its coefficients on them.

    The product is not made symmetric, so the columns are removed exactly though `weighted` is approximate.
    """
    cutoff = 1e-10 if columns.dtype == np.float64 else 1e-5
    inverse = np.linalg.pinv((columns.T @ weighted).astype(np.float64), cutoff).astype(weighted.dtype)
    return columns.astype(np.float32, copy=False), (weighted @ inverse).astype(np.float32, copy=False)


def _runs(items: Sequence[tuple]) -> Iterator[tuple[tuple, slice]]:
    """Each stretch of equal items, with its positions."""
    start = 0
    for item, run in groupby(items):
        stop = start + len(list(run))
        yield item, slice(start, stop)
        start = stop
