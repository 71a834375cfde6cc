"""The arguments that commands share, and how a command opens its database."""

from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, Any

import typer

from relsql.files import PathLike

if TYPE_CHECKING:
    from relsql.database import Database


class Format(StrEnum):
    TABLE = "table"
    CSV = "csv"
    JSON = "json"


# Text, since a Path would spoil the // of a URI.
DatabasePath = Annotated[str, typer.Argument(metavar="DB", help="The relsql database file.")]
FormatOption = Annotated[Format, typer.Option("--format", help="How to print the result.")]
LabelOption = Annotated[
    str, typer.Option(help="What to predict: type.attribute, or an expression such as 'movie.gross > 1e6'.")
]
WhereOption = Annotated[str | None, typer.Option(help="Study only the objects that meet this condition.")]
PathsOption = Annotated[
    list[str] | None, typer.Option("--path", "--paths", help="A hub path, such as 'made'. Repeat for more.")
]
HubsOption = Annotated[
    list[str] | None,
    typer.Option("--hub", "--hubs", help="An attribute whose values are hubs. Repeat for more."),
]
DepthOption = Annotated[int, typer.Option(min=0, help="How many links away to look.")]
TrialsOption = Annotated[int, typer.Option(min=1, help="How many random features to draw on each path.")]
SeedOption = Annotated[int, typer.Option(min=0, help="Seed for the random draws.")]


def _names(help_text: str) -> Any:
    return typer.Option(help=f"{help_text} Repeat for more.")


GivenOption = Annotated[list[str] | None, _names("An attribute or feature to adjust every test for.")]
IncludeOption = Annotated[list[str] | None, _names("Take only this attribute, link, type or path.")]
ExcludeOption = Annotated[list[str] | None, _names("Leave out this attribute, link, type or path.")]
AllowOption = Annotated[list[str] | None, _names("An outcome that features may read after all.")]

# Set from the options that stand before a command's name.
limits: dict = {}


def reading(path: PathLike) -> "Database":
    """Open an existing database without locking other readers out."""
    from relsql.database import connect

    return connect(path, read_only=True, **limits)
