"""What enumeration needs to know of the data, beyond the catalog. Each question is asked once."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from math import exp

from relsql.features.aggregates.tree import Constant, Read
from relsql.features.aggregates.values import stored_value
from relsql.sql.query import select
from relsql.sql.text import union_all
from relsql.store.catalog import Attributed, ObjectType
from relsql.store.paths import Hop, hops_from
from relsql.tasks.clock import Clock
from relsql.tasks.hops import TimedHop
from relsql.tasks.visibility import Visibility

# How many of an attribute's commonest values get a share of their own.
COMMON_LEVELS = 10
# A rule of thumb about data holds if it fails for no more than this share of the objects.
_EXCEPTIONS = 0.02
_DAYS_A_YEAR = 365.2425


@dataclass(frozen=True)
class Spacing:
    """How the links of a timed hop lie in time, in ticks.

    `gap` is the usual time between one object's distinct times, or None if objects have just one each, as the
    lines of an order do.
    """

    span: float
    gap: float | None
    links_per_time: float


class Profile:
    """It reads tables as `rules` has them, which is as they stood at the latest cutoff."""

    def __init__(self, rules: Visibility) -> None:
        self._rules, self._rows = rules, cache(rules.store.rows)
        self.history, self.fixed = cache(self._history), cache(self._fixed)

    def commonest(self, read: Read, most: int = COMMON_LEVELS, *, by_links: bool = False) -> list[Constant]:
        """An attribute's commonest values, in that order. `by_links` counts an object once for each link."""
        table, labels = read.owner.table, self._rules.neighbors
        if labels and self._rules.tells_label(read):
            table = labels.table(self._rules.root, [read.attribute.name])
        if (by_links or read.is_key) and isinstance(read.owner, ObjectType):
            links = union_all(
                f"SELECT x_id FROM ({hop.edges()}) AS link {_existing('y_id', hop.end)}"
                for hop in hops_from(self._rules.catalog, read.owner)
            )
            # An object that only links name is not there before the first of them.
            join = "JOIN" if read.owner.implied else "LEFT JOIN"
            joined = f"{table} AS own {join} ({links}) AS links ON links.x_id = own.__id"
            table = f"(SELECT own.{read.attribute.column} FROM {joined}) AS linked"
        value = stored_value(read, read.attribute.column)
        values = f"SELECT {f'unnest({value})' if read.is_list else value} AS value FROM {table}"
        common = self._rows(
            f"SELECT value FROM ({values}) AS listed WHERE value IS NOT NULL GROUP BY value "
            f"ORDER BY count(*) DESC, value LIMIT {most}"
        )
        return [value for (value,) in common]

    def always(self, owner: Attributed, condition: str) -> bool:
        """Whether a condition on the owner's columns is false for none of its rows."""
        return not self._rows(f"SELECT 1 AS found FROM {owner.table} AS own WHERE NOT ({condition}) LIMIT 1")

    def precedes(self, read: Read, hop: Hop, clock: Clock) -> bool:
        """Whether objects have no link on `hop` before this date or year of theirs."""
        firsts = _by_object(hop, ["min(moment) AS moment"])
        time = ticks_of(read, f"own.{read.attribute.column}", clock)
        [(late,)] = self._rows(
            f"SELECT avg(CAST({time} > firsts.moment AS INTEGER)) FROM {read.owner.table} AS own "
            f"JOIN ({firsts}) AS firsts ON firsts.x_id = own.__id"
        )
        return (late or 0) <= _EXCEPTIONS

    def _history(self, hop: Hop) -> Spacing:
        columns = [
            "count(*) AS n",
            "count(DISTINCT moment) AS times",
            "min(moment) AS t0",
            "max(moment) AS t1",
        ]
        # Weighted by links, so that the many objects with two far-off times do not set the pace.
        weight = "CASE WHEN times > 1 THEN n END"
        totals = [
            "max(t1) - min(t0)",
            f"sum({weight} * ln((t1 - t0) / nullif(times - 1, 0))) / sum({weight})",
            f"sum({weight}) / sum(n)",
            "sum(n) / sum(times)",
        ]
        objects = f"({_by_object(hop, columns)}) AS objects"
        [(span, log_gap, recurring, per_time)] = self._rows(select(totals, objects, "WHERE times > 0"))
        return Spacing(span or 0, exp(log_gap) if (recurring or 0) > _EXCEPTIONS else None, per_time or 1)

    def _fixed(self, hop: Hop) -> frozenset[Read]:
        """The attributes of a timed hop on which all of one object's links agree."""
        reads = [
            Read(owner, each)
            for owner in (hop.link, hop.end)
            for each in owner.attributes.values()
            if each.n_levels is not None and each.kind != "text" and not each.is_list
        ]
        if not (reads := [read for read in reads if not self._rules.hides(read)]):
            return frozenset()
        columns = [f"CAST(min(v{i}) <> max(v{i}) AS INTEGER) AS v{i}" for i in range(len(reads))]
        objects = _by_object(hop, ["min(moment) < max(moment) AS recurs", *columns], reads)
        shares = [f"avg(v{i})" for i in range(len(reads))]
        [changes] = self._rows(select(shares, f"({objects}) AS objects", "WHERE recurs"))
        pairs = zip(reads, changes, strict=True)
        return frozenset(read for read, share in pairs if share is not None and share <= _EXCEPTIONS)


def ticks_of(read: Read, column: str, clock: Clock) -> str:
    """SQL for a date or a year in the clock's ticks. Among dates, a year stands for about its first day."""
    if clock.dated and read.sort == "number":
        return f"(CAST({column} AS DOUBLE) - 1970.01) * {round(_DAYS_A_YEAR * clock.day)}"
    return Clock.of(read.owner, read.attribute.name).ticks(column)


def _by_object(hop: Hop, columns: Sequence[str], reads: Sequence[Read] = ()) -> str:
    """SQL for each `x_id` with `columns`, that sum up its links' `moment` and `reads` as v0, v1, ..."""
    wanted = [(read.owner, read.attribute.name) for read in reads]
    timed = TimedHop(hop, wanted)
    values = [f"{timed.column(*each)} AS v{i}" for i, each in enumerate(wanted)]
    links = select(
        ["link.x_id", f"{timed.moment} AS moment", *values], timed.source, _existing("x_id", hop.start)
    )
    return select(["x_id", *columns], f"({links}) AS links", "GROUP BY x_id")


def _existing(column: str, owner: ObjectType) -> str:
    """A table of links may still hold those of objects that came after the latest cutoff."""
    return f"WHERE link.{column} IN (SELECT __id FROM {owner.table} AS existing)" if owner.time else ""
