"""Families of aggregate features, computed in the database a batch at a time."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa

from relsql.analysis.ranking.family import Family, known_control
from relsql.analysis.ranking.members import Member, as_covariates, members, unknown
from relsql.analysis.ranking.phrases import phrase
from relsql.features.aggregates import families
from relsql.features.aggregates.builder import Builder
from relsql.features.aggregates.functions import aggregates_with
from relsql.features.aggregates.tree import Aggregate, Compare, Feature, missing
from relsql.stats import workspace
from relsql.stats.chunked import side_by_side
from relsql.stats.mixed.controls import Control
from relsql.stats.mixed.covariates import count_columns

# One query computes at most this many columns, and fewer where memory is short.
_QUERY_COLUMNS = 400
# Each column of the curve in an object's own value costs a solve, for every attribute.
_OWN_INTERVALS = 12

_AVERAGES, _ASSOCIATIVE = aggregates_with("average"), aggregates_with("associative")
# A split of an aggregate that follows the number of values would be a step in that number.
_COUNTING, _FOLLOW_FROM_MEAN = set(aggregates_with("counts")), set(aggregates_with("spread"))


@dataclass(frozen=True)
class Recipe:
    """What one family needs from the database. `modelled` and `record_of` are as in `Family`."""

    source: families.Family
    modelled: bool = True
    record_of: str | None = None

    @cached_property
    def searched(self) -> list[Feature]:
        """The aggregates to try. Most of those stacked in every way, such as a skew of sums, mean little."""
        read = self.source.read
        redundant = _FOLLOW_FROM_MEAN if read and read.attribute.n_levels == 2 else set()
        kept = (each for each in self.source.members if _is_plain(each))
        plain = [each for each in kept if redundant.isdisjoint(list(_functions(each))[-1:])]
        return plain or list(self.source.members)

    @cached_property
    def counts(self) -> tuple[Feature, ...]:
        """How many values the aggregates rest on: the walks to them, then how those are spread."""
        source, read = self.source, self.source.read
        if not read or not source.path.hops:
            return ()
        if not read.on_link and not read.attribute.known_at:
            # An attribute that every object has shares the counts of its path.
            source = (
                replace(source, read=None) if read.attribute.n_known == source.path.end.n_objects else source
            )
        if sum(not hop.to_one for hop in source.path.hops) < 2:
            return (source.walks(),)
        return source.walks(), source.reached(), source.walks("min"), source.walks("max")

    @cached_property
    def own(self) -> tuple[Feature, ...]:
        """The object's own values of what is aggregated. A sum over its siblings mirrors them."""
        return tuple(dict.fromkeys(map(_innermost, self.searched))) if self.source.own else ()

    @property
    def features(self) -> list[Feature]:
        return [*self.searched, *self.counts, *self.own]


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
                split=not source.read or _can_split(each),
                truth=each.sort == "boolean",
            )
        ]
        family = Family(
            source.path,
            source.attribute,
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
        kinds = (
            (recipe.counts, self._count_columns, "the number of values"),
            (recipe.own, self._own_columns, "its own value"),
        )
        for features, build, name in kinds:
            if features:
                if features not in self._controls:
                    self._controls[features] = Control(side_by_side(build(recipe)), name)
                yield self._controls[features]

    def _count_columns(self, recipe: Recipe) -> list[np.ndarray]:
        walks, *spread = (np.nan_to_num(self._series(each).to_numpy()) for each in recipe.counts)
        first = recipe.source.path.hops[0]
        # Behind a to-one link the counts are a hub's, so it is the hubs that pay for each covariate.
        columns = [count_columns(walks, min(len(walks), first.end.n_objects) if first.to_one else len(walks))]
        if spread:
            reached, least, most = spread
            typical = walks / np.maximum(reached, 1)
            columns += [count_columns(reached, len(walks)), np.column_stack([typical, most])]
            columns.append(np.log1p(np.column_stack([typical, least, most])))
        return columns

    def _own_columns(self, recipe: Recipe) -> list[np.ndarray]:
        return [as_covariates(self._series(each), most_intervals=_OWN_INTERVALS) for each in recipe.own]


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


def _functions(feature: Feature | None) -> Iterator[str]:
    """The aggregates that a feature takes over many values, the outermost first."""
    while isinstance(feature, Aggregate):
        if feature.of and (feature.of.on_link or not feature.steps[0].hop.to_one):
            yield feature.function
        feature = feature.of


def _is_plain(feature: Feature) -> bool:
    functions = list(_functions(feature))
    others = [name for name in functions if name not in _AVERAGES]
    return len(others) <= 1 or (len(set(functions)) == 1 and functions[0] in _ASSOCIATIVE)


def _can_split(feature: Feature) -> bool:
    return _COUNTING.isdisjoint(_functions(feature))


def _innermost(feature: Feature) -> Feature:
    while (isinstance(feature, Aggregate) and feature.of) or (
        isinstance(feature, Compare) and not feature.of.is_list
    ):
        feature = feature.of  # type: ignore[assignment]
    return feature
