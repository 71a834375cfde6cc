"""Time in SQL. Dates are counted in microseconds, so that they and plain numbers are handled alike."""

from collections.abc import Sequence
from dataclasses import dataclass

from relsql.errors import UsageError
from relsql.store.catalog import Attributed, default_kind
from relsql.store.paths import Hop
from relsql.tasks.windows import Window

# The time of a row that has none. Nothing timed is that early, and unlike NULL it can be joined on.
NEVER = -(2**62)

THE_CUTOFF = "the cutoff"

_DAY = 86_400_000_000


@dataclass(frozen=True)
class Clock:
    """A source of times, such as an attribute or a cutoff. `name` is for errors."""

    name: str
    sql_type: str

    @classmethod
    def of(cls, owner: Attributed, attribute: str) -> "Clock":
        return cls(f"{owner.name}.{attribute}", owner.attributes[attribute].sql_type)

    @property
    def dated(self) -> bool:
        return default_kind(self.sql_type) == "time"

    @property
    def whole(self) -> bool:
        """Whether its ticks are whole numbers."""
        return self.dated or "INT" in self.sql_type

    @property
    def day(self) -> int:
        """The ticks in the unit of a result: a day, or 1 where times are plain numbers."""
        return _DAY if self.dated else 1

    def ticks(self, sql: str) -> str:
        if self.dated:
            return f"epoch_us(CAST({sql} AS TIMESTAMP))"
        return f"CAST({sql} AS {'BIGINT' if self.whole else 'DOUBLE'})"

    def check_comparable(self, other: "Clock") -> None:
        if self.dated != other.dated:
            dated, plain = (self, other) if self.dated else (other, self)
            way_out = (
                "Write cutoffs as dates, such as 2001-12-31, and lengths with a unit, such as 30 days"
                if plain.name == THE_CUTOFF
                else "Write cutoffs and lengths as plain numbers"
                if dated.name == THE_CUTOFF
                else "Use one sort of time"
            )
            raise UsageError(
                f"{dated.name} is a date but {plain.name} is a plain number, so neither can be called "
                f"earlier. {way_out}. To change a table's sort, derive year(...) of its date, or "
                "make_date(year, 1, 1) of its number, and declare that as the time."
            )

    def check_window(self, window: Window) -> None:
        if self.dated and not window.unit:
            raise UsageError(
                f"{self.name} is a date, so the window needs a unit, as in {window.length} days."
            )
        if window.unit and not self.dated and not window.counts_links:
            raise UsageError(f"{self.name} is a plain number, so write the window as last {window.length}.")


def clocks(hop: Hop) -> list[Clock]:
    """The times of a hop's links and of their ends. An item dates from the later of the two."""
    return [Clock.of(owner, owner.time or "") for owner in hop.timed_parts]


def latest(times: Sequence[str]) -> str:
    """SQL for the latest of some times, which is unknown if any is."""
    if len(times) == 1:
        return times[0]
    known = " AND ".join(f"{time} IS NOT NULL" for time in times)
    return f"CASE WHEN {known} THEN greatest({', '.join(times)}) END"


def seen(time: str, now: str, depth: int) -> str:
    """The time rule: a row sees itself and one link out up to its time, and further only what is earlier."""
    return f"{time} {'<=' if depth <= 1 else '<'} {now}"
