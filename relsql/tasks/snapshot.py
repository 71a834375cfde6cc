"""The database as it stood at a task's latest cutoff.

Which features are enumerated rests on counts: an attribute's levels, whether a link is to-one. Taken from
here, they cannot change with anything later.
"""

from collections.abc import Collection
from dataclasses import replace

from relsql.sql.query import when
from relsql.sql.text import quote, union_all
from relsql.store.catalog import Attributed, Catalog, Identity, LinkType, ObjectType
from relsql.store.connection import Store
from relsql.store.declarations import Owner
from relsql.store.paths import Hop
from relsql.store.records import recounted
from relsql.tasks.clock import Clock
from relsql.tasks.leaks import known_at
from relsql.tasks.task import Task


class Snapshot:
    """`last` is the latest cutoff, in ticks of `clock`, or None where a task has no rows."""

    def __init__(self, store: Store, clock: Clock, last: int | float | None) -> None:
        self._store, self._clock, self.last = store, clock, last
        self._last = "NULL" if last is None else f"CAST('{last}' AS {'BIGINT' if clock.whole else 'DOUBLE'})"

    def catalog(self, catalog: Catalog, changed: Collection[Identity], early: Task | None) -> Catalog:
        """The types `changed` are those `with_later_data`.

        The objects of an `early` task, whose cutoffs come just before their own times, stay.
        """
        types = dict(catalog.object_types)
        for name, owner in types.items():
            if owner.identity in changed:
                stay = f"SELECT id FROM ({early.sql}) AS task" if early and early.type.name == name else None
                types[name] = self._recounted(self._earlier(owner, stay))
        links = dict(catalog.link_types)
        for name, link in links.items():
            ends = {end: types[of] for end, of in _ends(link).items() if types[of].identity in changed}
            if ends or link.identity in changed:
                links[name] = self._link(link, ends)
        return Catalog({name: self._implied(each, catalog, links) for name, each in types.items()}, links)

    def _earlier(self, owner: Owner, stay: str | None = None, *conditions: str) -> Owner:
        """The type without its later rows, and without the values that became known later."""
        present = [f"NOT {later}" for later in self._later(owner, [owner.time])]
        if stay and present:
            present = [f"({present[0]} OR __id IN ({stay}))"]
        blanked = [
            f"{when([f'NOT {each}' for each in later], quote(name))} AS {quote(name)}"
            for name in (owner.attributes if _stamps(owner) else ())
            if (later := self._later(owner, [*known_at(owner, [name])]))
        ]
        columns = f"* REPLACE ({', '.join(blanked)})" if blanked else "*"
        where = " AND ".join([*present, *conditions]) or "TRUE"
        return replace(owner, query=f"SELECT {columns} FROM {owner.table} AS whole WHERE {where}")

    def to_dated_end(self, hop: Hop) -> Hop:
        """A hop to a dated type, with the counts that its links had."""
        column = "__target" if hop.direction == "out" else "__source"
        return replace(hop, link=self._link(hop.link, {column: self._earlier(hop.end)}))

    def _link(self, link: LinkType, ends: dict[str, ObjectType]) -> LinkType:
        """The link type as it stood, given the `ends` (by column) that have lost objects."""
        exist = [f"{column} IN (SELECT __id FROM {end.table} AS ends)" for column, end in ends.items()]
        found = self._recounted(self._earlier(link, None, *exist))
        # Every walk checks times for itself, so the stored table will do wherever the counts are true of it.
        same = not link.attributes and _shape(found) == _shape(link)
        return replace(link, n_links=found.n_links) if same else found

    def _recounted(self, owner: Owner) -> Owner:
        return recounted(
            self._store, owner, [name for name, each in owner.attributes.items() if each.n_known]
        )

    def _implied(self, owner: ObjectType, before: Catalog, links: dict[str, LinkType]) -> ObjectType:
        """A type that was never declared has only the objects that links named by then."""
        naming = [
            (link, end) for link in links.values() for end, of in _ends(link).items() if of == owner.name
        ]
        if not owner.implied or all(link is before.link_types[link.name] for link, _ in naming):
            return owner
        named = union_all(f"SELECT {end} AS id FROM {link.table} AS links" for link, end in naming)
        return replace(
            owner, n_objects=self._store.value(f"SELECT count(DISTINCT id) FROM ({named}) AS named")
        )

    def with_later_data(self, owners: list[Attributed]) -> frozenset[Identity]:
        tests = {
            number: f"SELECT {number} AS part, count(*) AS n FROM {owner.table} AS whole WHERE {later}"
            for number, owner in enumerate(owners)
            if (later := " OR ".join(self._later(owner, [owner.time, *_stamps(owner)])))
        }
        counts = self._store.rows(union_all(tests.values())) if tests else []
        return frozenset(owners[number].identity for number, n in counts if n)

    def _later(self, owner: Attributed, times: list[str | None]) -> list[str]:
        """For each of these times that can be compared with the cutoff, whether it lies after it."""
        clocks = {name: Clock.of(owner, name) for name in times if name}
        return [
            f"coalesce({clock.ticks(quote(name))} > {self._last}, FALSE)"
            for name, clock in clocks.items()
            if clock.dated == self._clock.dated
        ]


def _stamps(owner: Attributed) -> list[str]:
    return sorted({each.known_at for each in owner.attributes.values() if each.known_at})


def _ends(link: LinkType) -> dict[str, str]:
    return {"__source": link.source_type, "__target": link.target_type}


def _shape(link: LinkType) -> tuple[bool, ...]:
    return link.one_target, link.one_source, link.repeats
