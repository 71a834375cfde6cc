"""The command that measures a label's dependence."""

from enum import StrEnum
from typing import Annotated

import typer

from relsql.cli.common import (
    DatabasePath,
    Format,
    FormatOption,
    HubsOption,
    PathsOption,
    SeedOption,
    TrialsOption,
    reading,
)
from relsql.cli.output import explain, print_frame
from relsql.cli.task_options import TaskOptions, takes_task

commands = typer.Typer()

SampleOption = Annotated[
    float | None,
    typer.Option(help="Study about this share of the objects, such as 0.1, drawn by whole hubs."),
]

IgnoreOption = Annotated[
    list[str] | None,
    typer.Option(help="A source of dependence, or a kind such as 'time', to leave out. Repeat for more."),
]

# A table must fit a terminal. CSV and JSON have every column.
_TABLE_COLUMNS = {"path": "path", "n_linked": "n_linked", "n_y": "n_y", "linkage": "linkage"}
_TABLE_COLUMNS |= {"autocorrelation": "autocorr", "variance_share": "share", "effective_n": "effective_n"}


class Rule(StrEnum):
    PERCENTILES = "percentiles"
    CRITICAL_VALUE = "critical_value"


@commands.command()
@takes_task
def diagnose(
    database: DatabasePath,
    task: TaskOptions,
    paths: PathsOption = None,
    hubs: HubsOption = None,
    ignore: IgnoreOption = None,
    trials: TrialsOption = 2000,
    rule: Annotated[Rule, typer.Option(help="How effective_n is estimated.")] = Rule.PERCENTILES,
    sample: SampleOption = None,
    seed: SeedOption = 0,
    form: FormatOption = Format.TABLE,
) -> None:
    """Show which links, times, places and columns make a label's objects depend on each other.

    Example: relsql diagnose movies.duckdb --label movie.receipts
    """
    from relsql.report.dependence import diagnosis_sentences

    with reading(database) as db:
        result = db.diagnose(
            task.stated(db),
            paths=paths,
            hubs=hubs,
            ignore=ignore,
            trials=trials,
            rule=rule.value,
            sample=sample,
            rng=seed,
        )
    table = result[list(_TABLE_COLUMNS)].round(3).round({"effective_n": 0}).rename(columns=_TABLE_COLUMNS)
    print_frame(table if form is Format.TABLE else result, form)
    explain(diagnosis_sentences(result), form)
