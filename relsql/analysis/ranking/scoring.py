"""Test each family of a block: all its members at once, and then its leaders exactly."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from relsql.analysis.ranking.dependence import MIN_OBJECTS, Dependence, Variant
from relsql.analysis.ranking.family import Block, Family
from relsql.analysis.ranking.findings import raw_figures, turned_by
from relsql.analysis.ranking.phrases import clause
from relsql.stats import workspace
from relsql.stats.chunked import by_rows
from relsql.stats.mixed.model import Scores, Setting
from relsql.stats.p_values import cauchy_combination
from relsql.stats.standardised import Standardised

Row = dict[str, Any]
# The position of a model, and that of a member in its block.
Cell = tuple[int, int]

# A feature that shares this much of its variance with the label is most likely a copy of it.
_RESTATES = 0.98
# The plain sandwich understates features of few hubs or carriers. Past this z, the model's leader is tried
# too.
_WORTH_A_SOLVE = 2.0
_RETESTED_EXACTLY = 4


class Scored(NamedTuple):
    """A family's row, the family narrowed to the member in that row, and that member's own scores."""

    row: Row
    family: Family
    log_p: float
    model_z: float
    share: float


def score_block(dependence: Dependence, block: Block, *, naive: bool) -> Iterator[Scored]:
    """A row for each family, about its best member: by the model's test or, with `naive`, by chi-square."""
    for variant, positions in _by_variant(dependence, block.families).items():
        yield from _score(_Tests(dependence, variant, [block.families[each] for each in positions]), naive)


def retest(dependence: Dependence, families: Sequence[Family]) -> Scores:
    """The scores of families that each have one member. Only the most promising are exact."""
    found = np.empty((len(Scores._fields), len(families)))
    for variant, positions in _by_variant(dependence, families).items():
        tests = _Tests(dependence, variant, [families[each] for each in positions])
        cells = [tests.best(span) for span in tests.block.spans]
        by_model_z = sorted(cells, key=lambda cell: -np.nan_to_num(abs(tests.scores.model_z[cell])))
        tests.refine(by_model_z[:_RETESTED_EXACTLY])
        found[:, positions] = np.array(tests.scores)[:, *np.array(cells).T]
    return Scores(*found)


def _by_variant(dependence: Dependence, families: Sequence[Family]) -> dict[Variant, list[int]]:
    positions = defaultdict(list)
    for position, family in enumerate(families):
        positions[dependence.variant(family)].append(position)
    return positions


def _score(tests: "_Tests", naive: bool) -> Iterator[Scored]:
    dependence, block, scores = tests.dependence, tests.block, tests.scores
    leaders = [tests.best(span, by_model=True) for span in block.spans]
    tests.refine(
        [*map(tests.best, block.spans), *(c for c in leaders if abs(scores.model_z[c]) > _WORTH_A_SOLVE)]
    )
    log_p = [tests.log_p(family, span) for family, span in zip(block.families, block.spans, strict=True)]
    restates = (tests.chi_square > _RESTATES * tests.n_known) & (tests.n_known >= MIN_OBJECTS)
    shown = []
    for span in block.spans:
        best, rival = tests.best(span), span.start + int(np.nan_to_num(tests.chi_square[span]).argmax())
        plain = naive or restates[rival] or np.isnan(scores.z[best])
        shown.append(tests.best(slice(rival, rival + 1)) if plain else best)
    tests.refine(shown)
    figures = tests.figures(shown)
    for family, cell, family_log_p in zip(block.families, shown, log_p, strict=True):
        target, position = cell
        member = block.members[position]
        row = {
            "feature": member.name,
            "path": family.path_name,
            "attribute": family.attribute,
            "binary": member.binary,
            "label_class": dependence.targets[target],
            "chi_square": tests.chi_square[position],
            "p_naive": tests.p_naive[position],
            "restates_label": restates[position],
            "modelled": family.modelled,
            "z": scores.z[cell],
            "log_p": family_log_p,
            "effect": scores.slope[cell],
            "n_known": tests.n_known[position],
            "n_hubs": dependence.structure.n_hubs(family.path) if family.path else None,
            "n_members": len(family.members),
            "input": member.input if family.buildable else None,
            "condition": member.condition,
            "description": clause(family.describe(member.input), member.comparison),
            **figures[position],
        }
        narrowed = replace(family, members=[member], variant=tests.variant)
        yield Scored(row, narrowed, scores.log_p[cell], scores.model_z[cell], scores.share[cell])


class _Tests:
    """Every model's test of every member of some families that share a variant of the models."""

    def __init__(self, dependence: Dependence, variant: Variant, families: Sequence[Family]) -> None:
        self.dependence, self.variant, self.block = dependence, variant, Block(families)
        study, models = dependence.study, dependence.models(variant)
        self._n, self._models = len(study), models
        self._families = [family for family in families for _ in family.members]
        by_family = {each: Setting(dependence.origins(each, variant), each.controls) for each in families}
        self._settings = settings = [by_family[each] for each in self._families]
        self._log_weights = np.log([member.weight for member in self.block.members])
        # A variant serves few members, so simulating labels for them would save nothing.
        exact = variant != Variant() and len(settings) <= dependence.simulations
        for model in models:
            model.prepare(settings, exact=exact, keep=workspace.block_bytes() // (4 * len(models)))

        def test(group: list[int], values: np.ndarray) -> tuple[np.ndarray, ...]:
            columns, own = Standardised.of(values), [settings[each] for each in group]
            scores = np.stack([model.test(columns.values, own, exact=exact) for model in models], axis=1)
            return scores, *columns.chi_square(study.y, study.n_classes), columns.n_known

        parts = zip(*self.block.in_groups(test, self._n), strict=True)
        scores, self.chi_square, self.p_naive, self.n_known = (
            np.concatenate(each, axis=-1) for each in parts
        )
        self.scores = Scores(*scores)
        self._exact = np.full(self.scores.z.shape, exact)

    def best(self, span: slice, *, by_model: bool = False) -> Cell:
        """The cell with the least weighted p-value among these members, and the first of any that tie."""
        log_p = -(self.scores.model_z[:, span] ** 2) / 2 if by_model else self.scores.log_p[:, span]
        log_p = np.nan_to_num(log_p - self._log_weights[span], nan=100)
        tied = np.isclose(log_p, log_p.min(), rtol=1e-4, atol=1e-6)
        member, target = np.argwhere(tied.T)[0].tolist()
        return target, span.start + member

    def log_p(self, family: Family, span: slice) -> float:
        """The family's. For a column that groups the rows, half the weight is on all its values at once."""
        weights = np.tile(np.exp(self._log_weights[span]), len(self._models))
        log_p = cauchy_combination(self.scores.log_p[:, span].ravel(), weights)
        together = self.dependence.log_p_of_groups(family, self.variant)
        return log_p if together is None or not log_p else cauchy_combination(np.array([log_p, together]))

    def refine(self, cells: Sequence[Cell]) -> None:
        """Replace these cells' quick tests by exact ones."""
        for position in range(len(self._models)):
            chosen = {each for target, each in cells if target == position and not self._exact[target, each]}
            self.block.in_groups(partial(self._refine, position), self._n, sorted(chosen))

    def _refine(self, target: int, group: list[int], values: np.ndarray) -> None:
        settings = [self._settings[each] for each in group]
        exact = self._models[target].test(Standardised.of(values).values, settings, exact=True)
        for table, refined in zip(self.scores, exact, strict=True):
            table[target, group] = refined
        self._exact[target, group] = True

    def figures(self, cells: Sequence[Cell]) -> dict[int, Row]:
        """For the member of each cell: its raw figures, any reversal of its effect, and its effective n."""
        found: dict[int, Row] = {}
        for position in range(len(self._models)):
            chosen = [each for target, each in cells if target == position]
            for part in self.block.in_groups(partial(self._figures, position), self._n, chosen):
                found |= part
        return found

    def _figures(self, target: int, group: list[int], values: np.ndarray) -> dict[int, Row]:
        model, columns = self._models[target], by_rows(Standardised.of(values).values, np.float32)
        kept, found = model.covariance.kept_shares(columns), {}
        for place, each in enumerate(group):
            found[each] = row = raw_figures(
                self.dependence, self.block.members[each], values[:, place], target
            )
            raw = row["mean_if_true"] - row["mean_if_false"]
            row["effective_n"] = self.n_known[each] * kept[place]
            row["reversed"] = bool(raw * self.scores.slope[target, each] < 0)
            if row["reversed"] and abs(self.scores.z[target, each]) > _WORTH_A_SOLVE:
                row["reversed_by"] = turned_by(
                    self.dependence, model, self._families[each], columns[:, place], raw
                )
        return found
