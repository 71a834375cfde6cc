"""Give a time to each table that has one without declaring it, so that a cutoff hides what it should."""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace

from relsql.errors import UsageError
from relsql.sql.text import quote, union_all
from relsql.store.catalog import Attribute, Attributed, Catalog, Identity, LinkType, ObjectType
from relsql.store.connection import Store
from relsql.store.declarations import Owner
from relsql.store.derived import LINK_TIME, link_rows, timed_parts
from relsql.store.paths import Hop, hops_from, parse_path
from relsql.tasks.clock import Clock
from relsql.tasks.date_checks import closes_rows, precedes_all
from relsql.tasks.hops import is_reference

# The attribute that holds the time which an undated row takes from the rows that it refers to.
INHERITED = "__inherited_time"

_YEAR = re.compile(r"year(_?id)?", re.IGNORECASE)
# The time of a row that refers to nothing, and so has always been there.
_ALWAYS = {"TIMESTAMP": "TIMESTAMP '0001-01-01'", "BIGINT": str(-(2**53)), "DOUBLE": str(-(2**53))}


@dataclass
class Dating:
    """`catalog` has the times in place. Whoever reads a table, by identity, gets its entry in `problems`.

    Reading one of `inferred` gives the `notice`, since a time that nobody declared hides its rows.

    `first` and `last` are the earliest and latest cutoff in ticks, if there are any yet. `as_then` gives a
    hop to a dated type with the counts that its links had by the latest. Rows of `early_type` may see their
    own object before its time.
    """

    store: Store
    stored: Catalog
    clock: Clock
    first: int | float | None
    last: int | float | None
    as_then: Callable[[Hop], Hop]
    early_type: str | None = None
    inferred: set[Identity] = field(default_factory=set)
    problems: dict[Identity, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._columns = list[tuple[str, str]]()
        self._types = {name: self._by_column(each) for name, each in self.stored.object_types.items()}
        self._links = {name: self._by_column(each) for name, each in self.stored.link_types.items()}
        self.catalog, self._visited = Catalog(self._types, self._links), set[str]()
        for owner in [
            each for each in self.catalog.owners if each.identity in self.problems and not each.time
        ]:
            # Which of an employee's dates counts is no matter, if all came before the first sale.
            if self.clock.dated and precedes_all(
                self.store, self.catalog, owner, self._dates(owner), self.first
            ):
                del self.problems[owner.identity]
        for name in self._types:
            self._inherit(name)
        for link in [each for each in self._links.values() if each.path]:
            self._links[link.name] = self._derived_again(link)

    @property
    def notice(self) -> str:
        """One for all the tables that are dated by their one date column."""
        (name, column), *others = self._columns
        also = ", ".join(f"{other} by {its}" for other, its in others)
        return (
            f"{name} declares no time, so each row is hidden until its {column}."
            + (f" Others are dated likewise: {also}." if others else "")
            + f" To settle it: relsql declare DB {name} --time {column}, or --no-time (db.declare)."
        )

    @property
    def in_years(self) -> bool:
        """Whether the clock's plain numbers look like years."""
        return not self.clock.dated and (self.last is None or 1000 <= self.last <= 3000)

    def check_own_date(self, root: ObjectType, of_label: Collection[str] = ()) -> None:
        """Refuse to date the rows' own objects by a column such as `last_order` or `cancelled_on`.

        Which of them seemed to exist at a cutoff would then tell the future.
        """
        if (
            root.time in (self.stored.object_types[root.name].time, INHERITED)
            or root.identity in self.problems
        ):
            return
        if root.time in of_label or closes_rows(self.store, self.catalog, root, self.last):
            why = "the label reads it" if root.time in of_label else "it comes after what is linked to them"
            raise UsageError(
                f"{root.name}.{root.time} may not be when its rows came to be, since {why}. If not, say "
                f"db.declare({root.name!r}, time=False) (relsql declare DB {root.name} --no-time); if it is, "
                f"time={root.time!r} (--time {root.time})."
            )

    def _by_column(self, owner: Owner) -> Owner:
        """A table that declares no time is dated by its one date column."""
        if owner.time or owner.timeless:
            return owner
        dates = self._dates(owner)
        if len(dates) > 1:
            self.problems[owner.identity] = (
                f"A cutoff must know when each row of {owner.name} came to be, and it could be any of "
                f"{', '.join(dates)}. {_way_out(owner, dates[0])}"
            )
        if len(dates) != 1:
            return owner
        dated = replace(owner, time=dates[0])
        self.inferred.add(owner.identity)
        self._columns.append((owner.name, dates[0]))
        if problem := self._mismatch(dated):
            self.problems[owner.identity] = f"{problem} Or declare that {owner.name} has none: time=False."
        return dated

    def _dates(self, owner: Attributed) -> list[str]:
        stamps = {each.known_at for each in owner.attributes.values()}
        return [each.name for each in owner.attributes.values() if self._could_date(each, stamps)]

    def _could_date(self, attribute: Attribute, stamps: set[str | None]) -> bool:
        """What is known only later, or says when something else was, cannot be when the row came to be."""
        later = attribute.outcome or attribute.known_at or attribute.name in stamps
        is_year = self.in_years and "INT" in attribute.sql_type and _YEAR.fullmatch(attribute.name)
        plain = not (later or attribute.is_list or attribute.expression)
        return plain and bool(attribute.kind == "time" or is_year)

    def _mismatch(self, owner: Attributed) -> str | None:
        try:
            self.clock.check_comparable(Clock.of(owner, owner.time or ""))
        except UsageError as error:
            return str(error)
        return None

    def _inherit(self, name: str) -> None:
        """An undated row is no older than the dated rows that it refers to."""
        if name in self._visited or self._types[name].time or self._types[name].identity in self.problems:
            return
        self._visited.add(name)
        owner, parents = self._types[name], []
        for hop in hops_from(self.catalog, owner):
            # Against a foreign key, a hop leads to a row's children, whose times say nothing of it.
            to_children = hop.direction == "in" and hop.link.one_target
            if hop.within_type or hop.link.time or hop.link.path or to_children:
                continue
            self._inherit(hop.end.name)
            hop = replace(hop, end=self._types[hop.end.name])
            if (hop.end.time or hop.end.identity in self.problems) and self._refers(hop):
                parents.append(hop)
        for hop in parents:
            if hop.end.identity in self.inferred:
                self.inferred.add(owner.identity)
            if problem := self.problems.get(hop.end.identity) or self._mismatch(hop.end):
                self.problems[owner.identity] = f"{owner.name} is dated by {hop.end.name}. {problem}"
        if parents and owner.identity not in self.problems:
            sole = len(parents) == 1 and parents[0].end.name != self.early_type
            along = parents[0].link.name if sole else None
            self._types[name] = _with_inherited_time(replace(owner, appears_along=along), parents)

    def _refers(self, hop: Hop) -> bool:
        settled = not hop.end.time or (hop.direction == "out" and hop.to_one)
        return is_reference(hop if settled else self.as_then(hop))

    def _derived_again(self, link: LinkType) -> LinkType:
        """A derived link was stored with the declared times on its way, and must wait for the others too."""
        stored, path = (
            parse_path(catalog, catalog.object_types[link.source_type], link.path or "")
            for catalog in (self.stored, self.catalog)
        )
        for part in [*(hop.link for hop in path.hops), *(hop.end for hop in path.hops[:-1])]:
            if part.identity in self.inferred:
                self.inferred.add(link.identity)
            if part.identity in self.problems:
                self.problems[link.identity] = self.problems[part.identity]
        if link.identity in self.problems or len(timed_parts(path)) == len(timed_parts(stored)):
            return link
        sql_type = _common_type([Clock.of(part, part.time or "") for part in timed_parts(path)])
        timed = (
            f"SELECT x_id AS __source, y_id AS __target, {LINK_TIME} AS {INHERITED} FROM ({link_rows(path)})"
        )
        sql = f"SELECT * FROM {link.table} AS own JOIN ({timed}) AS timed USING (__source, __target)"
        return _timed_by(link, sql, sql_type)


def event_time(owner: Attributed) -> str:
    """SQL for a dated row's time, which is NULL for one that has always been there."""
    time = owner.attribute(owner.time or "")
    return f"nullif({time.column}, {_ALWAYS[time.sql_type]})" if owner.time == INHERITED else time.column


def _with_inherited_time(owner: ObjectType, parents: list[Hop]) -> ObjectType:
    sql_type = _common_type([Clock.of(hop.end, hop.end.time or "") for hop in parents])
    reached = union_all(
        f"SELECT x_id, min(CAST(y.{quote(hop.end.time or '')} AS {sql_type})) AS since "
        f"FROM ({hop.edges()}) AS link JOIN {hop.end.table} AS y ON y.__id = link.y_id GROUP BY x_id"
        for hop in parents
    )
    if len(parents) > 1:
        reached = f"SELECT x_id, max(since) AS since FROM ({reached}) AS reached GROUP BY x_id"
    time = f"CASE WHEN parents.x_id IS NULL THEN {_ALWAYS[sql_type]} ELSE parents.since END"
    sql = (
        f"SELECT own.*, {time} AS {INHERITED} FROM {owner.table} AS own "
        f"LEFT JOIN ({reached}) AS parents ON parents.x_id = own.__id"
    )
    return _timed_by(owner, sql, sql_type)


def _timed_by(owner: Owner, sql: str, sql_type: str) -> Owner:
    # As free text, the time is never a feature in its own right.
    attributes = {**owner.attributes, INHERITED: Attribute(INHERITED, "text", sql_type, 0, None)}
    return replace(owner, time=INHERITED, attributes=attributes, query=sql)


def _common_type(clocks: list[Clock]) -> str:
    return "TIMESTAMP" if clocks[0].dated else "BIGINT" if all(each.whole for each in clocks) else "DOUBLE"


def _way_out(owner: Attributed, example: str) -> str:
    return (
        f"Say which with db.declare({owner.name!r}, time={example!r}) (relsql declare DB {owner.name} --time "
        f"{example}), or time=False (--no-time) if its rows were always there."
    )
