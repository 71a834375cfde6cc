"""The model of a label's dependence, fitted once, that every feature is then tested against."""

from collections.abc import Iterator
from copy import copy
from typing import Any

import numpy as np

from relsql import progress
from relsql.analysis.ranking.family import Family, Variant
from relsql.analysis.ranking.structure import Structure
from relsql.analysis.study import Study
from relsql.arguments import Rng
from relsql.errors import DataError
from relsql.stats.mixed.controls import Control
from relsql.stats.mixed.covariance import Covariance, Term
from relsql.stats.mixed.covariates import explained, new_directions, normal_scores
from relsql.stats.mixed.model import NullModel
from relsql.stats.mixed.reml import check_fit, fit_covariance
from relsql.stats.p_values import cauchy_combination
from relsql.tasks.visibility import tell

MIN_OBJECTS = 20
MIN_CLASS = 5
MAX_CLASSES = 50

# The objects that must be left over once each covariate has taken one.
_MIN_SPARE = 10
# Simulated labels cost a solve each, so small data gets more.
# For the fit and for the tests: (cells to spend, fewest, most).
_SIMULATIONS = (2**20, 8, 32), (2**23, 48, 256)


class TooLittleData(DataError):
    """The labelled objects cannot support the model."""


class Dependence:
    """One model for each of `targets`: the classes tested against the rest, or None for a numeric label.

    `fitted` holds the terms in which any of those labels has variance.
    """

    def __init__(self, study: Study, structure: Structure, rng: Rng) -> None:
        self.study, self.structure = study, structure
        _check_size(study, structure.covariates.basis)
        fit_seed, self._seed = np.random.default_rng(rng).integers(2**62, size=2).tolist()
        size = len(study) + structure.n_links // 4
        fits, self.simulations = (min(max(cells // size, low), high) for cells, low, high in _SIMULATIONS)
        labels = {
            target: label
            for target, label in _targets(study)
            if not explained(label, structure.covariates.basis)
        }
        if not labels:
            raise TooLittleData(
                f"Nothing is left to explain: {study.label.text} follows exactly from `given` and from the "
                "numbers of links. Remove from `given` what the label is made of."
            )
        self._design = structure.design(fits, fit_seed)
        check_fit(self._design.terms, structure.covariates.basis, fits, len(labels))
        self.targets, models = list(labels), []
        with progress.task("Fitting the label's dependence", len(labels)) as advance:
            for label in labels.values():
                models.append(self._model(label, self._design.fit(label)))
                advance(1)
        self._models = {Variant(): models}
        self._adjusted: dict[Variant, list[NullModel]] = {}
        self._controls: tuple[Control, ...] = ()
        self.fitted = _terms(models)

    def _model(self, label: np.ndarray, covariance: Covariance) -> NullModel:
        return NullModel(label, covariance, self.structure.covariates.basis, self.simulations, self._seed)

    def variant(self, family: Family) -> Variant:
        """What a family is tested without: the sources that it is made of, and covariates it restates."""
        if family.variant is not None:
            return family.variant
        sources = self.structure.sources_of(family)
        if not any(term.source in sources for term in self.fitted):
            sources = frozenset()
        return Variant(self.structure.restated_by(family), sources)

    def models(self, variant: Variant = Variant()) -> list[NullModel]:  # noqa: B008
        if self._controls and variant not in self._adjusted:
            self._adjusted[variant] = [model.with_more(self._controls) for model in self._plain(variant)]
        return self._adjusted.get(variant) or self._plain(variant)

    def _plain(self, variant: Variant) -> list[NullModel]:
        if variant not in self._models and variant.covariates:
            span = self.structure.covariates.without(variant.covariates)
            self._models[variant] = [
                each.with_fewer(span) for each in self._plain(Variant((), variant.sources))
            ]
        elif variant not in self._models:
            self._models[variant] = [self._without(each, variant.sources) for each in self._models[Variant()]]
        return self._models[variant]

    def _without(self, model: NullModel, sources: frozenset[str]) -> NullModel:
        """The other variances are fitted again: under the null they account for all that is shared."""
        start = model.covariance.only([term.source not in sources for term in model.covariance.terms])
        if len(start.terms) == len(model.covariance.terms):
            return model
        return self._model(model.label, self._design.without(sources).fit(model.label, start))

    def adjusted_for(self, controls: tuple[Control, ...], *, refit: bool) -> "Dependence":
        """The same with these covariates too and, with `refit`, with the variances that they leave."""
        more = copy(self)
        more._controls, more._adjusted = controls, {}
        if refit:
            design, columns = self._design, np.hstack([control.columns for control in controls])
            covariates = np.hstack([design.covariates, new_directions(columns, design.covariates)])
            more._models = {variant: each for variant, each in self._models.items() if variant.sources}
            more._models[Variant()] = []
            for model in self._models[Variant()]:
                terms, start = model.covariance.terms, model.covariance.variances
                fit = fit_covariance(
                    model.label, terms, covariates, design.simulations, design.seed, start, roughly=True
                )
                more._models[Variant()].append(self._model(model.label, fit).with_more(controls))
        return more

    def origins(self, family: Family, variant: Variant) -> tuple[Term, ...]:
        """The terms whose hubs a family may come from."""
        hub = self.structure.hub_of(family.path) if family.path and not family.record_of else None
        return self.structure.origins(hub, _terms(self.models(variant)) if variant.sources else self.fitted)

    def log_p_of_groups(self, family: Family, variant: Variant) -> float | None:
        """For a column that groups the rows, the log p-value that the groups do not differ.

        Otherwise None.
        """
        if (name := self.structure.grouping(family)) is None:
            return None
        term = next((each for each in self.fitted if each.source == name), None)
        if term is None:
            # This very test, or one like it, has kept the term out of the model.
            return float(np.log(0.5))
        return cauchy_combination(np.array([model.test_term(term) for model in self.models(variant)]))


def _terms(models: list[NullModel]) -> list[Term]:
    terms = {(term.source, term.scale): term for model in models for term in model.covariance.terms[1:]}
    return list(terms.values())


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
        told = f"Of the label's {len(counts)} classes, only the {len(tested)} largest are tested."
        tell(study.store, [told])
    for code in tested:
        yield study.classes[code], (study.y == code).astype(np.float64)
