"""Pairing starts with links: within a window only those near in time, and never too many."""

from dataclasses import dataclass

from relsql.errors import UsageError
from relsql.sql.query import Query, select
from relsql.store import paths
from relsql.store.connection import Store
from relsql.store.paths import Path
from relsql.tasks.windows import Window, span

# No calendar window is longer than its mean by this many ticks.
_CALENDAR_SLACK = 4 * 86_400_000_000


@dataclass(frozen=True)
class Periods:
    """Time cut into periods that are longer than some windows, so that each of these touches at most two.

    The windows all look the same way. `whole` says that times are whole numbers.
    """

    windows: tuple[Window, ...]
    whole: bool

    def of(self, time: str) -> str:
        if self.whole and isinstance(self._longest, int):
            return f"{time} // {self._longest}"
        return f"floor({time} / CAST('{1.5 * self._longest}' AS DOUBLE))"

    def bounds(self, now: str) -> tuple[str, str]:
        """SQL for the times between which all the windows lie."""
        edge = Window(self._longest, forward=self.windows[0].forward).edge(now)
        return (now, edge) if self.windows[0].forward else (edge, now)

    def touched(self, query: Query, starts: str) -> str:
        """The starts, each once for every `period` that its windows touch."""
        low, high = map(self.of, self.bounds("now"))
        other = select(["*", low], starts, f"WHERE {low} < {high}")
        return query.add("periods", f"{select(['*', f'{high} AS period'], starts)}\nUNION ALL\n{other}")

    @property
    def _longest(self) -> int | float:
        return max(span(each) + (_CALENDAR_SLACK if each.months else 0) for each in self.windows)


@dataclass(frozen=True)
class ListedWalks:
    """The walks along a `path` that a query lists. It starts at the objects `xs`, or else at all.

    `pairs` is SQL that counts them, where that depends on times. With `narrowed`, windows on the way make
    them fewer than the path's walks.
    """

    path: Path
    xs: str | None
    pairs: str | None
    narrowed: bool

    def check(self, store: Store, query: Query) -> None:
        """Refuse at once what is too much to list."""
        if not self.narrowed:
            self.path.check_size(store, self.xs)
        if self.pairs and (n := store.value(query.ending_in(self.pairs))) > paths.MAX_WALKS:
            raise UsageError(
                f"From the rows' times the path {self.path} has {n:.1e} walks, and relsql lists at most "
                f"{paths.MAX_WALKS:.0e}. Give a shorter window or fewer cutoffs, or take an aggregate that "
                "lists nothing, such as a count, sum, mean, std, min or max of an attribute."
            )


def count_pairs(query: Query, starts: str, links: str, period: str | None) -> str:
    """SQL for how many pairs the join of starts and links tries. It is linear in both."""
    keys = ["id", "period"] if period else ["id"]
    by, n = f"GROUP BY {'1, 2' if period else '1'}", "CAST(count(*) AS DOUBLE) AS n"
    asked = query.select("counts", [*keys, n], starts, by)
    held = query.select(
        "counts", ["link.x_id AS id", *([f"{period} AS period"] if period else []), n], links, by
    )
    return f"SELECT coalesce(sum(a.n * b.n), 0) FROM {asked} AS a JOIN {held} AS b USING ({', '.join(keys)})"
