"""How an aggregate is computed, which depends on whether its value differs with who is asking."""

from enum import Enum, auto

from relsql.features.aggregates.leave_one_out import Others
from relsql.features.aggregates.places import Place as Place
from relsql.features.aggregates.tree import Aggregate, Apply, Cutoff, Feature, Operation, Read, Step
from relsql.store.paths import Hop
from relsql.tasks.clock import clocks
from relsql.tasks.visibility import Visibility
from relsql.tasks.windows import span


class Method(Enum):
    GROUPED = auto()  # One value for each object, whoever asks.
    SUBTRACTED = auto()  # The same, less the object that the walk came from.
    RECOUNTED = auto()  # Likewise, for aggregates that cannot be subtracted.
    AS_OF = auto()  # Running totals in order of time, read off at each row's time.
    LISTED = auto()  # Each row with each item that it sees: always right, but quadratic in a hub's size.


def hops_back(came_by: Hop | None, hop: Hop) -> bool:
    """Whether `hop` can return along the very link that `came_by` took."""
    if came_by is None or came_by.link.name != hop.link.name:
        return False
    return came_by.direction != hop.direction or hop.direction == "both"


def leaves_out(rules: Visibility, place: Place, step: Step) -> bool:
    """Whether the object that the walk came from must be taken out. A row is not earlier than itself."""
    by_time = rules.clock is not None and rules.own_time and place.depth == 1 and not place.then(step).ahead
    return hops_back(place.came_by, step.hop) and not by_time


def varies(rules: Visibility, feature: Feature) -> bool:
    """Whether a value depends on the time of the row that asks."""
    if rules.clock is None:
        return False
    if isinstance(feature, Read):
        return bool(rules.waits(feature))
    if isinstance(feature, Aggregate):
        timed = any(clocks(step.hop) for step in feature.steps)
        return timed or any(varies(rules, part) for part in feature.parts)
    return _is_age(feature) or any(varies(rules, each) for each in feature.inputs)


def method(rules: Visibility, aggregate: Aggregate, place: Place) -> Method:
    hop = aggregate.steps[0].hop
    timed, back = varies(rules, aggregate), leaves_out(rules, place, aggregate.steps[0])
    if len(aggregate.steps) > 1 or place.after(aggregate).ahead or aggregate.steps[0].last_links:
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


def lists_pairs(rules: Visibility, feature: Feature, place: Place) -> bool:
    """Whether computing it pairs a hub's members with each other."""
    for each in feature.on_row():
        if isinstance(each, Aggregate):
            step = each.steps[0]
            fans_out = place.depth > 0 and not step.hop.to_one and not _few_links(rules, place, step)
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


def _can_run(rules: Visibility, aggregate: Aggregate) -> bool:
    """Whether each item appears once, at a time of its own, with a value that never changes."""
    [step] = aggregate.steps
    changing = [each for part in aggregate.parts for each in part.on_row() if varies(rules, each)]
    if any(not _waits_for_all(each) for each in changing):
        return False
    if not step.window:
        return True
    # A neighbour with several links leaves a window and enters it again.
    once = aggregate.over_links or not step.hop.repeats
    whole = all(clock and clock.whole for clock in [rules.clock, *clocks(step.hop)])
    return (
        once
        and not changing
        and whole
        and not step.window.months
        and isinstance(span(step.window), int)
        and span(step.window) > 1
    )


def _few_links(rules: Visibility, place: Place, step: Step) -> bool:
    """Whether the step takes the last few links, and finds them without listing the others."""
    return bool(step.last_links) and not (step.hop.repeats and leaves_out(rules, place, step))


def _is_age(feature: Feature) -> bool:
    return isinstance(feature, Cutoff) or (isinstance(feature, Apply) and feature.function == "time_since")


def _waits_for_all(feature: Feature) -> bool:
    """Whether it is missing until all that it reads is known, and then stays the same."""
    if isinstance(feature, Operation):
        return feature.operator not in ("and", "or")
    if isinstance(feature, Apply):
        return feature.function not in ("missing", "time_since")
    return not isinstance(feature, Aggregate | Cutoff)
