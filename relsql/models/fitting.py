"""From a task to a model: hold rows out, build features, choose, test, and fit again on everything."""

import logging
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from relsql.arguments import Names, listed
from relsql.errors import DataError, UsageError
from relsql.features.aggregates.request import FeatureRequest
from relsql.features.questions import posed
from relsql.models import baselines, evaluation, staleness
from relsql.models.comparison import BaselineComparison
from relsql.models.evaluation import OURS, Evaluation
from relsql.models.feature_table import FeatureTable
from relsql.models.holdout import FEWEST_TEST, FEWEST_TRAINING, Holdout, hold_out, timeline_of
from relsql.models.learners import check_learner
from relsql.models.learning import Learning
from relsql.models.model_features import ModelFeatures
from relsql.models.response import Response
from relsql.models.staleness import Gap
from relsql.models.state import ModelState
from relsql.models.task_rows import TaskRows
from relsql.store.connection import Store
from relsql.tasks.cutoffs import plain_moment
from relsql.tasks.question import Question
from relsql.tasks.task import Task
from relsql.tasks.visibility import Visibility

# Features that follow links, beside the rows' own attributes.
MAX_LINKED = 500
_LOG = logging.getLogger("relsql")


@dataclass(frozen=True, kw_only=True)
class FitRequest:
    """The options of `Database.fit`. `features` has those that choose features."""

    features: FeatureRequest
    max_features: int | None = None
    seed: int
    metric: str | None = None
    learner: Any = None
    test_from: Any = None
    test: str | None = None
    paths: Names = None
    hubs: Names = None
    gap: Any = None

    def fit(self, store: Store, question: Question) -> ModelState:
        rng = np.random.default_rng(self.seed)
        with posed(store, question, self.features.allow) as task:
            rows = TaskRows.of(store, task)
            response, y = self._labels(rows)
            check_learner(response, self.learner)
            gap = Gap.of(self.gap, task.clock)
            holdout = hold_out(
                rows,
                y,
                timeline_of(rows, y, gap.least),
                test_from=self.test_from,
                test=self.test,
                paths=self.paths,
                hubs=self.hubs,
                rng=rng,
            )
            holdout.check(response, y)
            rows = rows.earlier(gap.drawn(rows.now, rng)) if gap.most else rows
            most = MAX_LINKED + len(task.type.attributes) if self.max_features is None else self.max_features
            candidates = ModelFeatures.of(
                rows.take(holdout.training), replace(self.features, max_features=most)
            )
            n_rows, last = len(rows), baselines.last_labels(rows, response, y)
            if len(kept := _sample(rows, len(candidates.origins), rng)) < n_rows:
                rows, y, holdout = rows.take(kept), y[kept], holdout.among(kept)
                last = last if last is None else last[kept]
                holdout.check(response, y)
            table = FeatureTable.of(rows, candidates, y, holdout.training)
            predictor, comparison = Learning(table, holdout, response, self.learner, self.seed).run()
            found, held_out = _evaluate(table, holdout, comparison, last, n_rows)
            used = predictor.used()
            events = {each for place in used for each in candidates.origins[place].events}
            rules = Visibility.of(store, task, snapshot=False, find_copies=False)
            paces = staleness.paces(rules, events, rows.now) if task.time else []
        for suspect in found.suspects:
            _LOG.warning(suspect.message)
        features = candidates.features.only(table.inputs[place].name for place in used)
        if not any(candidates.origins[place].reads_label for place in used):
            features = replace(features, neighbor_labels=False)
        return ModelState(
            question=_for_later(question, task),
            timed=task.time is not None,
            label=task.label.text if task.label else "",
            feature_set=features,
            predictor=predictor.compact(),
            gap=gap,
            paces=tuple(paces),
            evaluation=found,
            last_cutoff=rows.now.max().item() if task.time else None,
            include=tuple(listed(self.features.include)),
            exclude=tuple(listed(self.features.exclude)),
            held_out=held_out,
        )

    def _labels(self, rows: TaskRows) -> tuple[Response, np.ndarray]:
        if not rows.task.label:
            raise UsageError("A model needs a label, and this task has none.")
        if len(rows) < FEWEST_TRAINING + FEWEST_TEST:
            raise DataError(
                f"Too few rows: {len(rows)} have a label, and a model needs at least "
                f"{FEWEST_TRAINING + FEWEST_TEST}, to train on some and be tested on others."
            )
        response = Response.of(
            rows.table["label"], self.metric, categorical=rows.task.label.kind == "categorical"
        )
        return response, response.encode(rows.table["label"])


def _for_later(question: Question, task: Task) -> Question:
    """The question as a model keeps it. A forecast that was made at one cutoff will be made at others."""
    question = replace(question, type=task.type.name, rows=None)
    moment = None if question.cutoff is None else plain_moment(question.cutoff)
    return replace(question, cutoff=None, at=(moment,)) if task.horizon and moment is not None else question


def _sample(rows: TaskRows, n_features: int, rng: np.random.Generator) -> np.ndarray:
    if (room := rows.room(n_features)) >= len(rows):
        return np.arange(len(rows))
    _LOG.warning(
        f"{len(rows):,} rows of {n_features:,} features would pass the memory limit, so the model is fitted "
        f"and tested on a random sample of {room:,} rows. To use more, raise memory_limit (--memory-limit) "
        "or lower max_features (--max-features)."
    )
    return np.sort(rng.choice(len(rows), room, replace=False))


def _evaluate(
    table: FeatureTable,
    holdout: Holdout,
    comparison: BaselineComparison,
    last: np.ndarray | None,
    n_rows: int,
) -> tuple[Evaluation, pd.DataFrame]:
    """The test's results, and its rows with their predictions."""
    response, held, y = comparison.trials.learners.response, comparison.held, table.examples.y
    split = holdout.training, holdout.test
    predictions = {"constant": baselines.constant(response, y, split)}
    if last is not None:
        predictions["last value"] = baselines.last_value(response, y, last, split)
    predictions |= comparison.predictions()
    ours = predictions[OURS]
    shown = table.rows.table.select(["key", *(["cutoff"] if table.rows.task.time else []), "label"])
    held_out = shown.take(holdout.test).to_pandas(date_as_object=False)
    found = Evaluation(
        tested_on=holdout.description,
        n_rows=n_rows,
        n_fitted=len(y),
        n_training=len(holdout.training),
        n_test=len(holdout.test),
        over={
            name: held.gain(response.metric, ours, each) for name, each in predictions.items() if name != OURS
        },
        scores=evaluation.scores_table(response, held, predictions),
        gains=comparison.gains(),
        by_cutoff=evaluation.by_cutoff_table(response, held, held_out.get("cutoff"), predictions),
        calibration=evaluation.calibration_table(response, held.y, ours),
        suspects=comparison.suspects(),
    )
    return found, held_out.assign(**response.columns(ours))
