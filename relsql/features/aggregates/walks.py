"""The rows that values are computed on: each link of a hop, with the attributes that it and its end need."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from relsql.features.aggregates.last_links import LinkPicker
from relsql.features.aggregates.pairs import Periods, count_pairs
from relsql.features.aggregates.places import Place
from relsql.features.aggregates.tree import Feature, Read
from relsql.features.aggregates.values import column_of, is_unrounded, stored_value
from relsql.features.aggregates.workload import Workload
from relsql.sql.query import Query, when, where
from relsql.sql.text import quote
from relsql.store.catalog import Attributed, ObjectType
from relsql.store.paths import Hop
from relsql.tasks.clock import NEVER, Clock, clocks
from relsql.tasks.hops import TimedHop
from relsql.tasks.visibility import Visibility
from relsql.tasks.windows import Window

Attributes: TypeAlias = Sequence[tuple[Attributed, str]]
# The links that a start needs: all, those in some windows, the last so many, or those of its "earliest" or
# "latest" moment.
Reach: TypeAlias = tuple[Window, ...] | int | str | None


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

    workload: Workload
    query: Query
    neighbors: str | None = None

    @property
    def rules(self) -> Visibility:
        return self.workload.rules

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

    def along(self, hop: Hop, values: Iterable[Feature], only_from: str | None) -> str:
        """A row for each link: `x_id`, `y_id`, the attributes in `values` and, if it is timed, `moment`.

        `only_from` is a relation whose `y_id` limits where the links start.
        """
        links, columns = self._links(hop, values, None, Place())
        narrowed = [f"link.x_id IN (SELECT y_id FROM {only_from})"] if only_from else []
        return self.query.select("walks", columns, links.source, where(narrowed))

    def from_starts(
        self, hop: Hop, values: Iterable[Feature], place: Place, starts: Starts, reach: Reach
    ) -> tuple[str, str | None]:
        """Like `along`, but with a row for each start and each link in `reach` that it sees, and its keys.

        Second comes SQL that counts the pairs which are tried, unless only a few links are picked.
        """
        now = "start.now" if "now" in starts.keys else None
        ties = self._ties(hop) if isinstance(reach, int) else []
        links, columns = self._links(hop, values, now, place, ties)
        conditions = [place.sees(time, now) for time in links.times if now]
        conditions += [f"link.y_id <> start.{starts.avoid}"] if starts.avoid else []
        relation, on, period, latest = starts.relation, "start.id = link.x_id", None, ""
        if ties and starts.avoid:
            # The links back to where the walk came from do not count among the last.
            order = ", ".join(f"{each} DESC NULLS LAST" for each in [links.moment, *_tie_order(ties)])
            keys = ", ".join(f"start.{key}" for key in ("id", *starts.keys))
            latest = f"QUALIFY row_number() OVER (PARTITION BY {keys} ORDER BY {order}) <= {reach}"
            conditions.append(f"{links.moment} IS NOT NULL")
            reach = None if hop.repeats or not isinstance(reach, int) else reach + 1
        if isinstance(reach, tuple):
            periods = Periods(reach, whole_times(self.rules, hop))
            relation, period = periods.touched(self.query, relation), periods.of(str(links.moment))
            on = _on_time(links.moment, "period", period)
            conditions.append(f"{links.moment} > {periods.bounds('start.now')[0]}")
        elif reach:
            relation = self._picked(hop, ties, starts, place, reach)
            picked = f"{on} AND start.link = {links.column(hop.link, '__id')}" if ties else None
            on = picked or _on_time(links.moment, "moment", links.moment)
        columns += [f"start.{key}" for key in starts.keys]
        join = f"JOIN {relation} AS start ON {on}"
        walks = self.query.select("walks", columns, links.source, join, where(conditions), latest)
        return walks, None if reach and not period else count_pairs(
            self.query, relation, links.source, period
        )

    def _picked(self, hop: Hop, ties: Attributes, starts: Starts, place: Place, reach: int | str) -> str:
        """The starts, each with every `link` among its last or with the `moment` of its first or last."""
        relation, limit = starts.relation, place.last_seen("now", whole=whole_times(self.rules, hop))
        if "now" not in starts.keys:
            relation, limit = self.query.select("starts", ["*", f"{-NEVER} AS now"], relation), "now"
        picker = LinkPicker(self.query, TimedHop(hop, ties, self._table(hop.end)), relation, limit)
        if isinstance(reach, int):
            edges = self.workload.edges([limit])
            return picker.last(reach, _tie_order(ties), edges if edges or place.depth == 1 else None)
        return picker.latest() if reach == "latest" else picker.earliest()

    def _links(
        self, hop: Hop, values: Iterable[Feature], now: str | None, place: Place, more: Attributes = ()
    ) -> tuple[TimedHop, list[str]]:
        reads = _reads(values)
        stamps = {(read.owner, stamp): None for read in reads for stamp in self.rules.waits(read)}
        wanted = [*((read.owner, read.attribute.name) for read in reads), *stamps, *more]
        links = TimedHop(hop, wanted, self._table(hop.end))
        columns = ["link.x_id", "link.y_id", *(self._column(read, now, place) for read in reads)]
        columns += [f"{links.moment} AS moment"] if links.moment else []
        return links, columns + [
            f"{links.ticks(*stamp)} AS {stamp_column(*stamp)}" for stamp in stamps if not now
        ]

    def _ties(self, hop: Hop) -> Attributes:
        """What orders links of one moment: their ends' keys, then whatever a row may always see of them."""
        link = hop.link
        reads = (Read(link, each) for each in link.attributes.values() if hop.repeats and not each.is_list)
        plain = (
            each.attribute.name for each in reads if not (self.rules.hides(each) or self.rules.waits(each))
        )
        return [(hop.end, "__key"), *((link, name) for name in [*sorted(plain), "__id"] if name != link.time)]

    def _table(self, owner: ObjectType) -> str:
        return self.neighbors if self.neighbors and owner.name == self.rules.root.name else owner.table

    def _column(self, read: Read, now: str | None, place: Place) -> str:
        name, value = read.attribute.name, TimedHop.column(read.owner, read.attribute.name)
        known = [
            place.sees(TimedHop.ticks(read.owner, stamp), now) for stamp in self.rules.waits(read) if now
        ]
        value = value if is_unrounded(read) else stored_value(read, value)
        return f"{when(known, value)} AS {column_of(read.on_link, name)}"


def whole_times(rules: Visibility, hop: Hop) -> bool:
    """Whether the rows' times, and all that says when a hop's values are seen, are whole numbers."""
    owners = (hop.link, hop.end)
    stamps = [
        Clock.of(owner, a.known_at) for owner in owners for a in owner.attributes.values() if a.known_at
    ]
    return all(each.whole for each in [rules.clock, *clocks(hop), *stamps] if each)


def stamp_column(owner: Attributed, stamp: str) -> str:
    """The column, on walks that have no `now`, with the time at which some attribute became known."""
    return quote(f"known_{owner.family}__{stamp}")


def _on_time(moment: str | None, key: str, value: str | None) -> str:
    """The join of starts to links on the object, and on a `key` that is made from the link's `moment`.

    The moment may be that of the link's far end. Each side of the condition names both, so that DuckDB must
    join links to their ends first. By the time alone, it could pair each start with every end of that time.
    """
    return (
        f"start.id = CASE WHEN {moment} IS NOT NULL THEN link.x_id END "
        f"AND start.{key} = CASE WHEN link.x_id IS NOT NULL THEN {value} END"
    )


def _reads(values: Iterable[Feature]) -> list[Read]:
    return list({each: None for value in values for each in value.on_row() if isinstance(each, Read)})


def _tie_order(ties: Attributes) -> list[str]:
    """Shorter keys come first, so that keys which are numbers are in the order of numbers."""
    columns = [TimedHop.column(*each) for each in ties]
    return [f"len({columns[0]})", *columns]
