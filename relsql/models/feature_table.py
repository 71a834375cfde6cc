"""The features of all of a task's rows, chosen on its training rows."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from relsql.features.aggregates.feature_set import FeatureSet
from relsql.features.aggregates.request import FeatureRequest
from relsql.features.aggregates.tree import Feature
from relsql.features.syntax import spell
from relsql.models.inputs import Fold, Input, LabelledMatrix, matrix
from relsql.models.origins import FeatureOrigin
from relsql.models.splits import Split
from relsql.models.task_rows import TaskRows
from relsql.tasks.leaks import without_known_at
from relsql.tasks.task import Task


@dataclass(frozen=True)
class ModelFeatures:
    """The features that a model may read, each with its origin, and which of them are categories.

    Those that are `far` lie beyond depth 1.
    """

    features: FeatureSet
    origins: list[FeatureOrigin]
    categories: frozenset[str]
    far: np.ndarray

    @classmethod
    def of(cls, training: TaskRows, request: FeatureRequest) -> "ModelFeatures":
        if request.neighbor_labels and _can_share_labels(training.task):
            # A condition keeps the label's own name, by which `Database.features` knows it too.
            shared: bool | str = True if training.task.time else "TRUE"
            request = replace(request, neighbor_labels=shared, training=readable(training))
        else:
            request = replace(request, neighbor_labels=False)
        with training.posed() as task, request.plan(training.store, task) as plan:

            def narrowed(**options: Any) -> list[Feature]:
                with replace(request, **options).plan(training.store, task) as other:
                    return other.features

            rules, listed = plan.builder.rules, plan.features
            if (
                rules.shared_label
                and len(listed) >= request.max_features
                and request.depth
                and not request.include
            ):
                # Among thousands of attributes, the limit would leave out the one that says the most.
                label = f"{spell(task.type.name)}.{spell(rules.shared_label)}"
                of_label = narrowed(
                    include=[label], max_features=max(request.max_features // 10, 1), features=None
                )
                listed = [*listed, *of_label]
            found = {str(each): each for each in listed if not each.is_list}
            near = set(map(str, narrowed(depth=1))) if (request.depth or 0) > 1 else set(found)
            origins = [FeatureOrigin.of(rules, each) for each in found.values()]
            # A model finds its own levels, in the values of the training rows.
            features = FeatureSet.of(request, replace(plan, features=[])).only(found)
        categories = [name for name, each in found.items() if each.categorical and each.sort != "date"]
        far = [name not in near for name in found]
        return cls(features, origins, frozenset(categories), np.array(far, bool))


def readable(rows: TaskRows) -> pa.Table | None:
    """The keys of the objects whose labels features may read. Timed rows go by what was known instead."""
    return None if rows.task.time else rows.table.select(["key"])


def _can_share_labels(task: Task) -> bool:
    """Timed rows need to know when each label became known, and to come before their own."""
    if not (task.label and task.label.stored):
        return False
    reads = task.label.expression.reads
    if not task.time:
        return not task.repeats
    return bool(task.time.reads and reads) and not any(without_known_at(task.type, name) for name in reads)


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
