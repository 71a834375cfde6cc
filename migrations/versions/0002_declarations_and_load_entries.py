"""Types with no time, links made from a column, and what updates need to know of earlier loads."""

from alembic import op
from sqlalchemy import BigInteger, Boolean, Column, String, false

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("object_types", Column("timeless", Boolean, server_default=false()))
    # DuckDB 1 cannot alter a table again once a transaction has filled a column, so that comes last.
    op.add_column("link_types", Column("timeless", Boolean))
    op.add_column("link_types", Column("entity_column", String))
    op.alter_column("link_types", "timeless", server_default=false())
    op.execute("UPDATE link_types SET timeless = FALSE")
    op.create_table(
        "load_entries",
        Column("load_id", BigInteger, nullable=False),
        Column("section", String, nullable=False),
        Column("type", String, nullable=False),
        Column("source_table", String),
        Column("options", String, nullable=False),
        Column("header", String, nullable=False),
        Column("written_as", String, nullable=False),
        Column("digest", String),
    )
    op.create_table(
        "overwrites",
        Column("family", String, nullable=False),
        Column("type", String, nullable=False),
        Column("attribute", String),
        Column("corrections", Boolean, nullable=False),
    )
