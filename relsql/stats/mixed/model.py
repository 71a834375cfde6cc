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

from relsql.stats import workspace
from relsql.stats.chunked import chunks, column_dots, inner, side_by_side
from relsql.stats.mixed.covariance import Covariance, Term
from relsql.stats.mixed.covariates import new_directions
from relsql.stats.mixed.sandwich import sandwich
from relsql.stats.mixed.solver import Precision, Projection
from relsql.stats.scores import column_sums

# A feature of which the covariates leave less than this share, such as a sum of years, only restates them.
_LEAST_LEFT = 1e-3
_SIMULATIONS_A_DRAW = 16


@dataclass(frozen=True, eq=False)
class Control:
    """Covariates of some features alone, as objects by columns. Equal ones are solved once."""

    columns: np.ndarray

    @cached_property
    def key(self) -> bytes:
        return sha1(np.ascontiguousarray(self.columns.T).data, usedforsecurity=False).digest()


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
        weighted = workspace.array(covariates.shape, np.float32)
        Precision(covariance, covariates[:, :0]).times(covariates, out=weighted)
        self._adjust_for(Projection(covariates, weighted), Precision(covariance, covariates), None)

    def with_fewer(self, span: np.ndarray) -> "NullModel":
        """The same label and variances, with the covariates `covariates @ span`. No large array is copied."""
        model = copy(self)
        model._adjust_for(self._projection.within(span), self._precision.within(span), span)
        return model

    def _adjust_for(self, projection: Projection, precision: Precision, span: np.ndarray | None) -> None:
        self._projection, self._precision, self._span = projection, precision, span
        self._residual = precision.times_closely(self.label).astype(np.float32)
        self._solved: dict[bytes, tuple[np.ndarray, np.ndarray]] = {}
        self._null_residuals: np.ndarray | None = None

    def prepare(self, settings: Sequence[Setting], *, exact: bool, keep: int = 0) -> None:
        """Do at once the solves that tests in these settings share. Threads may then run those tests.

        Earlier controls are dropped once they take more than `keep` bytes.
        """
        wanted = {control.key for setting in settings for control in setting.controls}
        if sum(2 * columns.nbytes for columns, _ in self._solved.values()) > keep:
            self._solved = {key: pair for key, pair in self._solved.items() if key in wanted}
        self._solve_controls(settings)
        if not exact:
            self._simulated()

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
            null_scores = inner(self._simulated(), left)
            information = column_dots(null_scores, null_scores) / self._simulations
        information = np.where(testable, information, np.nan)
        score = products.sum(axis=0, dtype=np.float64)
        variance = information.copy()
        for origins, run in _runs([setting.origins for setting in settings]):
            variance[run] = np.maximum(variance[run], sandwich(left[:, run], products[:, run], origins))
        z = score / np.sqrt(variance)
        log_p = np.log(2) + log_ndtr(-np.abs(z))
        if not exact:
            log_p = np.maximum(log_p, self._log_tail(score, information))
        return Scores(z, log_p, score / information, np.sqrt(variance) / information)

    def least_log_p(self, features: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """What `test`, when not exact and with no controls, can at the least give as `log_p`.

        The features are true or false, and known on `rows` alone. With no covariate to remove and no
        sandwich, this costs a small part of a test.
        """
        null, means = self._simulated(), (column_sums(features) / max(len(rows), 1)).astype(np.float32)
        scores = np.zeros((1 + self._simulations, features.shape[1]))
        for part in chunks(len(rows)):
            centred = features[part] - means
            scores[:1] += self._residual[rows[part]].T @ centred
            scores[1:] += null.take(rows[part], axis=0).T @ centred
        with np.errstate(divide="ignore", invalid="ignore"):
            return self._log_tail(scores[0], np.square(scores[1:]).mean(axis=0))

    def _log_tail(self, score: np.ndarray, information: np.ndarray) -> np.ndarray:
        tail = 2 * stdtr(self._simulations, -np.abs(score) / np.sqrt(information))
        return np.log(np.maximum(tail, np.finfo(float).tiny))

    def _simulated(self) -> np.ndarray:
        """P times labels that are simulated from the model."""
        if self._null_residuals is None:
            rng, count = np.random.default_rng(self._seed), self._simulations
            labels = workspace.array((len(self.label), count), np.float32, "C")
            for start in range(0, count, _SIMULATIONS_A_DRAW):
                part = labels[:, start : start + _SIMULATIONS_A_DRAW]
                part[:] = self.covariance.simulate(part.shape[1], rng)
            self._null_residuals = self._precision.times(labels, out=labels)
        return self._null_residuals

    def _adjusted(self, features: np.ndarray, settings: Sequence[Setting]) -> tuple[np.ndarray, np.ndarray]:
        """Each feature less its generalised least-squares fit, and that times the label's residual."""
        self._solve_controls(settings)
        left, products = np.array(features, order="F"), np.empty(features.shape, np.float32, order="F")
        for controls, run in _runs([setting.controls for setting in settings]):
            residual = self._residual
            if controls:
                pairs = [self._solved[each.key] for each in controls]
                columns, solved = pairs[0] if len(pairs) == 1 else map(side_by_side, zip(*pairs, strict=True))
                projection, residual = Projection(columns, solved, 1e-5), residual.copy()
                projection.remove(left[:, run])
                projection.remove_from_weighted(residual)
            products[:, run] = residual
        self._projection.remove(left)
        products *= left
        return left, products

    def _solve_controls(self, settings: Sequence[Setting]) -> None:
        """Have each control's new directions, and P times them, at hand."""
        wanted = {each.key: each for setting in settings for each in setting.controls}
        if new := [control for key, control in wanted.items() if key not in self._solved]:
            basis = self._projection.covariates
            directions = workspace.each(
                lambda control: new_directions(control.columns, basis, self._span), new, len(basis)
            )
            solved = side_by_side(directions)
            self._precision.times(solved, out=solved)
            parts = np.hsplit(solved, np.cumsum([columns.shape[1] for columns in directions])[:-1])
            for control, columns, part in zip(new, directions, parts, strict=True):
                self._solved[control.key] = columns.astype(np.float32, copy=False), part.copy("F")


def _runs(items: Sequence[tuple]) -> Iterator[tuple[tuple, slice]]:
    """Each run of equal items, with its positions."""
    for item, run in groupby(range(len(items)), items.__getitem__):
        positions = list(run)
        yield item, slice(positions[0], positions[-1] + 1)
