"""Which attributes are worth reading, and as what values."""

import re
from dataclasses import dataclass

from relsql.features.aggregates.enumeration.profile import Profile, ticks_of
from relsql.features.aggregates.families import indicators
from relsql.features.aggregates.selection import Selection
from relsql.features.aggregates.tree import Apply, Compare, Cutoff, Feature, Operation, Read, key_of, missing
from relsql.sql.text import quote
from relsql.store.catalog import FEW_LEVELS, MAX_LEVELS, Attributed, LinkType, ObjectType
from relsql.store.paths import Path, hops_from
from relsql.tasks.clock import Clock, clocks
from relsql.tasks.visibility import Visibility


def _ending_in(words: str) -> re.Pattern[str]:
    """Names whose last word is one of these: `id`, `status_id`, `statusId`, `statusID`."""
    return re.compile(rf"(?i:(.*[_ ])?({words}))|.*[a-z]({words.title()}|{words.upper()})")


_ID = _ending_in("id")
_CODE = _ending_in("id|code")
_YEAR = _ending_in("year|born")
# A code's values repeat, on average, at least this often. Those of an identifier do not.
_REPEATS = 5
# An attribute is compared with no more than this many earlier ones that could be the same.
_RIVALS = 3


@dataclass(frozen=True)
class Attributes:
    rules: Visibility
    selection: Selection
    profile: Profile

    def on(self, path: Path, *, brief: bool) -> list[Read]:
        """Those of the path's end and of its last link. If `brief`, only those that add something."""
        owners: list[Attributed] = [path.end, *(hop.link for hop in path.hops[-1:])]
        found: list[Read] = []
        for read in (Read(owner, attribute) for owner in owners for attribute in owner.attributes.values()):
            if self._usable(read, len(path.hops)) and self.selection.takes(path, read):
                asked = (
                    not (brief or self.rules.clock) or self.rules.hides(read) or self.selection.names(read)
                )
                if asked or self._informs(read, path, found):
                    found.append(read)
        return found + [key for key in self._keys(path) if self.selection.takes(path, key)]

    def values(self, path: Path, read: Read) -> list[Feature]:
        """The attribute itself, or the numbers and truth values that stand for it."""
        if read.is_list:
            elements = sorted(self.profile.commonest(read)) if read.categorical else []
            return [Apply(read, "length"), *(Compare(read, "=", each) for each in elements)]
        if self._is_code(read):
            return indicators(read, self.profile.commonest(read))
        if self.rules.clock and (read.sort == "date" or self._is_year(read)):
            return self._ages(path, read, self.rules.clock)
        if self.rules.clock and read.attribute.n_levels == 1 and known_share(read) < 1:
            return [read if self.rules.hides(read) else missing(read)]
        if read.sort != "date":
            return [read]
        # A mean weekday says little, so an aggregate of many dates takes their year alone.
        return [Apply(read, "year"), *(_calendar(read) if all(hop.to_one for hop in path.hops) else [])]

    def _keys(self, path: Path) -> list[Read]:
        """A few objects with no attributes, such as airlines, are a category that was made a type."""
        if not path.hops or not (hop := path.hops[-1]).to_one or hop.end.attributes:
            return []
        wanted = self.rules.clock or hop.link.entity_column
        return [key_of(hop.end)] if wanted and 1 < hop.end.n_objects <= FEW_LEVELS else []

    def _usable(self, read: Read, depth: int) -> bool:
        attribute = read.attribute
        if self.rules.hides(read):
            shared = attribute.name == self.rules.shared_label or self.selection.names(read)
            return depth > 0 and shared and bool(self.rules.shared_label) and self.rules.tells_label(read)
        if self.rules.overwritten.has(read.owner, attribute.name) and not self.selection.names(read):
            return False
        identifies = attribute.is_identifier or (_is_whole(read, _ID) and not self._is_code(read))
        return attribute.n_known > 0 and (not identifies or self.selection.names(read))

    def _informs(self, read: Read, path: Path, earlier: list[Read]) -> bool:
        """Whether it tells anything that the times of links and the `earlier` attributes do not."""
        attribute, owner = read.attribute, read.owner
        if self.rules.clock and attribute.name == owner.time:
            return not path.hops
        if not path.hops and self._comes_too_late(read):
            return False
        if attribute.n_levels == 1 and known_share(read) == 1 and not read.is_list:
            return False
        # Even in a small table, one name is enough to tell its objects apart.
        if is_name(read) and any(is_name(each) and each.owner == owner for each in earlier):
            return False
        like = [each for each in earlier if each.owner == owner and _counts(each) == _counts(read)]
        same = (
            f"{attribute.column} IS NOT DISTINCT FROM {each.attribute.column}" for each in like[-_RIVALS:]
        )
        if any(self.profile.always(owner, condition) for condition in same):
            return False
        is_time = self.rules.clock and (read.sort == "date" or self._is_year(read))
        return not is_time or self._is_past(read)

    def _comes_too_late(self, read: Read) -> bool:
        """Whether the rows' times are written from their own attributes, and none has this one by then."""
        time, owner = self.rules.task.time, read.owner
        if not (time and time.reads):
            return False
        stamps = (Clock.of(owner, each).ticks(quote(each)) for each in self.rules.waits(read))
        return any(self.profile.always(owner, f"{each} > {time.clock.ticks(time.sql)}") for each in stamps)

    def _is_past(self, read: Read) -> bool:
        """Whether a date came before its row did, as a birth does. A later one would tell of the future."""
        owner, clock = read.owner, self.rules.clock
        if not clock or (read.sort == "date" and not clock.dated):
            return False
        if self.rules.waits(read):
            return True
        if owner.time:
            since = Clock.of(owner, owner.time)
            date, time = ticks_of(read, read.attribute.column, clock), since.ticks(quote(owner.time))
            # The year of the row's own time is no news.
            same_year = f"{date} > {time} - {368 * clock.day}" if clock.dated else f"{date} = {time}"
            repeats = read.sort == "number" and self.profile.always(owner, same_year)
            return not repeats and self.profile.always(owner, f"{date} <= {time}")
        hops = hops_from(self.rules.catalog, owner) if isinstance(owner, ObjectType) else []
        events = [
            hop for hop in hops if not hop.to_one and {each.dated for each in clocks(hop)} == {clock.dated}
        ]
        return all(self.profile.precedes(read, hop, clock) for hop in events)

    def _is_code(self, read: Read) -> bool:
        """Whether it is a whole number that stands for a category, such as `statusId`."""
        levels, known = read.attribute.n_levels, read.attribute.n_known
        few = levels is not None and levels <= min(MAX_LEVELS, known / _REPEATS)
        return few and _is_whole(read, _CODE if self.rules.clock else _ID)

    def _is_year(self, read: Read) -> bool:
        """Whether it is a calendar year, where the rows' times are dates or years too."""
        if not self.rules.clock or self.rules.hides(read) or not _is_whole(read, _YEAR):
            return False
        if not self.rules.clock.dated and not (self.rules.dating and self.rules.dating.in_years):
            return False
        return self.profile.always(read.owner, f"{read.attribute.column} BETWEEN 1000 AND 3000")

    def _ages(self, path: Path, read: Read, clock: Clock) -> list[Feature]:
        """A model meets only later years once it is in use, but the same ages."""
        time = self.rules.task.time
        if not path.hops and time and read.attribute.name in time.reads:
            return _calendar(read) if read.sort == "date" else []
        if read.sort == "date":
            return [Apply(read, "time_since" if clock.dated else "year")]
        return [Operation("-", (Apply(Cutoff(), "year"), read)) if clock.dated else Apply(read, "time_since")]


def known_share(read: Read) -> float:
    owner = read.owner
    assert isinstance(owner, LinkType | ObjectType)
    return read.attribute.n_known / max(owner.n_links if isinstance(owner, LinkType) else owner.n_objects, 1)


def is_name(read: Read) -> bool:
    """Whether most of its values are different, as those of a surname or an address are."""
    levels, known = read.attribute.n_levels or 0, read.attribute.n_known
    return read.sort == "text" and not read.is_list and known >= _REPEATS and levels > known / 2


def _is_whole(read: Read, name: re.Pattern[str]) -> bool:
    whole = "INT" in read.attribute.sql_type and not read.categorical and not read.is_list
    return whole and bool(name.fullmatch(read.attribute.name))


def _calendar(read: Read) -> list[Feature]:
    parts = ["month", "weekday"] if read.attribute.sql_type == "DATE" else ["month", "weekday", "hour"]
    return [Apply(read, part) for part in parts]


def _counts(read: Read) -> tuple[object, ...]:
    return read.attribute.sql_type, read.attribute.n_known, read.attribute.n_levels
