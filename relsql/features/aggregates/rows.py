"""The rows of a result: which objects, in what order, and as of when."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import date
from numbers import Integral, Real
from typing import Any

import pyarrow as pa

from relsql.errors import DataError, UsageError
from relsql.features.aggregates.check import read_moment
from relsql.features.aggregates.values import constant_sql
from relsql.sql.text import literal, quote
from relsql.store import expressions
from relsql.store.catalog import ObjectType, default_kind
from relsql.store.connection import Store
from relsql.store.stored import key_text, stored
from relsql.tasks.clock import NEVER, Clock
from relsql.tasks.leaks import Leaks

_CUTOFF = "the cutoff"


@dataclass(frozen=True)
class Rows:
    """`sql` gives each row's `position`, `y_id`, `key` and, with a `clock`, its time `now`.

    `labels` names the columns that tell a result's rows apart.
    """

    sql: str
    clock: Clock | None
    own_time: bool
    whole_type: bool
    several_times: bool = False
    labels: tuple[str, ...] = ("key",)

    @classmethod
    def of(cls, root: ObjectType, where: str = "TRUE") -> "Rows":
        """The objects that meet a checked condition, in order of key, each at its own time."""
        return _rows(root, where, _own_time(root))


@dataclass(frozen=True)
class _Time:
    sql: str
    clock: Clock
    own: bool = False


@contextmanager
def chosen_rows(
    store: Store,
    root: ObjectType,
    leaks: Leaks,
    where: str,
    given: pa.Table | None,
    cutoff: Any,
    *,
    inline: bool = False,
) -> Iterator[Rows]:
    """`given` lists keys, and perhaps a cutoff for each. With `inline` they are written into the SQL."""
    time = _own_time(root) if cutoff is None else _cutoff(store, root, leaks, cutoff)
    if given is None:
        yield _rows(root, where, time)
        return
    with store.registered(given.append_column("position", pa.arange(0, len(given)))) as name:
        listed = _listed(store, name)
        with store.temporary(listed) as table:
            _check_given(store, root, table)
            several = False
            if cutoff_type := store.columns(f"FROM {table}").get("__cutoff"):
                time = _Time("__cutoff", _clock(root, _CUTOFF, cutoff_type))
                several = store.value(f"SELECT count(*) > count(DISTINCT __key) FROM {table}")
            source = _written_out(store, table, cutoff_type) if inline else table
            yield replace(_rows(root, where, time, source), several_times=several)


def _rows(root: ObjectType, where: str, time: _Time | None, given: str | None = None) -> Rows:
    columns = [f"{'__position' if given else '__key'} AS position", "__id AS y_id", "__key AS key"]
    if time:
        columns += [f"coalesce({time.clock.ticks(time.sql)}, {NEVER}) AS now", f"{time.sql} AS cutoff"]
    source = f"{root.table} JOIN {given} AS given USING (__key)" if given else root.table
    sql = f"SELECT {', '.join(columns)}\nFROM {source}\nWHERE {where}"
    return Rows(
        sql,
        time.clock if time else None,
        own_time=time is None or time.own,
        whole_type=where == "TRUE" and not given,
    )


def _own_time(root: ObjectType) -> _Time | None:
    return _Time(quote(root.time), Clock.of(root, root.time), own=True) if root.time else None


def _cutoff(store: Store, root: ObjectType, leaks: Leaks, cutoff: Any) -> _Time | None:
    """One moment for all rows, or an expression on each."""
    if (moment := _moment(cutoff)) is not None:
        sql_type = "TIMESTAMP" if isinstance(moment, date) else "BIGINT" if moment % 1 == 0 else "DOUBLE"
        return _Time(constant_sql(moment), _clock(root, _CUTOFF, sql_type))
    if not isinstance(cutoff, str):
        raise UsageError(
            f"A cutoff is a date, a number, an expression, or a Series or frame by key, not {cutoff!r}."
        )
    expression = expressions.on_type(store, cutoff, root)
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
        return _own_time(root)
    return _Time(expression.sql, _clock(root, f"the cutoff {cutoff}", expression.sql_type))


def _moment(cutoff: Any) -> date | int | float | None:
    if isinstance(cutoff, str):
        try:
            cutoff = float(cutoff)
        except ValueError:
            return read_moment(cutoff)
    if isinstance(cutoff, Real) and not isinstance(cutoff, bool):
        number = int(cutoff) if isinstance(cutoff, Integral) else float(cutoff)
        return None if not abs(number) < -NEVER else int(number) if number % 1 == 0 else number
    is_date = isinstance(cutoff, date) or getattr(getattr(cutoff, "dtype", None), "kind", "") == "M"
    return read_moment(str(cutoff)) if is_date else None


def _clock(root: ObjectType, name: str, sql_type: str) -> Clock:
    if default_kind(sql_type) not in ("time", "numeric") or sql_type.endswith("]"):
        raise UsageError(f"A cutoff must be a date, a timestamp or a number, but {name} is {sql_type}.")
    clock = Clock(name, sql_type)
    if root.time:
        clock.check_comparable(Clock.of(root, root.time))
    return clock


def _listed(store: Store, name: str) -> str:
    types: Mapping[str, str] = store.columns(f"FROM {name}")
    columns = ["position AS __position", f"{key_text('key', types['key'])} AS __key"]
    if sql_type := types.get("cutoff"):
        value = "TRY_CAST(cutoff AS TIMESTAMPTZ)" if sql_type == "VARCHAR" else stored("cutoff", sql_type)
        columns.append(f"{f'CAST({value} AS TIMESTAMP)' if sql_type == 'VARCHAR' else value} AS __cutoff")
    return f"SELECT {', '.join(columns)} FROM {name}"


def _check_given(store: Store, root: ObjectType, table: str) -> None:
    first = "SELECT count(*), first(__key ORDER BY __position)"
    [(count, key)] = store.rows(f"{first} FROM {table} ANTI JOIN {root.table} USING (__key)")
    if count:
        more = f" ({count - 1:,} more keys are unknown)" * (count > 1)
        raise DataError(f"No {root.name} has the key {key!r}{more}.")
    if "__cutoff" in store.columns(f"FROM {table}"):
        [(count, key)] = store.rows(f"{first} FROM {table} WHERE __cutoff IS NULL")
        if count:
            raise DataError(f"The cutoff for the key {key!r} is missing, or is no date such as 2001-12-31.")


def _written_out(store: Store, table: str, cutoff_type: str | None) -> str:
    def unnested(column: str, sql_type: str) -> str:
        texts = store.value(f"SELECT list(CAST({column} AS VARCHAR) ORDER BY __position) FROM {table}") or []
        return f"unnest(CAST([{', '.join(map(literal, texts))}] AS {sql_type}[])) AS {column}"

    types = {"__position": "BIGINT", "__key": "VARCHAR", "__cutoff": cutoff_type}
    return f"(SELECT {', '.join(unnested(name, each) for name, each in types.items() if each)})"
