"""The command line. A command parses its options, calls the Python API and prints."""

import logging
import sys
from itertools import islice
from typing import Annotated

import typer

import relsql
from relsql.cli import (
    common,
    demo,
    extracting,
    features,
    inspecting,
    loading,
    measuring,
    models,
    paper,
    ranking,
    reporting,
)
from relsql.cli.help import CommandsByUse
from relsql.cli.output import notice
from relsql.errors import RelsqlError

_COMMON = ("--memory-limit", "--threads", "--spark")

app = typer.Typer(
    cls=CommandsByUse,
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for module in (demo, loading, inspecting, measuring, ranking, models, features, extracting, reporting, paper):
    app.add_typer(module.commands)


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        notice(record.getMessage())


def _print_version(asked: bool) -> None:
    if asked:
        print(f"relsql {relsql.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    context: typer.Context,
    memory_limit: Annotated[str | None, typer.Option(help="DuckDB's memory limit, such as 4GB.")] = None,
    threads: Annotated[int | None, typer.Option(min=1, help="How many threads DuckDB may use.")] = None,
    spark: Annotated[
        str | None, typer.Option(metavar="MASTER", help="Run on this Spark master. DB is then a folder.")
    ] = None,
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Find what predicts an outcome in linked tables, fit a model, and predict. Start with: relsql demo"""
    common.limits.update(memory_limit=memory_limit, threads=threads, spark=spark)
    logger, handler = logging.getLogger("relsql"), _Notices()
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    context.call_on_close(lambda: logger.removeHandler(handler))
    if sys.stderr.isatty():
        from rich.console import Console
        from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

        from relsql.progress import showing

        columns = TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn()
        context.with_resource(showing(Progress(*columns, console=Console(stderr=True), transient=True)))


def _common_first(arguments: list[str]) -> list[str]:
    """Move the options that all commands take to the front, where they are parsed."""
    first, rest, given = [], [], iter(arguments)
    for argument in given:
        if argument in _COMMON:
            first += [argument, *islice(given, 1)]
        elif argument == "--":
            rest += [argument, *given]
        else:
            (first if argument.partition("=")[0] in _COMMON else rest).append(argument)
    return first + rest


def main(arguments: list[str] | None = None) -> None:
    """Run one command and exit: 0 for success, 1 for bad data, 2 for a wrong call."""
    try:
        app(_common_first(sys.argv[1:] if arguments is None else arguments), prog_name="relsql")
    except RelsqlError as error:
        notice(f"Error: {error}")
        sys.exit(error.exit_status)
