"""Read each table of a mapping once, into a temporary table whose columns are c0, c1, ..."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field

from relsql.errors import DataError
from relsql.load.mapping import Dialect, Origin
from relsql.store.connection import Store
from relsql.store.sql import literal


@dataclass
class Staged:
    """`rows` is a relation with `__row` and the columns. In a `textual` table, text may spell other types."""

    label: str
    rows: str
    names: Sequence[str]
    sql_types: Sequence[str]
    textual: bool
    dialect: Dialect
    place: Callable[[int], str]
    readings: dict = field(default_factory=dict)


def stage(store: Store, stack: ExitStack, origin: Origin, dialect: Dialect) -> Staged:
    if origin.data is not None:
        names = origin.data.column_names
        sql = "FROM " + stack.enter_context(
            store.registered(origin.data.rename_columns([f"c{i}" for i in range(len(names))]))
        )
        label = "the frame"
    else:
        path = origin.folder / origin.file[0]
        if not path.exists():
            raise DataError(f"{path} does not exist.")
        sql = f"FROM read_csv({literal(str(path))}, sample_size = -1)"
        names, label = list(store.columns(sql)), path.name
        sql = f"FROM ({sql}) AS t({', '.join(f'c{i}' for i in range(len(names)))})"
    table = stack.enter_context(store.temporary(sql))
    first = store.value(f"SELECT coalesce(min(rowid), 0) FROM {table}")
    rows = f"(SELECT rowid - {first} AS __row, * FROM {table})"
    types = list(store.columns(f"FROM {table}").values())
    return Staged(label, rows, names, types, False, dialect, lambda row: f"{label}, row {row + 1}")
