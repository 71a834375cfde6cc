"""Paths in the paper's notation, `made|studio|made`, and the SQL that walks them."""

import re
from dataclasses import dataclass
from typing import Literal

from relsql.errors import UsageError, one_of
from relsql.sql.text import quote, union_all
from relsql.store.catalog import Attributed, Catalog, LinkType, ObjectType
from relsql.store.connection import Store

MAX_HOPS = 32
# The most walks along a path that relsql will list.
MAX_WALKS = 2_000_000_000

Direction = Literal["out", "in", "both"]

_REVERSE: dict[Direction, Direction] = {"out": "in", "in": "out", "both": "both"}
_PART = re.compile(r'\s*(?:"(?P<quoted>(?:[^"]|"")+)"|(?P<bare>[^|:"]+?))\s*(?::\s*(?P<way>\w+)\s*)?(\||\Z)')


@dataclass(frozen=True)
class Hop:
    """One link type, followed from source to target (`out`), back (`in`) or, within one type, both ways."""

    link: LinkType
    direction: Direction
    start: ObjectType
    end: ObjectType

    @property
    def within_type(self) -> bool:
        return self.start.name == self.end.name

    @property
    def suffix(self) -> str:
        """What follows the link's name: a direction is spelt only where the types do not give it."""
        return f":{self.direction}" if self.within_type and self.direction != "both" else ""

    @property
    def to_one(self) -> bool:
        """Whether no object has two different neighbours along this hop."""
        return {"out": self.link.one_target, "in": self.link.one_source, "both": False}[self.direction]

    @property
    def repeats(self) -> bool:
        """Whether two links can join the same pair. Followed both ways, a link and its reverse do."""
        return self.link.repeats or self.direction == "both"

    @property
    def timed_parts(self) -> list[Attributed]:
        """Of the link and its end, those whose time must have come. An order's lines are there with it."""
        with_start = self.end.appears_along == self.link.name
        return [each for each in (self.link, self.end) if each.time and not (each is self.end and with_start)]

    def reversed(self) -> "Hop":
        return Hop(self.link, _REVERSE[self.direction], self.end, self.start)

    def edges(self, *columns: str, loops: bool = False) -> str:
        """SQL for `(x_id, y_id, *columns)`, a row a link. Only with `loops` can x be y."""
        ends = {"out": "__source AS x_id, __target AS y_id", "in": "__target AS x_id, __source AS y_id"}
        no_loops = " WHERE __source <> __target" if self.within_type and not loops else ""
        selects = [
            f"SELECT {', '.join([ids, *columns])} FROM {self.link.table}{no_loops}"
            for direction, ids in ends.items()
            if self.direction in (direction, "both")
        ]
        return union_all(selects) if len(selects) > 1 else selects[0]


@dataclass(frozen=True)
class Path:
    """Hops from a start type. With none it is `self`, the object itself."""

    start: ObjectType
    hops: tuple[Hop, ...] = ()

    def __str__(self) -> str:
        parts = [
            part for hop in self.hops for part in (spelt(hop.link.name) + hop.suffix, spelt(hop.end.name))
        ]
        return "|".join(parts[:-1]) or "self"

    @property
    def end(self) -> ObjectType:
        return self.hops[-1].end if self.hops else self.start

    def then(self, *hops: Hop) -> "Path":
        return Path(self.start, self.hops + hops)

    def reversed(self) -> "Path":
        return Path(self.end, tuple(hop.reversed() for hop in reversed(self.hops)))

    def pair_path(self) -> "Path":
        """The path that pairs objects of the start type: this one if it returns, else there and back."""
        return self if self.end == self.start else self.then(*self.reversed().hops)

    def walks(self, xs: str | None = None) -> str:
        """SQL for `(x_id, y_id)` wherever the path leads from x to y. Pairs may repeat, and y may be x.

        `xs` is a query whose `id` column limits x.
        """
        sql = (
            self.hops[0].edges()
            if self.hops
            else f"SELECT __id AS x_id, __id AS y_id FROM {self.start.table}"
        )
        if xs:
            sql = f"SELECT x_id, y_id FROM ({sql}) AS edges SEMI JOIN ({xs}) AS xs ON xs.id = edges.x_id"
        for hop in self.hops[1:]:
            sql = (
                f"SELECT reached.x_id, edges.y_id FROM (SELECT DISTINCT x_id, y_id FROM ({sql}) AS walks) AS "
                f"reached JOIN ({hop.edges()}) AS edges ON edges.x_id = reached.y_id"
            )
        return sql

    def ends(self, xs: str | None = None) -> str:
        """SQL for the distinct `(x_id, y_id)` that the path joins. Only `self` leads an object to itself."""
        if len(self.hops) == 1 and not self.hops[0].repeats:
            return self.walks(xs)
        others = " WHERE x_id <> y_id" if len(self.hops) > 1 and self.end == self.start else ""
        return f"SELECT DISTINCT x_id, y_id FROM ({self.walks(xs)}) AS walks{others}"

    def count_walks(self, store: Store, xs: str | None = None) -> float:
        """The number of walks along the path, which bounds the cost of `ends`. Linear in links."""
        first = Path(self.start, self.hops[:1]).walks(xs)
        sql = f"SELECT y_id, CAST(count(*) AS DOUBLE) AS n FROM ({first}) AS walks GROUP BY 1"
        for hop in self.hops[1:]:
            sql = (
                f"SELECT edges.y_id, sum(n) AS n FROM ({sql}) AS reached "
                f"JOIN ({hop.edges()}) AS edges ON edges.x_id = reached.y_id GROUP BY 1"
            )
        return store.value(f"SELECT coalesce(sum(n), 0) FROM ({sql})")

    def check_size(self, store: Store, xs: str | None = None) -> None:
        """Refuse at once a path whose ends are too many to list."""
        may_multiply = sum(not hop.to_one for hop in self.hops[1:])
        if may_multiply and (walks := self.count_walks(store, xs)) > MAX_WALKS:
            raise UsageError(
                f"The path {self} has {walks:.1e} walks, and relsql lists at most {MAX_WALKS:.0e}. "
                "Take a shorter path, or start from fewer objects with `where`."
            )


def spelt(name: str) -> str:
    """A type or link name as a path spells it: in double quotes where it could be misread."""
    return quote(name) if re.search(r'[|:"]', name) or name != name.strip() or name == "self" else name


def hops_from(catalog: Catalog, start: ObjectType) -> list[Hop]:
    """One hop for each link type that touches `start`. One within the type goes both ways."""
    return [
        follow(catalog, start, link.name)
        for link in catalog.link_types.values()
        if start.name in (link.source_type, link.target_type)
    ]


def follow(catalog: Catalog, start: ObjectType, name: str, direction: str | None = None) -> Hop:
    """The hop along the link called `name` from `start`, in the direction given after its colon, if any."""
    link = catalog.link_type(name)
    source, target = catalog.object_types[link.source_type], catalog.object_types[link.target_type]
    hops = {"out": Hop(link, "out", source, target), "in": Hop(link, "in", target, source)}
    if direction is not None:
        hops = {direction: hops[one_of("direction", direction, hops)]}
    possible = [hop for hop in hops.values() if hop.start.name == start.name]
    if not possible:
        asked = f"{link.name}:{direction}" if direction else link.name
        others = ", ".join(hop.link.name for hop in hops_from(catalog, start)) or "none"
        raise UsageError(
            f"{asked} does not lead from {start.name}: it joins {source.name} to {target.name}. "
            f"Links of {start.name}: {others}."
        )
    return possible[0] if len(possible) == 1 else Hop(link, "both", start, start)


def parse_path(catalog: Catalog, start: ObjectType, text: str) -> Path:
    """Read link names with the types between them. The last type may be given too."""
    path = Path(start)
    if text.strip() == "self":
        return path
    for position, (name, direction) in enumerate(_parts(text)):
        if position % 2 == 0:
            path = path.then(follow(catalog, path.end, name, direction))
        elif name.lower() != path.end.name.lower() or direction:
            raise UsageError(
                f"In the path {text!r}, {path} leads to the type {path.end.name!r}, not {name!r}. "
                f"A path names the type between two links, as in {path.then(path.hops[-1].reversed())}."
            )
        if len(path.hops) > MAX_HOPS:
            raise UsageError(f"A path can have at most {MAX_HOPS} links.")
    return path


def _parts(text: str) -> list[tuple[str, str | None]]:
    parts, position = [], 0
    while match := _PART.match(text, position):
        parts.append((match["bare"] or match["quoted"].replace('""', '"'), match["way"]))
        if not match[4]:
            return parts
        position = match.end()
    raise UsageError(
        f"Cannot read the path {text!r} at character {position + 1}. Write it as link|type|link."
    )
