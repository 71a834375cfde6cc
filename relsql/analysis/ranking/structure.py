"""How the labelled objects are linked: the model's terms, and the covariates that describe the links."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Literal

import numpy as np
from scipy import sparse

from relsql.analysis.study import Study
from relsql.features.aggregates.builder import Builder
from relsql.features.aggregates.tree import Aggregate, Step
from relsql.stats import workspace
from relsql.stats.mixed.communities import Communities
from relsql.stats.mixed.covariance import Term
from relsql.stats.mixed.covariates import (
    beyond,
    coordinates,
    count_columns,
    explained,
    hub_size_columns,
    span_of,
    with_intercept,
)
from relsql.store.hubs import HubPath
from relsql.store.paths import Path

# The covariates of one kind, of all the hub paths that start with one link.
Group = tuple[str, Literal["degree", "size"]]

# Each query finds and sorts the objects afresh, but holds the joins of all its paths at once.
_PATHS_A_QUERY = 4


class _WithItself(HubPath):
    """A link within one type, each object also being its own hub: neighbours then share a hub directly."""

    def ends(self, xs: str) -> str:
        return f"{super().ends(xs)} UNION SELECT id, id FROM ({xs}) AS xs"


class Structure:
    """`terms[0]` is each object alone. `given` holds the columns that every test is adjusted for.

    `covariates` is an orthonormal basis for the constant, `given`, and the degrees and hub sizes.

    With a `builder` whose rows have times, only the links that each object can see are counted.
    """

    def __init__(
        self,
        study: Study,
        hubs: Sequence[HubPath],
        given: Sequence[np.ndarray] = (),
        builder: Builder | None = None,
    ) -> None:
        self.terms = [Term.identity(len(study))]
        self._by_hub = {study.itself: self.terms[0]}
        self.communities: list[Communities] = []
        within = {
            hub: _WithItself(hub.path)
            for hub in hubs
            if len(hub.path.hops) == 1 and hub.path.hops[0].within_type
        }
        fetched = [*hubs, *within.values()]
        incidences = dict(zip(fetched, study.incidences(fetched), strict=True))
        for hub in hubs:
            self.terms.append(Term.of(incidences[hub]))
            self._by_hub[hub] = self.terms[-1]
            if hub in within:
                self.terms.append(Term.of(incidences[within[hub]]))
            if self.terms[-1].overlaps:
                self.communities.append(Communities(incidences[within.get(hub, hub)]))
        timed = builder if builder and builder.rules.clock else None
        groups = [
            *((None, each) for each in given),
            *_described({hub: incidences[hub] for hub in hubs}, timed),
        ]
        basis = with_intercept(len(study), *(columns for _, columns in groups))
        self._coordinates = [(group, coordinates(columns, basis)) for group, columns in groups]
        del groups
        self.covariates = workspace.array((len(study), basis.shape[1]), np.float32)
        self.covariates[:] = basis

    @property
    def shared_terms(self) -> list[Term]:
        """The terms to fit. One whose hubs each have a single object is the first again."""
        return [self.terms[0], *(term for term in self.terms if term.shared.nnz)]

    def span(self, without: Sequence[Group]) -> np.ndarray:
        """The orthonormal columns that, multiplied by `covariates`, give a basis without these groups."""
        kept = [columns for group, columns in self._coordinates if group not in without]
        return span_of(self.covariates.shape[1], kept)

    def measured_by(self, column: np.ndarray) -> tuple[Group, ...]:
        """The covariates that a column from outside merely restates, as a count of links does."""
        if not column.any() or not explained(column, self.covariates):
            return ()
        groups = list(dict.fromkeys(group for group, _ in self._coordinates if group))
        own = coordinates(column[:, None], self.covariates)
        return tuple(group for group in groups if beyond(own, self.span([group])).size) or tuple(groups)

    def hub_of(self, path: Path) -> HubPath:
        """The longest hub path that this path starts with, whichever way it follows a link within a type."""
        links = _links(path)
        starts = (hub for hub in self._by_hub if _links(hub.path) == links[: len(hub.path.hops)])
        return max((hub for hub in starts if not hub.attribute), key=lambda hub: len(hub.path.hops))

    def n_hubs(self, path: Path) -> int:
        return self._by_hub[self.hub_of(path)].n_hubs

    def origins(self, hub: HubPath | None) -> tuple[Term, ...]:
        """The terms whose hubs a feature may come from. An object's own column may follow any of them."""
        if hub is None or self._by_hub[hub] is self.terms[0]:
            return tuple(self.shared_terms)
        return (self._by_hub[hub],)


def counted_by(path: Path) -> tuple[Group, ...]:
    """The covariates that a count along this path measures, and so must be tested without."""
    first, *rest = path.hops
    if all(hop.to_one for hop in rest):
        return ((first.link.name, "degree"),)
    return ((first.link.name, "size"),) if rest[0].link == first.link else ()


def _described(
    incidences: Mapping[HubPath, sparse.csr_array], timed: Builder | None
) -> Iterator[tuple[Group, np.ndarray]]:
    """The covariates of each hub path."""
    visible = _visible_counts(timed, [hub.path for hub in incidences if not hub.attribute]) if timed else None
    for hub, incidence in incidences.items():
        degrees, sizes = next(visible) if visible and not hub.attribute else _counts(incidence)
        first = f"={hub.name}" if hub.attribute else hub.path.hops[0].link.name
        yield (first, "degree"), count_columns(degrees, len(degrees))
        yield (first, "size"), hub_size_columns(sizes, incidence.shape[1])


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


def _links(path: Path) -> tuple[str, ...]:
    return tuple(hop.link.name for hop in path.hops)
