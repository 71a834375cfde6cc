"""SQLite as a source."""

import logging

import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from relsql.load.databases.connected import Connected, TableName

logger = logging.getLogger("relsql")

# The endings of the tables in which the full-text and R*Tree modules keep a virtual table's index.
_SHADOWS = (
    "config",
    "content",
    "data",
    "docsize",
    "idx",
    "segdir",
    "segments",
    "stat",
    "node",
    "parent",
    "rowid",
)
_VIRTUAL = (
    "SELECT name FROM sqlite_master WHERE type = 'table' AND sql LIKE 'CREATE VIRTUAL TABLE%' ORDER BY 1"
)


class SQLite(Connected):
    def with_data(self, tables: list[TableName]) -> list[TableName]:
        if virtual := list(self.connection.scalars(sa.text(_VIRTUAL))):
            logger.info(f"Passed over, as search indexes: {', '.join(virtual)}. A mapping can name them.")
        indexes = {*virtual, *(f"{name}_{ending}" for name in virtual for ending in _SHADOWS)}
        return [table for table in tables if table.name not in indexes]

    def value(self, column: sa.ColumnElement, declared: sa.types.TypeEngine) -> sa.ColumnElement:
        """SQLite pads nothing."""
        return column if isinstance(declared, sa.String) else super().value(column, declared)

    def is_from_text(self, declared: sa.types.TypeEngine, array: pa.Array) -> bool:
        """SQLite lets text into a column of numbers, and keeps dates as text."""
        if not pa.types.is_string(array.type):
            return False
        return not isinstance(declared, sa.String) or bool(
            pc.all(pc.match_substring_regex(array, r"^\d{4}-\d\d-\d\d")).as_py()
        )
