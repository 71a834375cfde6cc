"""Cutoffs as users write them: one moment for all rows, or an expression on each."""

from collections.abc import Iterable
from datetime import UTC, date, datetime
from numbers import Integral, Real
from typing import Any, TypeAlias

from relsql.errors import UsageError
from relsql.sql.expressions import repeatable
from relsql.sql.text import literal, quote
from relsql.store.catalog import ObjectType, default_kind
from relsql.store.connection import Store
from relsql.store.expressions import on_type
from relsql.tasks.clock import NEVER, THE_CUTOFF, Clock
from relsql.tasks.leaks import Leaks
from relsql.tasks.task import RowTime

# A plain number, or a date as ISO text.
Moment: TypeAlias = str | int | float


def read_moment(text: str) -> datetime | None:
    """An ISO date or timestamp, in UTC as stored times are. Less than a microsecond is dropped."""
    try:
        moment = datetime.fromisoformat(text.strip())
    except ValueError:
        return None
    return moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment


def plain_moment(given: Any) -> Moment | None:
    """A date or a number in any of Python's forms, or None for anything else."""
    if isinstance(given, str):
        try:
            given = float(given)
        except ValueError:
            return str(moment) if (moment := read_moment(given)) else None
    if isinstance(given, Real) and not isinstance(given, bool):
        number = int(given) if isinstance(given, Integral) else float(given)
        return None if not abs(number) < -NEVER else int(number) if number % 1 == 0 else number
    is_date = isinstance(given, date) or getattr(getattr(given, "dtype", None), "kind", "") == "M"
    return plain_moment(str(given)) if is_date and read_moment(str(given)) else None


def common_type(moments: Iterable[Moment]) -> str:
    kinds = set(map(type, moments))
    return "TIMESTAMP" if str in kinds else "DOUBLE" if float in kinds else "BIGINT"


def cutoff_time(store: Store, root: ObjectType, leaks: Leaks, cutoff: Moment) -> RowTime | None:
    """The rows' time under one cutoff for all, or under an expression."""
    if (moment := plain_moment(cutoff)) is not None:
        sql_type = common_type([moment])
        return RowTime(
            f"CAST({literal(str(moment))} AS {sql_type})", cutoff_clock(root, THE_CUTOFF, sql_type)
        )
    expression = repeatable(on_type(store, str(cutoff), root))
    # 12/31/2001 would pass for a division.
    if not expression.reads and default_kind(expression.sql_type) != "time":
        raise UsageError(f"Cannot read the cutoff {cutoff!r}. Write a date as 2001-12-31.")
    hidden = leaks.hidden(root)
    for name in expression.reads:
        if name in hidden and name != root.time:
            raise UsageError(
                f"The cutoff reads {root.name}.{name}, which {hidden[name]}. Features as of that time "
                "would give it away."
            )
    if root.time and expression.sql == f"({quote(root.time)})":
        return RowTime.declared(root)
    clock = cutoff_clock(root, f"the cutoff {cutoff}", expression.sql_type)
    return RowTime(expression.sql, clock, reads=expression.reads)


def cutoff_clock(root: ObjectType, name: str, sql_type: str) -> Clock:
    if default_kind(sql_type) not in ("time", "numeric") or sql_type.endswith("]"):
        raise UsageError(f"A cutoff must be a date, a timestamp or a number, but {name} is {sql_type}.")
    clock = Clock(name, sql_type)
    if root.time:
        clock.check_comparable(Clock.of(root, root.time))
    return clock
