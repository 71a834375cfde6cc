"""Plots of relsql's results. Each takes a result and, optionally, the matplotlib Axes to draw on.

It returns the Axes, so `relsql.plot.ranking(db.rank(label)).figure.savefig("ranking.png")` saves one.
"""

from relsql.report.plots.models import calibration, scores_by_cutoff
from relsql.report.plots.scores import random_scores, ranking, selection_bias, split_scores
from relsql.report.plots.structure import degrees, effective_size, linkage_map, schema

__all__ = [
    "calibration",
    "degrees",
    "effective_size",
    "linkage_map",
    "random_scores",
    "ranking",
    "schema",
    "scores_by_cutoff",
    "selection_bias",
    "split_scores",
]
