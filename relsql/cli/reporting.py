"""The command that writes the HTML report."""

from pathlib import Path
from typing import Annotated

import typer

from relsql.cli.common import (
    AllowOption,
    DatabasePath,
    DepthOption,
    ExcludeOption,
    GivenOption,
    HubsOption,
    IncludeOption,
    SeedOption,
    TrialsOption,
    reading,
)
from relsql.cli.measuring import IgnoreOption
from relsql.cli.output import notice
from relsql.cli.task_options import TaskOptions, takes_task
from relsql.errors import UsageError

commands = typer.Typer()


@commands.command()
@takes_task
def report(
    database: DatabasePath,
    task: TaskOptions,
    model: Annotated[
        Path | None, typer.Option(help="A model that `relsql fit` saved. Only --labels need be given again.")
    ] = None,
    output: Annotated[Path, typer.Option("--output", "-o", help="The page to write.")] = Path("report.html"),
    depth: DepthOption = 1,
    given: GivenOption = None,
    include: IncludeOption = None,
    exclude: ExcludeOption = None,
    allow: AllowOption = None,
    hubs: HubsOption = None,
    ignore: IgnoreOption = None,
    trials: TrialsOption = 1000,
    seed: SeedOption = 0,
) -> None:
    """Write the findings on a task or a model as one HTML page.

    Example: relsql report movies.duckdb --label movie.receipts -o report.html
    """
    from relsql.database.model import load_model

    fitted, is_stated = load_model(model) if model else None, task != TaskOptions()
    with reading(database) as db:
        subject = task.stated(db) if is_stated else fitted
        if subject is None:
            raise UsageError("Say what to report on, with --label, --labels or --model.")
        db.report(
            subject,
            output,
            model=fitted if is_stated else None,
            depth=depth,
            given=given,
            include=include,
            exclude=exclude,
            allow=allow,
            hubs=hubs,
            ignore=ignore,
            trials=trials,
            rng=seed,
        )
    notice(f"Wrote {output}. Open it in a browser.")
