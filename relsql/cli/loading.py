"""Commands that change a database, or move data in and out of one."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from relsql.cli.common import DatabasePath, Format, FormatOption, limits, reading
from relsql.cli.load_options import (
    DateFormat,
    Decimal,
    Delimiter,
    Encoding,
    Entities,
    HeaderRows,
    KnownAt,
    NoTime,
    Null,
    Outcomes,
    Schemas,
    Skip,
    Source,
    Time,
    dialect,
    meanings,
)
from relsql.cli.output import notice, print_rows
from relsql.errors import StorageError, UsageError
from relsql.files import written_whole
from relsql.load.urls import is_url

if TYPE_CHECKING:
    from relsql.database import Database

commands = typer.Typer()


@commands.command()
def load(
    database: Annotated[
        str, typer.Argument(metavar="DB", help="The relsql database file. It is made if need be.")
    ],
    source: Source,
    replace: Annotated[bool, typer.Option("--replace", help="Load types that exist anew.")] = False,
    append: Annotated[bool, typer.Option("--append", help="Add new rows to types that exist.")] = False,
    update: Annotated[
        bool, typer.Option("--update", help="Add new rows, and overwrite those whose keys are stored.")
    ] = False,
    where: Annotated[
        str | None, typer.Option(help="Keep the objects that meet this condition, and what they reach.")
    ] = None,
    name: Annotated[str | None, typer.Option(help="What to call a single table, if not as its file.")] = None,
    time: Time = None,
    no_time: NoTime = False,
    outcomes: Outcomes = None,
    known_at: KnownAt = None,
    entities: Entities = None,
    encoding: Encoding = None,
    delimiter: Delimiter = None,
    decimal: Decimal = None,
    date_format: DateFormat = None,
    null: Null = None,
    skip: Skip = None,
    header_rows: HeaderRows = None,
    columns: Annotated[
        str | None, typer.Option(help="The columns' names, with commas, for files with no header.")
    ] = None,
    schema: Schemas = None,
    source_format: Annotated[
        str | None, typer.Option("--as", help="The sources' format, where their names do not show it.")
    ] = None,
    type_name: Annotated[
        str | None,
        typer.Option("--type", help="What to call the objects in a file of facts."),
    ] = None,
    form: FormatOption = Format.TABLE,
) -> None:
    """Load objects, links and attributes: all of them or, if anything fails, none.

    \b
    relsql load movies.duckdb movies.toml
    relsql load films.duckdb films.csv --entity director --time released --outcome gross
    relsql load shop.duckdb next_week/ --append
    relsql load imdb.duckdb imdb/ --where "title_type = 'movie' AND num_votes >= 1000"
    relsql load shop.duckdb postgresql://reader@localhost/shop
    """
    if is_url(database):
        raise UsageError("The relsql database comes first, and the URL second: relsql load DB URL.")
    options = dialect(encoding, delimiter, decimal, date_format, null, skip, header_rows)
    options |= {
        "columns": columns.split(",") if columns else None,
        "format": source_format,
        "type": type_name,
        "name": name,
        "schema": schema,
    }
    options |= meanings(time, no_time, outcomes, known_at, entities)
    with _writing(database, create=True) as db, _keys_in_table(form):
        loaded = db.load(source, replace=replace, append=append, update=update, where=where, **options)
    if form is Format.TABLE and loaded.keys:
        rows = [(*row, loaded.keys.get(row[:2])) for row in loaded.rows]
        print_rows([*loaded.columns, "key"], rows, form)
    else:
        print_rows(loaded.columns, loaded.rows, form)
    updated = f"updated {loaded.n_updated:,}; " if loaded.n_updated else ""
    notice(
        f"Loaded {loaded.n_objects:,} objects and {loaded.n_links:,} links; {updated}"
        f"rejected {loaded.n_rejected:,} {'row' if loaded.n_rejected == 1 else 'rows'}."
    )


@commands.command("map")
def map_source(
    source: Source,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Write the mapping to this file.")
    ] = None,
    encoding: Encoding = None,
    delimiter: Delimiter = None,
    decimal: Decimal = None,
    date_format: DateFormat = None,
    null: Null = None,
    skip: Skip = None,
    header_rows: HeaderRows = None,
    schema: Schemas = None,
) -> None:
    """Print the mapping that `load` would use, for you to edit and load.

    \b
    relsql map chinook.sqlite -o chinook.toml
    """
    from relsql.database import connect

    options = dialect(encoding, delimiter, decimal, date_format, null, skip, header_rows)
    if output and output.exists():
        raise UsageError(f"{output} exists, and may hold your edits. Remove it, or name another file.")
    with connect(**limits) as db:
        text = db.map(
            source,
            relative_to=output.expanduser().absolute().parent if output else None,
            schema=schema,
            **options,
        )
    if output is None:
        print(text, end="")
    else:
        with written_whole(output) as draft:
            draft.write_text(text, encoding="utf-8")


@commands.command()
def declare(
    database: DatabasePath,
    type_name: Annotated[str, typer.Argument(metavar="TYPE", help="An object type or a link type.")],
    time: Time = None,
    no_time: NoTime = False,
    outcomes: Outcomes = None,
    known_at: KnownAt = None,
    entities: Entities = None,
    plain: Annotated[
        list[str] | None,
        typer.Option(
            metavar="COLUMN", help="A column that is no outcome, nor known late: updates only correct it."
        ),
    ] = None,
    date_format: DateFormat = None,
) -> None:
    """Say what a type's columns mean, with no reload.

    \b
    relsql declare shop.duckdb orders --time placed --outcome refund --known-at refund=closed
    relsql declare films.duckdb films --entity director --entity company
    """
    declared = meanings(time, no_time, outcomes, known_at, entities)
    with _writing(database) as db:
        db.declare(type_name, **declared, plain=plain, date_format=date_format)
    notice(f"Declared. `relsql info {database} {type_name}` shows the result.")


@commands.command()
def drop(
    database: DatabasePath,
    names: Annotated[list[str], typer.Argument(metavar="NAME...", help="A type, a link, or type.attribute.")],
    cascade: Annotated[bool, typer.Option("--cascade", help="Also drop whatever depends on them.")] = False,
) -> None:
    """Remove types, links or attributes.

    \b
    relsql drop movies.duckdb produced movie.mpaa
    relsql drop movies.duckdb person --cascade
    """
    with _writing(database) as db:
        dropped = db.drop(*names, cascade=cascade)
    notice(f"Dropped {', '.join(dropped)}.")


@commands.command()
def export(
    database: DatabasePath,
    folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="A new or empty folder.")],
) -> None:
    """Write the database as Parquet files, with a mapping that loads them back.

    \b
    relsql export movies.duckdb backup
    """
    with reading(database) as db:
        mapping = db.export(folder)
    notice(f"Wrote {mapping} and its Parquet files.")


@commands.command()
def upgrade(database: DatabasePath) -> None:
    """Bring a database from an earlier release to this one's format, and rebuild its views.

    \b
    relsql upgrade movies.duckdb
    """
    with _writing(database) as db:
        stored = db.upgrade()
    notice(f"{database} has format {stored}, the current one.")


@contextmanager
def _keys_in_table(form: Format) -> Iterator[None]:
    """Keep back the notice of each key that is found, if the table of the load will show them."""
    logger = logging.getLogger("relsql.keys")
    logger.disabled = form is Format.TABLE
    try:
        yield
    finally:
        logger.disabled = False


@contextmanager
def _writing(place: str, *, create: bool = False) -> Iterator["Database"]:
    """Open a database to change it. A new one appears under its name only once the change has succeeded."""
    from relsql.database import connect
    from relsql.store.folders import is_uri

    if is_uri(place):
        raise UsageError(f"relsql cannot write to a URI. Write to a path, and copy the result to {place}.")
    path = Path(place).expanduser()
    is_new = not path.exists()
    if is_new and not create:
        raise StorageError(f"{path} does not exist.")
    with ExitStack() as stack:
        db = stack.enter_context(
            connect(stack.enter_context(written_whole(path)) if is_new else path, **limits)
        )
        yield db
        if is_new:
            # Closing would do this too, but would not say if the disk is full, and the log is not moved.
            db.sql_rows("CHECKPOINT")
