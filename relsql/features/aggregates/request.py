"""A user's request for features, from its arguments to the columns that answer it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from itertools import islice
from numbers import Integral
from typing import Any

import numpy as np
import pyarrow as pa

from relsql.arguments import Names, Rng, listed
from relsql.errors import UsageError, at_least, one_of
from relsql.features.aggregates.builder import Builder
from relsql.features.aggregates.families import within
from relsql.features.aggregates.functions import AGGREGATES
from relsql.features.aggregates.names import distinct_names, safe_name
from relsql.features.aggregates.neighbors import SharedLabels, training_labels
from relsql.features.aggregates.rows import chosen_rows
from relsql.features.aggregates.tree import Feature
from relsql.store.catalog import Catalog, ObjectType
from relsql.store.connection import Store
from relsql.tasks.labels import Label, parse_label, where_sql
from relsql.tasks.leaks import Leaks
from relsql.tasks.windows import Window, read_window

MAX_FEATURES = 5000
MAX_FOLDS = 20
# A request that is too large is counted this far, and no further.
_COUNTED = 100_000


@dataclass(frozen=True)
class Plan:
    """The columns that answer a request: first those that tell its rows apart, then the features.

    `named` holds those that were asked for by name.
    """

    builder: Builder
    features: list[Feature]
    named: frozenset[Feature]
    names: list[str]

    @property
    def n_labels(self) -> int:
        return len(self.builder.rows.labels)


@dataclass(frozen=True, kw_only=True)
class Request:
    """The arguments of `Database.features`. `given` has a column `key`, and perhaps `cutoff`.

    `training` has the `key`, and perhaps the `label`, of the only objects whose labels may be read.
    """

    type: str
    features: Names = None
    depth: int | None = None
    label: str | None = None
    where: str | None = None
    given: pa.Table | None = None
    index_by_cutoff: bool = False
    cutoff: Any = None
    window: Any = None
    include: Names = None
    exclude: Names = None
    aggregates: Names = None
    allow: Names = None
    neighbor_labels: bool = False
    folds: int = 5
    safe_names: bool = False
    max_features: int = MAX_FEATURES
    rng: Rng = 0
    training: pa.Table | None = None

    @contextmanager
    def plan(self, store: Store, *, inline: bool = False) -> Iterator[Plan]:
        catalog = Catalog.read(store)
        root = catalog.object_type(self.type)
        label = parse_label(store, catalog, self.label) if self.label else None
        self._check_label(root, label)
        leaks, where = Leaks.of(catalog, label, self.allow), where_sql(store, root, self.where)
        with (
            self._shared(store, label) as shared,
            chosen_rows(store, root, leaks, where, self.given, self.cutoff, inline=inline) as rows,
        ):
            rows = replace(rows, labels=("key", "cutoff")) if self.index_by_cutoff else rows
            builder = Builder.of(store, catalog, root, rows, leaks, shared)
            windows = self._windows(builder)
            columns = self._named(builder, windows)
            named = frozenset(columns.values())
            columns |= {str(each): each for each in self._enumerated(builder, windows) if each not in named}
            self._check_count(len(columns))
            names = [safe_name(name) if self.safe_names else name for name in columns]
            names = distinct_names([*names, *rows.labels], fold_case=self.safe_names)
            yield Plan(builder, list(columns.values()), named, names[len(columns) :] + names[: len(columns)])

    def _check_label(self, root: ObjectType, label: Label | None) -> None:
        if label and label.type != root:
            raise UsageError(f"The label {label.text} is about {label.type.name}, not {root.name}.")
        if self.neighbor_labels and not label:
            raise UsageError("To read neighbours' labels, say what the label is: label=... (--label).")
        if not isinstance(self.folds, Integral) or not 2 <= self.folds <= MAX_FOLDS:
            raise UsageError(f"folds must be a whole number from 2 to {MAX_FOLDS}, not {self.folds!r}.")

    @contextmanager
    def _shared(self, store: Store, label: Label | None) -> Iterator[SharedLabels | None]:
        if not (label and self.neighbor_labels):
            yield None
            return
        seed = int(np.random.default_rng(self.rng).integers(2**31))
        limited = nullcontext() if self.training is None else training_labels(store, label, self.training)
        with limited as training:
            yield SharedLabels.of(label, self.folds, seed, training)

    def _named(self, builder: Builder, windows: Sequence[Window]) -> dict[str, Feature]:
        """Each feature under its name as typed, unless a window changes it."""
        columns = {}
        for text in listed(self.features):
            if not isinstance(text, str):
                raise UsageError(f"A feature is written as text, such as 'count(acted_in)', not {text!r}.")
            feature = builder.parse(text)
            for narrowed in [within(feature, window) for window in windows] or [feature]:
                columns[text.strip() if narrowed == feature else str(narrowed)] = narrowed
        return columns

    def _enumerated(self, builder: Builder, windows: Sequence[Window]) -> list[Feature]:
        if self.features is not None and self.depth is None:
            if listed(self.include) or listed(self.exclude) or listed(self.aggregates):
                raise UsageError(
                    "include, exclude and aggregates narrow the features that are enumerated, not those that "
                    "are named. Give a depth to have both."
                )
            return []
        functions = [one_of("aggregate", name.lower(), AGGREGATES) for name in listed(self.aggregates)]
        depth = 1 if self.depth is None else self.depth
        families = builder.families(depth, self.include, self.exclude, functions, windows)
        most = max(_COUNTED, self.max_features)
        found = list(islice((member for family in families for member in family.members), most + 1))
        self._check_count(len(found), "over " * (len(found) > most))
        return found

    def _check_count(self, count: int, over: str = "") -> None:
        at_least("max_features", self.max_features, 1)
        if count > self.max_features:
            raise UsageError(
                f"That makes {over}{count - bool(over):,} features, and the limit is {self.max_features:,}. "
                "Lower the depth, narrow them with include, exclude or aggregates, or raise max_features "
                "(--max-features)."
            )

    def _windows(self, builder: Builder) -> list[Window]:
        several = isinstance(self.window, list | tuple)
        windows = [
            read_window(each) for each in (self.window if several else [self.window]) if each is not None
        ]
        for window in windows:
            if not builder.rules.clock:
                raise UsageError(
                    f"A window counts back from each row's time, but {self.type} declares none. "
                    "Give a cutoff (--cutoff)."
                )
            builder.rules.clock.check_window(window)
        return windows
