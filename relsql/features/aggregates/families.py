"""Enumeration: every path to a depth, every attribute at its end, and the aggregates that suit the two."""

import logging
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from relsql.errors import UsageError
from relsql.features.aggregates.check import MAX_DEPTH
from relsql.features.aggregates.functions import AGGREGATES
from relsql.features.aggregates.methods import Place, hops_back, lists_pairs
from relsql.features.aggregates.selection import COUNT, Selection
from relsql.features.aggregates.tree import Aggregate, Apply, Compare, Constant, Feature, Read, Step
from relsql.store.catalog import Attributed
from relsql.store.paths import Hop, Path, follow, hops_from
from relsql.tasks.clock import clocks
from relsql.tasks.hops import is_reference
from relsql.tasks.visibility import Visibility
from relsql.tasks.windows import Window

MAX_PATHS = 20_000
# Hop-back and timed paths get these aggregates, to this depth, unless others are asked for.
LINEAR = ("count", "n_links", "sum", "mean", "std", "min", "max", "share")
LINEAR_DEPTH = 2

_FOR_NUMBERS = ("sum", "mean", "min", "max", "std", "skew", "median", "first", "last", "trend")
_FOR_AGGREGATES = ("sum", "mean", "min", "max")
_FOR_TRUTHS = ("share", "any", "all", "first", "last")
_FOR_CATEGORIES = ("mode", "n_unique", "entropy", "first", "last")
_FOR_PATHS = ("count", "n_links", "time_since_first", "time_since_last")
# Of a single value these are all the value itself, so one is enough: for truth values, categories, numbers.
_ALIKE = {
    "boolean": ("mode", "share", "any", "all"),
    True: ("mode", "first", "last"),
    False: ("mean", "max", "min", "median", "sum"),
}
_ID = re.compile(r"(?i:^|.*[_ ])(?i:id)|.*[a-z](Id|ID)")


@dataclass(frozen=True)
class Family:
    """The features of one attribute on one path or, with no `read`, of the path's counts."""

    path: Path
    read: Read | None
    members: tuple[Feature, ...]

    @property
    def attribute(self) -> str:
        return f"{'@' * self.read.on_link}{self.read.attribute.name}" if self.read else COUNT

    @property
    def own(self) -> Read | None:
        """The object's own value of the attribute, where the path returns to its type."""
        returns = self.path.hops and self.read and self.read.owner == self.path.start
        return self.read if returns else None

    def walks(self, outer: str = "sum") -> Feature:
        """w, the walks to a known value. Another `outer` aggregate combines the last hop's counts instead."""
        *before, last = map(Step, self.path.hops)
        feature = Aggregate("count", (last,), self._counted)
        for step in reversed(before):
            feature = Aggregate(outer, (step,), feature)
        return feature

    def ends(self) -> Feature:
        """m, the distinct ends with a known value. Past two to-many hops, it lists every walk."""
        if all(hop.to_one for hop in self.path.hops[:-1]):
            return self.walks()
        return Aggregate("count", tuple(map(Step, self.path.hops)), self._counted)

    def reached(self) -> Feature:
        """The neighbours on the first hop that lead to a known value. It is linear in links."""
        walks = self.walks()
        if len(self.path.hops) == 1 or not isinstance(walks, Aggregate) or not walks.of:
            return walks
        return Aggregate("count", (Step(self.path.hops[0], (Compare(walks.of, ">", 0),)),))

    @property
    def _counted(self) -> Feature | None:
        return Apply(self.read, "length") if self.read and self.read.is_list else self.read


@dataclass(frozen=True)
class Enumeration:
    """`levels` gives an attribute's commonest values. `functions`, if given, replaces the default choice."""

    rules: Visibility
    selection: Selection
    levels: Callable[[Read], Sequence[Constant]]
    functions: Sequence[str] | None = None
    windows: Sequence[Window | None] = ()

    def families(self, depth: int) -> Iterator[Family]:
        """Shorter paths come first."""
        if not 0 <= depth <= MAX_DEPTH:
            raise UsageError(f"depth must be from 0 to {MAX_DEPTH}, not {depth}.")
        paths, left_out = [Path(self.rules.root)], 0
        for length in range(depth + 1):
            if length:
                longer = [path.then(hop) for path in paths for hop in self._hops(path)]
                paths = [path for path in longer if length <= LINEAR_DEPTH or not self._costly(path)]
                left_out += len(longer) - len(paths)
            if len(paths) > MAX_PATHS:
                raise UsageError(
                    f"{self.rules.root.name} has {len(paths):,} paths of {length} links, and the limit is "
                    f"{MAX_PATHS:,}. Lower the depth, or leave links out with `exclude`."
                )
            for path in paths:
                yield from self._on_path(path)
        if left_out:
            logging.getLogger("relsql").info(
                f"Paths that hop back or are timed stop at depth {LINEAR_DEPTH}. Longer ones go by name."
            )

    def _hops(self, path: Path) -> Iterator[Hop]:
        """A link within one type is followed both ways, or else with a direction all along the path."""
        came_by = path.hops[-1] if path.hops else None
        for either in hops_from(self.rules.catalog, path.end):
            ways = ("out", "in") if either.within_type else ()
            directed = [follow(self.rules.catalog, path.end, either.link.name, way) for way in ways]
            earlier = {hop.direction == "both" for hop in path.hops if hop.link == either.link}
            for hop in [either, *directed]:
                leads_nowhere = hop.to_one and hops_back(came_by, hop)
                in_style = earlier <= {hop.direction == "both"}
                if (
                    hop.link.n_links
                    and in_style
                    and not leads_nowhere
                    and self.selection.walks(path.then(hop))
                ):
                    yield hop

    def _costly(self, path: Path) -> bool:
        timed = self.rules.clock is not None and any(map(clocks, path.hops))
        return timed or any(hops_back(*pair) for pair in pairwise(path.hops))

    def _on_path(self, path: Path) -> Iterator[Family]:
        owners: list[Attributed] = [path.end, *(hop.link for hop in path.hops[-1:])]
        reads = [Read(owner, attribute) for owner in owners for attribute in owner.attributes.values()]
        counts: list[Read | None] = [None] * bool(path.hops)
        for read in [*counts, *(read for read in reads if self._usable(read, len(path.hops)))]:
            if self.selection.takes(path, read) and (members := self._members(path, read)):
                yield Family(path, read, members)

    def _usable(self, read: Read, depth: int) -> bool:
        attribute = read.attribute
        if self.rules.hides(read):
            shared = attribute.name == self.rules.shared_label or self.selection.names(read)
            return depth > 0 and shared and bool(self.rules.shared_label) and self.rules.tells_label(read)
        numbered = "INT" in attribute.sql_type and not read.categorical and _ID.fullmatch(attribute.name)
        identifies = attribute.is_identifier or numbered
        return attribute.n_known > 0 and (not identifies or self.selection.names(read))

    def _members(self, path: Path, read: Read | None) -> tuple[Feature, ...]:
        waits = bool(read and self.rules.waits(read))
        if waits and len(path.hops) > LINEAR_DEPTH:
            return ()
        if read:
            self.rules.check_read(read, len(path.hops))
        restricted = waits or self._costly(path)
        functions = self.functions or (LINEAR if restricted else list(AGGREGATES))
        members: dict[Feature, None] = {}
        for window in self.windows or [None]:
            values: Sequence[Feature | None] = self._values(path, read) if read else [None]
            for depth, hop in reversed(list(enumerate(path.hops))):
                step = windowed(Step(hop), window)
                self.rules.check_step(step)
                values = [each for value in values for each in self._over(step, value, functions, depth)]
            members |= dict.fromkeys(filter(None, values))
        named = self.functions or not restricted
        return tuple(each for each in members if named or not lists_pairs(self.rules, each, Place()))

    def _values(self, path: Path, read: Read) -> list[Feature]:
        if read.is_list:
            elements = self.levels(read) if read.categorical else []
            return [Apply(read, "length"), *(Compare(read, "=", level) for level in elements)]
        if read.sort != "date":
            return [read]
        # A mean weekday says little, so an aggregate of many dates takes their year alone.
        single = all(hop.to_one for hop in path.hops)
        parts = ["month", "weekday", *["hour"] * (read.attribute.sql_type != "DATE")] * single
        return [Apply(read, part) for part in ["year", *parts]]

    def _over(self, step: Step, value: Feature | None, functions: Sequence[str], depth: int) -> list[Feature]:
        hop = step.hop
        if value is None:
            return [Aggregate(name, (step,)) for name in self._of_path(hop, functions, depth)]
        if hop.to_one and not (value.on_link and hop.repeats):
            alike = _ALIKE["boolean" if value.sort == "boolean" else value.categorical]
            return self._each([name for name in alike if name in (self.functions or alike)], step, value)[:1]
        found = self._each([name for name in self._suited(value) if name in functions], step, value)
        source = _fetched(value)
        if (
            isinstance(source, Read)
            and source.categorical
            and source.sort != "boolean"
            and "share" in functions
        ):
            found += [Aggregate("share", (step,), each) for each in indicators(value, self.levels(source))]
        return found

    def _suited(self, value: Feature) -> Sequence[str]:
        if value.categorical:
            return _FOR_TRUTHS if value.sort == "boolean" else _FOR_CATEGORIES
        inner = _fetched(value)
        if isinstance(inner, Apply) and inner.function == "year":
            return [name for name in _FOR_NUMBERS if name != "sum"]
        if self.functions or not isinstance(inner, Aggregate):
            return _FOR_NUMBERS
        # Every aggregate of every aggregate would give mostly near copies, and columns that are nearly empty.
        if inner.function in ("skew", "trend"):
            return ()
        return ("mean",) if isinstance(inner.of, Compare) else _FOR_AGGREGATES

    def _of_path(self, hop: Hop, functions: Sequence[str], depth: int) -> list[str]:
        always_one = depth > 0 and hop.to_one and hop.link.n_links >= hop.start.n_objects and not clocks(hop)
        counts = {"count": not always_one, "n_links": "n_links" in functions and hop.repeats}
        timed = self.rules.clock is not None and bool(clocks(hop))
        return [name for name in _FOR_PATHS if name in functions and counts.get(name, timed)]

    @staticmethod
    def _each(functions: list[str], step: Step, value: Feature) -> list[Feature]:
        ordered = len({clock.dated for clock in clocks(step.hop)}) == 1
        return [
            Aggregate(name, (step,), value) for name in functions if ordered or not AGGREGATES[name].by_time
        ]


def indicators(value: Feature, levels: Sequence[Constant]) -> list[Feature]:
    """`value = level` for each level. Of two, one says it all: the first word, or the greater number."""
    if len(levels) == 2:
        levels = [levels[value.sort != "text"]]
    return [Compare(value, "=", level) for level in levels]


def windowed(step: Step, window: Window | None) -> Step:
    """The step within `window`, unless it has its own. A reference keeps its end, however old."""
    applies = window and not step.window and clocks(step.hop) and not is_reference(step.hop)
    return replace(step, window=window) if applies else step


def within(feature: Feature, window: Window) -> Feature:
    """The feature with `window` on each of its steps that can take it."""
    if isinstance(feature, Aggregate):
        steps = [replace(s, filters=tuple(within(f, window) for f in s.filters)) for s in feature.steps]
        of = feature.of and within(feature.of, window)
        return replace(feature, steps=tuple(windowed(step, window) for step in steps), of=of)
    return (
        replace(feature, of=within(feature.of, window)) if isinstance(feature, Apply | Compare) else feature
    )


def _fetched(value: Feature | None) -> Feature | None:
    """A value without the to-one links along which it is fetched."""
    while isinstance(value, Aggregate) and value.steps[0].hop.to_one and value.of:
        value = value.of
    return value
