"""The rows that values are computed on: each link of a hop, with the attributes that it and its end need."""

from collections.abc import Iterable
from dataclasses import dataclass

from relsql.features.aggregates.rules import Rules
from relsql.features.aggregates.tree import Feature, Read
from relsql.features.aggregates.values import column_of, stored_value
from relsql.sql.query import Query, when, where
from relsql.sql.text import quote
from relsql.store.catalog import Attributed, LinkType, ObjectType
from relsql.store.paths import Hop
from relsql.tasks.clock import Clock, latest, seen


@dataclass(frozen=True)
class Starts:
    """A relation with a row for each object `id` to walk from and each `keys`, which the walks keep.

    With the key `now` they see only what the time rule allows, and they never step to the key `avoid`.
    """

    relation: str
    keys: tuple[str, ...]
    avoid: str | None = None


@dataclass(frozen=True)
class Walker:
    """`neighbors` stands in for the root type's table, where labels must be masked."""

    rules: Rules
    query: Query
    neighbors: str | None = None

    def rows(self, rows: str, values: Iterable[Feature]) -> str:
        """The request's rows, with their own attributes."""
        reads = _reads(values)
        now = "start.now" if self.rules.clock else None
        columns = ["start.*", *(self._column(read, now, 0) for read in reads)]
        join = f"JOIN {self.rules.root.table} AS y ON y.__id = start.y_id" if reads else ""
        return self.query.select("own_values", columns, f"{rows} AS start", join)

    def ends(self, end: ObjectType, values: Iterable[Feature]) -> str:
        """Every object of a type, as `y_id` and its attributes."""
        columns = ["y.__id AS y_id", *(self._column(read, None, 0) for read in _reads(values))]
        return self.query.select("ends", columns, f"{self._table(end)} AS y")

    def along(self, hop: Hop, values: Iterable[Feature], depth: int, starts: Starts | str | None) -> str:
        """A row for each link: `x_id`, `y_id`, the attributes in `values` and, if it is timed, `moment`.

        `starts` may instead be a relation whose `y_id` limits where the links start.
        """
        reads = _reads(values)
        now = "start.now" if isinstance(starts, Starts) and "now" in starts.keys else None
        stamps = {(read.owner, stamp): None for read in reads for stamp in self.rules.waits(read)}
        timed = [(owner, owner.time) for owner in (hop.link, hop.end) if owner.time]
        columns = ["link.x_id", "link.y_id", *(self._column(read, now, depth) for read in reads)]
        conditions = [seen(_ticks(*time), now, depth) for time in timed if now]
        if timed:
            columns.append(f"{latest([_ticks(*time) for time in timed])} AS moment")
        if not now:
            columns += [f"{_ticks(*stamp)} AS {stamp_column(*stamp)}" for stamp in stamps]
        used = [*((read.owner, read.attribute.name) for read in reads), *stamps, *timed]
        joins = []
        if isinstance(starts, Starts):
            columns += [f"start.{key}" for key in starts.keys]
            joins.append(f"JOIN {starts.relation} AS start ON start.id = link.x_id")
            conditions += [f"link.y_id <> start.{starts.avoid}"] if starts.avoid else []
        elif starts:
            conditions.append(f"link.x_id IN (SELECT y_id FROM {starts})")
        if any(isinstance(owner, ObjectType) for owner, _ in used):
            joins.append(f"JOIN {self._table(hop.end)} AS y ON y.__id = link.y_id")
        own = {name: None for owner, name in used if isinstance(owner, LinkType)}
        edges = hop.edges(*(f"{quote(name)} AS {column_of(True, name)}" for name in own))
        return self.query.select("walks", columns, f"({edges}) AS link", *joins, where(conditions))

    def _table(self, owner: ObjectType) -> str:
        return self.neighbors if self.neighbors and owner.name == self.rules.root.name else owner.table

    def _column(self, read: Read, now: str | None, depth: int) -> str:
        name = read.attribute.name
        known = [seen(_ticks(read.owner, stamp), now, depth) for stamp in self.rules.waits(read) if now]
        value = when(known, stored_value(read, _source(read.owner, name)))
        return f"{value} AS {column_of(read.on_link, name)}"


def stamp_column(owner: Attributed, stamp: str) -> str:
    """The column, on walks that have no `now`, with the time at which some attribute became known."""
    return quote(f"known_{owner.family}__{stamp}")


def _reads(values: Iterable[Feature]) -> list[Read]:
    return list({each: None for value in values for each in value.on_row() if isinstance(each, Read)})


def _source(owner: Attributed, name: str) -> str:
    return f"link.{column_of(True, name)}" if isinstance(owner, LinkType) else f"y.{quote(name)}"


def _ticks(owner: Attributed, name: str) -> str:
    return Clock.of(owner, name).ticks(_source(owner, name))
