"""A family, which is the features of one attribute on one path, and ways to vary a feature."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from relsql.features.aggregates.selection import COUNT, CUTOFF
from relsql.features.aggregates.traversal import rebuilt
from relsql.features.aggregates.tree import Aggregate, Apply, Compare, Constant, Feature, Read, Step
from relsql.store.paths import Path
from relsql.tasks.clock import clocks
from relsql.tasks.hops import is_reference
from relsql.tasks.windows import Window


@dataclass(frozen=True)
class FeatureFamily:
    """The features of one attribute on one path or, with no `read`, of its counts or of the cutoff."""

    path: Path
    read: Read | None
    members: tuple[Feature, ...]

    @property
    def attribute(self) -> str:
        if not self.read:
            return COUNT if self.path.hops else CUTOFF
        return f"@{self.read.attribute.name}" if self.read.on_link else self.read.attribute.name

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


def indicators(value: Feature, levels: Sequence[Constant]) -> list[Feature]:
    """`value = level` for each level. Of two, one says it all: the first word, or the greater number."""
    if len(levels) == 2:
        levels = [sorted(levels)[value.sort != "text"]]
    return [Compare(value, "=", level) for level in levels]


def windowed(step: Step, window: Window | None) -> Step:
    """The step within `window`, unless it has its own. A reference keeps its end, however old."""
    applies = window and not step.window and clocks(step.hop) and not is_reference(step.hop)
    return replace(step, window=window) if applies else step


def within(feature: Feature, window: Window) -> Feature:
    """The feature with `window` on each of its steps that can take it."""
    return rebuilt(feature, lambda step: windowed(step, window))
