"""The features of all of a task's rows, as numbers."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from relsql.models.inputs import Fold, Input, LabelledMatrix, matrix
from relsql.models.model_features import ModelFeatures, readable
from relsql.models.splits import Split
from relsql.models.task_rows import TaskRows


@dataclass(frozen=True)
class FeatureTable:
    """A table that was built from all the labels would leak them, however it was split afterwards.

    So the columns that read labels are computed again for each split, from its training labels alone.
    """

    rows: TaskRows
    candidates: ModelFeatures
    inputs: list[Input]
    examples: LabelledMatrix

    @classmethod
    def of(
        cls, rows: TaskRows, candidates: ModelFeatures, y: np.ndarray, training: np.ndarray
    ) -> "FeatureTable":
        features = candidates.features
        with rows.posed() as task:
            table = features.table(rows.store, task, readable(rows.take(training)))
        inputs = [
            Input.of(name, table[name].take(training)) if name in candidates.categories else Input(name)
            for name in features.names
        ]
        n_levels = np.array([0 if each.levels is None else len(each.levels) + 1 for each in inputs], int)
        return cls(rows, candidates, inputs, LabelledMatrix(matrix(inputs, table, len(rows)), y, n_levels))

    @cached_property
    def label_columns(self) -> np.ndarray:
        """The columns whose values depend on which labels may be read."""
        reading = [each.reads_label and not self.rows.task.time for each in self.candidates.origins]
        return np.flatnonzero(reading)

    def tested(self, split: Split) -> Fold:
        """For the training rows that the table was built with."""
        return self.examples.rows(split[0]), self.examples.rows(split[1])

    def fold(self, split: Split, needed: np.ndarray) -> Fold:
        """For any training rows. Only the `needed` columns are right."""
        examples = self.tested(split)
        if len(columns := np.intersect1d(needed, self.label_columns)):
            inputs = [self.inputs[place] for place in columns]
            features = self.candidates.features.only(each.name for each in inputs)
            with self.rows.posed() as task:
                table = features.table(self.rows.store, task, readable(self.rows.take(split[0])))
            values = matrix(inputs, table, len(self.rows))
            for each, rows in zip(examples, split, strict=True):
                each.X[:, columns] = values[rows]
        return examples

    def whole(self, needed: np.ndarray) -> LabelledMatrix:
        """All the rows, reading all the labels."""
        if not len(np.intersect1d(needed, self.label_columns)):
            return self.examples
        everything = np.arange(len(self.rows))
        return self.fold((everything, everything[:0]), needed)[0]
