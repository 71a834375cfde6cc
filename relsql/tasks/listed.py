"""Rows that a user lists: keys, perhaps each with a cutoff and a label."""

from contextlib import ExitStack
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from relsql.errors import DataError
from relsql.sql.text import literal
from relsql.store.catalog import ObjectType
from relsql.store.connection import Store
from relsql.store.stored import key_text, stored


@dataclass(frozen=True)
class Listed:
    """`relation` has `__position`, `__key` and perhaps `__cutoff` and `__label`, of these `types`."""

    relation: str
    types: dict[str, str]
    repeats: bool

    @classmethod
    def of(
        cls, store: Store, stack: ExitStack, root: ObjectType, rows: pa.Table, *, inline: bool
    ) -> "Listed":
        """From the columns `key`, `cutoff` and `label`. With `inline`, the rows are written into the SQL."""
        if "cutoff" in rows.column_names and pa.types.is_timestamp(rows["cutoff"].type):
            # DuckDB rounds nanoseconds to the nearest microsecond, which may lie after the cutoff.
            exact = (
                pc.floor_temporal(rows["cutoff"], unit="microsecond")
                if rows["cutoff"].type.unit == "ns"
                else rows["cutoff"]
            )
            rows = rows.set_column(rows.column_names.index("cutoff"), "cutoff", exact)
        name = stack.enter_context(store.registered(rows.append_column("position", pa.arange(0, len(rows)))))
        given = store.columns(f"FROM {name}")
        columns = ["position AS __position", f"{key_text('key', given['key'])} AS __key"]
        columns += [
            f"{stored(each, given[each])} AS __{each}" for each in ("cutoff", "label") if each in given
        ]
        table = stack.enter_context(store.temporary(f"SELECT {', '.join(columns)} FROM {name}"))
        types = store.columns(f"FROM {table}")
        _check(store, root, table, timed="cutoff" in given)
        repeats = store.value(f"SELECT count(*) > count(DISTINCT __key) FROM {table}")
        return cls(_written_out(store, table, types) if inline else table, types, repeats)


def _check(store: Store, root: ObjectType, table: str, *, timed: bool) -> None:
    first = "SELECT count(*), first(__key ORDER BY __position)"
    [(count, key)] = store.rows(f"{first} FROM {table} ANTI JOIN {root.table} USING (__key)")
    if count:
        more = f" ({count - 1:,} more keys are unknown)" if count > 1 else ""
        raise DataError(f"No {root.name} has the key {key!r}{more}.")
    if timed:
        [(count, key)] = store.rows(f"{first} FROM {table} WHERE __cutoff IS NULL")
        if count:
            raise DataError(f"The cutoff for the key {key!r} is missing.")


def _written_out(store: Store, table: str, types: dict[str, str]) -> str:
    def unnested(column: str, sql_type: str) -> str:
        texts = store.value(f"SELECT list(CAST({column} AS VARCHAR) ORDER BY __position) FROM {table}") or []
        values = ", ".join("NULL" if text is None else literal(text) for text in texts)
        return f"unnest(CAST([{values}] AS {sql_type}[])) AS {column}"

    return f"(SELECT {', '.join(unnested(*each) for each in types.items())})"
