"""A user's request for features, from its arguments to the columns that answer it."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import KW_ONLY, dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np
import pyarrow as pa

from relsql.arguments import Names, Rng, listed
from relsql.errors import UsageError, at_least, one_of
from relsql.features.aggregates.builder import Builder
from relsql.features.aggregates.families import within
from relsql.features.aggregates.functions import AGGREGATES
from relsql.features.aggregates.methods import varies
from relsql.features.aggregates.names import distinct_names, safe_name
from relsql.features.aggregates.registered import registered
from relsql.features.aggregates.tree import Cutoff, Feature
from relsql.store.connection import Store
from relsql.tasks.labels import where_sql
from relsql.tasks.neighbor_labels import NeighborLabels, Training, training_labels
from relsql.tasks.task import Task
from relsql.tasks.visibility import Visibility
from relsql.tasks.windows import Window, read_window

MAX_FEATURES = 5000
MAX_FOLDS = 20


@dataclass(frozen=True)
class FeaturePlan:
    """The features that answer a request, and their columns' `names`. `named` were asked for by name."""

    builder: Builder
    features: list[Feature]
    named: frozenset[Feature]
    names: list[str]
    index_names: list[str]


@dataclass(frozen=True)
class FeatureRequest:
    """The arguments of `Database.features` that choose its columns.

    `training` has the `key`, and perhaps the `label`, of the objects whose labels a learner was given.
    `settled` says that the names come from an earlier request, which has checked them.
    """

    features: Names = None
    depth: int | None = None
    window: Any = None
    include: Names = None
    exclude: Names = None
    aggregates: Names = None
    allow: Names = None
    neighbor_labels: bool | str = False
    folds: int = 5
    safe_names: bool = False
    max_features: int = MAX_FEATURES
    rng: Rng = 0
    _: KW_ONLY
    training: pa.Table | None = None
    settled: bool = False

    def __post_init__(self) -> None:
        for name in ("depth", "folds", "max_features"):
            if not isinstance(value := getattr(self, name), Integral) and (name, value) != ("depth", None):
                raise UsageError(f"{name} must be a whole number, not {value!r}.")
        if not 2 <= self.folds <= MAX_FOLDS:
            raise UsageError(f"folds must be a whole number from 2 to {MAX_FOLDS}, not {self.folds!r}.")
        if not isinstance(self.neighbor_labels, bool | np.bool_ | str | None):
            raise UsageError(
                "`neighbor_labels` is a condition as text, such as \"split = 'train'\", or True."
            )
        if not isinstance(self.rng, Integral | np.random.Generator | np.random.RandomState | None):
            raise UsageError(f"`rng` is a whole number or a numpy Generator, not {self.rng!r}.")
        at_least("max_features", self.max_features, 1)

    @contextmanager
    def plan(self, store: Store, task: Task, *, standalone: bool = False) -> Iterator[FeaturePlan]:
        """With `standalone`, the plan's SQL is for keeping."""
        with ExitStack() as stack:
            neighbors = self._neighbors(store, stack, task)
            chooses = self._enumerates or self.window is not None
            rules = Visibility.of(
                store, task, self.allow, neighbors=neighbors, snapshot=chooses, find_copies=not self.settled
            )
            builder = Builder(rules)
            windows = self._windows(builder)
            columns = self._named(builder, windows)
            named = frozenset(columns.values())
            self._check_count(len(columns))
            enumerated = self._enumerated(builder, windows, self.max_features - len(columns))
            columns |= {str(each): each for each in enumerated if each not in named}
            self._check_cutoff(rules, list(columns.values()))
            if standalone:
                # A snapshot's counts would not outlast a load.
                whole = Visibility.of(
                    store, task, self.allow, neighbors=neighbors, snapshot=False, find_copies=False
                )
                builder = Builder(whole, standalone=True)
                columns = {name: builder.parse(str(each)) for name, each in columns.items()}
            names = [safe_name(name) if self.safe_names else name for name in columns]
            names = distinct_names([*names, *task.index], fold_case=self.safe_names)
            yield FeaturePlan(
                builder, list(columns.values()), named, names[: len(columns)], names[len(columns) :]
            )

    @property
    def _enumerates(self) -> bool:
        return self.features is None or self.depth is not None

    def _neighbors(self, store: Store, stack: ExitStack, task: Task) -> NeighborLabels | None:
        if not self.neighbor_labels:
            return None
        if not (label := task.label):
            raise UsageError("To read neighbours' labels, say what the label is: label=... (--label).")
        if not label.stored and (task.clock or self.training is None):
            raise UsageError(
                f"neighbor_labels reads a label that is stored on {task.type.name}, and {label.text} is not. "
                "Neighbours' past is among the features already."
            )
        label, free = replace(label, where="TRUE"), NeighborLabels.free_name(task.type)
        seed = int(np.random.default_rng(self.rng).integers(2**31))
        if self.training is not None and not isinstance(self.neighbor_labels, str):
            # Timed rows read on past the training period, so they read all labels as those are stored.
            given = self.training.select(["key"]) if task.clock else self.training
            training = stack.enter_context(training_labels(store, label, given))
            return NeighborLabels(label, free, self.folds, seed, training, in_time=task.clock is not None)
        name = label.attribute.name if label.attribute else free
        if isinstance(self.neighbor_labels, str):
            condition = where_sql(store, task.type, self.neighbor_labels)
            if self.training is not None:
                keys = stack.enter_context(training_labels(store, label, self.training.select(["key"])))
                condition = f"({condition}) AND __key IN (SELECT __key FROM {keys.relation})"
            return NeighborLabels(label, name, self.folds, seed, Training.stored(label, condition))
        if not task.clock:
            raise UsageError(
                "These rows have no time, and a table that is built from all their labels leaks them however "
                "it is split afterwards. Say whose labels may be read: neighbor_labels=\"split = 'train'\" "
                "(--neighbor-labels \"split = 'train'\"); or use db.fit, or relsql.learn.AggregateFeatures."
            )
        return NeighborLabels(label, name, self.folds, seed)

    def _named(self, builder: Builder, windows: Sequence[Window]) -> dict[str, Feature]:
        """Each feature under its name as typed, unless a window changes it."""
        columns = {}
        for text in listed(self.features, "features"):
            feature = builder.parse(text)
            for narrowed in [within(feature, window) for window in windows] or [feature]:
                columns[text.strip() if narrowed == feature else str(narrowed)] = narrowed
        return columns

    def _enumerated(self, builder: Builder, windows: Sequence[Window], most: int) -> list[Feature]:
        narrowing = [listed(getattr(self, name), name) for name in ("include", "exclude", "aggregates")]
        if not self._enumerates:
            if any(narrowing):
                raise UsageError(
                    "include, exclude and aggregates narrow the features that are enumerated, not those that "
                    "are named. Give a depth to have both."
                )
            return []
        include, exclude, aggregates = narrowing
        functions = [
            one_of("aggregate", name.lower(), [*AGGREGATES, *registered(builder.store)])
            for name in aggregates
        ]
        depth = 1 if self.depth is None else self.depth
        families = builder.families(depth, include, exclude, functions, windows, most)
        return [member for family in families for member in family.members]

    def _check_count(self, count: int) -> None:
        if count > self.max_features:
            raise UsageError(
                f"That names {count:,} features, and the limit is {self.max_features:,}. Name fewer, or "
                "raise max_features (--max-features)."
            )

    def _check_cutoff(self, rules: Visibility, features: Sequence[Feature]) -> None:
        if not self.settled:
            timed = (varies(rules, each) or Cutoff() in each.on_row() for each in features)
            rules.check_cutoff(hides_something=not features or any(timed))

    def _windows(self, builder: Builder) -> list[Window]:
        several = isinstance(self.window, list | tuple)
        windows = [
            read_window(each) for each in (self.window if several else [self.window]) if each is not None
        ]
        for window in windows:
            if window.forward:
                raise UsageError(f"`window` looks back. Only a label may look ahead, as [{window}] does.")
            if not builder.rules.clock:
                raise UsageError(
                    f"A window counts back from each row's time, but {builder.task.type.name} declares none. "
                    "Give a cutoff (--cutoff)."
                )
            builder.rules.clock.check_window(window)
        return windows
