"""Any database that SQLAlchemy can reach, as a source."""

import logging
import sqlite3
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
import sqlalchemy as sa

from relsql.errors import DataError
from relsql.load.databases.source import Part
from relsql.load.source_tables import ForeignKey, SourceTable
from relsql.load.urls import scrubbed, without_password
from relsql.store.catalog import find, require
from relsql.store.connection import Store
from relsql.store.frames import to_array

logger = logging.getLogger("relsql")

_BATCH_ROWS = 50_000


class TableName(NamedTuple):
    """`schema` is None for the default one."""

    schema: str | None
    name: str

    def __str__(self) -> str:
        return f"{self.schema}.{self.name}" if self.schema else self.name


@contextmanager
def explained(address: str | Path) -> Iterator[None]:
    """Turn a driver's error into relsql's. The original is dropped, as it may hold the password."""
    try:
        with warnings.catch_warnings(action="ignore", category=sa.exc.SAWarning):
            yield
    except (sa.exc.SQLAlchemyError, sqlite3.Error, ImportError) as error:
        cause = f"its driver {error.name} is not installed" if isinstance(error, ImportError) else error
        cause = scrubbed(str(getattr(error, "orig", None) or cause).strip(), str(address))
        raise DataError(f"Cannot read {without_password(str(address))}: {cause}") from None


class Connected:
    """A dialect's subclass says which tables hold no data of their own, and how its columns are read."""

    def __init__(self, store: Store, connection: sa.Connection, address: str | Path) -> None:
        self._store, self._address = store, address
        self.connection, self.inspector = connection, sa.inspect(connection)

    def tables(self, schemas: Sequence[str] = ()) -> list[SourceTable]:
        with explained(self._address):
            every = {name: name for name in self.inspector.get_schema_names()}
            chosen = dict.fromkeys(self.own(require("schema", schema, every)) for schema in schemas) or [None]
            found = self.with_data(
                [
                    TableName(schema, name)
                    for schema in chosen
                    for name in self.inspector.get_table_names(schema)
                ]
            )
            if not found and not schemas and (others := [name for name in every if self._has_tables(name)]):
                raise DataError(
                    f"The default schema of {without_password(str(self._address))} has no tables. "
                    f"Give --schema (in Python, schema=): {', '.join(others)}."
                )
            # A type is called as its table is, with the schema only where that is not enough.
            uses = Counter(table.name.lower() for table in found)
            names = {table: table.name if uses[table.name.lower()] == 1 else str(table) for table in found}
            return [self._described(table, names) for table in found]

    def parts(self, table: str) -> Iterator[Part]:
        with explained(self._address):
            schema, name = self._named(table)
            types = {column["name"]: column["type"] for column in self.inspector.get_columns(name, schema)}
            # With no types on the columns, SQLAlchemy converts nothing.
            values = (self.value(sa.column(sa.quoted_name(each, True)), types[each]) for each in types)
            source = sa.table(sa.quoted_name(name, True), schema=schema and sa.quoted_name(schema, True))
            query = sa.select(*values).select_from(source)
            result = self.connection.execute(query, execution_options={"yield_per": _BATCH_ROWS})
            rows = result.fetchmany(_BATCH_ROWS)
            while True:
                arrays = [to_array(values) for values in zip(*rows, strict=True)] or [pa.nulls(0)] * len(
                    types
                )
                named = zip(types, arrays, strict=True)
                from_text = [each for each, array in named if self.is_from_text(types[each], array)]
                with self._store.registered(pa.table(arrays, [f"c{i}" for i in range(len(types))])) as arrow:
                    # Tables imported from CSV have empty text for a missing number or reference.
                    terms = (
                        f"nullif(c{i}, '')" if each in from_text else f"c{i}" for i, each in enumerate(types)
                    )
                    yield list(types), f"SELECT {', '.join(terms)} FROM {arrow}", from_text
                if not (rows := result.fetchmany(_BATCH_ROWS)):
                    return

    def with_data(self, tables: list[TableName]) -> list[TableName]:
        """The tables that hold rows of their own."""
        return tables

    def foreign_keys(self, table: TableName) -> list[tuple[tuple[str, ...], TableName, tuple[str, ...]]]:
        """For each: its columns, the table that it refers to, and the columns there."""
        return [
            (
                tuple(key["constrained_columns"]),
                TableName(self.own(key["referred_schema"]), key["referred_table"]),
                tuple(key["referred_columns"]),
            )
            for key in self.inspector.get_foreign_keys(table.name, table.schema)
        ]

    def value(self, column: sa.ColumnElement, declared: sa.types.TypeEngine) -> sa.ColumnElement:
        """What to select for a column. JSON and UUIDs come as text, and text of fixed width is not padded."""
        if isinstance(declared, sa.CHAR | sa.NCHAR):
            return sa.func.rtrim(column)
        return sa.cast(column, sa.String) if isinstance(declared, sa.JSON | sa.Uuid) else column

    def is_from_text(self, declared: sa.types.TypeEngine, array: pa.Array) -> bool:
        """Whether text in a column may stand for numbers or dates."""
        return False

    def views(self, schema: str | None) -> list[str]:
        return self.inspector.get_view_names(schema)

    def own(self, schema: str | None) -> str | None:
        """A schema's name as `TableName` has it."""
        return None if schema == self.inspector.default_schema_name else schema

    def _has_tables(self, schema: str) -> bool:
        return schema != "information_schema" and bool(
            self.own(schema) and self.inspector.get_table_names(schema)
        )

    def _named(self, table: str) -> TableName:
        """The table or view that a mapping calls so."""
        schemas = [
            name for name in self.inspector.get_schema_names() if table.lower().startswith(f"{name.lower()}.")
        ]
        known = {
            f"{schema}.{name}" if schema else name: TableName(self.own(schema), name)
            for schema in [*schemas, None]
            for name in [*self.inspector.get_table_names(schema), *self.views(schema)]
        }
        return require("table", table, known)

    def _described(self, table: TableName, names: dict[TableName, str]) -> SourceTable:
        references, by_text = [], {str(each): name for each, name in names.items()}
        for columns, target, target_columns in self.foreign_keys(table):
            name = names.get(target) or find(str(target), by_text)
            if name or target.schema == table.schema:
                references.append(ForeignKey(columns, name or target.name, target_columns))
                continue
            schemas = dict.fromkeys(
                each.schema or self.inspector.default_schema_name for each in [*names, target]
            )
            logger.warning(
                f"{table}.{', '.join(columns)} refers to {target}, in a schema that is not loaded, so it "
                f"is no link. To follow it, give {' '.join(f'--schema {schema}' for schema in schemas)}."
            )
        key = tuple(self.inspector.get_pk_constraint(table.name, table.schema)["constrained_columns"])
        return SourceTable(names[table], {"table": str(table)}, key, references)
