"""How the labelled rows depend on each other: the sources, and the terms that they give the model."""

import re
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from relsql.analysis.ranking.family import Family, Group
from relsql.analysis.ranking.link_covariates import LinkCovariates
from relsql.analysis.ranking.sources import KINDS, Source, find_sources
from relsql.analysis.study import Study
from relsql.arguments import Names, listed
from relsql.errors import one_of
from relsql.features.aggregates.selection import COUNT
from relsql.stats.mixed.communities import Communities
from relsql.stats.mixed.covariance import Term
from relsql.stats.mixed.covariates import FEW_HUBS
from relsql.stats.mixed.fitting import Design, Offer
from relsql.store.hubs import HubPath
from relsql.store.paths import Path


class _WithItself(HubPath):
    """A link within one type, each object also being its own hub: neighbours then share a hub directly."""

    def ends(self, xs: str) -> str:
        return f"{super().ends(xs)} UNION SELECT id, id FROM ({xs}) AS xs"


class Structure:
    """The `sources` of dependence by name, less those in `ignore`, and the `covariates` of every test.

    `given` holds the columns of each feature that every test is adjusted for.
    """

    def __init__(
        self,
        study: Study,
        hubs: Sequence[HubPath],
        given: Mapping[str, np.ndarray] | None = None,
        ignore: Names = None,
    ) -> None:
        self._identity = Term.identity(len(study))
        # Where objects repeat, a hub that only one of them can reach is modelled as that object over time.
        fetched = [hub for hub in hubs if not (study.times is not None and hub.is_private)]
        within = {
            hub: _WithItself(hub.path)
            for hub in fetched
            if len(hub.path.hops) == 1 and hub.path.hops[0].within_type
        }
        wanted = [*fetched, *within.values()]
        incidences = dict(zip(wanted, study.incidences(wanted), strict=True))
        self.covariates = LinkCovariates(study, {hub: incidences.get(hub) for hub in hubs}, given or {})
        self._by_hub = {study.itself: self._identity} | {
            hub: Term.of(incidences[hub], hub.name) for hub in fetched
        }
        links = {source_of(hub): incidences[hub] for hub in fetched if self._by_hub[hub].shared.nnz}
        paths = [hub.path for hub in fetched if hub.path.hops]
        found = [*links, *find_sources(study, links, paths, given or ())]
        self.sources = {source.name: source for source in _kept(found, ignore, hubs)}
        self._terms, self._communities = [self._identity], list[Communities]()
        for hub in (hub for hub in fetched if hub.name in self.sources):
            self._terms.append(self._by_hub[hub])
            if hub in within:
                self._terms.append(Term.of(incidences[within[hub]], hub.name, 1))
            if self._terms[-1].overlaps:
                self._communities.append(Communities(incidences[within.get(hub, hub)], hub.name))

    @property
    def n_links(self) -> int:
        return sum(term.shared.nnz for term in self._terms)

    def design(self, simulations: int, seed: int) -> Design:
        offers = [
            Offer(name, *each, source.groups)
            for name, source in self.sources.items()
            for each in enumerate(source.bases)
        ]
        return Design(self._terms, offers, self._communities, self.covariates.basis, simulations, seed)

    def sources_of(self, family: Family) -> frozenset[str]:
        """The sources that a family is made of.

        With their terms in the model, it would have nothing to explain.
        """
        if hub := family.record_of:
            return frozenset(name for name, source in self.sources.items() if hub in (name, source.hub))
        return frozenset(name for name, source in self.sources.items() if _shows(family, source))

    def grouping(self, family: Family) -> str | None:
        """The source, if any, whose hubs are the values of this family's column."""
        found = (each for each in self.sources.values() if each.kind == "column" and _shows(family, each))
        return next(
            (source.name for source in found if family.members[0].compares and len(family.members) > 1), None
        )

    def restated_by(self, family: Family) -> tuple[Group, ...]:
        """The covariates that a family measures, and so must be tested without."""
        if family.path and family.attribute == COUNT:
            return self.covariates.counted_by(
                family.path, [each for each in family.members if not each.compares]
            )
        own = family.outside or (family.path and not family.path.hops and not family.record_of)
        return self.covariates.spanning(family.members[0]) if own else ()

    def hub_of(self, path: Path) -> HubPath:
        """The longest hub path that this path starts with, whichever way it follows a link within a type."""
        links = _links(path)
        starts = (hub for hub in self._by_hub if _links(hub.path) == links[: len(hub.path.hops)])
        return max((hub for hub in starts if not hub.attribute), key=lambda hub: len(hub.path.hops))

    def n_hubs(self, path: Path) -> int:
        return self._by_hub[self.hub_of(path)].n_hubs

    def origins(self, hub: HubPath | None, fitted: Sequence[Term]) -> tuple[Term, ...]:
        """The terms whose hubs a feature may come from, its own first. A row's own column may follow any."""
        fitted = [term for term in fitted if term.scale >= 0]
        if hub is None or not hub.path.hops or hub.name not in self.sources:
            return self._identity, *fitted
        own, others = self._by_hub[hub], [term for term in fitted if self.sources[term.source].kind != "link"]
        return (own, *others) if own.n_hubs >= FEW_HUBS else (self._identity, own, *others)

    def described(self, name: str) -> str:
        """A source in words, as what a test allows for."""
        words = {
            "link": "sharing a hub on {}",
            "column": "sharing a {}",
            "object": "the differences between objects",
        }
        return words.get(self.sources[name].kind, "{}").format(name)


def source_of(hub: HubPath) -> Source:
    if hub.attribute:
        return Source(hub.name, "column", attributes=frozenset([hub.name]))
    return Source(hub.name, "link" if hub.path.hops else "object")


def _kept(sources: Sequence[Source], ignore: Names, hubs: Sequence[HubPath]) -> Iterator[Source]:
    """`ignore` names sources, the attributes that they are made from, or their kinds."""
    spellings = [{each.name, each.kind, each.hub or each.name, *each.attributes} for each in sources]
    known = sorted(set(KINDS).union((hub.name for hub in hubs), *spellings))
    ignored = {one_of("source of dependence", name, known) for name in listed(ignore)}
    # Seasons and drift are dependence in time too.
    ignored |= {"season", "drift"} if "time" in ignored else set()
    return (source for source, names in zip(sources, spellings, strict=True) if not names & ignored)


def _shows(family: Family, source: Source) -> bool:
    """Whether a family is an attribute of a source. A column from outside goes by its name: `genre_drama`."""
    if family.outside:
        forms = r"{0}|(year|month|weekday|day|hour)\({0}\)|{0} *[=<>].*" + (
            "|{0}_.+" if family.members[0].binary else ""
        )
        return any(
            re.fullmatch(forms.format(re.escape(name)), family.attribute, re.I) for name in source.attributes
        )
    hops = source.path.hops if source.path else ()
    return bool(family.path and family.path.hops == hops and family.attribute in source.attributes)


def _links(path: Path) -> tuple[str, ...]:
    return tuple(hop.link.name for hop in path.hops)
