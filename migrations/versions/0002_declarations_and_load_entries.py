"""Types with no time, links made from a column, and what updates need to know of earlier loads."""

from alembic import op
from sqlalchemy import BigInteger, Boolean, Column, String, false

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("object_types", Column("timeless", Boolean, server_default=false()))
    op.add_column("link_types", Column("timeless", Boolean, server_default=false()))
    op.add_column("link_types", Column("entity_column", String))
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
