"""The covariates of every test: what is `given`, each row's numbers of hubs, and those hubs' sizes."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

import numpy as np
from scipy import sparse

from relsql.analysis.ranking.family import Group
from relsql.analysis.ranking.members import Member
from relsql.analysis.study import Study
from relsql.features.aggregates.builder import Builder
from relsql.features.aggregates.tree import Aggregate, Step
from relsql.stats import workspace
from relsql.stats.mixed.covariates import (
    coordinates,
    count_columns,
    hub_size_columns,
    span_of,
    with_intercept,
)
from relsql.store.hubs import HubPath
from relsql.store.paths import Path

# Each query finds and sorts the objects afresh, but holds the joins of all its paths at once.
_PATHS_A_QUERY = 4
# A count is tested without any one group that explains this share of it, and without all if the rest do.
_NEAR_COPY, _ALL_BUT = 0.5, 0.9
_EXACT_COPY = 0.999


class LinkCovariates:
    """`basis` is orthonormal, and spans the constant and every one of the `groups`.

    Where rows have times, only the links that each can see are counted, and no incidence is needed.
    """

    def __init__(
        self,
        study: Study,
        incidences: Mapping[HubPath, sparse.csr_array | None],
        given: Mapping[str, np.ndarray],
    ) -> None:
        parts = [
            *((Group(name, "given"), each) for name, each in given.items()),
            *_described(study, incidences),
        ]
        basis = with_intercept(len(study), *(columns for _, columns in parts))
        self._coordinates = [(group, coordinates(columns, basis)) for group, columns in parts]
        self.groups = list(dict.fromkeys(group for group, _ in parts))
        del parts
        self.basis = workspace.array((len(study), basis.shape[1]), np.float32)
        self.basis[:] = basis

    def span(self, groups: Sequence[Group]) -> np.ndarray:
        """The orthonormal columns that, multiplied by `basis`, span the constant and these groups."""
        return span_of(
            self.basis.shape[1], [columns for group, columns in self._coordinates if group in groups]
        )

    def without(self, groups: Sequence[Group]) -> np.ndarray:
        return self.span([group for group in self.groups if group not in groups])

    def counted_by(self, path: Path, counts: Sequence[Member]) -> tuple[Group, ...]:
        """The groups that counts along a path measure: by their definition, or as near copies in this data.

        Given a near copy of itself, as seasons batted are of seasons fielded, a count takes any sign.
        """
        first, *rest = path.hops
        kind = "degree" if all(hop.to_one for hop in rest) else "size" if rest[0].link == first.link else None
        return self._copied(self._along(counts), (first.link.name, kind))

    def spanning(self, member: Member) -> tuple[Group, ...]:
        """The same for a column that turns out to be a count. Otherwise none."""
        if not self._spans:
            return ()
        along = self._along([member])
        return self._copied(along, None) if np.sum(along**2) > _EXACT_COPY else ()

    def _along(self, members: Sequence[Member]) -> np.ndarray:
        return coordinates(np.nan_to_num(np.array([each.values() for each in members]).T), self.basis)

    def _copied(self, along: np.ndarray, defined: tuple | None) -> tuple[Group, ...]:
        def explained(span: np.ndarray) -> float:
            return np.square(span.T @ along).sum(axis=0).max(initial=0)

        near = [
            group for group, span in self._spans.items() if group == defined or explained(span) > _NEAR_COPY
        ]
        return tuple(self._spans if explained(self.without(near)) > _ALL_BUT else near)

    @cached_property
    def _spans(self) -> dict[Group, np.ndarray]:
        spans = {group: self.span([group]) for group in self.groups if group.kind != "given"}
        return {group: span for group, span in spans.items() if span.shape[1] > 1}


def _described(
    study: Study, incidences: Mapping[HubPath, sparse.csr_array | None]
) -> Iterator[tuple[Group, np.ndarray]]:
    """The covariates of each hub path.

    `self` has none: how many rows an object gets may lie in the future.
    """
    paths = [hub.path for hub in incidences if hub.path.hops]
    visible = None if study.times is None else _visible_counts(Builder(study.rules), paths)
    for hub, incidence in incidences.items():
        if hub.path.hops or hub.attribute:
            degrees, sizes = next(visible) if visible and hub.path.hops else _counts(incidence)
            first = hub.name if hub.attribute else hub.path.hops[0].link.name
            yield Group(first, "degree"), count_columns(degrees, len(degrees))
            if incidence is not None:
                yield Group(first, "size"), hub_size_columns(sizes, incidence.shape[1])


def _counts(incidence: sparse.csr_array) -> tuple[np.ndarray, np.ndarray]:
    """Each object's number of hubs, and their mean size."""
    degrees = np.diff(incidence.indptr).astype(np.float64)
    sizes = np.bincount(incidence.indices, minlength=incidence.shape[1]).astype(np.float64)
    return degrees, incidence @ sizes / np.where(degrees > 0, degrees, np.nan)


def _visible_counts(builder: Builder, paths: Sequence[Path]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """`_counts` as of each object's time. Sizes are left unknown past one link.

    Later links may be effects of the label. To adjust for them would hide its causes, and make whatever else
    draws links look like one.
    """
    for batch in (paths[start : start + _PATHS_A_QUERY] for start in range(0, len(paths), _PATHS_A_QUERY)):
        wanted = [_count_features(path) for path in batch]
        table = builder.table([feature for features in wanted for feature in features])
        columns = (column.cast("float64").to_numpy() for column in table.columns)
        for features in wanted:
            degrees, *sizes = (next(columns) for _ in features)
            yield degrees, sizes[0] + 1 if sizes else np.full(len(degrees), np.nan)


def _count_features(path: Path) -> list[Aggregate]:
    steps = tuple(map(Step, path.hops))
    others = Aggregate("mean", steps[:1], Aggregate("count", (Step(path.hops[0].reversed()),)))
    return [Aggregate("count", steps), *[others] * (len(steps) == 1)]
