"""A few aggregates of each value: for timed rows, and on the paths that only free links reach.

Each menu lists its forms from the most useful down, and a form's place is its rank. To judge a change, run
`python -m benchmarks.defaults`.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import inf

from relsql.features.aggregates.enumeration.attributes import is_name, known_share
from relsql.features.aggregates.enumeration.profile import Profile
from relsql.features.aggregates.enumeration.promise import Ranked, best
from relsql.features.aggregates.enumeration.routes import Routes, meets_hub
from relsql.features.aggregates.enumeration.scales import scales
from relsql.features.aggregates.enumeration.values import fetched, is_single, kind_of, level_tests
from relsql.features.aggregates.functions import AGGREGATES
from relsql.features.aggregates.methods import varies
from relsql.features.aggregates.traversal import picked
from relsql.features.aggregates.tree import Aggregate, Compare, Feature, Operation, Read, Step, missing
from relsql.store.catalog import FEW_LEVELS
from relsql.store.paths import Hop, Path
from relsql.tasks.clock import clocks
from relsql.tasks.dating import INHERITED
from relsql.tasks.visibility import Visibility
from relsql.tasks.windows import Window, span

SHORT, MIDDLE, LONG = range(3)


@dataclass(frozen=True)
class Form:
    """An aggregate over all links, over the last few `links`, or with a half-life or window at `scale`."""

    function: str
    scale: int | None = None
    links: int | None = None


# fmt: off
_OF_HISTORY = {
    "numbers": (
        Form("decayed_mean", MIDDLE), Form("last"), Form("mean"), Form("mean", LONG), Form("sum", SHORT),
        Form("min"), Form("max"), Form("decayed_mean", SHORT), Form("sum", LONG), Form("std"), Form("sum"),
    ),
    "truths": (Form("decayed_mean", MIDDLE), Form("share"), Form("decayed_mean", SHORT)),
    "categories": (Form("last"),),
}
# A busy hub's totals and extremes only grow with time, so they would teach a model the date.
_OF_HUB = _OF_HISTORY | {
    "numbers": (
        Form("decayed_mean", MIDDLE), Form("last"), Form("mean", LONG), Form("decayed_mean", SHORT),
        Form("mean"), Form("max", MIDDLE), Form("sum", MIDDLE), Form("std"),
    ),
    "categories": (),
}
_OF_SET = {
    "numbers": (Form("mean"), Form("sum"), Form("max"), Form("min"), Form("std")),
    "truths": (Form("share"),),
    "categories": (Form("n_unique"),),
}
# fmt: on
_TYPICAL = {"numbers": "mean", "truths": "mode", "categories": "mode"}
# A category has many values to test, so a test's second form ranks well behind its first.
_TRUTH_STRIDE = 3
_COUNTED_AT = (MIDDLE, None, SHORT, LONG)
# Where links come several at once, or are other objects', this many stand for the latest.
_RECENT_LINKS = 10
# An attribute's gaps are worth a feature if they are neither rarer nor commoner than this.
_FEW = 0.05
# Among a hub's members, or past the latest link, a category with more values than this is mostly names.
_FEW_LEVELS = 12
# No path keeps more of one attribute, so longer ones need not stack more.
_MOST_STACKED = 64


@dataclass(frozen=True)
class Menus:
    rules: Visibility
    profile: Profile
    routes: Routes

    def members(self, path: Path, values: Sequence[Feature] | None) -> Ranked:
        """Of an attribute's `values` or, with none, of the path's counts."""
        for hop in path.hops:
            self.rules.check_step(Step(hop))
        hops = path.hops if values is not None else path.hops[:-1]
        ranked = self._counts(path) if values is None else {value: i for i, value in enumerate(values)}
        for taken in reversed(range(len(hops))):
            stacked = {
                feature: rank + more
                for value, rank in ranked.items()
                for feature, more in self._over(path, taken, value).items()
            }
            ranked = best(stacked, _MOST_STACKED)
        return ranked

    def _counts(self, path: Path) -> Ranked:
        """How many links the last hop has, and when they came."""
        *before, hop = path.hops
        step, history, found = (Step(hop),), self.routes.is_history(hop), Ranked()
        if not hop.to_one or hop.link.n_links < hop.start.n_objects * (1 - _FEW):
            found[Aggregate("count", step)] = int(history)
        if hop.repeats:
            found[Aggregate("n_links", step)] = 1
        # What hangs from an event, or takes its time from another row, tells no new time.
        borrowed = hop.end.time == INHERITED or any(map(self.routes.is_history, before))
        if self.rules.clock and clocks(hop) and (history or not borrowed):
            found[Aggregate("time_since_last", step)] = 1
        if history:
            found |= self._pace(hop)
        near = all(each.to_one for each in before)
        return found if near else {each: 2 * rank for each, rank in found.items()}

    def _pace(self, hop: Hop) -> Ranked:
        counters = ["n_links" if hop.repeats else "count"]
        if not self.routes.has_latest(hop):
            counters.append("n_times")
        counted = {Form(name, scale): rank for name in counters for rank, scale in enumerate(_COUNTED_AT)}
        counted |= {Form("time_since_first"): 1, Form("mean_gap"): 2, Form("decayed_count", SHORT): 3}
        found: Ranked = {each: rank for form, rank in counted.items() if (each := self._built(form, hop))}
        since, gap = (Aggregate(name, (Step(hop),)) for name in ("time_since_last", "mean_gap"))
        return found | {Operation("/", (since, gap)): 3}

    def _over(self, path: Path, taken: int, value: Feature) -> Ranked:
        """The aggregates, on the hop that follows so many `taken`, of a value that comes from the rest."""
        hop, kind = path.hops[taken], kind_of(value)
        if is_single(hop, value):
            return {Aggregate(_TYPICAL[kind], (Step(hop),), value): 0}
        history, own = self.routes.is_history(hop), not meets_hub(Path(path.start, path.hops[: taken + 1]))
        # An attribute may wait to be known, but then stays. An age or a further aggregate keeps changing.
        stored = value.of if isinstance(value, Compare) else value
        follows = history and not isinstance(stored, Read) and varies(self.rules, value)
        if kind == "categories" and (follows or not own) and _levels(value) > _FEW_LEVELS:
            return {}
        if follows:
            # A driver's present team is that of the latest link, but what a buyer orders takes several.
            stacked = not all(each.to_one for each in path.hops[taken + 1 :])
            one = own and self.routes.has_latest(hop) and (meets_hub(path) or not stacked)
            function = "mode" if kind == "categories" else "mean"
            return self._served([Form(function, links=1 if one else _RECENT_LINKS)], hop, value)
        if history and self._is_fixed(hop, value):
            return self._served([Form("last")], hop, value)
        return self._from_menus(_OF_SET if not history else _OF_HISTORY if own else _OF_HUB, hop, value)

    def _from_menus(self, menus: Mapping[str, Sequence[Form]], hop: Hop, value: Feature) -> Ranked:
        source = fetched(value)
        stride = _TRUTH_STRIDE if isinstance(source, Compare) else 1
        found = self._served(menus[kind_of(value)], hop, value, stride)
        # Each genre has one row in its table, so only its links show which are common.
        tests = level_tests(value, self.profile, by_links=isinstance(source, Read) and is_name(source))
        for test, place in {**tests, **self._gaps(value)}.items():
            served = self._served(menus["truths"], hop, test, _TRUTH_STRIDE)
            found |= {each: 1 + place + rank for each, rank in served.items()}
        return found

    def _suits(self, form: Form, hop: Hop, value: Feature) -> bool:
        if form.function == "last" and kind_of(value) == "categories":
            return _levels(value) <= FEW_LEVELS
        if form.function == "last":
            return self.routes.has_latest(hop) or self._is_fixed(hop, value)
        # A sum of what many rows look up, such as their districts' wages, is mostly their count.
        return form.function != "sum" or fetched(value) == value

    def _is_fixed(self, hop: Hop, value: Feature) -> bool:
        """Whether it is the object's own attribute, repeated on each link, as a buyer's country is."""
        return isinstance(value, Read) and value in self.profile.fixed(hop)

    def _gaps(self, value: Feature) -> Ranked:
        """That a value is missing can say much: a race has no position for who did not finish."""
        if not isinstance(value, Read) or self.rules.hides(value) or self.rules.waits(value):
            return {}
        # Attributes with equally many gaps nearly always have the same ones.
        alike = (each for each in value.owner.attributes.values() if each.n_known == value.attribute.n_known)
        is_first = next(alike, None) == value.attribute
        return {missing(value): 1} if is_first and _FEW < known_share(value) < 1 - _FEW else {}

    def _served(self, menu: Sequence[Form], hop: Hop, value: Feature, stride: int = 1) -> Ranked:
        forms = enumerate(form for form in menu if self._suits(form, hop, value))
        return {each: stride * rank for rank, form in forms if (each := self._built(form, hop, value))}

    def _built(self, form: Form, hop: Hop, value: Feature | None = None) -> Aggregate | None:
        """None where the window would hold all the links that there are."""
        window = Window(form.links, "link") if form.links else None
        if form.scale is not None:
            history = self.profile.history(hop)
            window = scales(history, clocks(hop)[0], self.rules.task.horizon)[form.scale]
            if AGGREGATES[form.function].parameter:
                return Aggregate(form.function, (Step(hop),), value, window)
            if span(window) > history.span:
                return None
        return Aggregate(form.function, (Step(hop, window=window),), value)


def _levels(value: Feature) -> float:
    """How many values a category has."""
    read = picked(value)
    return (read and read.attribute.n_levels) or inf
