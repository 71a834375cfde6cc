"""The results that a report is handed."""

from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd

from relsql.analysis.label_bins import Bin
from relsql.store.catalog import Catalog
from relsql.tasks.summary import TaskSummary


@dataclass(frozen=True, kw_only=True)
class Analyses:
    """What was found of one task. Where the data is too little to rank features, `ranking` is the reason.

    `bins` has the label against each feature that the page plots, by the feature's name.
    """

    task: TaskSummary
    ranking: pd.DataFrame | str
    bins: Mapping[str, list[Bin]]
    diagnosis: pd.DataFrame
    degrees: pd.DataFrame
    bias: pd.DataFrame
    random_scores: pd.DataFrame


@dataclass(frozen=True, kw_only=True)
class ModelResults:
    """A model's test, with the tables that `relsql.Model` describes. `sentences` open with its score."""

    sentences: list[str]
    leaks: list[str]
    metric: str
    learner: str
    scores: pd.DataFrame
    by_cutoff: pd.DataFrame
    calibration: pd.DataFrame
    features: pd.DataFrame
    gains: pd.DataFrame


@dataclass(frozen=True, kw_only=True)
class Findings:
    """Where a model's task has no labels in this database, `analyses` is the reason."""

    label: str
    catalog: Catalog
    analyses: Analyses | str
    model: ModelResults | None
