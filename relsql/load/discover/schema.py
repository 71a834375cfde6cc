"""The columns of all the tables of a load, side by side: which share a name, and which table each names."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cache, cached_property

from relsql.load.discover.names import PERSONS, Match, TableWords
from relsql.load.discover.profiles import ColumnProfile, TableSample


class Schema:
    """The sampled tables of a load, and the names of all the tables that they may refer to."""

    def __init__(self, samples: Sequence[TableSample], table_names: Mapping[str, TableWords]) -> None:
        self.samples, self.table_names = samples, table_names
        self.profiles = [profile for sample in samples for profile in sample.profiles]
        self._by_name: dict[str, list[ColumnProfile]] = defaultdict(list)
        for profile in self.profiles:
            self._by_name[profile.name.plain].append(profile)
        self.has_persons = any(each.is_one_of(PERSONS) for each in table_names.values())
        # These are asked again for each pair of a column and a key.
        self._by_table = cache(lambda name: {table: name.match(each) for table, each in table_names.items()})
        self.matches = cache(self._matches)
        self.best_match = cache(lambda profile: max(self.matches(profile).values()))
        self.owns = cache(self._owns)

    def namesakes(self, profile: ColumnProfile) -> list[ColumnProfile]:
        """The columns of other tables that have the same name, if that name says anything."""
        found = () if profile.name.is_generic else self._by_name[profile.name.plain]
        return [other for other in found if other.sample is not profile.sample]

    def naming(self, profile: ColumnProfile) -> list[ColumnProfile]:
        """The columns that are called as this one is, or after its table."""
        return [*self.namesakes(profile), *self._called_after[profile.table.name]]

    @cached_property
    def _called_after(self) -> dict[str, list[ColumnProfile]]:
        found = defaultdict(list)
        for profile in self.profiles:
            for table, match in self.matches(profile).items():
                if match >= Match.ROLE:
                    found[table].append(profile)
        return found

    def _matches(self, profile: ColumnProfile) -> dict[str, Match]:
        """How well a column's name points to each table."""
        return self._by_table(profile.name)

    def own_match(self, profile: ColumnProfile) -> Match:
        return self.matches(profile)[profile.table.name]

    def names_another_table(self, profile: ColumnProfile) -> bool:
        return self.best_match(profile) > max(self.own_match(profile), Match.HINT)

    def _owns(self, profile: ColumnProfile) -> bool:
        """Whether its table is where the column comes from, of those in which its name is unique."""

        def claim(each: ColumnProfile) -> tuple[Match, int, int, int, str]:
            n_known = each.counts.total() if each.sample.is_whole else each.table.staged.n_rows
            n_ids = sum(other.name.is_id for other in each.sample.profiles)
            return self.own_match(each), n_known, -n_ids, -each.sample.profiles.index(each), each.table.name

        if self.names_another_table(profile):
            return False
        return not any(claim(other) > claim(profile) and other.is_unique for other in self.namesakes(profile))

    def is_called_key(self, profile: ColumnProfile) -> bool:
        """Whether it is `id`, or `movie_id` in movies."""
        return profile.name.plain == "id" or (profile.name.is_code and self.own_match(profile) == Match.WHOLE)
