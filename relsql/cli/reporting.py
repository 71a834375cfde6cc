"""The command that writes the HTML report."""

from pathlib import Path
from typing import Annotated

import typer

from relsql.cli.common import (
    DatabasePath,
    DepthOption,
    ExcludeOption,
    GivenOption,
    HubsOption,
    IncludeOption,
    LabelOption,
    SeedOption,
    TrialsOption,
    WhereOption,
    reading,
)
from relsql.cli.output import notice

commands = typer.Typer()


@commands.command()
def report(
    database: DatabasePath,
    label: LabelOption,
    output: Annotated[Path, typer.Option("--output", "-o", help="The page to write.")] = Path("report.html"),
    depth: DepthOption = 1,
    where: WhereOption = None,
    given: GivenOption = None,
    include: IncludeOption = None,
    exclude: ExcludeOption = None,
    hubs: HubsOption = None,
    trials: TrialsOption = 1000,
    seed: SeedOption = 0,
) -> None:
    """Write one HTML page on a label: its risks, and the features that hold.

    Example: relsql report movies.duckdb --label movie.receipts -o report.html
    """
    with reading(database) as db:
        search = {"given": given, "include": include, "exclude": exclude, "hubs": hubs}
        db.report(label, output, depth=depth, where=where, trials=trials, rng=seed, **search)
    notice(f"Wrote {output}. Open it in a browser.")
