"""What a reader needs beside a p-value: the raw figures, and what turns an effect against them."""

from typing import Any

import numpy as np

from relsql.analysis.ranking.dependence import Dependence
from relsql.analysis.ranking.family import Family
from relsql.analysis.ranking.members import Member
from relsql.stats.chunked import inner
from relsql.stats.mixed.covariates import new_directions
from relsql.stats.mixed.model import NullModel


def raw_figures(dependence: Dependence, member: Member, values: np.ndarray, target: int) -> dict[str, Any]:
    """The label's plain mean or rate on each side of a member's condition, where the member is known."""
    study = dependence.study
    label = study.y if study.classes is None else dependence.models()[target].label
    figures: dict[str, Any] = {}
    for side, rows in (("true", values > member.cut), ("false", values <= member.cut)):
        figures[f"n_{side}"] = count = np.count_nonzero(rows)
        figures[f"mean_if_{side}"] = label @ rows / count if count else np.nan
    return figures


def turned_by(
    dependence: Dependence, model: NullModel, family: Family, column: np.ndarray, raw: float
) -> str | None:
    """The adjustment that accounts for most of a raw difference, given the feature's standardised `column`.

    None where the plain correlation already goes the other way, as it can with outliers.
    """
    structure, label, column = dependence.structure, model.label, column.astype(np.float64)
    covariates = structure.covariates
    if np.sign(column @ label) != np.sign(raw):
        return None
    pair = np.column_stack([column, label])
    parts: dict[str, float] = {}
    along = inner(covariates.basis, pair)
    for group in set(covariates.groups) - set(dependence.variant(family).covariates):
        parts[str(group)] = float(np.prod(covariates.span([group]).T @ along, axis=1)[1:].sum())
    for control in family.controls:
        directions = new_directions(control.columns, covariates.basis[:, :1])
        parts[control.name] = float(np.prod(inner(directions, pair), axis=1).sum())
    for variance, term in list(zip(model.covariance.variances, model.covariance.terms, strict=True))[1:]:
        name = structure.described(term.source)
        parts[name] = parts.get(name, 0) + variance * column @ term.times(model.residual[:, 0])
    return max(sorted(parts), key=lambda name: parts[name] * raw, default=None)
