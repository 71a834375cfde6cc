"""What a fitted model consists of."""

from dataclasses import dataclass

import pandas as pd

from relsql.features.aggregates.feature_set import FeatureSet
from relsql.models.evaluation import Evaluation
from relsql.models.predictor import Predictor
from relsql.models.staleness import Gap, Pace
from relsql.tasks.question import Question


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class ModelState:
    """`feature_set` has only the features that `predictor` reads. A model file keeps all but `held_out`.

    Predictions judge the tables' times as of `last_cutoff`, in ticks, so that no row depends on the others.
    """

    label: str
    question: Question
    timed: bool
    feature_set: FeatureSet
    predictor: Predictor
    gap: Gap
    paces: tuple[Pace, ...]
    evaluation: Evaluation
    last_cutoff: int | float | None = None
    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    held_out: pd.DataFrame | None = None
