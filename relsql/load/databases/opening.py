"""Open a source database, so that nothing can be written to it."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from relsql.errors import UsageError
from relsql.extras import optional
from relsql.load.databases.connected import Connected, explained
from relsql.load.databases.duckdb_file import attached
from relsql.load.databases.postgres import Postgres
from relsql.load.databases.source import SourceDatabase
from relsql.load.databases.sqlite import SQLite
from relsql.load.file_kinds import database_kind, missing_file
from relsql.store.connection import Store

_READERS = {"postgresql": Postgres, "sqlite": SQLite}


@contextmanager
def open_source(store: Store, address: str | Path) -> Iterator[SourceDatabase]:
    """Open a file, or a URL given as text, read-only."""
    if isinstance(address, str):
        address = _file_or_url(address)
    if isinstance(address, Path) and database_kind(address) == "duckdb":
        with attached(store, address) as database:
            yield database
    else:
        with explained(address):
            engine = _engine(address)
            connection = engine.connect()
        with connection:
            yield _READERS.get(engine.dialect.name, Connected)(store, connection, address)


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
