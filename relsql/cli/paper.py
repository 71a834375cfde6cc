"""The commands for the further analyses of Jensen & Neville (2002)."""

from pathlib import Path
from typing import Annotated

import typer

from relsql.cli.common import (
    DatabasePath,
    DepthOption,
    Format,
    FormatOption,
    HubsOption,
    PathsOption,
    SeedOption,
    TrialsOption,
    WhereOption,
    reading,
)
from relsql.cli.output import notice, print_frame
from relsql.cli.task_options import TaskOptions, takes_task
from relsql.errors import UsageError

commands = typer.Typer()

_FEATURES = "A feature, such as 'max(acted_in.age) > 65'."


@commands.command()
@takes_task
def effective_size(
    database: DatabasePath,
    task: TaskOptions,
    paths: PathsOption = None,
    hubs: HubsOption = None,
    trials: TrialsOption = 2000,
    seed: SeedOption = 0,
    form: FormatOption = Format.TABLE,
) -> None:
    """Estimate effective sample size by both of the paper's rules.

    Example: relsql effective-size movies.duckdb --label movie.receipts
    """
    with reading(database) as db:
        print_frame(db.effective_size(task.stated(db), paths=paths, hubs=hubs, trials=trials, rng=seed), form)


@commands.command()
@takes_task
def permute(
    database: DatabasePath,
    task: TaskOptions,
    features: Annotated[
        list[str] | None,
        typer.Option("--feature", help=f"{_FEATURES} Permute its attribute instead of the label."),
    ] = None,
    paths: PathsOption = None,
    hubs: HubsOption = None,
    permutations: Annotated[int, typer.Option(min=1, help="How many to draw.")] = 999,
    seed: SeedOption = 0,
    form: FormatOption = Format.TABLE,
) -> None:
    """Test a label's autocorrelation, or a feature, by permutation.

    Example: relsql permute movies.duckdb --label movie.receipts --path made
    """
    if features and (paths or hubs):
        raise UsageError("A feature names its own path. Give --feature without --path or --hub.")
    with reading(database) as db:
        if features:
            result = db.attribute_permutation(task.stated(db), features, permutations=permutations, rng=seed)
        else:
            result = db.permutation_test(
                task.stated(db), paths, hubs=hubs, permutations=permutations, rng=seed
            )
    print_frame(result, form)


@commands.command()
@takes_task
def bootstrap(
    database: DatabasePath,
    task: TaskOptions,
    features: Annotated[
        list[str] | None, typer.Option("--feature", help=f"{_FEATURES} By default, each family's best.")
    ] = None,
    depth: DepthOption = 1,
    method: Annotated[str, typer.Option(help="hubs, or links for the paper's method.")] = "hubs",
    samples: Annotated[int, typer.Option(help="How many pseudosamples to draw.")] = 500,
    seed: SeedOption = 0,
    form: FormatOption = Format.TABLE,
) -> None:
    """Give features' scores a variance and a 95% interval.

    Example: relsql bootstrap movies.duckdb --label movie.receipts --feature "mode(made.location) = 'LA'"
    """
    with reading(database) as db:
        result = db.bootstrap(
            task.stated(db), features, method=method, samples=samples, depth=depth, rng=seed
        )
    print_frame(result, form)


@commands.command()
@takes_task
def compare(
    database: DatabasePath,
    task: TaskOptions,
    depth: DepthOption = 1,
    share: Annotated[float, typer.Option(help="The share of the objects in each subset.")] = 0.5,
    subsets: Annotated[int, typer.Option(min=1, help="How many subsets to rank.")] = 20,
    seed: SeedOption = 0,
    form: FormatOption = Format.TABLE,
) -> None:
    """Show how well each ranking method agrees with itself on subsets of the data.

    Example: relsql compare movies.duckdb --label movie.receipts --subsets 5
    """
    with reading(database) as db:
        result = db.compare_rankings(task.stated(db), share=share, subsets=subsets, depth=depth, rng=seed)
    print_frame(result.drop(columns="subset").groupby("method", sort=False).mean().reset_index(), form)


@commands.command()
def reproduce(
    database: Annotated[
        str | None,
        typer.Argument(metavar="[DB]", help="A relsql database. By default, the synthetic movies."),
    ] = None,
    label: Annotated[str | None, typer.Option(help="What to predict. Needed with a database.")] = None,
    where: WhereOption = None,
    output: Annotated[Path, typer.Option("--output", "-o", help="The folder to write to.")] = Path(
        "relsql-paper"
    ),
    trials: TrialsOption = 1000,
    seed: SeedOption = 0,
) -> None:
    """Write the paper's Tables 1-4 and Figures 3, 4, 5 and 7 for your data.

    Example: relsql reproduce movies.duckdb --label movie.receipts -o paper
    """
    from relsql import connect, synthetic
    from relsql.report.reproduction import TABLES

    if database and not label:
        raise UsageError("Give --label with a database, as in --label movie.receipts.")
    with reading(database) if database else connect() as db:
        if not database:
            notice("No database was given, so these are the synthetic movies.")
            synthetic.load_movies(db, rng=seed)
        results = db.reproduce(label or synthetic.LABEL, output, where=where, trials=trials, rng=seed)
    for name, title in TABLES.items():
        print(f"\n{title}\n")
        print_frame(results[name], Format.TABLE)
    notice(f"\nThe tables, the figures and their data are in {output}.")
