"""The commands that show a task's rows, and build their aggregate features."""

from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from relsql.cli.common import (
    AllowOption,
    DatabasePath,
    ExcludeOption,
    Format,
    FormatOption,
    IncludeOption,
    SeedOption,
    reading,
)
from relsql.cli.output import notice, print_frame, print_rows
from relsql.cli.task_options import TaskOptions, takes_task
from relsql.errors import UsageError

commands = typer.Typer()


def _several(text: str, *names: str) -> Any:
    return typer.Option(*names, help=f"{text} Repeat for more.")


@commands.command(name="task")
@takes_task
def show_task(
    database: DatabasePath,
    task: TaskOptions,
    rows: Annotated[bool, typer.Option("--rows", help="Print each row with its label.")] = False,
    sql: Annotated[bool, typer.Option("--sql", help="Print the query that gives the rows.")] = False,
    form: FormatOption = Format.TABLE,
) -> None:
    """Show the rows, cutoffs and labels that a question comes to.

    Example: relsql task shop.duckdb --label "customer.count(bought[next 30 days]) = 0"
    """
    with reading(database) as db:
        stated = task.stated(db)
        if sql:
            print(stated.sql)
        elif rows or form is not Format.TABLE:
            print_frame(db.labels(stated).rename("label").reset_index(), form)
        else:
            print(stated)


class _OptionalCondition(TyperCommand):
    """Typer cannot leave out an option's value, so a bare `--neighbor-labels` is given an empty one."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        bare = [
            word == "--neighbor-labels" and after.startswith("-") for word, after in pairwise([*args, "-"])
        ]
        return super().parse_args(
            ctx, [f"{word}=" if alone else word for word, alone in zip(args, bare, strict=True)]
        )


@commands.command(cls=_OptionalCondition)
@takes_task
def features(
    database: DatabasePath,
    task: TaskOptions,
    type: Annotated[
        str | None,
        typer.Argument(metavar="[TYPE]", help="The type whose objects are the rows. Default: a task's rows."),
    ] = None,
    names: Annotated[
        list[str] | None,
        typer.Argument(metavar="[FEATURE]...", help="Features by name. With none, they are enumerated."),
    ] = None,
    depth: Annotated[
        int | None, typer.Option(min=0, help="Enumerate this many to-many links out. Default: 1.")
    ] = None,
    window: Annotated[list[str] | None, _several("Look back only this far, such as '30 days'.")] = None,
    include: IncludeOption = None,
    exclude: ExcludeOption = None,
    aggregates: Annotated[
        list[str] | None, _several("Enumerate only this aggregate.", "--aggregate", "--aggregates")
    ] = None,
    allow: AllowOption = None,
    neighbor_labels: Annotated[
        str | None,
        typer.Option(
            metavar="[CONDITION]",
            help="Read the labels of the other objects that meet this condition. Timed rows need none.",
        ),
    ] = None,
    folds: Annotated[int, typer.Option(help="How many folds neighbours' labels are cross-fitted over.")] = 5,
    seed: SeedOption = 0,
    safe_names: Annotated[
        bool, typer.Option("--safe-names", help="Use names that XGBoost and LightGBM accept.")
    ] = False,
    max_features: Annotated[int, typer.Option(min=1, help="Past this many, keep the most promising.")] = 5000,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Write a .parquet, .csv or .csv.gz file.")
    ] = None,
    sql: Annotated[bool, typer.Option("--sql", help="Print the query instead of running it.")] = False,
    list_names: Annotated[bool, typer.Option("--list", help="Print only the features' names.")] = False,
    form: FormatOption = Format.TABLE,
) -> None:
    """Flatten linked data into one row an object, with no label leaking in.

    Example: relsql features movies.duckdb movie --label movie.receipts --depth 2 -o features.parquet

    By name: relsql features movies.duckdb movie "mean(acted_in.age)" "count(acted_in[age > 65])"
    """
    if sum([output is not None, sql, list_names]) > 1:
        raise UsageError("Choose one of --output, --sql and --list.")
    options: dict[str, Any] = {
        "depth": depth,
        "window": window,
        "include": include,
        "exclude": exclude,
        "aggregates": aggregates,
        "allow": allow,
        "neighbor_labels": neighbor_labels == "" or neighbor_labels or False,
        "folds": folds,
        "safe_names": safe_names,
        "max_features": max_features,
        "rng": seed,
    }
    with reading(database) as db:
        if type is None or task.at or task.every or task.labels or task.horizon:
            stated = task.stated(db)
            type, options["label"] = type or stated.summary.type, stated
        else:
            options |= {"label": task.label, "where": task.where, "cutoff": task.cutoff}
        if sql:
            print(db.feature_sql(type, names or None, **options))
        elif list_names:
            print_rows(
                ["feature"], [[name] for name in db.feature_names(type, names or None, **options)], form
            )
        elif output:
            n_rows, n_features = db.write_features(output, type, names or None, **options)
            notice(f"Wrote {n_rows:,} rows of {n_features:,} features to {output}.")
        else:
            print_frame(db.features(type, names or None, **options).reset_index(allow_duplicates=True), form)
