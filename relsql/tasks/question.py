"""What a user asks, before any database has answered it: the arguments of `Database.task`, as plain data."""

from collections.abc import Iterable, Mapping, Sized
from dataclasses import dataclass, field, fields, replace
from typing import TYPE_CHECKING, Any

from relsql.errors import UsageError
from relsql.tasks.cutoffs import Moment, plain_moment
from relsql.tasks.windows import read_window

if TYPE_CHECKING:
    import pyarrow as pa

MAX_CUTOFFS = 1_000_000


@dataclass(frozen=True, kw_only=True)
class Question:
    """`rows` lists rows by `key`, perhaps each with a `cutoff` and a `label`, which then has `label_name`.

    `by_cutoff` says that listed rows are told apart by key and cutoff. With `all_rows`, those that have no
    label are kept.
    """

    label: str | None = None
    type: str | None = None
    where: str | None = None
    at: tuple[Moment, ...] = ()
    every: str | None = None
    cutoff: Moment | None = None
    horizon: str | None = None
    rows: "pa.Table | None" = field(default=None, compare=False, repr=False)
    label_name: str | None = None
    by_cutoff: bool = False
    all_rows: bool = False

    @classmethod
    def of(
        cls, *, at: Any = None, every: Any = None, cutoff: Any = None, horizon: Any = None, **plain: Any
    ) -> "Question":
        """From arguments as users give them, each checked."""
        for name in ("label", "type", "where"):
            if not isinstance(plain.get(name), str | None):
                raise UsageError(f"`{name}` is written as text, not as {type(plain[name]).__name__}.")
        if sum(each is not None for each in (at, every, cutoff)) > 1:
            raise UsageError("Each of `at`, `every` and `cutoff` gives the rows their times. Choose one.")
        if cutoff is not None and not isinstance(cutoff, str):
            if (cutoff_moment := plain_moment(cutoff)) is None:
                raise UsageError(
                    "A cutoff is a date, a number, an expression, or a Series or frame by key, "
                    f"not {cutoff!r}."
                )
            cutoff = cutoff_moment
        return cls(at=_moments(at), every=_length(every), cutoff=cutoff, horizon=_length(horizon), **plain)

    @property
    def scheduled(self) -> bool:
        return bool(self.at or self.every)

    def of_rows(self, rows: "pa.Table") -> "Question":
        """The same question of just these rows, by `key` and perhaps `cutoff`, whether labelled or not."""
        timed = "cutoff" in rows.column_names
        if not timed and (self.scheduled or self.by_cutoff):
            raise UsageError("The rows of this task are objects at times. Give a key and a time for each.")
        cutoff = None if timed else self.cutoff
        return replace(
            self, rows=rows, where=None, at=(), every=None, cutoff=cutoff, by_cutoff=timed, all_rows=True
        )

    def to_dict(self) -> dict[str, Any]:
        """All but the listed rows, ready for JSON."""
        return {each.name: getattr(self, each.name) for each in fields(self) if each.name != "rows"}

    @classmethod
    def from_dict(cls, saved: Mapping[str, Any]) -> "Question":
        return cls(**{**saved, "at": tuple(saved.get("at", ()))})


def _length(given: Any) -> str | None:
    if given is None:
        return None
    if (window := read_window(given)).counts_links:
        raise UsageError(
            f"`every` and `horizon` are lengths of time, such as '30 days', not {window.duration}."
        )
    return window.duration


def _moments(at: Any) -> tuple[Moment, ...]:
    if at is None:
        return ()
    given = at if isinstance(at, Iterable) and not isinstance(at, str) else [at]
    if isinstance(given, Sized) and len(given) > MAX_CUTOFFS:
        raise UsageError(f"`at` has {len(given):,} cutoffs, and the limit is {MAX_CUTOFFS:,}.")
    moments: dict[Moment, None] = {}
    for each in given:
        if (moment := plain_moment(each)) is None:
            raise UsageError(f"`at` takes dates, such as 2001-12-31, or numbers, and {each!r} is neither.")
        moments[moment] = None
    if len({isinstance(each, str) for each in moments}) != 1:
        raise UsageError("`at` needs at least one cutoff, and all of them dates or all plain numbers.")
    return tuple(sorted(moments))
