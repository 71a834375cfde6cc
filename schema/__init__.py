"""The fixed tables of a relsql database.

Each object type and link type also has one wide table of attributes, `objects_<name>` or `links_<name>`,
whose columns follow the data; `relsql.store` creates those. The bulk tables carry no key constraints, which
would make a load many times slower: keys and link ends are checked as they are written.
"""

from sqlalchemy import BigInteger, Boolean, Column, DateTime, MetaData, String, Table, false

metadata = MetaData()

objects = Table(
    "objects",
    metadata,
    Column("id", BigInteger, nullable=False),
    Column("type", String, nullable=False),
    Column("key", String, nullable=False),
)

links = Table(
    "links",
    metadata,
    Column("id", BigInteger, nullable=False),
    Column("type", String, nullable=False),
    Column("source", BigInteger, nullable=False),
    Column("target", BigInteger, nullable=False),
)

object_types = Table(
    "object_types",
    metadata,
    Column("name", String, nullable=False),
    Column("n_objects", BigInteger, nullable=False),
    # The column that the keys came from. NULL for a composite key.
    Column("key_column", String),
    # The attribute that says when an object came to be.
    Column("time", String),
    # The type was never declared: its objects are the keys that links name.
    Column("implied", Boolean, nullable=False),
    # The type was declared to have no time: its dates are plain attributes.
    Column("timeless", Boolean, server_default=false()),
)

link_types = Table(
    "link_types",
    metadata,
    Column("name", String, nullable=False),
    Column("source_type", String, nullable=False),
    Column("target_type", String, nullable=False),
    Column("n_links", BigInteger, nullable=False),
    # No source has two different targets; no target has two different sources.
    Column("one_target", Boolean, nullable=False),
    Column("one_source", Boolean, nullable=False),
    # Two links join the same source and target.
    Column("repeats", Boolean, nullable=False),
    Column("time", String),
    # For a derived link type, the path from source_type that it stores.
    Column("path", String),
    Column("timeless", Boolean, server_default=false()),
    # For the link type of an entity, the attribute of source_type that holds the targets' keys.
    Column("entity_column", String),
)

attribute_catalog = Table(
    "attribute_catalog",
    metadata,
    # 'objects' or 'links', since a link type may share its name with an object type.
    Column("family", String, nullable=False),
    Column("type", String, nullable=False),
    Column("position", BigInteger, nullable=False),
    Column("name", String, nullable=False),
    Column("kind", String, nullable=False),
    Column("sql_type", String, nullable=False),
    Column("n_known", BigInteger, nullable=False),
    # Distinct values. NULL where there are too many to be worth counting.
    Column("n_levels", BigInteger),
    Column("outcome", Boolean, nullable=False),
    Column("known_at", String),
    # For a derived attribute, its expression and a JSON array of the attributes that it reads.
    Column("expression", String),
    Column("derived_from", String),
)

loads = Table(
    "loads",
    metadata,
    Column("id", BigInteger, nullable=False),
    Column("source", String, nullable=False),
    Column("loaded_at", DateTime, nullable=False),
    Column("n_objects", BigInteger, nullable=False),
    Column("n_links", BigInteger, nullable=False),
    Column("n_rejected", BigInteger, nullable=False),
)

load_entries = Table(
    "load_entries",
    metadata,
    Column("load_id", BigInteger, nullable=False),
    # The entry's place in the load's mapping: 'objects', 'links' or 'attributes', and its type.
    Column("section", String, nullable=False),
    Column("type", String, nullable=False),
    # The name of the file (less its ending), sheet or table that it read. NULL for a frame, and where rows
    # were added by an earlier load's entry.
    Column("source_table", String),
    # Its options as a JSON object, less the file or URL.
    Column("options", String, nullable=False),
    # The table's column names, as a JSON array.
    Column("header", String, nullable=False),
    # As a JSON object, each column's decimal mark or date format, or which markers meant "missing" in it.
    Column("written_as", String, nullable=False),
    # For a table with no key, a hash of each file's rows, whatever their order, with spaces between.
    Column("digest", String),
)

overwrites = Table(
    "overwrites",
    metadata,
    Column("family", String, nullable=False),
    Column("type", String, nullable=False),
    # An attribute whose stored values an update has changed. NULL for the ends of a link type's links.
    Column("attribute", String),
    # The user has said that its updates only correct mistakes, so features may go on reading it.
    Column("corrections", Boolean, nullable=False),
)

rejects = Table(
    "rejects",
    metadata,
    Column("load_id", BigInteger, nullable=False),
    Column("family", String, nullable=False),
    Column("type", String, nullable=False),
    Column("reason", String, nullable=False),
    # A link's two keys. A row of attributes for an unknown object has only the first.
    Column("source_key", String),
    Column("target_key", String),
    # The rest of the row, as a JSON object.
    Column("attributes", String),
)
