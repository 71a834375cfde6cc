"""PostgreSQL as a source."""

import logging
from functools import cached_property

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql

from relsql.load.databases.connected import Connected, TableName

logger = logging.getLogger("relsql")

# A query of a table returns the rows of its partitions too, and of the tables that inherit from it.
_PARENTS = """
    SELECT child_schema.nspname, child.relname, parent_schema.nspname, parent.relname
    FROM pg_catalog.pg_inherits
    JOIN pg_catalog.pg_class AS child ON child.oid = inhrelid
    JOIN pg_catalog.pg_namespace AS child_schema ON child_schema.oid = child.relnamespace
    JOIN pg_catalog.pg_class AS parent ON parent.oid = inhparent
    JOIN pg_catalog.pg_namespace AS parent_schema ON parent_schema.oid = parent.relnamespace
    WHERE inhseqno = 1 AND child.relkind IN ('r', 'p')
    ORDER BY 1, 2"""
_AS_THEY_ARE = (sa.Integer, sa.Float, sa.Boolean, sa.Time, sa.LargeBinary, postgresql.INTERVAL)


class Postgres(Connected):
    def with_data(self, tables: list[TableName]) -> list[TableName]:
        """Loaded beside its parent, a partition would be a second copy of its rows, label and all."""
        loaded = set(tables)
        within = {table: parent for table in tables for parent in self._ancestors(table) if parent in loaded}
        for table, parent in within.items():
            own, shared = (
                [c["name"] for c in self.inspector.get_columns(t.name, t.schema)] for t in (table, parent)
            )
            if more := [name for name in own if name not in shared]:
                logger.warning(
                    f"The rows of {table} are loaded as part of {parent}, without {', '.join(more)}. "
                    "A mapping can add those as [[attributes]]."
                )
        return [table for table in tables if table not in within]

    def foreign_keys(self, table: TableName) -> list[tuple[tuple[str, ...], TableName, tuple[str, ...]]]:
        """A key may be declared on the partitions alone. One to a partitioned table is on each part."""
        parts = [table, *(part for part in self._parents if table in self._ancestors(part))]
        names = {column["name"] for column in self.inspector.get_columns(table.name, table.schema)}
        keys = (
            (columns, [target, *self._ancestors(target)][-1], target_columns)
            for part in parts
            for columns, target, target_columns in Connected.foreign_keys(self, part)
            if names.issuperset(columns)
        )
        return list(dict.fromkeys(keys))

    def value(self, column: sa.ColumnElement, declared: sa.types.TypeEngine) -> sa.ColumnElement:
        """Money is a number, and an infinite date or decimal is missing. What is none of these is text."""
        is_array = isinstance(declared := _base(declared), sa.ARRAY)
        item = _base(declared.item_type) if isinstance(declared, sa.ARRAY) else declared

        def cast(value: sa.ColumnElement, to: sa.types.TypeEngine) -> sa.ColumnElement:
            return sa.type_coerce(sa.cast(value, sa.ARRAY(to) if is_array else to), sa.types.NullType())

        if isinstance(item, _AS_THEY_ARE):
            return column
        if isinstance(item, postgresql.MONEY):
            return cast(column, sa.Numeric())
        if isinstance(item, sa.Numeric) and not is_array:
            return sa.case((sa.cast(column, sa.Text).not_in(["Infinity", "-Infinity"]), column))
        if isinstance(item, sa.Date | sa.DateTime):
            for end in (sa.text("'infinity'"), sa.text("'-infinity'")):
                column = (
                    sa.func.array_replace(column, end, sa.null()) if is_array else sa.func.nullif(column, end)
                )
            return column
        # The cast to text also takes the padding off char(n).
        return column if isinstance(item, sa.Numeric) else cast(column, sa.Text())

    def views(self, schema: str | None) -> list[str]:
        return [*super().views(schema), *self.inspector.get_materialized_view_names(schema)]

    @cached_property
    def _parents(self) -> dict[TableName, TableName]:
        return {
            TableName(self.own(schema), name): TableName(self.own(parent_schema), parent)
            for schema, name, parent_schema, parent in self.connection.execute(sa.text(_PARENTS))
        }

    def _ancestors(self, table: TableName) -> list[TableName]:
        """Its parent, then that one's, and so on."""
        return [parent, *self._ancestors(parent)] if (parent := self._parents.get(table)) else []


def _base(declared: sa.types.TypeEngine) -> sa.types.TypeEngine:
    """The type that a domain restricts."""
    return _base(declared.data_type) if isinstance(declared, postgresql.DOMAIN) else declared
