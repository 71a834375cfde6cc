"""How the labelled objects are linked: the model's terms, and the covariates that describe the links."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from scipy import sparse

from relsql.analysis.study import Study
from relsql.features.aggregates.builder import Builder
from relsql.features.aggregates.tree import Aggregate, Step
from relsql.stats.mixed.communities import Communities
from relsql.stats.mixed.covariance import Term
from relsql.stats.mixed.covariates import count_columns, hub_size_columns, with_intercept
from relsql.store.hubs import HubPath
from relsql.store.paths import Path

# The covariates of one kind, of all the hub paths that start with one link.
Group = tuple[str, Literal["degree", "size"]]


class _WithItself(HubPath):
    """A link within one type, each object also being its own hub: neighbours then share a hub directly."""

    def ends(self, xs: str) -> str:
        return f"{super().ends(xs)} UNION SELECT id, id FROM ({xs}) AS xs"


class Structure:
    """`terms[0]` is each object alone. `given` holds the columns that every test is adjusted for.

    With a `builder` whose rows have times, only the links that each object can see are counted.
    """

    def __init__(
        self,
        study: Study,
        hubs: Sequence[HubPath],
        given: Sequence[np.ndarray] = (),
        builder: Builder | None = None,
    ) -> None:
        self._n, self._given = len(study), given
        self.terms = [Term.identity(len(study))]
        self._by_hub = {study.itself: self.terms[0]}
        self._columns: list[tuple[Group, np.ndarray]] = []
        self.communities: list[Communities] = []
        for hub in hubs:
            incidence = study.incidence(hub)
            self.terms.append(Term.of(incidence))
            timed = builder if builder and builder.rules.clock and not hub.attribute else None
            degrees, sizes = _visible_counts(timed, hub.path) if timed else _counts(incidence)
            first = f"={hub.name}" if hub.attribute else hub.path.hops[0].link.name
            self._columns.append(((first, "degree"), count_columns(degrees, len(study)).astype(np.float32)))
            self._columns.append(((first, "size"), hub_size_columns(sizes, incidence.shape[1])))
            self._by_hub[hub] = self.terms[-1]
            if len(hub.path.hops) == 1 and hub.path.hops[0].within_type:
                incidence = study.incidence(_WithItself(hub.path))
                self.terms.append(Term.of(incidence))
            if self.terms[-1].overlaps:
                self.communities.append(Communities(incidence))

    @property
    def shared_terms(self) -> list[Term]:
        """The terms to fit. One whose hubs each have a single object is the first again."""
        return [self.terms[0], *(term for term in self.terms if term.shared.nnz)]

    @property
    def groups(self) -> list[Group]:
        return list(dict.fromkeys(group for group, _ in self._columns))

    def covariates(self, without: Sequence[Group] = ()) -> np.ndarray:
        """An orthonormal basis for the constant, `given`, and the degrees and hub sizes."""
        kept = [columns for group, columns in self._columns if group not in without]
        return with_intercept(self._n, *self._given, *kept)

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


def _counts(incidence: sparse.csr_array) -> tuple[np.ndarray, np.ndarray]:
    """Each object's number of hubs, and their mean size."""
    degrees = np.diff(incidence.indptr).astype(np.float64)
    sizes = np.bincount(incidence.indices, minlength=incidence.shape[1]).astype(np.float64)
    return degrees, incidence @ sizes / np.where(degrees > 0, degrees, np.nan)


def _visible_counts(builder: Builder, path: Path) -> tuple[np.ndarray, np.ndarray]:
    """`_counts` as of each object's time. Sizes are left unknown past one link.

    Later links may be effects of the label. To adjust for them would hide its causes, and make whatever else
    draws links look like one.
    """
    steps = tuple(map(Step, path.hops))
    others = Aggregate("mean", steps[:1], Aggregate("count", (Step(path.hops[0].reversed()),)))
    table = builder.table([Aggregate("count", steps), *[others] * (len(steps) == 1)])
    degrees, *sizes = (column.cast("float64").to_numpy() for column in table.columns)
    return degrees, sizes[0] + 1 if sizes else np.full(len(degrees), np.nan)


def _links(path: Path) -> tuple[str, ...]:
    return tuple(hop.link.name for hop in path.hops)
