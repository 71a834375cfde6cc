"""Objects, links, the catalog, loads and rejects."""

from alembic import op
from sqlalchemy import BigInteger, Boolean, Column, DateTime, String
from sqlalchemy.types import TypeEngine

revision = "0001"
down_revision = None


def _create(table: str, optional: str = "", /, **columns: type[TypeEngine]) -> None:
    nullable = optional.split()
    op.create_table(table, *(Column(name, kind, nullable=name in nullable) for name, kind in columns.items()))


def upgrade() -> None:
    _create("objects", id=BigInteger, type=String, key=String)
    _create("links", id=BigInteger, type=String, source=BigInteger, target=BigInteger)
    _create(
        "object_types",
        "key_column time",
        name=String,
        n_objects=BigInteger,
        key_column=String,
        time=String,
        implied=Boolean,
    )
    _create(
        "link_types",
        "time path",
        name=String,
        source_type=String,
        target_type=String,
        n_links=BigInteger,
        one_target=Boolean,
        one_source=Boolean,
        repeats=Boolean,
        time=String,
        path=String,
    )
    _create(
        "attribute_catalog",
        "n_levels known_at expression derived_from",
        family=String,
        type=String,
        position=BigInteger,
        name=String,
        kind=String,
        sql_type=String,
        n_known=BigInteger,
        n_levels=BigInteger,
        outcome=Boolean,
        known_at=String,
        expression=String,
        derived_from=String,
    )
    _create(
        "loads",
        id=BigInteger,
        source=String,
        loaded_at=DateTime,
        n_objects=BigInteger,
        n_links=BigInteger,
        n_rejected=BigInteger,
    )
    _create(
        "rejects",
        "source_key target_key attributes",
        load_id=BigInteger,
        family=String,
        type=String,
        reason=String,
        source_key=String,
        target_key=String,
        attributes=String,
    )
