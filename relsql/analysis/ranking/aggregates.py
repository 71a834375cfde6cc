"""Families of aggregate features, computed in the database a batch at a time."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa

from relsql.analysis.ranking.family import Family, known_control
from relsql.analysis.ranking.members import Member, as_covariates, members, unknown
from relsql.analysis.ranking.phrases import phrase
from relsql.analysis.ranking.recipes import Recipe, can_split
from relsql.features.aggregates.builder import Builder
from relsql.features.aggregates.tree import Feature, missing
from relsql.stats import workspace
from relsql.stats.chunked import side_by_side
from relsql.stats.mixed.controls import Control
from relsql.stats.mixed.covariates import count_columns

# One query computes at most this many columns, and fewer where memory is short.
_QUERY_COLUMNS = 400
# Each column of the curve in an object's own value costs a solve, for every attribute.
_OWN_INTERVALS = 12


def computed(builder: Builder, recipes: Iterable[Recipe], n: int) -> Iterator[Family]:
    """Each recipe's family, for the `n` rows of `builder`."""
    for batch in _batches(recipes, query_width(n)):
        features = list(dict.fromkeys(feature for recipe in batch for feature in recipe.features))
        fetched = _Batch(dict(zip(features, builder.table(features).columns, strict=True)))
        for recipe in batch:
            yield from fetched.families(recipe)
        del fetched


def query_width(n: int) -> int:
    """How many features of `n` objects to fetch at once."""
    return min(max(workspace.block_bytes() // (8 * n), 1), _QUERY_COLUMNS)


def as_series(feature: Feature, column: pa.ChunkedArray) -> pd.Series:
    """A feature's values as numbers, times or categories."""
    if feature.sort == "date":
        return column.cast(pa.timestamp("us")).to_pandas()
    if feature.sort == "boolean" or not feature.categorical:
        return pd.Series(column.cast(pa.float64(), safe=False).to_numpy(), copy=False)
    return column.dictionary_encode().to_pandas()


@dataclass
class _Batch:
    columns: dict[Feature, pa.ChunkedArray]
    _controls: dict[tuple[Feature, ...], Control] = field(default_factory=dict)

    def families(self, recipe: Recipe) -> Iterator[Family]:
        """The recipe's family and, for an own attribute that some rows lack, that of being missing."""
        source, trees = recipe.source, {str(each): each for each in recipe.searched}
        found = [
            member
            for name, each in trees.items()
            for member in members(
                name,
                self._series(each),
                split=not source.read or can_split(each),
                truth=each.sort == "boolean",
            )
        ]
        family = Family(
            source.path,
            recipe.attribute,
            found,
            tuple(self._controls_of(recipe)),
            record_of=recipe.record_of,
            modelled=recipe.modelled,
            describe=lambda name: phrase(trees[name]),
        )
        if (
            source.read
            and not source.path.hops
            and (absent := unknown(self._series(recipe.searched[0]))).any()
        ):
            flag = missing(source.read)
            yield replace(family, controls=known_control(absent))
            yield Family(
                source.path, str(flag), [Member.of(str(flag), absent)], describe=lambda _: phrase(flag)
            )
        else:
            yield family

    def _series(self, feature: Feature) -> pd.Series:
        return as_series(feature, self.columns[feature])

    def _controls_of(self, recipe: Recipe) -> Iterator[Control]:
        hops = recipe.source.path.hops
        # Behind a to-one link the counts are a hub's, so it is the hubs that pay for each covariate.
        units = hops[0].end.n_objects if hops and hops[0].to_one else sys.maxsize
        for counts in filter(None, [recipe.counts, *((each,) for each in recipe.recent_counts)]):
            yield self._control(counts, "the number of values", partial(_count_columns, units))
        if recipe.own:
            yield self._control(recipe.own, "its own value", _own_columns)

    def _control(
        self, features: tuple[Feature, ...], name: str, build: Callable[..., list[np.ndarray]]
    ) -> Control:
        if features not in self._controls:
            self._controls[features] = Control(side_by_side(build(*map(self._series, features))), name)
        return self._controls[features]


def _count_columns(units: int, *counts: pd.Series) -> list[np.ndarray]:
    walks, *spread = (np.nan_to_num(each.to_numpy()) for each in counts)
    columns = [count_columns(walks, min(len(walks), units))]
    if spread:
        reached, least, most = spread
        typical = walks / np.maximum(reached, 1)
        columns += [count_columns(reached, len(walks)), np.column_stack([typical, most])]
        columns.append(np.log1p(np.column_stack([typical, least, most])))
    return columns


def _own_columns(*values: pd.Series) -> list[np.ndarray]:
    return [as_covariates(each, most_intervals=_OWN_INTERVALS) for each in values]


def _batches(recipes: Iterable[Recipe], width: int) -> Iterator[Sequence[Recipe]]:
    """Runs of recipes on one path. A query costs less for each column the fewer paths it joins."""
    batch: list[Recipe] = []
    taken = 0
    for recipe in recipes:
        if batch and (taken + len(recipe.features) > width or batch[0].source.path != recipe.source.path):
            yield batch
            batch, taken = [], 0
        batch.append(recipe)
        taken += len(recipe.features)
    if batch:
        yield batch
