"""The paths within a depth. A link counts towards it where it multiplies what a row reaches."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import dropwhile, islice

from relsql.errors import UsageError
from relsql.features.aggregates.check import MAX_DEPTH
from relsql.features.aggregates.enumeration.profile import Profile
from relsql.features.aggregates.methods import hops_back
from relsql.features.aggregates.selection import Selection
from relsql.store.catalog import ObjectType
from relsql.store.paths import Hop, Path, follow, hops_from
from relsql.tasks.clock import clocks
from relsql.tasks.visibility import Visibility

MAX_PATHS = 20_000
# With more links than this at each time, as on an invoice, no one link is the latest.
_FEW_TIES = 1.5
# So many links to an object, on average, can be listed afresh at each of its cutoffs.
_FEW_LINKS = 5


@dataclass(frozen=True)
class Routes:
    """With `in_time`, a hub's history and an event's parts are as near as a timed row's own history."""

    rules: Visibility
    selection: Selection
    profile: Profile
    in_time: bool

    def within(self, depth: int, *, all_of_them: bool) -> list[Path]:
        """Shorter paths come first. Too many are refused, or else the longer ones are left out."""
        if not 0 <= depth <= MAX_DEPTH:
            raise UsageError(f"depth must be from 0 to {MAX_DEPTH}, not {depth}.")
        found = paths = [Path(self.rules.root)]
        for length in range(1, MAX_DEPTH + 1):
            longer = (path.then(hop) for path in paths for hop in self._hops(path))
            paths = [path for path in longer if self.depth_of(path) <= depth]
            if len(paths) > MAX_PATHS and all_of_them:
                raise UsageError(
                    f"{self.rules.root.name} has {len(paths):,} paths of {length} links, and the limit is "
                    f"{MAX_PATHS:,}. Lower the depth, or leave links out with `exclude`."
                )
            found = found + paths
            if len(found) > MAX_PATHS and not all_of_them:
                break
        return found

    def depth_of(self, path: Path) -> int:
        """The least depth that reaches the path's end.

        To-many links count. To-one links are free, unless the path comes back to a type or fans out of a
        hub, which other objects reach too: then every link counts. With `in_time`, the way to a hub's
        history stays free, even by the latest link, and so does the link from an order to its lines.
        """
        hops, met, shared, depth = path.hops, {path.start.name}, False, 0
        for taken, hop in enumerate(hops):
            if shared and not hop.to_one:
                if not (self.in_time and self.is_history(hop) and not hop.within_type):
                    return len(hops)
                return depth - self._follows_latest(hops[:taken]) + len(hops) - taken
            if hop.end.name in met:
                return len(hops)
            if hop.to_one:
                depth += taken == 1 and self._is_second_best(hops[0], hop.end)
            else:
                depth += not (taken and self._leads_to_parts(hops[taken - 1], hop))
            shared |= not hop.reversed().to_one
            met.add(hop.end.name)
        return max(depth, bool(hops))

    def is_history(self, hop: Hop) -> bool:
        """Whether the rows are timed, and the hop's links come to an object one after another."""
        timed = self.rules.clock is not None and bool(clocks(hop))
        return timed and not hop.to_one and self.profile.history(hop).gap is not None

    def has_latest(self, hop: Hop) -> bool:
        return self.is_history(hop) and self.profile.history(hop).links_per_time < _FEW_TIES

    def is_narrow(self, path: Path) -> bool:
        """Whether listing all that each row reaches on the path takes time near linear in links and rows."""
        crowded = any(
            hop.link.n_links > _FEW_LINKS * hop.start.n_objects for hop in path.hops if not hop.to_one
        )
        return not meets_hub(path) and not (crowded and self.rules.several_times)

    def _leads_to_parts(self, came_by: Hop, hop: Hop) -> bool:
        """Whether the hop leads from an event to what came with it."""
        return self.in_time and self.is_history(came_by) and not self.is_history(hop)

    def _follows_latest(self, hops: tuple[Hop, ...]) -> bool:
        """Whether the hops go to one history, and from its links straight to the hub."""
        fans = [hop for hop in hops if not hop.to_one]
        if len(fans) != 1 or fans[0] not in hops[-2:] or not self.has_latest(fans[0]):
            return False
        return not (fans[0] == hops[-1] and self._is_second_best(fans[0], fans[0].end))

    def _is_second_best(self, hop: Hop, end: ObjectType) -> bool:
        """Whether a fuller history leads to the same type, as both results and standings name races."""
        rivals = (each for each in self._hops(Path(hop.start)) if each.link.n_links > hop.link.n_links)
        return self.is_history(hop) and any(
            self.is_history(rival) and end in self._named_by(rival) for rival in rivals
        )

    def _named_by(self, hop: Hop) -> list[ObjectType]:
        onward = self._hops(Path(hop.start, (hop,)))
        return [hop.end, *(each.end for each in onward if each.to_one)]

    def _hops(self, path: Path) -> Iterator[Hop]:
        """A link within one type is followed both ways, or else with a direction all along the path."""
        came_by = path.hops[-1] if path.hops else None
        for either in hops_from(self.rules.catalog, path.end):
            is_named = either.link.name.lower() in self.selection.include
            if self.rules.overwritten.has(either.link) and not is_named:
                continue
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


def meets_hub(path: Path) -> bool:
    """Whether the path fans out of an object that other objects reach too."""
    shared = dropwhile(lambda hop: hop.reversed().to_one, path.hops)
    return not all(hop.to_one for hop in islice(shared, 1, None))
