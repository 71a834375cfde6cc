"""Every aggregate that suits a value: for rows with no time, or where aggregates or windows were chosen."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from relsql.features.aggregates.enumeration.profile import Profile
from relsql.features.aggregates.enumeration.promise import Ranked, best, merged
from relsql.features.aggregates.enumeration.scales import scales
from relsql.features.aggregates.enumeration.values import fetched, is_single, kind_of, level_tests
from relsql.features.aggregates.families import windowed
from relsql.features.aggregates.functions import AGGREGATES, Function, aggregates_with
from relsql.features.aggregates.methods import hops_back
from relsql.features.aggregates.registered import registered
from relsql.features.aggregates.tree import Aggregate, Apply, Compare, Feature, Step
from relsql.store.paths import Hop, Path
from relsql.tasks.clock import clocks
from relsql.tasks.visibility import Visibility
from relsql.tasks.windows import Window

# Of a single value these are all the value itself, so the first that is allowed is enough.
_ALIKE = {
    "truths": ("mode", "share", "any", "all"),
    "categories": ("mode", "first", "last"),
    "numbers": ("mean", "max", "min", "median", "sum"),
}
_RANKS = {"average": 0, "associative": 2}
_OTHER_RANK = 4
_FRACTIONS = (0.1, 0.9)


@dataclass(frozen=True)
class EveryAggregate:
    """`functions` replaces the registry's choice. No family needs more than `most` members."""

    rules: Visibility
    profile: Profile
    functions: Sequence[str]
    windows: Sequence[Window]
    most: int

    def members(self, path: Path, values: Sequence[Feature] | None) -> Ranked:
        """Of an attribute's `values` or, with none, of the path's counts."""
        windows: Sequence[Window | None] = [*self.windows] or [None]
        return merged(self._within(path, values, window) for window in windows)

    def _within(self, path: Path, values: Sequence[Feature] | None, window: Window | None) -> Ranked:
        steps, functions = [windowed(Step(hop), window) for hop in path.hops], self._allowed(path)
        for step in steps:
            self.rules.check_step(step)
        if values is None:
            names = self._of_path(steps[-1].hop, functions, first=len(steps) == 1)
            ranked: Ranked = {each: rank for rank, each in enumerate(self._each(names, steps[-1], None))}
            steps.pop()
        else:
            ranked = {value: rank for rank, value in enumerate(values)}
        for step in reversed(steps):
            stacked = {
                feature: rank + more
                for value, rank in ranked.items()
                for feature, more in self._over(step, value, functions).items()
            }
            ranked = best(stacked, self.most)
        return ranked

    def _allowed(self, path: Path) -> Sequence[str]:
        if self.functions:
            return self.functions
        timed = self.rules.clock is not None and any(map(clocks, path.hops))
        if timed:
            return (*aggregates_with("hubs"), *aggregates_with("paths"), *aggregates_with("recency"))
        returns = any(hops_back(*pair) for pair in pairwise(path.hops))
        return aggregates_with("hubs") if returns else list(AGGREGATES)

    def _over(self, step: Step, value: Feature, functions: Sequence[str]) -> Ranked:
        if is_single(step.hop, value):
            alike = [name for name in _ALIKE[kind_of(value)] if name in (self.functions or AGGREGATES)]
            return dict.fromkeys(self._each(alike, step, value)[:1], 0)
        suited = [name for name in self._suited(value) if name in functions]
        found: Ranked = {each: _rank(each.function) for each in self._each(suited, step, value)}
        if "share" in functions:
            tests = level_tests(value, self.profile)
            found |= {Aggregate("share", (step,), test): place for test, place in tests.items()}
        return found

    def _suited(self, value: Feature) -> Sequence[str]:
        kind, inner = kind_of(value), fetched(value)
        # One that is no default for anything, such as a user's own, goes wherever it can when asked for.
        asked = [name for name in self.functions if not self._entry(name, value).default_for]
        sort = "text" if kind == "categories" else value.sort
        names = [
            *aggregates_with(kind),
            *(name for name in asked if {sort, value.sort} <= {*self._entry(name, value).takes}),
        ]
        if kind == "truths" and isinstance(inner, Compare) and not inner.of.is_list:
            return ["share"]
        if kind != "numbers":
            return names
        if isinstance(inner, Apply) and inner.function == "year":
            return [name for name in names if name not in aggregates_with("counts")]
        if self.functions or not isinstance(inner, Aggregate):
            return names
        # Every aggregate of every aggregate would give mostly near copies, and columns that are nearly empty.
        if inner.function in aggregates_with("sparse"):
            return ()
        return ("mean",) if isinstance(inner.of, Compare) else aggregates_with("aggregates")

    def _of_path(self, hop: Hop, functions: Sequence[str], *, first: bool) -> list[str]:
        always_one = not first and hop.to_one and hop.link.n_links >= hop.start.n_objects and not clocks(hop)
        counts = {"count": not always_one, "n_links": hop.repeats}
        timed = self.rules.clock is not None and bool(clocks(hop))
        asked = [name for name in self.functions if self._entry(name).bare]
        names = dict.fromkeys([*aggregates_with("paths"), *asked])
        return [name for name in names if name in functions and counts.get(name, timed)]

    def _each(self, functions: list[str], step: Step, value: Feature | None) -> list[Aggregate]:
        ordered = len({clock.dated for clock in clocks(step.hop)}) == 1
        return [
            Aggregate(
                name, (step,), value, parameter, None if name in AGGREGATES else self._entry(name, value)
            )
            for name in functions
            if ordered or not self._entry(name, value).by_time
            for parameter in self._parameters(name, step.hop)
        ]

    def _entry(self, name: str, value: Feature | None = None) -> Function:
        return AGGREGATES.get(name) or registered(self.rules.store)[name].function(
            value.sort if value else None
        )

    def _parameters(self, function: str, hop: Hop) -> Sequence[Window | float | None]:
        needed, clock = self._entry(function).parameter, self.rules.clock
        if needed == "half-life":
            return scales(self.profile.history(hop), clock, self.rules.task.horizon) if clock else ()
        return _FRACTIONS if needed else [None]


def _rank(function: str) -> int:
    return min(
        (rank for word, rank in _RANKS.items() if function in aggregates_with(word)), default=_OTHER_RANK
    )
