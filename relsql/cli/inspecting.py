"""The commands that show what a database holds. They import neither pandas nor SciPy."""

from typing import Annotated

import typer

from relsql.cli.common import DatabasePath, Format, FormatOption, reading
from relsql.cli.output import print_rows

commands = typer.Typer()


@commands.command()
def info(
    database: DatabasePath,
    type_name: Annotated[
        str | None, typer.Argument(metavar="[TYPE]", help="List the attributes of this type or link.")
    ] = None,
    form: FormatOption = Format.TABLE,
) -> None:
    """List the types and links, or the attributes of one.

    Example: relsql info movies.duckdb movie
    """
    from relsql.store.summary import summary

    with reading(database) as db:
        print_rows(*summary(db.catalog, type_name), form)


@commands.command()
def sql(
    database: DatabasePath,
    query: Annotated[str, typer.Argument(help="DuckDB SQL. The database is opened read-only.")],
    form: FormatOption = Format.TABLE,
) -> None:
    """Query the tables and views.

    A type's rows are in the table objects_TYPE, and a link's in links_LINK.

    Example: relsql sql movies.duckdb "SELECT * FROM linkage WHERE x_type = 'movie'"
    """
    with reading(database) as db:
        print_rows(*db.sql_rows(query), form)
