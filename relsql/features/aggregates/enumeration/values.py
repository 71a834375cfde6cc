"""What both choosers of aggregates ask of a value that is to be aggregated."""

from relsql.features.aggregates.enumeration.profile import Profile
from relsql.features.aggregates.families import indicators
from relsql.features.aggregates.tree import Aggregate, Compare, Feature, Read
from relsql.store.paths import Hop


def fetched(value: Feature) -> Feature:
    """A value without the to-one links along which it is fetched."""
    while isinstance(value, Aggregate) and value.steps[0].hop.to_one and value.of:
        value = value.of
    return value


def kind_of(value: Feature) -> str:
    """`truths`, `categories` or `numbers`, in the words of the registry."""
    if value.sort == "boolean":
        return "truths"
    return "categories" if value.categorical else "numbers"


def is_single(hop: Hop, value: Feature) -> bool:
    """Whether the hop leads to one such value at most."""
    return hop.to_one and not (value.on_link and hop.repeats)


def level_tests(value: Feature, profile: Profile, *, by_links: bool = False) -> dict[Feature, int]:
    """`value = level` for a category's common levels, in order of level, each with its place by count."""
    source = fetched(value)
    if not isinstance(source, Read) or kind_of(value) != "categories":
        return {}
    common = profile.commonest(source, by_links=by_links)
    tests = indicators(value, sorted(common))
    place: dict[Feature, int] = {Compare(value, "=", level): i for i, level in enumerate(common)}
    return {test: place[test] if len(tests) > 1 else 0 for test in tests}
