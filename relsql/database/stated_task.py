"""The task that `Database.task` returns, and how the other methods' arguments become its question."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from relsql.errors import UsageError
from relsql.store.connection import Store

if TYPE_CHECKING:
    from relsql.tasks.question import Question


@dataclass(frozen=True)
class StatedTask:
    """A question, stated once. Each method that is given it finds its rows in the data as it is then."""

    question: "Question"
    _store: Store = field(compare=False)


def label_question(label: "str | StatedTask", where: str | None = None) -> "Question":
    """A label that is given as text is a task with default options."""
    from relsql.tasks.question import Question

    if not isinstance(label, StatedTask):
        if not isinstance(label, str):
            raise UsageError(
                f"`label` is text such as 'movie.receipts', or a task, not {type(label).__name__}. For "
                "labels that are not stored, use db.task(frame, type=...)."
            )
        return Question.of(label=label, where=where)
    if where is not None:
        raise UsageError("A task already says which rows it has. Give `where` to db.task instead.")
    return label.question


def rows_question(type: Any, label: Any, where: Any, keys: Any, cutoff: Any) -> "Question":
    """The rows that the arguments of `Database.features` ask for."""
    import pyarrow as pa

    from relsql.store.frames import to_array
    from relsql.tasks.question import Question

    if tasks := [each for each in (type, label) if isinstance(each, StatedTask)]:
        others = {"label": None if label is tasks[0] else label, "keys": keys, "cutoff": cutoff}
        if extra := [name for name, given in others.items() if given is not None]:
            raise UsageError(f"A task already gives the rows and their label, so leave out `{extra[0]}`.")
        question = label_question(tasks[0], where)
        return question if type is tasks[0] else replace(question, type=type)
    if label is not None:
        label_question(label)
    rows, is_frame = None, hasattr(cutoff, "columns")
    if is_frame or hasattr(cutoff, "iloc") or isinstance(cutoff, Mapping):
        from relsql.load.listed_rows import as_table, named_rows

        if keys is not None:
            raise UsageError("A cutoff for each key already names the rows, so leave out `keys`.")
        if isinstance(cutoff, Mapping):
            cutoff = pa.table({"key": to_array(list(cutoff)), "time": to_array(list(cutoff.values()))})
        rows, cutoff = named_rows(as_table(cutoff), ("key", "cutoff"), what="A frame of cutoffs"), None
    elif keys is not None:
        rows = pa.table({"key": to_array([keys] if isinstance(keys, str | int) else keys)})
    return Question.of(
        type=type, label=label, where=where, cutoff=cutoff, rows=rows, by_cutoff=is_frame, all_rows=True
    )
