"""Test each family of a block: all its candidates at once, then its best one exactly."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from relsql.analysis.ranking.dependence import MIN_OBJECTS, Dependence
from relsql.analysis.ranking.family import Block, Family
from relsql.analysis.ranking.members import is_binary
from relsql.analysis.ranking.structure import Group, counted_by
from relsql.features.aggregates.selection import COUNT
from relsql.stats.mixed.covariance import column_dots
from relsql.stats.mixed.model import NullModel, Scores, Setting
from relsql.stats.p_values import cauchy_combination
from relsql.stats.standardised import Standardised

Row = dict[str, Any]

# A feature that shares this much of its variance with the label is most likely a copy of it.
_RESTATES = 0.98


def score_block(dependence: Dependence, block: Block, *, naive: bool) -> Iterator[Row]:
    """A row for each family, about its best member: by the model's test or, with `naive`, by chi-square."""
    by_model: dict[tuple[Group, ...], list[Family]] = defaultdict(list)
    for family in block.families:
        by_model[_measured_by(dependence, family)].append(family)
    for without, families in by_model.items():
        yield from _score(dependence, Block(families), without, naive)


def _measured_by(dependence: Dependence, family: Family) -> tuple[Group, ...]:
    if family.outside:
        return dependence.measured_by(Standardised.of(family.members[0][1][:, None]).values[:, 0])
    return counted_by(family.path) if family.path and family.attribute == COUNT else ()


def _score(dependence: Dependence, block: Block, without: tuple[Group, ...], naive: bool) -> Iterator[Row]:
    study, models = dependence.study, dependence.models(without)
    columns, settings = Standardised.of(block.values()), list(_settings(dependence, block))
    chi_square, p_naive = columns.chi_square(study.y, study.n_classes)
    # Counts are few and have a model of their own, so simulating labels for them would save nothing.
    tests = _Tests(models, columns.values, settings, exact=bool(without))
    best = [tests.best(span) for span in block.spans]
    tests.refine(best)
    log_p = [cauchy_combination(tests.scores.log_p[:, span].ravel()) for span in block.spans]
    highest = [span.start + int(np.nan_to_num(chi_square[span]).argmax()) for span in block.spans]
    restates = (chi_square > _RESTATES * columns.n_known) & (columns.n_known >= MIN_OBJECTS)
    shown = [
        tests.best(slice(rival, rival + 1))
        if naive or restates[rival] or np.isnan(tests.scores.z[cell])
        else cell
        for cell, rival in zip(best, highest, strict=True)
    ]
    tests.refine(shown)
    kept = _kept_share(models, columns.values, shown)
    for position, (family, cell) in enumerate(zip(block.families, shown, strict=True)):
        target, member = cell
        yield {
            "feature": block.names[member],
            "path": family.path_name,
            "attribute": family.attribute,
            "binary": is_binary(family.candidates[member - block.spans[position].start][1]),
            "label_class": dependence.targets[target],
            "chi_square": chi_square[member],
            "p_naive": p_naive[member],
            "restates_label": restates[member],
            "z": tests.scores.z[cell],
            "log_p": log_p[position],
            "effect": tests.scores.slope[cell],
            "standard_error": tests.scores.standard_error[cell],
            "n_known": columns.n_known[member],
            "effective_n": columns.n_known[member] * kept[position],
            "n_hubs": dependence.structure.n_hubs(family.path) if family.path else None,
            "n_members": len(family.candidates),
        }


def _settings(dependence: Dependence, block: Block) -> Iterator[Setting]:
    structure = dependence.structure
    for family in block.families:
        setting = Setting(
            structure.origins(structure.hub_of(family.path) if family.path else None), family.controls
        )
        yield from [setting] * len(family.members)
        if family.missing:
            yield replace(setting, controls=())


class _Tests:
    """Every model's test of every column. A cell is a model's position and a column's."""

    def __init__(
        self, models: Sequence[NullModel], values: np.ndarray, settings: Sequence[Setting], exact: bool
    ) -> None:
        self._models, self._values, self._settings = models, values, settings
        by_rows = np.ascontiguousarray(values)
        tested = [model.test(by_rows, settings, exact=exact) for model in models]
        self.scores = Scores(*np.stack(tested, axis=1))
        self._exact = np.full(self.scores.z.shape, exact)

    def best(self, span: slice) -> tuple[int, int]:
        """The cell with the least p-value among these columns, and the first where rounding alone differs."""
        log_p = np.nan_to_num(self.scores.log_p[:, span], nan=1)
        tied = np.isclose(log_p, log_p.min(), rtol=1e-4, atol=1e-6)
        member, target = np.argwhere(tied.T)[0].tolist()
        return target, span.start + member

    def refine(self, cells: Sequence[tuple[int, int]]) -> None:
        """Replace these cells' simulated variances by exact ones."""
        for position, model in enumerate(self._models):
            chosen = [each for target, each in cells if target == position and not self._exact[target, each]]
            if chosen:
                exact = model.test(self._values[:, chosen], [self._settings[i] for i in chosen], exact=True)
                for table, refined in zip(self.scores, exact, strict=True):
                    table[position, chosen] = refined
                self._exact[position, chosen] = True


def _kept_share(
    models: Sequence[NullModel], values: np.ndarray, cells: Sequence[tuple[int, int]]
) -> np.ndarray:
    """The variance of each cell's plain score under independence over that under the model, at most 1."""
    targets, members = np.array(cells).T
    shares = np.empty(len(cells))
    for target in np.unique(targets):
        covariance, columns = models[target].covariance, values[:, members[targets == target]]
        independent = covariance.variances.sum() * column_dots(columns, columns)
        with np.errstate(invalid="ignore"):
            shares[targets == target] = independent / column_dots(columns, covariance.times(columns))
    return np.minimum(shares, 1)
