"""The features that only a forecast has: the label's own past, and the season."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from relsql.errors import UsageError
from relsql.features.aggregates.check import checked
from relsql.features.aggregates.enumeration.profile import Profile
from relsql.features.aggregates.enumeration.scales import MULTIPLES, stretched
from relsql.features.aggregates.traversal import looking_back, rebuilt
from relsql.features.aggregates.tree import Aggregate, Apply, Cutoff, Feature, Read, Step
from relsql.store.paths import Path, hops_from
from relsql.tasks.clock import clocks
from relsql.tasks.visibility import Visibility
from relsql.tasks.windows import Window, span

# Each part of the cutoff's date, with the days in which it comes round.
_CYCLES = {"month": 365, "weekday": 7, "hour": 1}
# A cycle can be learnt once the data holds this many, if the horizon is this many times shorter.
_TURNS = 2


def label_history(rules: Visibility, profile: Profile) -> Iterator[tuple[Path, Read | None, Feature]]:
    """The label as of one horizon ago, and its aggregates over longer windows, each with what it reads."""
    stated = rules.task.label
    if not (stated and stated.feature and stated.looks_forward):
        return
    label = checked(replace(rules, looks_forward=True), stated.feature)
    for source, feature in _past_values(rules, profile, label):
        # A label may read what no feature may, such as an outcome.
        with suppress(UsageError):
            yield *_source(source), checked(rules, str(feature))


def _past_values(rules: Visibility, profile: Profile, label: Feature) -> Iterator[tuple[Aggregate, Feature]]:
    aggregates = [each for each in label.on_row() if isinstance(each, Aggregate)]
    yield aggregates[0], looking_back(label)
    for times in MULTIPLES:

        def longer(step: Step, times: int = times) -> Step:
            ahead = step.window and step.window.forward
            return replace(step, window=stretched(step.window, times)) if step.window and ahead else step

        if rules.task.horizon and span(rules.task.horizon) * times <= _span(rules, profile):
            yield from ((each, looking_back(rebuilt(each, longer))) for each in aggregates)


def seasons(rules: Visibility, profile: Profile) -> list[Feature]:
    """The parts of the cutoff's date that come round often enough in the data to be learnt."""
    clock, horizon = rules.clock, rules.task.horizon
    if not (clock and clock.dated and horizon and rules.task.repeats):
        return []
    cycles = {part: span(Window(days, "day")) for part, days in _CYCLES.items()}
    within = (_TURNS * span(horizon), _span(rules, profile) / _TURNS)
    return [Apply(Cutoff(), part) for part, length in cycles.items() if within[0] <= length <= within[1]]


def _span(rules: Visibility, profile: Profile) -> float:
    """The ticks that the rows' own links cover."""
    hops = [hop for hop in hops_from(rules.catalog, rules.root) if clocks(hop)]
    return max((profile.history(hop).span for hop in hops), default=0)


def _source(aggregate: Aggregate) -> tuple[Path, Read | None]:
    """The path along which an aggregate reads, and the first attribute that it reads at its end."""
    path, value = Path(aggregate.steps[0].hop.start), aggregate
    while True:
        path = path.then(*(step.hop for step in value.steps))
        parts = [each for part in reversed(value.parts) for each in part.on_row()]
        if not (inner := [each for each in parts if isinstance(each, Aggregate)]):
            return path, next((each for each in parts if isinstance(each, Read)), None)
        value = inner[0]
