"""Open a DuckDB file as a relsql database, and say why when it is not one."""

import re
from contextlib import suppress
from pathlib import Path

import duckdb

from relsql.errors import StorageError
from relsql.files import MadeMeanwhileError, is_duckdb_file, written_whole
from relsql.store.migrate import formats, migrate

# Files written at this version, views included, also open in DuckDB 1.4 and 1.5 clients.
_STORAGE_VERSION = "v1.4.0"


def open_database(path: Path | None, *, read_only: bool) -> duckdb.DuckDBPyConnection:
    """Connect to a database, which is made if need be. Only a writer upgrades it to the current format."""
    if path is None:
        connection = duckdb.connect()
        migrate(connection)
        return connection
    if not path.exists():
        if read_only:
            raise StorageError(f"{path} does not exist. Create it with `relsql load {path} SOURCE`.")
        config = {"storage_compatibility_version": _STORAGE_VERSION}
        # If another process is quicker, its database is the one to open.
        with (
            suppress(MadeMeanwhileError),
            written_whole(path) as draft,
            duckdb.connect(draft, config=dict(config)) as new,
        ):
            migrate(new)
    connection = _connect(path, read_only)
    try:
        _upgrade(connection, path, read_only)
        return connection
    except BaseException:
        connection.close()
        raise


def _connect(path: Path, read_only: bool) -> duckdb.DuckDBPyConnection:
    try:
        if not path.is_file() or not is_duckdb_file(path):
            raise _foreign(path)
        return duckdb.connect(path.resolve(), read_only=read_only)
    except duckdb.ConnectionException as error:
        raise StorageError(
            f"{path} is already open in this process with other settings. Close that connection first."
        ) from error
    except (duckdb.Error, OSError) as error:
        if "Could not set lock" not in str(error):
            raise StorageError(f"Cannot open {path}: {error}") from error
        holder = re.search(r"PID \d+", str(error))
        raise StorageError(
            f"{path} is locked by another process{f' ({holder[0]})' if holder else ''}. "
            "Close it there, or wait for it to finish."
        ) from error


def _upgrade(connection: duckdb.DuckDBPyConnection, path: Path, read_only: bool) -> None:
    try:
        connection.execute("SELECT 1 FROM attribute_catalog LIMIT 0")
        [(stored,)] = connection.execute("SELECT version_num FROM alembic_version").fetchall()
    except (duckdb.CatalogException, ValueError):
        raise _foreign(path) from None
    known = formats()
    if stored not in known:
        raise StorageError(
            f"{path} has format {stored}, from a newer relsql; this one reads formats up to {known[-1]}. "
            "Install a newer relsql."
        )
    # Later formats only add what writes need, and catalog columns for which `Catalog` has defaults.
    if stored != known[-1] and not read_only:
        migrate(connection)


def _foreign(path: Path) -> StorageError:
    return StorageError(
        f"{path} is not a relsql database. To read data from it, run `relsql load NEW.duckdb {path}`."
    )
