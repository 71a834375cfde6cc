"""Decide on validation rows whether a model should read the labels of its rows' neighbours."""

from dataclasses import replace

import numpy as np

from relsql.models import splits
from relsql.models.feature_table import FeatureTable
from relsql.models.inputs import Fold
from relsql.models.learners import Recipe
from relsql.models.trials import Trials


def out_of_reach(table: FeatureTable, columns: np.ndarray, folds: list[Fold]) -> np.ndarray:
    """The columns that read labels and are all one value on the validation rows, whose hubs were held out."""
    reading = np.intersect1d(columns, table.label_columns)
    bits = np.vstack([validation.X[:, reading] for _, validation in folds]).view(np.uint32)
    return reading[(bits == bits[0]).all(axis=0)]


def helpful(trials: Trials, columns: np.ndarray, optional: np.ndarray) -> np.ndarray:
    """`columns`, without the `optional` ones unless they lower the loss."""
    fewer = np.setdiff1d(columns, optional)
    if len(fewer) in (0, len(columns)):
        return columns
    with_them, without = trials.tuned(columns), trials.tuned(fewer)
    return fewer if without.result().loss <= with_them.result().loss else columns


def within_hubs(
    trials: Trials,
    table: FeatureTable,
    training: np.ndarray,
    columns: np.ndarray,
    hub_columns: np.ndarray,
    seed: int,
) -> Recipe | None:
    """A recipe for rows whose own hubs have labels, if reading those helps on rows held out at random."""
    y = table.examples.y
    at_random = splits.group_folds(training, np.arange(len(y)), np.random.default_rng(seed))
    folds = [table.fold(each) for each in splits.validation_folds(at_random, y)]
    trials = replace(trials, folds=folds)
    chosen = helpful(trials, columns, hub_columns)
    return trials.tuned(chosen).result() if len(chosen) == len(columns) else None
