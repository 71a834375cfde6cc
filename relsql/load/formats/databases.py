"""Read another database, never writing to it: a DuckDB file, a SQLite file or a SQLAlchemy URL."""

import sqlite3
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Protocol
from uuid import uuid4

import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from relsql.errors import DataError, RelsqlError, UsageError
from relsql.extras import optional
from relsql.load.discover.tables import ForeignKey, SourceTable
from relsql.load.file_kinds import database_kind, missing_file
from relsql.load.urls import scrubbed, without_password
from relsql.sql.text import literal, quote
from relsql.store.catalog import find, require
from relsql.store.connection import Store
from relsql.store.frames import to_array

_BATCH_ROWS = 50_000

# Some of a table's rows: the columns' names, a query, and the columns whose text may spell another type.
Part = tuple[list[str], str, list[str]]


class SourceDatabase(Protocol):
    def tables(self) -> list[SourceTable]:
        """Each table, with the keys that it declares."""

    def parts(self, table: str) -> Iterator[Part]:
        """A table's rows, in one part or more."""


@contextmanager
def open_source(store: Store, address: str | Path) -> Iterator[SourceDatabase]:
    """Open a file, or a URL given as text, read-only."""
    if isinstance(address, str):
        address = _file_or_url(address)
    if isinstance(address, Path) and database_kind(address) == "duckdb":
        with _attached(store, address) as database:
            yield database
    else:
        with _explained(address):
            engine = _engine(address)
            connection = engine.connect()
        with connection:
            yield _Connected(store, connection, address)


def _file_or_url(address: str) -> str | Path:
    # SQLAlchemy would take the rest of such a password for the host, and the driver would print it.
    if address.partition("?")[0].count("@") > 1:
        raise UsageError("The URL has two @ signs. Write one that is part of the password as %40.")
    try:
        url = sa.make_url(address)
    except (sa.exc.ArgumentError, ValueError):
        raise UsageError(
            "The URL cannot be read. Write it as dialect://user:password@host:port/database."
        ) from None
    if url.get_backend_name() not in ("sqlite", "duckdb"):
        return address
    if not (path := Path(url.database or "")).is_file():
        raise missing_file(path)
    return path


def _engine(address: str | Path) -> sa.Engine:
    if isinstance(address, Path):

        def connect() -> sqlite3.Connection:
            connection = sqlite3.connect(f"{address.resolve().as_uri()}?mode=ro", uri=True)
            connection.execute("BEGIN")
            return connection

        return sa.create_engine("sqlite://", creator=connect, poolclass=sa.NullPool)
    url = sa.make_url(address)
    url = url.set(drivername="postgresql") if url.drivername == "postgres" else url
    options: dict[str, Any] = {}
    if url.get_backend_name() == "postgresql":
        if url.get_driver_name() == "psycopg":
            optional("psycopg", "postgres", "Reading PostgreSQL")
        # One snapshot for all tables, so that links agree with their objects.
        options = {"postgresql_readonly": True, "isolation_level": "REPEATABLE READ"}
    engine = sa.create_engine(url, poolclass=sa.NullPool, execution_options=options)
    if url.get_backend_name() in ("mysql", "mariadb"):
        sa.event.listen(
            engine, "connect", lambda raw, _: raw.cursor().execute("SET SESSION TRANSACTION READ ONLY")
        )
    return engine


@contextmanager
def _explained(address: str | Path) -> Iterator[None]:
    """Turn a driver's error into relsql's. The original is dropped, as it may hold the password."""
    try:
        with warnings.catch_warnings(action="ignore", category=sa.exc.SAWarning):
            yield
    except (sa.exc.SQLAlchemyError, sqlite3.Error, ImportError) as error:
        cause = f"its driver {error.name} is not installed" if isinstance(error, ImportError) else error
        cause = scrubbed(str(getattr(error, "orig", None) or cause).strip(), str(address))
        raise DataError(f"Cannot read {without_password(str(address))}: {cause}") from None


def _plain_column(name: str, declared: sa.types.TypeEngine) -> sa.ColumnElement:
    """A column with no type, so that SQLAlchemy converts nothing. JSON and UUIDs come as text."""
    column: sa.ColumnElement = sa.column(sa.quoted_name(name, True))
    return sa.cast(column, sa.String) if isinstance(declared, sa.JSON | sa.Uuid) else column


class _Connected:
    def __init__(self, store: Store, connection: sa.Connection, address: str | Path) -> None:
        self._store, self._connection, self._address = store, connection, address
        self._inspector = sa.inspect(connection)

    def tables(self) -> list[SourceTable]:
        with _explained(self._address):
            return [self._shape(name) for name in self._inspector.get_table_names()]

    def parts(self, table: str) -> Iterator[Part]:
        with _explained(self._address):
            known = [*self._inspector.get_table_names(), *self._inspector.get_view_names()]
            name = require("table", table, {name: name for name in known})
            types = {column["name"]: column["type"] for column in self._inspector.get_columns(name)}
            query = sa.select(*map(_plain_column, types, types.values())).select_from(
                sa.table(sa.quoted_name(name, True))
            )
            result = self._connection.execute(query, execution_options={"yield_per": _BATCH_ROWS})
            rows = result.fetchmany(_BATCH_ROWS)
            while True:
                arrays = [to_array(values) for values in zip(*rows, strict=True)] or [pa.nulls(0)] * len(
                    types
                )
                spelt = [
                    name
                    for name, array in zip(types, arrays, strict=True)
                    if self._is_spelt(types[name], array)
                ]
                with self._store.registered(
                    pa.table(arrays, names=[f"c{i}" for i in range(len(types))])
                ) as arrow:
                    # Tables imported from CSV have empty text for a missing number or reference.
                    terms = (
                        f"nullif(c{i}, '')" if name in spelt else f"c{i}" for i, name in enumerate(types)
                    )
                    yield list(types), f"SELECT {', '.join(terms)} FROM {arrow}", spelt
                if not (rows := result.fetchmany(_BATCH_ROWS)):
                    return

    def _is_spelt(self, declared: sa.types.TypeEngine, array: pa.Array) -> bool:
        """SQLite lets text into a column of numbers, and keeps dates as text."""
        if self._connection.dialect.name != "sqlite" or not pa.types.is_string(array.type):
            return False
        return not isinstance(declared, sa.String) or bool(
            pc.all(pc.match_substring_regex(array, r"^\d{4}-\d\d-\d\d")).as_py()
        )

    def _shape(self, name: str) -> SourceTable:
        references = [
            ForeignKey(
                tuple(key["constrained_columns"]), key["referred_table"], tuple(key["referred_columns"])
            )
            for key in self._inspector.get_foreign_keys(name)
            if key["referred_schema"] is None
        ]
        key = tuple(self._inspector.get_pk_constraint(name)["constrained_columns"])
        return SourceTable(name, {"table": name}, key, references)


@contextmanager
def _attached(store: Store, path: Path) -> Iterator["_Attached"]:
    alias = f"source_{uuid4().hex}"
    try:
        store.execute(f"ATTACH {literal(str(path.resolve()))} AS {alias} (READ_ONLY)")
    except RelsqlError as error:
        raise DataError(f"Cannot read {path}: {str(error).splitlines()[0]}") from error
    try:
        yield _Attached(store, alias, path)
    finally:
        with suppress(RelsqlError):
            store.execute(f"DETACH {alias}")


class _Attached:
    """A DuckDB file. A table outside the main schema is called `schema.table`."""

    def __init__(self, store: Store, alias: str, path: Path) -> None:
        self._store, self._alias, self._path = store, alias, path
        listed = store.rows(
            "SELECT schema_name, table_name FROM duckdb_tables() WHERE database_name = ? ORDER BY ALL",
            [alias],
        )
        self._tables = {_qualified(schema, table): (schema, table) for schema, table in listed}

    def tables(self) -> list[SourceTable]:
        if find("attribute_catalog", self._tables) and find("alembic_version", self._tables):
            raise UsageError(
                f"{self._path} is a relsql database. To copy its data, run "
                f"`relsql export {self._path} FOLDER` and load that folder."
            )
        shapes = {name: SourceTable(name, {"table": name}) for name in self._tables}
        for schema, table, columns, target, target_columns in self._store.rows(
            "SELECT schema_name, table_name, constraint_column_names, referenced_table, "
            "referenced_column_names FROM duckdb_constraints() WHERE database_name = ? "
            "AND constraint_type IN ('PRIMARY KEY', 'FOREIGN KEY') ORDER BY constraint_index",
            [self._alias],
        ):
            shape = shapes[_qualified(schema, table)]
            if target:
                shape.references.append(
                    ForeignKey(tuple(columns), _qualified(schema, target), tuple(target_columns))
                )
            else:
                shape.key = tuple(columns)
        return list(shapes.values())

    def parts(self, table: str) -> Iterator[Part]:
        sql = f"FROM {self._alias}.{'.'.join(map(quote, require('table', table, self._tables)))}"
        yield list(self._store.columns(sql)), sql, []


def _qualified(schema: str, table: str) -> str:
    return table if schema == "main" else f"{schema}.{table}"
