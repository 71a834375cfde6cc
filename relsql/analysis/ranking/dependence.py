"""The model of a label's dependence, fitted once, that every feature is then tested against."""

import logging
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.special import ndtri

from relsql import progress
from relsql.analysis.ranking.structure import Group, Structure
from relsql.analysis.study import Study
from relsql.arguments import Rng
from relsql.errors import DataError
from relsql.stats.mixed.covariates import explained
from relsql.stats.mixed.model import NullModel
from relsql.stats.mixed.reml import check_fit, fit_dependence

MIN_OBJECTS = 20
MIN_CLASS = 5
MAX_CLASSES = 50

# The objects that must be left over once each covariate has taken one.
_MIN_SPARE = 10
# Simulated labels cost a solve each, so small data gets more.
# For the fit and for the tests: (cells to spend, fewest, most).
_SIMULATIONS = (2**20, 8, 32), (2**23, 48, 256)

logger = logging.getLogger("relsql")


class TooLittleData(DataError):
    """The labelled objects cannot support the model."""


class Dependence:
    """One model for each of `targets`: the classes tested against the rest, or None for a numeric label."""

    def __init__(self, study: Study, structure: Structure, rng: Rng) -> None:
        self.study, self.structure = study, structure
        _check_size(study, structure.covariates)
        fit_seed, test_seed = np.random.default_rng(rng).integers(2**62, size=2).tolist()
        fits, tests = (min(max(cells // len(study), fewest), most) for cells, fewest, most in _SIMULATIONS)
        labels = {
            target: label for target, label in _targets(study) if not explained(label, structure.covariates)
        }
        if not labels:
            raise TooLittleData(
                f"Nothing is left to explain: {study.label.text} follows exactly from `given` and from the "
                "numbers of links. Remove from `given` what the label is made of."
            )
        check_fit(structure.shared_terms, structure.covariates, fits, len(labels))
        self.targets, self._models = list(labels), []
        with progress.task("Fitting the label's dependence", len(labels)) as advance:
            for label in labels.values():
                covariance = fit_dependence(
                    label, structure.shared_terms, structure.communities, structure.covariates, fits, fit_seed
                )
                self._models.append(NullModel(label, covariance, structure.covariates, tests, test_seed))
                advance(1)
        self._reduced: tuple[tuple[Group, ...], list[NullModel]] = (), self._models

    def models(self, without: tuple[Group, ...] = ()) -> list[NullModel]:
        """The models, or the same without some covariates. Only the latest of those are kept."""
        if without and without != self._reduced[0]:
            span = self.structure.span(without)
            self._reduced = without, [model.with_fewer(span) for model in self._models]
        return self._reduced[1] if without else self._models


def _check_size(study: Study, covariates: np.ndarray) -> None:
    n, width = covariates.shape
    if n < (needed := max(MIN_OBJECTS, width + _MIN_SPARE)):
        raise TooLittleData(
            f"Too few labelled objects: {n} of type {study.label.type.name} have a value for "
            f"{study.label.text}, and this model needs at least {needed}."
        )


def _targets(study: Study) -> Iterator[tuple[Any, np.ndarray]]:
    if study.classes is None:
        yield None, normal_scores(study.y)
        return
    counts = np.bincount(study.y)
    common = [code for code in np.argsort(-counts, kind="stable") if counts[code] >= MIN_CLASS]
    if len(common) < 2:
        raise TooLittleData(
            f"Too few labelled objects: {study.label.text} needs two classes with at least {MIN_CLASS} "
            f"objects each, and its second largest has {np.sort(counts)[-2]}."
        )
    tested = [1] if len(counts) == 2 else sorted(common[:MAX_CLASSES])
    if 2 < len(counts) > len(tested):
        logger.warning(
            "Of the label's %d classes, the %d largest are each tested against the rest.",
            len(counts),
            len(tested),
        )
    for code in tested:
        yield study.classes[code], (study.y == code).astype(np.float64)


def normal_scores(values: np.ndarray) -> np.ndarray:
    """The normal quantile of each value's mean rank, so that no tail of the label can dominate a test."""
    _, position, counts = np.unique(values, return_inverse=True, return_counts=True)
    return ndtri((np.cumsum(counts) - counts / 2) / len(values))[position]
