"""What each family of aggregates needs from the database: its members, and the counts that they rest on."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from relsql.features.aggregates import families
from relsql.features.aggregates.enumeration.forecasts import label_history
from relsql.features.aggregates.enumeration.profile import Profile
from relsql.features.aggregates.functions import aggregates_with
from relsql.features.aggregates.traversal import aggregates_in
from relsql.features.aggregates.tree import Aggregate, Compare, Feature, Read
from relsql.tasks.visibility import Visibility

# What stands for the attribute in a family of recencies and gaps.
TIMING = "(timing)"

_TIMING = ("time_since_first", "time_since_last", "mean_gap")
_AVERAGES, _ASSOCIATIVE = aggregates_with("average"), aggregates_with("associative")
# A split of an aggregate that follows the number of values would be a step in that number.
_COUNTING, _FOLLOW_FROM_MEAN = set(aggregates_with("counts")), set(aggregates_with("spread"))


@dataclass(frozen=True)
class Recipe:
    """What one family needs from the database. `modelled` and `record_of` are as in `Family`."""

    source: families.FeatureFamily
    attribute: str
    modelled: bool = True
    record_of: str | None = None

    @cached_property
    def searched(self) -> list[Feature]:
        """The aggregates to try. Most of those stacked in every way, such as a skew of sums, mean little."""
        read = self.source.read
        redundant = _FOLLOW_FROM_MEAN if read and read.attribute.n_levels == 2 else set()
        kept = (each for each in self.source.members if _is_plain(each))
        plain = [each for each in kept if redundant.isdisjoint(list(_functions(each))[-1:])]
        return plain or list(self.source.members)

    @cached_property
    def counts(self) -> tuple[Feature, ...]:
        """How many values the aggregates rest on: the walks to them, then how those are spread."""
        if not self.source.read or not self.source.path.hops:
            return ()
        source = replace(self.source, read=self._counted)
        if sum(not hop.to_one for hop in source.path.hops) < 2:
            return (source.walks(),)
        return source.walks(), source.reached(), source.walks("min"), source.walks("max")

    @cached_property
    def recent_counts(self) -> tuple[Feature, ...]:
        """The same for each window and half-life. A sum of noise over a month follows that month's count."""
        if not self.counts or (self._counted and self._counted.is_list):
            return ()
        timed = (
            feature
            for feature in self.searched
            if any(
                each.parameter or any(step.window for step in each.steps) for each in aggregates_in(feature)
            )
            and not {*_functions(feature)} <= {*_AVERAGES, "first", "last"}
        )
        return tuple(dict.fromkeys(filter(None, (_recent_count(each, self._counted) for each in timed))))

    @property
    def _counted(self) -> Read | None:
        """An attribute that every object has shares the counts of its path."""
        read = self.source.read
        complete = read and not read.on_link and read.attribute.n_known == self.source.path.end.n_objects
        return None if read and complete and not read.attribute.known_at else read

    @cached_property
    def own(self) -> tuple[Feature, ...]:
        """The object's own values of what is aggregated. A sum over its siblings mirrors them."""
        return tuple(dict.fromkeys(map(_innermost, self.searched))) if self.source.own else ()

    @property
    def features(self) -> list[Feature]:
        return [*self.searched, *self.counts, *self.recent_counts, *self.own]


def recipes_of(rules: Visibility, found: Iterable[families.FeatureFamily]) -> Iterator[Recipe]:
    """A recipe for each family. When a path's links came is another question than how many, and gets its own.

    Where a forecast's label reads an attribute, the past of that attribute is the object's track record.
    """
    history = {(path, read) for path, read, _ in label_history(rules, Profile(rules))}
    for family in found:
        record_of = "self" if rules.task.repeats and (family.path, family.read) in history else None
        timing = () if family.read else tuple(filter(_is_timing, family.members))
        if rest := tuple(each for each in family.members if each not in timing):
            yield Recipe(replace(family, members=rest), family.attribute, record_of=record_of)
        if timing:
            yield Recipe(replace(family, members=timing), TIMING, record_of=record_of)


def _is_timing(feature: Feature) -> bool:
    return any(each.function in _TIMING for each in aggregates_in(feature))


def _recent_count(feature: Feature | None, counted: Feature | None) -> Feature | None:
    """The number of values that an aggregate reads, in its own windows and with its own weights."""
    if not isinstance(feature, Aggregate):
        return None
    if inner := _recent_count(feature.of.of if isinstance(feature.of, Compare) else feature.of, counted):
        return Aggregate("sum", feature.steps, inner)
    if feature.function == "decayed_sum":
        return Aggregate("decayed_count", feature.steps, counted, feature.parameter)
    return Aggregate("count", feature.steps, counted)


def _functions(feature: Feature | None) -> Iterator[str]:
    """The aggregates that a feature takes over many values, the outermost first."""
    while isinstance(feature, Aggregate):
        if feature.of and (feature.of.on_link or not feature.steps[0].hop.to_one):
            yield feature.function
        feature = feature.of


def _is_plain(feature: Feature) -> bool:
    functions = list(_functions(feature))
    others = [name for name in functions if name not in _AVERAGES]
    return len(others) <= 1 or (len(set(functions)) == 1 and functions[0] in _ASSOCIATIVE)


def can_split(feature: Feature) -> bool:
    return _COUNTING.isdisjoint(_functions(feature))


def _innermost(feature: Feature) -> Feature:
    while (isinstance(feature, Aggregate) and feature.of) or (
        isinstance(feature, Compare) and not feature.of.is_list
    ):
        feature = feature.of  # type: ignore[assignment]
    return feature
