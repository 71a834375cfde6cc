"""A DuckDB file as a source, attached to the store's own connection."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import uuid4

from relsql.errors import DataError, RelsqlError, UsageError
from relsql.load.databases.source import Part
from relsql.load.source_tables import ForeignKey, SourceTable
from relsql.sql.text import literal, quote
from relsql.store.catalog import find, require
from relsql.store.connection import Store


@contextmanager
def attached(store: Store, path: Path) -> Iterator["_Attached"]:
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

    def tables(self, schemas: Sequence[str] = ()) -> list[SourceTable]:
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
        known = {schema: schema for schema, _ in self._tables.values()}
        wanted = [require("schema", schema, known) for schema in schemas] or known
        return [shape for name, shape in shapes.items() if self._tables[name][0] in wanted]

    def parts(self, table: str) -> Iterator[Part]:
        sql = f"FROM {self._alias}.{'.'.join(map(quote, require('table', table, self._tables)))}"
        yield list(self._store.columns(sql)), sql, []


def _qualified(schema: str, table: str) -> str:
    return table if schema == "main" else f"{schema}.{table}"
