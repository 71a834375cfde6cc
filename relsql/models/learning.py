"""Choose a model's columns and learners on validation rows, test it, and fit it on all rows."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from relsql import progress
from relsql.errors import DataError
from relsql.models import splits
from relsql.models.comparison import BaselineComparison
from relsql.models.feature_table import FeatureTable
from relsql.models.holdout import Holdout
from relsql.models.inputs import informative
from relsql.models.intervals import HeldOut
from relsql.models.learners import LearnerSet
from relsql.models.predictor import Predictor
from relsql.models.response import Response
from relsql.models.trials import Trials, workers


@dataclass(frozen=True)
class Learning:
    table: FeatureTable
    holdout: Holdout
    response: Response
    learner: Any
    seed: int

    def run(self) -> tuple[Predictor, BaselineComparison]:
        table, holdout = self.table, self.holdout
        training, test = table.tested((holdout.training, holdout.test))
        if not len(varied := informative(training.X)):
            raise DataError(
                "No feature varies over the training rows, so there is nothing to learn from. "
                "Raise the depth, or exclude less."
            )
        with workers(table.rows.store.threads, table.examples.X.size) as (pool, threads):
            with progress.task("Tuning the learners"):
                learners = LearnerSet.of(self.response, self.learner, self.seed, threads)
                folds = [table.fold(each, varied) for each in holdout.folds(table.examples.y, self._rng)]
                trials = Trials(pool, learners, folds, training, test)
                hub_columns = self._out_of_reach(trials, varied)
                columns = self._chosen(trials, np.setdiff1d(varied, hub_columns))
            whole = table.whole(np.union1d(columns, hub_columns))
            final = pool.submit(trials.tuned(columns).result().fit, whole, columns)
            times = table.rows.times[holdout.test] if table.rows.task.time else None
            held = HeldOut(test.y, holdout.groups[holdout.test], times)
            names = [each.name for each in table.inputs]
            comparison = BaselineComparison(trials, held, columns, names, table.candidates.origins)
            comparison.run()
            with progress.task("Fitting on all rows"):
                predictor = Predictor(table.inputs, final.result())
                # A count of labels is 0 where there are none, so only other columns can tell such rows.
                signs = hub_columns[np.isnan(folds[0][1].X[0, hub_columns])]
                wider = np.union1d(columns, hub_columns)
                if len(signs) and (second := self._within_hubs(trials, columns, wider)):
                    blend = second.fit(whole, wider)
                    predictor = replace(predictor, within_hubs=blend, hub_labels=signs.tolist())
        return predictor, comparison

    @property
    def _rng(self) -> np.random.Generator:
        return np.random.default_rng(self.seed)

    def _out_of_reach(self, trials: Trials, columns: np.ndarray) -> np.ndarray:
        """The columns that read labels but have one value on all validation rows, whose hubs are held out."""
        reading = np.intersect1d(columns, self.table.label_columns)
        bits = np.vstack([validation.X[:, reading] for _, validation in trials.folds]).view(np.uint32)
        return reading[(bits == bits[0]).all(axis=0)]

    def _chosen(self, trials: Trials, columns: np.ndarray) -> np.ndarray:
        """The near features, with neighbours' labels and then the far features if each lowers the loss."""
        labels = np.intersect1d(columns, self.table.label_columns)
        far = np.setdiff1d(columns[self.table.candidates.far[columns]], labels)
        chosen = np.setdiff1d(columns, np.union1d(labels, far))
        for more in (labels, far):
            chosen = _better(trials, chosen, np.union1d(chosen, more))
        return chosen

    def _within_hubs(self, trials: Trials, columns: np.ndarray, wider: np.ndarray) -> LearnerSet | None:
        """Learners for rows whose own hubs have labels, if those help on rows that are held out at random."""
        y = self.table.examples.y
        at_random = splits.group_folds(self.holdout.training, np.arange(len(y)), self._rng)
        folds = [self.table.fold(each, wider) for each in splits.validation_folds(at_random, y)]
        trials = replace(trials, folds=folds)
        return trials.tuned(wider).result() if _better(trials, columns, wider) is wider else None


def _better(trials: Trials, fewer: np.ndarray, more: np.ndarray) -> np.ndarray:
    """A user's estimator is not tuned, so it has no loss, and gets more."""
    if len(fewer) in (0, len(more)):
        return more
    without, with_them = trials.tuned(fewer), trials.tuned(more)
    return fewer if without.result().loss <= with_them.result().loss else more
