"""The score test of features against a fitted model of one label.

With g the part of a feature that the covariates leave, the score is `U = g' P y`, and the model gives it the
variance `V = g' P g`. A feature's p-value is the greater of the model's and a guard's, which holds where the
model does not: a sandwich over hubs or, for a rare feature, a saddlepoint tail.
"""

from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

import numpy as np
from scipy.special import log_ndtr, ndtri_exp

from relsql.stats import workspace
from relsql.stats.chunked import by_rows, chunks, column_dots, inner
from relsql.stats.mixed.controls import Control, SolvedControls
from relsql.stats.mixed.covariance import Covariance, Term
from relsql.stats.mixed.rare import RareTail, carriers
from relsql.stats.mixed.reml import average_information
from relsql.stats.mixed.sandwich import corrected_log_p, follows, sandwich
from relsql.stats.mixed.solver import Precision, Projection
from relsql.stats.mixed.variance_tests import log_p_of_score, log_p_of_term
from relsql.stats.p_values import log_t_tail
from relsql.stats.scores import column_sums

# A feature of which the covariates leave less than this share, such as a sum of years, only restates them.
_LEAST_LEFT = 1e-3
# Under this z by the model, a feature is of no interest whatever a guard would say.
_PROMISING = 1.5
_SIMULATIONS_A_DRAW = 16


@dataclass(frozen=True)
class Setting:
    """How to test a feature: what it is adjusted for, and the terms whose hubs it may come from."""

    origins: tuple[Term, ...]
    controls: tuple[Control, ...] = ()


class Scores(NamedTuple):
    """One entry a feature. Where the covariates explain a feature, its entries are NaN.

    `model_z` is `U / sqrt(V)`, with no guard. `share` is how much of the label's variance at the feature's
    own level, such as between studios, it explains; a quick test leaves that NaN.
    """

    z: np.ndarray
    log_p: np.ndarray
    slope: np.ndarray
    model_z: np.ndarray
    share: np.ndarray


class NullModel:
    """A label with its fitted covariance and its orthonormal covariates."""

    def __init__(
        self, label: np.ndarray, covariance: Covariance, covariates: np.ndarray, simulations: int, seed: int
    ) -> None:
        self.label, self.covariance = label, covariance
        self._simulations, self._seed = simulations, seed
        self._binary = bool(((label == 0) | (label == 1)).all())
        self._always: tuple[Control, ...] = ()
        # REML's information, which belongs to the variances, and so is shared with every copy.
        self._information: list[np.ndarray] = []
        weighted = workspace.array(covariates.shape, np.float32)
        Precision(covariance, covariates[:, :0]).times(covariates, out=weighted)
        self._adjust_for(Projection(covariates, weighted), Precision(covariance, covariates), None)

    def with_fewer(self, span: np.ndarray) -> "NullModel":
        """The same label and variances, with the covariates `covariates @ span`. No large array is copied."""
        self._average_information()
        model = copy(self)
        model._adjust_for(self._projection.within(span), self._precision.within(span), span)
        return model

    def with_more(self, controls: tuple[Control, ...]) -> "NullModel":
        """The same label and variances, with these covariates too. Every solve so far is shared."""
        model = copy(self)
        model._always = controls
        return model

    def _adjust_for(self, projection: Projection, precision: Precision, span: np.ndarray | None) -> None:
        self._projection, self._precision, self._span = projection, precision, span
        self.residual = precision.times_closely(self.label).astype(np.float32)
        self._controls = SolvedControls(precision, projection.covariates, span)
        self._lazy: dict = {}

    def prepare(self, settings: Sequence[Setting], *, exact: bool, keep: int = 0) -> None:
        """Do at once the solves that tests in these settings share. Threads may then run those tests.

        Earlier controls are dropped once they take more than `keep` bytes.
        """
        self._controls.solve([*self._always, *(each for one in settings for each in one.controls)], keep)
        self._average_information()
        if not exact:
            self._residuals()

    def test(self, features: np.ndarray, settings: Sequence[Setting], *, exact: bool) -> Scores:
        """Test standardised columns, each in its own setting.

        `exact` costs a solve for each column. Otherwise V is the mean square of the scores against labels
        simulated from the model, which takes one matrix product, and the guard is the plain sandwich.
        """
        return (self._test_exactly if exact else self._test_quickly)(features, settings)

    def test_term(self, term: Term) -> float:
        """The log p-value that the label has no variance between the hubs of a term that the model lacks."""
        return log_p_of_term(term, self.residual, self._precision, np.random.default_rng(self._seed))

    def least_log_p(self, features: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """What `test`, when not exact and with no controls, can at the least give as `log_p`.

        The features are true or false, and known on `rows` alone. With no covariate to remove and no
        sandwich, this costs a small part of a test.
        """
        residuals, means = self._residuals(), (column_sums(features) / max(len(rows), 1)).astype(np.float32)
        scores = np.zeros((residuals.shape[1], features.shape[1]))
        for part in chunks(len(rows)):
            scores += residuals.take(rows[part], axis=0).T @ (features[part] - means)
        with np.errstate(divide="ignore", invalid="ignore"):
            return log_t_tail(scores[0] / np.sqrt(np.square(scores[1:]).mean(axis=0)), self._simulations)

    def _test_quickly(self, features: np.ndarray, settings: Sequence[Setting]) -> Scores:
        # Every residual is orthogonal to the covariates, so they need not be taken out of the features.
        scores, along = inner(self._residuals(), features), inner(self._projection.covariates, features)
        explained = np.square(along if self._span is None else self._span.T @ along).sum(axis=0)
        for controls, run in _runs([setting.controls for setting in settings]):
            if adjustment := self._controls.adjustment(controls + self._always):
                scores[:, run] -= adjustment.scores(self._residuals(), features[:, run])
                explained[run] += adjustment.explained(features[:, run])
        testable = explained < (1 - _LEAST_LEFT) * column_dots(features, features)
        score, information = scores[0], np.where(testable, np.square(scores[1:]).mean(axis=0), np.nan)
        model_z, variance = score / np.sqrt(information), information.copy()
        if len(chosen := np.flatnonzero(np.abs(model_z) > _PROMISING)):
            own = [settings[each] for each in chosen.tolist()]
            left, residuals = self._adjusted(features[:, chosen], own)
            residuals *= left
            for origins, run in _runs([setting.origins for setting in own]):
                guard = sandwich(left[:, run], residuals[:, run], origins)
                variance[chosen[run]] = np.maximum(variance[chosen[run]], guard)
        z = score / np.sqrt(variance)
        log_p = np.maximum(np.log(2) + log_ndtr(-np.abs(z)), log_t_tail(model_z, self._simulations))
        return Scores(z, log_p, score / information, model_z, np.full(len(z), np.nan))

    def _test_exactly(self, features: np.ndarray, settings: Sequence[Setting]) -> Scores:
        left, products = self._adjusted(features, settings)
        testable = column_dots(left, left) > _LEAST_LEFT * column_dots(features, features)
        solved = self._precision.loosely().times(left)
        score, information = (
            column_dots(left, products),
            np.where(testable, column_dots(left, solved), np.nan),
        )
        model_z, slope = score / np.sqrt(information), score / information
        variances = self.covariance.variances[:, None]
        parts = variances * np.array([term.squares(solved) for term in self.covariance.terms])
        relative = self._average_information() * variances * variances.T
        log_p, share = log_p_of_score(score, information, parts, relative)
        chosen = np.flatnonzero(np.abs(model_z) > _PROMISING)
        left, products, solved = (each.take(chosen, axis=1) for each in (left, products, solved))
        products -= solved * slope[chosen].astype(np.float32)
        products *= left
        solved *= left / information[chosen].astype(np.float32)
        for origins, run in _runs([settings[each].origins for each in chosen.tolist()]):
            followed, own, width = (
                follows(left[:, run], origins),
                chosen[run],
                self._projection.covariates.shape[1],
            )
            guard = corrected_log_p(score[own], products[:, run], solved[:, run], origins, followed, width)
            # Carriers that share hubs are left to the sandwich, since the saddlepoint takes them one by one.
            for each in np.flatnonzero(~followed.any(axis=0) & self._binary):
                guard[each] = self._rare_log_p(features[:, own[each]], model_z[own[each]], guard[each])
            log_p[own] = np.maximum(log_p[own], guard)
        return Scores(-np.sign(score) * ndtri_exp(log_p - np.log(2)), log_p, slope, model_z, share)

    def _rare_log_p(self, feature: np.ndarray, z: float, otherwise: float) -> float:
        if (rows := carriers(feature)) is None:
            return otherwise
        if "rare" not in self._lazy:
            self._lazy["rare"] = RareTail(self.label, self.residual[:, 0], self._precision, self._seed + 1)
        return self._lazy["rare"].log_p(rows, z * np.sign(feature[rows[0]]))

    def _average_information(self) -> np.ndarray:
        if not self._information:
            self._information.append(average_information(self._precision, self._residual_given(())[:, 0]))
        return self._information[0]

    def _residuals(self) -> np.ndarray:
        """P times the label, and then times labels that are simulated from the model."""
        if "residuals" not in self._lazy:
            rng = np.random.default_rng(self._seed)
            residuals = workspace.array((len(self.label), 1 + self._simulations), np.float32, "C")
            residuals[:, :1], labels = self.residual, residuals[:, 1:]
            for start in range(0, self._simulations, _SIMULATIONS_A_DRAW):
                part = labels[:, start : start + _SIMULATIONS_A_DRAW]
                part[:] = self.covariance.simulate(part.shape[1], rng)
            self._precision.loosely().times(labels, out=labels)
            self._lazy["residuals"] = residuals
        return self._lazy["residuals"]

    def _residual_given(self, controls: tuple[Control, ...]) -> np.ndarray:
        adjustment = self._controls.adjustment(controls + self._always)
        return adjustment.residual(self.residual) if adjustment else self.residual

    def _adjusted(self, features: np.ndarray, settings: Sequence[Setting]) -> tuple[np.ndarray, np.ndarray]:
        """Each feature less its generalised least-squares fit, and beside it the label's residual."""
        left, residuals = by_rows(features, np.float32), np.empty(features.shape, np.float32)
        for controls, run in _runs([setting.controls for setting in settings]):
            if adjustment := self._controls.adjustment(controls + self._always):
                adjustment.remove(left[:, run])
            residuals[:, run] = self._residual_given(controls)
        self._projection.remove(left)
        return left, residuals


def _runs(items: Sequence[tuple]) -> Iterator[tuple[tuple, slice]]:
    """Each run of equal items, with its positions."""
    for item, run in groupby(range(len(items)), items.__getitem__):
        positions = list(run)
        yield item, slice(positions[0], positions[-1] + 1)
