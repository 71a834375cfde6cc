"""Enumeration: each path within a depth, each attribute at its end, and the aggregates that suit the two."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from sys import maxsize
from typing import TypeAlias

from relsql.features.aggregates.enumeration.attributes import Attributes
from relsql.features.aggregates.enumeration.every import EveryAggregate
from relsql.features.aggregates.enumeration.forecasts import label_history, seasons
from relsql.features.aggregates.enumeration.menus import Menus
from relsql.features.aggregates.enumeration.profile import Profile
from relsql.features.aggregates.enumeration.promise import Ranked, best, merged
from relsql.features.aggregates.enumeration.routes import Routes, meets_hub
from relsql.features.aggregates.families import FeatureFamily
from relsql.features.aggregates.methods import Place, lists_pairs
from relsql.features.aggregates.selection import Selection
from relsql.features.aggregates.tree import Feature, Read
from relsql.store.paths import Path
from relsql.tasks.visibility import Visibility, tell
from relsql.tasks.windows import Window

# What a step of depth adds to a feature's rank. A free link adds 1.
_RANK_OF_DEPTH = 3

# What a family is about.
Subject: TypeAlias = tuple[Path, Read | None]


@dataclass(frozen=True)
class Enumeration:
    """`functions` and `windows`, if given, replace the default choice. `most` limits the features."""

    rules: Visibility
    selection: Selection
    profile: Profile
    depth: int
    functions: Sequence[str] = ()
    windows: Sequence[Window] = ()
    most: int | None = None

    def families(self) -> list[FeatureFamily]:
        """Shorter paths come first."""
        paths = self._routes.within(self.depth, all_of_them=self.most is None)
        ranks: Ranked = {}
        members: dict[Subject, list[Feature]] = defaultdict(list)
        for subject, ranked in chain(self._nearest_first(paths), self._for_forecast()):
            members[subject] += [each for each in ranked if each not in ranks]
            ranks |= ranked
        kept, order = best(ranks, self._most), {path: number for number, path in enumerate(paths)}
        if len(kept) < len(ranks):
            notice = (
                f"There are more features than the limit, so the {len(kept):,} most promising are kept. For "
                "others, narrow them with include or exclude, or raise max_features (--max-features)."
            )
            tell(self.rules.store, [notice])
        families = (
            FeatureFamily(*subject, tuple(each for each in members[subject] if each in kept))
            for subject in sorted(members, key=lambda subject: order.get(subject[0], len(order)))
        )
        return [family for family in families if family.members]

    def _nearest_first(self, paths: list[Path]) -> Iterator[tuple[Subject, Ranked]]:
        """It stops where no further path could have a feature among those that are kept."""
        distances = {path: _RANK_OF_DEPTH * self._routes.depth_of(path) + len(path.hops) for path in paths}
        by_rank = Counter[int]()
        for path in sorted(paths, key=distances.__getitem__):
            distance = distances[path]
            if sum(n for rank, n in by_rank.items() if rank <= distance) > self._most:
                return
            for read, ranked in self._on_path(path):
                by_rank.update(rank + distance for rank in ranked.values())
                yield (path, read), {each: rank + distance for each, rank in ranked.items()}

    def _on_path(self, path: Path) -> Iterator[tuple[Read | None, Ranked]]:
        brief = self._by_default and (self._in_time or len(path.hops) > self.depth)
        chooser = self._menus if brief else self._every
        counts: list[Read | None] = [None] if path.hops and self.selection.takes(path, None) else []
        reads = [*counts, *self._attributes.on(path, brief=brief)]
        found = {read: self._members(chooser, path, read) for read in reads}
        kept = ranks = merged(found.values())
        if brief and path.hops:
            kept = best(ranks, sum(rank == 0 for rank in ranks.values()) + _allowance(path))
        for read, ranked in found.items():
            yield read, {each: rank for each, rank in ranked.items() if each in kept}

    def _members(self, chooser: Menus | EveryAggregate, path: Path, read: Read | None) -> Ranked:
        """Ranks start at 0 in each family, once what would be slow to compute is left out."""
        if read:
            self.rules.check_read(read, len(path.hops))
        ranked = chooser.members(path, self._attributes.values(path, read) if read else None)
        if not self.functions and not self._routes.is_narrow(path):
            # To its many rows, an object is a hub.
            start = Place(depth=int(self.rules.several_times))
            ranked = {each: ranked[each] for each in ranked if not lists_pairs(self.rules, each, start)}
        least = min(ranked.values(), default=0)
        return {each: rank - least for each, rank in ranked.items()}

    def _for_forecast(self) -> Iterator[tuple[Subject, Ranked]]:
        if not self._in_time:
            return
        own, selection = Path(self.rules.root), self.selection
        if selection.takes(own, None):
            yield (own, None), dict.fromkeys(seasons(self.rules, self.profile), 0)
        for path, read, feature in label_history(self.rules, self.profile) if self.depth else ():
            if selection.walks(path) and selection.takes(path, read) and not selection.avoids(feature):
                yield (path, read), {feature: 0}

    @property
    def _most(self) -> int:
        return maxsize if self.most is None else self.most

    @property
    def _by_default(self) -> bool:
        return not self.functions and not self.windows

    @property
    def _in_time(self) -> bool:
        return self._by_default and self.rules.clock is not None

    @cached_property
    def _menus(self) -> Menus:
        return Menus(self.rules, self.profile, self._routes)

    @cached_property
    def _every(self) -> EveryAggregate:
        # One more than is kept, so that it shows when there were too many.
        return EveryAggregate(self.rules, self.profile, self.functions, self.windows, self._most + 1)

    @cached_property
    def _routes(self) -> Routes:
        return Routes(self.rules, self.selection, self.profile, self._in_time)

    @cached_property
    def _attributes(self) -> Attributes:
        return Attributes(self.rules, self.selection, self.profile)


def _allowance(path: Path) -> int:
    """How many features a path's menus may give, besides the best of each attribute."""
    fans = [not hop.to_one for hop in path.hops]
    if not any(fans[:-1]):
        return 24 if meets_hub(path) else 80
    return 24 if fans[-1] and not meets_hub(path) else 4
