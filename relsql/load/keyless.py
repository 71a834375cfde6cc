"""Tell which new rows of a table with no key are in the database already.

Such a table holds links, or objects that are keyed by their row numbers. A row is known by what it links and
its time, where those tell all rows apart, and otherwise by all of its values. Equal rows are paired off one
to one, so that a true repeat is never lost.
"""

import logging
from collections.abc import Sequence

from relsql.errors import DataError
from relsql.sql.text import quote
from relsql.store.catalog import Attributed, LinkType, find
from relsql.store.connection import Store
from relsql.store.stored import key_text

logger = logging.getLogger("relsql")

# Fewer rows than this may equal stored ones by chance.
_MANY = 10


class KeylessRows:
    """Queries for a type's `stored` rows, with `__id`, and its `new` ones, with `__row`.

    Both have the columns `ends`, with the keys that a row links.
    """

    def __init__(self, store: Store, owner: Attributed, stored: str, new: str, ends: Sequence[str]) -> None:
        self.store, self.owner, self.stored, self.new, self.ends = store, owner, stored, new, ends
        types = store.columns(new)
        shared = [each for each in owner.attributes.values() if find(each.name, types)]
        dates = (each.name for each in shared if each.kind == "time" and not each.is_list)
        self._attributes = [each.name for each in shared]
        self._time = owner.time if owner.time in self._attributes else next(dates, None)

    def matches(self, label: str) -> str:
        """SQL for `(__row, __id)` of each new row that stands for a stored one."""
        identity = [*self.ends, *filter(None, [self._time])]
        enough = self.ends and (self._time or isinstance(self.owner, LinkType))
        if enough and not any(self._repeats(rows, identity) for rows in (self.new, self.stored)):
            return self._paired(identity, self.new, self.stored)
        equal = self._paired([*self.ends, *self._attributes], self.new, self.stored)
        others = (
            f"FROM ({rows}) ANTI JOIN ({equal}) USING ({id_})"
            for rows, id_ in ((self.new, "__row"), (self.stored, "__id"))
        )
        if count := self.store.value(f"SELECT count(*) FROM ({self._paired(identity, *others)})"):
            raise DataError(
                f"{self.owner.name} has no key, so {count:,} of the rows of {label} could be changed rows "
                "or new ones. Load that table with --append if all its rows are new, or whole with --replace."
            )
        return equal

    def by_key(self, key: Sequence[str]) -> str:
        """As `matches`, for links whose table has a key of its own among their attributes."""
        known = " AND ".join(f"{quote(name)} IS NOT NULL" for name in key)
        return self._paired(key, f"FROM ({self.new}) WHERE {known}", self.stored, anywhere=True)

    def refuse_keys(self, key: Sequence[str], label: str) -> None:
        if count := self.store.value(f"SELECT count(*) FROM ({self.by_key(key)})"):
            raise DataError(
                f"{self.owner.name} already has the {', '.join(key)} of {count:,} of the rows of {label}. "
                "Append only new rows, or give --update to overwrite those (in Python, update=True)."
            )

    def refuse_overlap(self, label: str) -> None:
        """Refuse to append rows that are there already, as those of a growing export are."""
        store, whole = self.store, [*self.ends, *self._attributes]
        if not (
            n_known := store.value(f"SELECT count(*) FROM ({self._paired(whole, self.new, self.stored)})")
        ):
            return
        n_new, n_stored = (store.value(f"SELECT count(*) FROM ({rows})") for rows in (self.new, self.stored))
        # Where one stored row in n repeats another by chance, about two new rows in n will.
        by_chance = 2 * n_new * self._repeats(self.stored, whole) / n_stored
        is_whole = n_known in (n_new, n_stored) if self._time else n_known == n_stored and not by_chance
        known = f"{self.owner.name} already has {n_known:,} of the {n_new:,} rows of {label}"
        if (is_whole and n_known > 1) or n_known >= _MANY + 2 * by_chance:
            raise DataError(f"{known}. Give --update to add only the others (in Python, update=True).")
        if self._time and not by_chance:
            logger.warning(f"{known}, and now has them twice. --update would add only the others.")

    def _repeats(self, rows: str, names: Sequence[str]) -> int:
        """How many rows have the values of an earlier one."""
        distinct = f"SELECT DISTINCT {', '.join(map(quote, names)) or 0} FROM ({rows})"
        return self.store.value(
            f"SELECT (SELECT count(*) FROM ({rows})) - (SELECT count(*) FROM ({distinct}))"
        )

    def _paired(self, names: Sequence[str], new: str, stored: str, *, anywhere: bool = False) -> str:
        def numbered(rows: str, order: str) -> str:
            types = self.store.columns(rows)
            # As text, 1.0 is 1 and a date is its midnight, whichever type each side has.
            values = [key_text(quote(name), find(name, types) or "") for name in names] or ["0"]
            listed = ", ".join(f"{value} AS value_{i}" for i, value in enumerate(values))
            copy = f"row_number() OVER (PARTITION BY {', '.join(values)} ORDER BY {order})"
            return f"SELECT {order}, {listed}, {copy} AS copy FROM ({rows})"

        stored = stored if anywhere else self._within_reach(stored)
        same = "".join(f" AND new.value_{i} IS NOT DISTINCT FROM old.value_{i}" for i in range(len(names)))
        return (
            f"SELECT new.__row, old.__id FROM ({numbered(new, '__row')}) AS new "
            f"JOIN ({numbered(stored, '__id')}) AS old ON new.copy = old.copy{same}"
        )

    def _within_reach(self, stored: str) -> str:
        """The stored rows that a new one could equal. For a week's rows they are few."""
        if self._time:
            time, sql_type = quote(self._time), self.owner.attributes[self._time].sql_type
            reach = f"{time} >= (SELECT min(TRY_CAST({time} AS {sql_type})) FROM ({self.new}))"
        elif isinstance(self.owner, LinkType):
            reach = f"{self.ends[0]} IN (SELECT {self.ends[0]} FROM ({self.new}))"
        else:
            return stored
        return f"FROM ({stored}) WHERE coalesce({reach}, TRUE)"
