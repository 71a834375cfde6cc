"""The rows that values are computed on: each link of a hop, with the attributes that it and its end need."""

from collections.abc import Iterable
from dataclasses import dataclass

from relsql.features.aggregates.last_links import last_links
from relsql.features.aggregates.places import Place
from relsql.features.aggregates.tree import Feature, Read
from relsql.features.aggregates.values import column_of, is_unrounded, stored_value
from relsql.sql.query import Query, when, where
from relsql.sql.text import quote
from relsql.store.catalog import Attributed, ObjectType
from relsql.store.paths import Hop
from relsql.tasks.clock import NEVER
from relsql.tasks.hops import TimedHop
from relsql.tasks.visibility import Visibility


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

    rules: Visibility
    query: Query
    neighbors: str | None = None

    def rows(self, rows: str, values: Iterable[Feature]) -> str:
        """The request's rows, with their own attributes."""
        reads = _reads(values)
        now = "start.now" if self.rules.clock else None
        columns = ["start.*", *(self._column(read, now, Place()) for read in reads)]
        join = f"LEFT JOIN {self.rules.root.table} AS y ON y.__id = start.y_id" if reads else ""
        return self.query.select("own_values", columns, f"{rows} AS start", join)

    def ends(self, end: ObjectType, values: Iterable[Feature]) -> str:
        """Every object of a type, as `y_id` and its attributes."""
        columns = ["y.__id AS y_id", *(self._column(read, None, Place()) for read in _reads(values))]
        return self.query.select("ends", columns, f"{self._table(end)} AS y")

    def along(
        self,
        hop: Hop,
        values: Iterable[Feature],
        place: Place,
        starts: Starts | str | None,
        last: int | None = None,
    ) -> str:
        """A row for each link: `x_id`, `y_id`, the attributes in `values` and, if it is timed, `moment`.

        `starts` may instead be a relation whose `y_id` limits where the links start. With `last`, each start
        takes only so many of its latest links.
        """
        reads = _reads(values)
        now = "start.now" if isinstance(starts, Starts) and "now" in starts.keys else None
        stamps = {(read.owner, stamp): None for read in reads for stamp in self.rules.waits(read)}
        ties = self._ties(hop) if last else []
        wanted = [*((read.owner, read.attribute.name) for read in reads), *stamps, *ties]
        links = self._links(hop, wanted)
        columns = ["link.x_id", "link.y_id", *(self._column(read, now, place) for read in reads)]
        conditions = [place.sees(time, now) for time in links.times if now]
        columns += [f"{links.moment} AS moment"] if links.moment else []
        columns += [f"{links.ticks(*stamp)} AS {stamp_column(*stamp)}" for stamp in stamps if not now]
        if not isinstance(starts, Starts):
            narrowed = [f"link.x_id IN (SELECT y_id FROM {starts})"] if starts else []
            return self.query.select("walks", columns, links.source, where(narrowed))
        columns += [f"start.{key}" for key in starts.keys]
        conditions += [f"link.y_id <> start.{starts.avoid}"] if starts.avoid else []
        join, latest = f"JOIN {starts.relation} AS start ON start.id = link.x_id", ""
        if last and starts.avoid:
            # The links back to where the walk came from do not count among the last.
            order = ", ".join(f"{each} DESC NULLS LAST" for each in [links.moment, *_tie_order(ties)])
            keys = ", ".join(f"start.{key}" for key in ("id", *starts.keys))
            latest = f"QUALIFY row_number() OVER (PARTITION BY {keys} ORDER BY {order}) <= {last}"
            conditions.append(f"{links.moment} IS NOT NULL")
        if last and not (starts.avoid and hop.repeats):
            timed = (
                starts.relation
                if now
                else self.query.select("starts", ["*", f"{-NEVER} AS now"], starts.relation)
            )
            chosen = last_links(
                self.query, self._links(hop, ties), _tie_order(ties), timed, place, last + bool(starts.avoid)
            )
            same = f"start.link = {links.column(hop.link, '__id')}"
            join = f"JOIN {chosen} AS start ON start.id = link.x_id AND {same}"
        return self.query.select("walks", columns, links.source, join, where(conditions), latest)

    def _links(self, hop: Hop, wanted: list[tuple[Attributed, str]]) -> TimedHop:
        return TimedHop(hop, wanted, self._table(hop.end))

    def _ties(self, hop: Hop) -> list[tuple[Attributed, str]]:
        """What orders links of one moment: their ends' keys, then whatever a row may always see of them."""
        reads = [
            Read(hop.link, each) for each in hop.link.attributes.values() if hop.repeats and not each.is_list
        ]
        plain = [
            each.attribute.name for each in reads if not (self.rules.hides(each) or self.rules.waits(each))
        ]
        return [
            (hop.end, "__key"),
            *((hop.link, name) for name in [*sorted(plain), "__id"] if name != hop.link.time),
        ]

    def _table(self, owner: ObjectType) -> str:
        return self.neighbors if self.neighbors and owner.name == self.rules.root.name else owner.table

    def _column(self, read: Read, now: str | None, place: Place) -> str:
        name, value = read.attribute.name, TimedHop.column(read.owner, read.attribute.name)
        known = [
            place.sees(TimedHop.ticks(read.owner, stamp), now) for stamp in self.rules.waits(read) if now
        ]
        value = value if is_unrounded(read) else stored_value(read, value)
        return f"{when(known, value)} AS {column_of(read.on_link, name)}"


def stamp_column(owner: Attributed, stamp: str) -> str:
    """The column, on walks that have no `now`, with the time at which some attribute became known."""
    return quote(f"known_{owner.family}__{stamp}")


def _reads(values: Iterable[Feature]) -> list[Read]:
    return list({each: None for value in values for each in value.on_row() if isinstance(each, Read)})


def _tie_order(ties: list[tuple[Attributed, str]]) -> list[str]:
    """Shorter keys come first, so that keys which are numbers are in the order of numbers."""
    columns = [TimedHop.column(*each) for each in ties]
    return [f"length({columns[0]})", *columns]
