"""The Alembic history of the tables in `relsql.schema`."""
