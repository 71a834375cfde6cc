"""The commands that choose among features."""

from typing import Annotated

import typer

from relsql.cli.common import (
    AllowOption,
    DatabasePath,
    DepthOption,
    ExcludeOption,
    Format,
    FormatOption,
    GivenOption,
    HubsOption,
    IncludeOption,
    PathsOption,
    SeedOption,
    TrialsOption,
    reading,
)
from relsql.cli.measuring import IgnoreOption, SampleOption
from relsql.cli.output import explain, print_frame
from relsql.cli.task_options import TaskOptions, takes_task

commands = typer.Typer()

# A table must fit a terminal. CSV and JSON have every column.
_TABLE_COLUMNS = ["verdict", "p_naive", "p_adjusted", "effect"]
_TABLE_ROWS = 20


@commands.command()
@takes_task
def rank(
    database: DatabasePath,
    task: TaskOptions,
    depth: DepthOption = 1,
    given: GivenOption = None,
    include: IncludeOption = None,
    exclude: ExcludeOption = None,
    allow: AllowOption = None,
    paths: PathsOption = None,
    hubs: HubsOption = None,
    ignore: IgnoreOption = None,
    method: Annotated[
        str, typer.Option(help="p_value; chi_square, the usual, biased order; lower_bound or equivalence.")
    ] = "p_value",
    correction: Annotated[str, typer.Option(help="holm or benjamini_hochberg.")] = "holm",
    alpha: Annotated[float, typer.Option(help="A feature holds when p_adjusted is below this.")] = 0.05,
    top: Annotated[
        int | None, typer.Option(min=1, help=f"Rows to print. By default {_TABLE_ROWS} of a table, else all.")
    ] = None,
    sample: SampleOption = None,
    seed: SeedOption = 0,
    form: FormatOption = Format.TABLE,
) -> None:
    """Rank features by p-values that hold on linked data.

    Example: relsql rank movies.duckdb --label "movie.opening_weekend > 2000000" --depth 2
    """
    from relsql.report.ranking import rounded, short_list_sentences, verdict_sentences

    with reading(database) as db:
        result = db.rank(
            task.stated(db),
            depth=depth,
            given=given,
            include=include,
            exclude=exclude,
            allow=allow,
            paths=paths,
            hubs=hubs,
            ignore=ignore,
            method=method,
            correction=correction,
            alpha=alpha,
            sample=sample,
            rng=seed,
        )
    is_table = form is Format.TABLE
    explain(short_list_sentences(result), form)
    # A feature that only repeats a listed one is folded under it, above.
    rows = result[result["like"].isna()] if is_table else result
    shown = rows.iloc[: top or (_TABLE_ROWS if is_table else None)]
    of_scheme = shown.columns.intersection(["lower_bound", "equivalence_class", "variance"])
    # Names can be long. At the end of a line, they push no figure off the screen.
    columns = [*_TABLE_COLUMNS, *of_scheme, "feature"]
    if is_table:
        print()
    print_frame(rounded(shown[columns]) if is_table else shown, form)
    if len(shown) < len(rows):
        explain([f"These are the first {len(shown):,} of {len(rows):,} rows; --top prints more."], form)
    explain(verdict_sentences(result), form)


@commands.command()
@takes_task
def bias(
    database: DatabasePath,
    task: TaskOptions,
    paths: PathsOption = None,
    hubs: HubsOption = None,
    ignore: IgnoreOption = None,
    trials: TrialsOption = 1000,
    adjusted: Annotated[bool, typer.Option(help="Also rank each trial by the test of `rank`.")] = True,
    sample: SampleOption = None,
    seed: SeedOption = 0,
    form: FormatOption = Format.TABLE,
) -> None:
    """Show which path's pure noise gets ranked first.

    Example: relsql bias movies.duckdb --label movie.receipts --trials 1000 --seed 0
    """
    from relsql.report.dependence import bias_sentences
    from relsql.report.ranking import adjusted_bias_sentences

    with reading(database) as db:
        result = db.selection_bias(
            task.stated(db),
            paths=paths,
            hubs=hubs,
            ignore=ignore,
            trials=trials,
            adjusted=adjusted,
            sample=sample,
            rng=seed,
        )
    print_frame(result, form)
    explain([*bias_sentences(result), *adjusted_bias_sentences(result)], form)
