"""The options that say how a source is written and what its columns mean."""

from typing import Annotated

import typer

from relsql.errors import UsageError

Source = Annotated[
    list[str],
    typer.Argument(
        metavar="SOURCE...",
        help="A .toml mapping; a folder of CSV or Parquet tables, or of IMDb, Join Order Benchmark or LINQS "
        "files; an .xlsx workbook; a SQLite or DuckDB file; or a SQLAlchemy URL.",
    ),
]
Encoding = Annotated[
    str | None, typer.Option(help="The text files' encoding, if not UTF-8: cp1252, utf-16, ...")
]
Delimiter = Annotated[str | None, typer.Option(help="The character between fields, or 'tab'.")]
Decimal = Annotated[str | None, typer.Option(help="The decimal mark: '.' or ','.")]
DateFormat = Annotated[str | None, typer.Option(help="How dates are written, such as %d/%m/%Y.")]
Null = Annotated[list[str] | None, typer.Option(help="Text that means missing. Repeat for more.")]
Skip = Annotated[int | None, typer.Option(min=0, help="How many lines stand above the header.")]
HeaderRows = Annotated[
    int | None, typer.Option(min=1, help="How many lines the header has; names come first.")
]
Schemas = Annotated[
    list[str] | None, typer.Option(help="A schema of the database, in place of its default. Repeat for more.")
]
Time = Annotated[
    str | None, typer.Option(metavar="COLUMN", help="The column that says when a row came to be.")
]
NoTime = Annotated[
    bool, typer.Option("--no-time", help="The table has no time: its dates are plain attributes.")
]
Outcomes = Annotated[
    list[str] | None,
    typer.Option("--outcome", metavar="COLUMN", help="A column known only after the fact. Repeat for more."),
]
KnownAt = Annotated[
    list[str] | None,
    typer.Option(metavar="COLUMN=WHEN", help="A column, and the one that dates its value. Repeat for more."),
]
Entities = Annotated[
    list[str] | None,
    typer.Option(
        "--entity",
        metavar="COLUMN[=TYPE]",
        help="A column whose values become objects, with links to them. Repeat for more.",
    ),
]


def meanings(
    time: str | None,
    no_time: bool,
    outcomes: list[str] | None,
    known_at: list[str] | None,
    entities: list[str] | None,
) -> dict:
    """The options that say what columns mean, as `declare` and `load` take them."""
    if time and no_time:
        raise UsageError("Choose one of --time and --no-time.")
    known, things = (dict(text.partition("=")[::2] for text in each or ()) for each in (known_at, entities))
    if bare := [name for name, moment in known.items() if not moment]:
        raise UsageError(f"--known-at takes a column and the one that dates it: --known-at {bare[0]}=COLUMN.")
    return {
        "time": False if no_time else time,
        "outcomes": outcomes,
        "known_at": known or None,
        "entities": things or None,
    }


def dialect(*values: object) -> dict:
    """The options that say how text files are written, by name."""
    names = ("encoding", "delimiter", "decimal", "date_format", "null", "skip", "header_rows")
    return dict(zip(names, values, strict=True))
