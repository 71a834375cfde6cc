"""How the labelled objects are linked: the model's terms, and the covariates that describe the links."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from relsql.analysis.study import Study
from relsql.stats.mixed.communities import Communities
from relsql.stats.mixed.covariance import Term
from relsql.stats.mixed.covariates import degree_columns, hub_size_columns, with_intercept
from relsql.store.hubs import HubPath
from relsql.store.paths import Path

# The covariates of one kind, of all the hub paths that start with one link.
Group = tuple[str, Literal["degree", "size"]]


class _WithItself(HubPath):
    """A link within one type, each object also being its own hub: neighbours then share a hub directly."""

    def ends(self, xs: str) -> str:
        return f"{super().ends(xs)} UNION SELECT id, id FROM ({xs}) AS xs"


class Structure:
    """`terms[0]` is each object alone. `given` holds the columns that every test is adjusted for."""

    def __init__(self, study: Study, hubs: Sequence[HubPath], given: Sequence[np.ndarray] = ()) -> None:
        self._n, self._given = len(study), given
        self.terms = [Term.identity(len(study))]
        self._by_hub = {study.itself: self.terms[0]}
        self._columns: list[tuple[Group, np.ndarray]] = []
        self.communities: list[Communities] = []
        for hub in hubs:
            incidence = study.incidence(hub)
            self.terms.append(Term.of(incidence))
            first = f"={hub.name}" if hub.attribute else hub.path.hops[0].link.name
            self._columns.append(((first, "degree"), degree_columns(incidence).astype(np.float32)))
            self._columns.append(((first, "size"), hub_size_columns(incidence)))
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


def _links(path: Path) -> tuple[str, ...]:
    return tuple(hop.link.name for hop in path.hops)
