"""Progress of long jobs. It is silent until a caller, such as the command line, sets a display."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress

_display: ContextVar["Progress | None"] = ContextVar("display", default=None)


@contextmanager
def showing(display: "Progress") -> Iterator[None]:
    """Show every task begun inside this block on a `rich.progress.Progress`."""
    token = _display.set(display)
    try:
        yield
    finally:
        _display.reset(token)


@contextmanager
def task(description: str, total: float | None = None) -> Iterator[Callable[[float], None]]:
    """One step of a job. Call the yielded function with each amount of `total` that gets done."""
    display = _display.get()
    if display is None:
        yield lambda amount: None
        return
    # The display runs only while there is a task, so it never draws over a result.
    display.start()
    task_id = display.add_task(description, total=total)
    try:
        yield lambda amount: display.advance(task_id, amount)
    finally:
        display.remove_task(task_id)
        if not display.tasks:
            display.stop()
