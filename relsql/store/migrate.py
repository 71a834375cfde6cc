"""Create a database's fixed tables, or bring them up to this release's format, with Alembic."""

from importlib.resources import files

from duckdb import DuckDBPyConnection


def formats() -> list[str]:
    """Every known format, oldest first. Read from file names, as Alembic is slow to import."""
    names = (entry.name for entry in files("relsql.migrations.versions").iterdir())
    return sorted(name.partition("_")[0] for name in names if name[0].isdigit() and name.endswith(".py"))


def migrate(connection: DuckDBPyConnection) -> None:
    """Run every outstanding migration, in one transaction."""
    from alembic import command
    from alembic.config import Config
    from duckdb_sqlalchemy import ConnectionWrapper
    from sqlalchemy import NullPool, create_engine

    config = Config()
    config.set_main_option("script_location", str(files("relsql.migrations")).replace("%", "%%"))
    engine = create_engine(
        "duckdb://", creator=lambda: ConnectionWrapper(connection.cursor()), poolclass=NullPool
    )
    with engine.begin() as transaction:
        config.attributes["connection"] = transaction
        command.upgrade(config, "head")
