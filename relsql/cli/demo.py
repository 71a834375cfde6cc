"""A tour on synthetic movies, which needs no download."""

import shlex
from pathlib import Path
from typing import Annotated, cast

import typer
from typer.core import TyperGroup

from relsql.cli.common import Format, SeedOption
from relsql.cli.output import explain

commands = typer.Typer()


@commands.command()
def demo(
    context: typer.Context,
    folder: Annotated[Path, typer.Argument(help="Where to write the data and the database.")] = Path(
        "relsql-demo"
    ),
    seed: SeedOption = 0,
) -> None:
    """Take a tour of relsql on synthetic movies.

    Example: relsql demo
    """
    from relsql.synthetic import LABEL, write_movies

    mapping = write_movies(folder, rng=seed)
    database = str(mapping.with_suffix(".duckdb"))
    study = [database, "--label", LABEL]
    ranking = ["rank", *study, "--top", "6"]
    steps = {
        "These movies are synthetic, shaped like those of Jensen & Neville (2002). The label, receipts, says "
        "whether a movie opened above $2 million.": ["load", database, str(mapping), "--replace"],
        "Movies from one studio tend to share their label. How much does that cost?": ["diagnose", *study],
        "What does it do to the choice of features?": ["bias", *study],
        "Two signals are planted here: hits run longer, and their directors have more awards. All else is "
        "noise. First, the usual ranking, by chi-square.": [*ranking, "--method", "chi_square"],
        "Now relsql's ranking.": ranking,
        "All of this goes into one page.": ["report", *study, "-o", str(mapping.with_name("report.html"))],
    }
    for introduction, arguments in steps.items():
        explain([introduction], Format.TABLE)
        print(f"\n$ relsql {shlex.join(arguments)}", flush=True)
        _run(context, *arguments)


def _run(demo_context: typer.Context, name: str, *arguments: str) -> None:
    root = demo_context.find_root()
    command = cast(TyperGroup, root.command).commands[name]
    with command.make_context(name, list(arguments), parent=root) as context:
        command.invoke(context)
