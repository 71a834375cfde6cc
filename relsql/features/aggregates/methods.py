"""How an aggregate is computed, which depends on whether its value differs with who is asking."""

from dataclasses import dataclass
from enum import Enum, auto

from relsql.features.aggregates.leave_one_out import Others
from relsql.features.aggregates.rules import Rules
from relsql.features.aggregates.tree import Aggregate, Feature, Read
from relsql.store.paths import Hop
from relsql.tasks.clock import clocks
from relsql.tasks.windows import span


class Method(Enum):
    GROUPED = auto()  # One value for each object, whoever asks.
    SUBTRACTED = auto()  # The same, less the object that the walk came from.
    RECOUNTED = auto()  # Likewise, for aggregates that cannot be subtracted.
    AS_OF = auto()  # Running totals in order of time, read off at each row's time.
    LISTED = auto()  # Each row with each item that it sees: always right, but quadratic in a hub's size.


@dataclass(frozen=True)
class Place:
    """Where a walk stands: how many links from the row, and by which hop it came."""

    depth: int = 0
    came_by: Hop | None = None

    def after(self, aggregate: Aggregate) -> "Place":
        # Several walks may lead to one end of a longer path, so there is no one object that it came from.
        came_by = aggregate.steps[0].hop if len(aggregate.steps) == 1 else None
        return Place(self.depth + len(aggregate.steps), came_by)


def hops_back(came_by: Hop | None, hop: Hop) -> bool:
    """Whether `hop` can return along the very link that `came_by` took."""
    if came_by is None or came_by.link.name != hop.link.name:
        return False
    return came_by.direction != hop.direction or hop.direction == "both"


def leaves_out(rules: Rules, place: Place, hop: Hop) -> bool:
    """Whether the object that the walk came from must be taken out. A row is not earlier than itself."""
    by_time = rules.clock is not None and rules.own_time and place.depth == 1
    return hops_back(place.came_by, hop) and not by_time


def varies(rules: Rules, feature: Feature) -> bool:
    """Whether a value depends on the time of the row that asks."""
    if rules.clock is None:
        return False
    if isinstance(feature, Read):
        return bool(rules.waits(feature))
    if isinstance(feature, Aggregate):
        timed = any(clocks(step.hop) for step in feature.steps)
        return timed or any(varies(rules, part) for part in feature.parts)
    return any(varies(rules, each) for each in feature.inputs)


def method(rules: Rules, aggregate: Aggregate, place: Place) -> Method:
    hop = aggregate.steps[0].hop
    timed, back = varies(rules, aggregate), leaves_out(rules, place, hop)
    if len(aggregate.steps) > 1:
        return Method.LISTED
    if not timed and not back:
        return Method.GROUPED
    function = aggregate.entry
    if hop.to_one and not aggregate.over_links:
        return Method.LISTED
    many = aggregate.over_links and hop.repeats
    if not timed:
        if function.without_one and not (many and function.centre):
            return Method.SUBTRACTED
        return Method.RECOUNTED if not many and _can_recount(aggregate, place) else Method.LISTED
    # With one time for each object, a row's own links are listed once, which is cheaper than sorting them.
    if place.depth == 0 and not rules.several_times:
        return Method.LISTED
    # The top two values may both come from the links of the one object that is left out.
    if back and many and function.without_one in (Others.min, Others.max):
        return Method.LISTED
    return Method.AS_OF if function.as_of and _can_run(rules, aggregate) else Method.LISTED


def lists_pairs(rules: Rules, feature: Feature, place: Place) -> bool:
    """Whether computing it pairs a hub's members with each other."""
    for each in feature.on_row():
        if isinstance(each, Aggregate):
            fans_out = place.depth > 0 and not each.steps[0].hop.to_one
            if fans_out and method(rules, each, place) is Method.LISTED:
                return True
            if any(lists_pairs(rules, part, place.after(each)) for part in each.parts):
                return True
    return False


def _can_recount(aggregate: Aggregate, place: Place) -> bool:
    """Whether the object that the walk came from has exactly one item, and any tally of values is short."""
    hop, of = aggregate.steps[0].hop, aggregate.of
    if hop.reversed() != place.came_by:
        return False
    if aggregate.entry.of_tally:
        return of is not None and of.categorical and not any(r.attribute.is_identifier for r in of.reads())
    return bool(aggregate.entry.fraction)


def _can_run(rules: Rules, aggregate: Aggregate) -> bool:
    """Whether each item appears once, at a time of its own, with a value that never changes."""
    [step] = aggregate.steps
    changing = [each for part in aggregate.parts for each in part.on_row() if varies(rules, each)]
    if any(isinstance(each, Aggregate) or getattr(each, "function", "") == "missing" for each in changing):
        return False
    if not step.window:
        return True
    # A neighbour with several links leaves a window and enters it again.
    once = aggregate.over_links or not step.hop.repeats
    whole = all(clock and clock.whole for clock in [rules.clock, *clocks(step.hop)])
    return once and not changing and whole and isinstance(span(step.window), int) and span(step.window) > 1
