"""The options that state a task, defined once for every command that takes one."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from relsql.errors import UsageError

if TYPE_CHECKING:
    from relsql.database import Database
    from relsql.database.stated_task import StatedTask


@dataclass(frozen=True, kw_only=True)
class TaskOptions:
    label: Annotated[
        str | None,
        typer.Option(
            help="What to predict: type.attribute, an expression such as 'movie.gross > 1e6', or a forecast "
            "such as 'customer.count(bought[next 30 days]) = 0'."
        ),
    ] = None
    where: Annotated[
        str | None, typer.Option(help="Keep only the rows that meet this condition, which may be a feature.")
    ] = None
    at: Annotated[list[str] | None, typer.Option(help="A cutoff at which to ask. Repeat for more.")] = None
    every: Annotated[
        str | None, typer.Option(help="The gap between cutoffs, such as '1 month'. Default: the horizon.")
    ] = None
    cutoff: Annotated[
        str | None, typer.Option(help="One row an object, as of this date or of an expression on each row.")
    ] = None
    labels: Annotated[
        Path | None, typer.Option(help="In place of --label, a file of keys, times (if any) and labels.")
    ] = None
    labels_type: Annotated[
        str | None, typer.Option("--type", help="The type that the keys in --labels belong to.")
    ] = None
    horizon: Annotated[
        str | None, typer.Option(help="How long after its time each label in --labels became known.")
    ] = None

    def stated(self, db: "Database") -> "StatedTask":
        if (self.label is None) == (self.labels is None):
            raise UsageError("Say what to predict, with either --label or --labels.")
        return db.task(
            self.label or self.labels,
            where=self.where,
            at=self.at or None,
            every=self.every,
            cutoff=self.cutoff,
            type=self.labels_type,
            horizon=self.horizon,
        )


def takes_task(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command all the options of `TaskOptions`, in place of its parameter `task`."""
    options, parameters = inspect.signature(TaskOptions).parameters, []
    for name, parameter in inspect.signature(command).parameters.items():
        spread = options.values() if name == "task" else [parameter]
        parameters += [each.replace(kind=inspect.Parameter.KEYWORD_ONLY) for each in spread]

    @wraps(command)
    def run(**given: Any) -> None:
        task = TaskOptions(**{name: given.pop(name) for name in options})
        command(task=task, **given)

    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {each.name: each.annotation for each in parameters}
    return run
