"""The single features that a resampling method is asked about."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from relsql.analysis.paper.search import local_search, scores
from relsql.analysis.ranking.aggregates import as_series, query_width
from relsql.analysis.ranking.members import as_numbers
from relsql.analysis.ranking.search import Search
from relsql.analysis.study import Study
from relsql.arguments import listed
from relsql.errors import UsageError
from relsql.features.aggregates.builder import Builder
from relsql.features.aggregates.tree import Feature
from relsql.stats import workspace
from relsql.store.connection import Store
from relsql.store.hubs import HubPath
from relsql.tasks.task import Task


@dataclass(frozen=True)
class Subjects:
    """`values` is objects by `names`, with NaN for unknown. Columns built elsewhere have no `builder`."""

    study: Study
    hubs: list[HubPath]
    names: list[str]
    values: np.ndarray
    builder: Builder | None

    def scored(self) -> pd.DataFrame:
        [signed] = scores(self.study, self.values)
        return pd.DataFrame(
            {
                "feature": self.names,
                "n_known": [np.count_nonzero(~np.isnan(each)) for each in self.values.T],
                "score": signed,
            }
        )

    def definitions(self, purpose: str) -> tuple[Builder, list[Feature]]:
        if self.builder is None:
            raise UsageError(f"{purpose} computes each feature again, so it needs their names, not columns.")
        return self.builder, [self.builder.parse(name) for name in self.names]


@contextmanager
def subjects(store: Store, task: Task, search: Search) -> Iterator[Subjects]:
    """`search.features` is names, or columns built elsewhere, or None for the best of each family."""
    features: Any = search.features
    if features is not None and not isinstance(features, str | list | tuple):
        with search.candidates(store, task) as candidates:
            values, names = workspace.array((len(candidates.study), candidates.count), np.float32), []
            for position, family in enumerate(candidates.families()):
                values[:, position] = family.members[0].values()
                names.append(family.members[0].name)
            yield Subjects(candidates.study, candidates.hubs, names, values, None)
        return
    if features is None:
        with search.candidates(store, task) as candidates:
            features = local_search(candidates).dropna(subset="score")["feature"].tolist()
    builder = Builder.of(store, task, search.allow)
    trees = [builder.parse(text) for text in dict.fromkeys(listed(features))]
    if not trees:
        raise UsageError("There is no feature to score. Name at least one.")
    hubs = search.hub_paths(builder.rules)
    with Study.of(builder.rules, hubs) as study:
        values, width = workspace.array((len(study), len(trees)), np.float64), query_width(len(study))
        for start in range(0, len(trees), width):
            values[:, start : start + width] = values_of(builder, trees[start : start + width])
        yield Subjects(study, hubs, list(map(str, trees)), values, builder)


def values_of(builder: Builder, features: Sequence[Feature]) -> np.ndarray:
    """The builder's rows by these features, as numbers."""
    for feature in features:
        if feature.is_list or (feature.categorical and feature.sort != "boolean"):
            raise UsageError(f"{feature} is a category. Compare it with one value, as in {feature} = 'a'.")
    series = map(as_series, features, builder.table(features).columns)
    return np.array([as_numbers(each) for each in series]).T
