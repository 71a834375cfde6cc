"""The commands that choose among features."""

import typer

from relsql.cli.common import (
    DatabasePath,
    Format,
    FormatOption,
    HubsOption,
    LabelOption,
    PathsOption,
    SeedOption,
    TrialsOption,
    WhereOption,
    reading,
)
from relsql.cli.output import explain, print_frame

commands = typer.Typer()


@commands.command()
def bias(
    database: DatabasePath,
    label: LabelOption,
    where: WhereOption = None,
    paths: PathsOption = None,
    hubs: HubsOption = None,
    trials: TrialsOption = 1000,
    seed: SeedOption = 0,
    form: FormatOption = Format.TABLE,
) -> None:
    """Show which path's pure noise gets ranked first.

    Example: relsql bias movies.duckdb --label movie.receipts --trials 1000 --seed 0
    """
    from relsql.report.dependence import bias_sentences

    with reading(database) as db:
        result = db.selection_bias(label, where=where, paths=paths, hubs=hubs, trials=trials, rng=seed)
    print_frame(result, form)
    explain(bias_sentences(result), form)
