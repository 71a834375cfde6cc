"""How an aggregate is computed, which depends on whether its value differs with who is asking."""

from enum import Enum, auto

from relsql.features.aggregates.functions import REPEATABLE
from relsql.features.aggregates.items import measure_of
from relsql.features.aggregates.places import Place as Place
from relsql.features.aggregates.tree import Aggregate, Apply, Cutoff, Feature, Operation, Read, Step
from relsql.features.aggregates.workload import Workload
from relsql.store.paths import Hop
from relsql.tasks.clock import clocks
from relsql.tasks.visibility import Visibility

# Up to so many times for each object, listing its own links is the faster way.
FEW_TIMES, FEW_TIMES_FOR_SPELLS = 2, 32


class Method(Enum):
    GROUPED = auto()  # One value for each object, whoever asks.
    SUBTRACTED = auto()  # The same, less the object that the walk came from.
    RECOUNTED = auto()  # Likewise, for aggregates that cannot be subtracted.
    AS_OF = auto()  # Merged from summaries of stretches of time, for each row's time.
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
    """The way that is near linear in links and rows, if there is one."""
    [step, *further], function = aggregate.steps, aggregate.entry
    timed, back = varies(rules, aggregate), leaves_out(rules, place, step)
    if further or step.last_links:
        return Method.LISTED
    if not timed and not back:
        return Method.GROUPED
    if step.hop.to_one and not aggregate.over_links:
        return Method.LISTED
    if timed:
        return Method.AS_OF if _has_events(rules, aggregate, place) else Method.LISTED
    many = aggregate.over_links and step.hop.repeats
    if function.without_one and not (many and function.centre):
        return Method.SUBTRACTED
    return Method.RECOUNTED if not many and _can_recount(aggregate, place) else Method.LISTED


def fastest(workload: Workload, aggregate: Aggregate, place: Place) -> Method:
    """`method`, unless each object has so few times that listing its links is cheaper than sorting them."""
    how = method(workload.rules, aggregate, place)
    if how is Method.AS_OF and place.depth == 0:
        few = FEW_TIMES_FOR_SPELLS if has_spells(workload.rules, aggregate) else FEW_TIMES
        return Method.LISTED if workload.rows_per_object <= few else how
    return how


def end_tried_first(rules: Visibility, aggregate: Aggregate, place: Place) -> str | None:
    """The moment whose links decide a `first` or a `last` that is costly to list, if they have values."""
    [step, *further], parts = aggregate.steps, aggregate.entry.parts
    end = "latest" if "last_value" in parts else "earliest" if "first_value" in parts else None
    if not end or further or step.hop.to_one or not varies(rules, aggregate):
        return None
    stacked = any(isinstance(each, Aggregate) for part in aggregate.parts for each in part.on_row())
    return end if stacked and method(rules, aggregate, place) is Method.LISTED else None


def has_several_links(aggregate: Aggregate) -> bool:
    """Whether several of its links may lead to one neighbour."""
    return len(aggregate.steps) > 1 or aggregate.steps[0].hop.repeats


def merges_links(aggregate: Aggregate) -> bool:
    """Whether its items must first be merged into one for each neighbour."""
    return not aggregate.over_links and has_several_links(aggregate)


def counts_once(aggregate: Aggregate) -> str | None:
    """What makes several of its links one item as of a time: the same "value", or the same "neighbor"."""
    function = aggregate.entry
    if function.of_distinct:
        return "value"
    return "neighbor" if merges_links(aggregate) and not set(function.parts) <= REPEATABLE else None


def has_spells(rules: Visibility, aggregate: Aggregate) -> bool:
    """Whether an item may count from, or until, some other time than that of one link and its window."""
    window, once = aggregate.steps[0].window, counts_once(aggregate)
    if window and any(rules.waits(read) for read in aggregate.reads()):
        return True
    # The links of one time enter and leave a window together. A neighbour's do not, and they renew its age.
    return bool(once and (aggregate.of or once == "neighbor") and (window or aggregate.entry.by_time))


def lists_pairs(rules: Visibility, feature: Feature, place: Place) -> bool:
    """Whether computing it pairs a hub's members with each other."""
    for each in feature.on_row():
        if isinstance(each, Aggregate):
            step = each.steps[0]
            several = not step.hop.to_one or (step.hop.repeats and each.over_links)
            fans_out = place.depth > 0 and several and not _few_links(rules, place, step)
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
    return bool(aggregate.entry.as_quantile)


def _has_events(rules: Visibility, aggregate: Aggregate, place: Place) -> bool:
    """Whether its items appear at times of their own, with values that never change and can be merged."""
    [step], ahead = aggregate.steps, place.after(aggregate).ahead
    changing = (each for part in aggregate.parts for each in part.on_row() if varies(rules, each))
    if not aggregate.entry.as_of or not all(map(_waits_for_all, changing)):
        return False
    if ahead and step.window and not step.window.forward:
        return False
    back = leaves_out(rules, place, step)
    if back and counts_once(aggregate) == "value":
        return False
    if not has_spells(rules, aggregate):
        return True
    # A spell must be one run of cutoffs, but a month before March 31 at 1:00 is earlier than one before
    # March 30 at 2:00.
    in_order = not any(window and window.months for window in (step.window, *ahead))
    return in_order and (not back or measure_of(aggregate, "").subtracts)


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
