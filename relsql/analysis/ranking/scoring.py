"""Test each family of a block: all its candidates at once, then its best one exactly."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from relsql.analysis.ranking.dependence import MIN_OBJECTS, Dependence
from relsql.analysis.ranking.family import Block, Family
from relsql.analysis.ranking.structure import Group, counted_by
from relsql.analysis.study import Study
from relsql.features.aggregates.selection import COUNT
from relsql.stats import workspace
from relsql.stats.chunked import by_rows, column_dots
from relsql.stats.mixed.covariance import Covariance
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
        return dependence.structure.measured_by(
            Standardised.of(family.members[0].values()[:, None]).values[:, 0]
        )
    return counted_by(family.path) if family.path and family.attribute == COUNT else ()


def _score(dependence: Dependence, block: Block, without: tuple[Group, ...], naive: bool) -> Iterator[Row]:
    # Counts are few and have a model of their own, so simulating labels for them would save nothing.
    tests = _Tests(
        dependence.study,
        dependence.models(without),
        block,
        list(_settings(dependence, block)),
        exact=bool(without),
    )
    chi_square, p_naive, n_known = tests.chi_square, tests.p_naive, tests.n_known
    best = [tests.best(span) for span in block.spans]
    tests.refine(best)
    log_p = [cauchy_combination(tests.scores.log_p[:, span].ravel()) for span in block.spans]
    highest = [span.start + int(np.nan_to_num(chi_square[span]).argmax()) for span in block.spans]
    restates = (chi_square > _RESTATES * n_known) & (n_known >= MIN_OBJECTS)
    shown = [
        tests.best(slice(rival, rival + 1))
        if naive or restates[rival] or np.isnan(tests.scores.z[cell])
        else cell
        for cell, rival in zip(best, highest, strict=True)
    ]
    tests.refine(shown)
    kept = tests.kept_shares(shown)
    for position, (family, cell) in enumerate(zip(block.families, shown, strict=True)):
        target, member = cell
        yield {
            "feature": block.names[member],
            "path": family.path_name,
            "attribute": family.attribute,
            "binary": block.members[member].binary,
            "label_class": dependence.targets[target],
            "chi_square": chi_square[member],
            "p_naive": p_naive[member],
            "restates_label": restates[member],
            "z": tests.scores.z[cell],
            "log_p": log_p[position],
            "effect": tests.scores.slope[cell],
            "standard_error": tests.scores.standard_error[cell],
            "n_known": n_known[member],
            "effective_n": n_known[member] * kept[position],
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
        self,
        study: Study,
        models: Sequence[NullModel],
        block: Block,
        settings: Sequence[Setting],
        exact: bool,
    ) -> None:
        self._n, self._models, self._block, self._settings = len(study), models, block, settings
        for model in models:
            model.prepare(settings, exact=exact, keep=workspace.block_bytes() // (4 * len(models)))

        def test(group: list[int], values: np.ndarray) -> tuple[np.ndarray, ...]:
            columns, own = Standardised.of(values), [settings[each] for each in group]
            scores = np.stack([model.test(columns.values, own, exact=exact) for model in models], axis=1)
            return scores, *columns.chi_square(study.y, study.n_classes), columns.n_known

        parts = zip(*block.in_groups(test, self._n), strict=True)
        scores, self.chi_square, self.p_naive, self.n_known = (
            np.concatenate(each, axis=-1) for each in parts
        )
        self.scores = Scores(*scores)
        self._exact = np.full(self.scores.z.shape, exact)

    def best(self, span: slice) -> tuple[int, int]:
        """The cell with the least p-value among these columns, and the first where rounding alone differs."""
        log_p = np.nan_to_num(self.scores.log_p[:, span], nan=1)
        tied = np.isclose(log_p, log_p.min(), rtol=1e-4, atol=1e-6)
        member, target = np.argwhere(tied.T)[0].tolist()
        return target, span.start + member

    def refine(self, cells: Sequence[tuple[int, int]]) -> None:
        """Replace these cells' simulated variances by exact ones."""
        for position in range(len(self._models)):
            chosen = [each for target, each in cells if target == position and not self._exact[target, each]]
            self._block.in_groups(partial(self._refine, position), self._n, chosen)

    def _refine(self, target: int, group: list[int], values: np.ndarray) -> None:
        settings = [self._settings[each] for each in group]
        exact = self._models[target].test(Standardised.of(values).values, settings, exact=True)
        for table, refined in zip(self.scores, exact, strict=True):
            table[target, group] = refined
        self._exact[target, group] = True

    def kept_shares(self, cells: Sequence[tuple[int, int]]) -> np.ndarray:
        """The variance of each cell's plain score under independence over that under the model, at most 1."""
        targets, members = np.array(cells).T
        shares = np.empty(len(cells))
        for target in np.unique(targets):
            work = partial(_kept_share, self._models[target].covariance)
            shares[targets == target] = np.concatenate(
                self._block.in_groups(work, self._n, members[targets == target].tolist())
            )
        return np.minimum(shares, 1)


def _kept_share(covariance: Covariance, _: list[int], values: np.ndarray) -> np.ndarray:
    columns = by_rows(Standardised.of(values).values, np.float32)
    with np.errstate(invalid="ignore"):
        return (
            covariance.variances.sum()
            * column_dots(columns, columns)
            / column_dots(columns, covariance.times(columns))
        )
