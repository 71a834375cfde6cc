"""The task that `Database.task` returns, and how the other methods' arguments become its question."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from html import escape
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from relsql.errors import UsageError
from relsql.store.connection import Store

if TYPE_CHECKING:
    import pyarrow as pa

    from relsql.store.catalog import Catalog
    from relsql.tasks.question import Question
    from relsql.tasks.summary import TaskSummary


@dataclass(frozen=True)
class StatedTask:
    """A question, stated once. Each method that is given it finds its rows in the data as it is then."""

    question: "Question"
    summary: "TaskSummary" = field(compare=False)
    _store: Store | None = field(compare=False)
    # The name of the file that a ready table was read from.
    file_name: str | None = field(default=None, compare=False)

    @classmethod
    def of(cls, store: Store, question: "Question", file_name: str | None = None) -> Self:
        from relsql.features.questions import posed
        from relsql.tasks.summary import TaskSummary

        with posed(store, question) as task:
            return cls(replace(question, type=task.type.name), TaskSummary.of(store, task), store, file_name)

    @property
    def sql(self) -> str:
        """The table of labels as one query, which any DuckDB client can run on the file."""
        from relsql.features.questions import posed

        if self._store is None:
            raise UsageError("A task that was pickled has no database. State it again with db.task.")
        with posed(self._store, self.question, standalone=True) as task:
            return task.label_table

    def __repr__(self) -> str:
        return str(self.summary)

    def _repr_html_(self) -> str:
        rows = "".join(
            f"<tr><td>{'</td><td>'.join(map(escape, row))}</td></tr>" for row in self.summary.table
        )
        sentences = escape(" ".join(self.summary.sentences))
        return f"<p><code>{escape(self.summary.label)}</code></p><p>{sentences}</p><table>{rows}</table>"

    def __deepcopy__(self, memo: dict) -> Self:
        """So that scikit-learn can clone an estimator that holds a task."""
        return self

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_store": None}


def table_question(options: "Question", labels: Any, catalog: "Catalog") -> "Question":
    """The question that a ready table of labels asks."""
    from relsql.load.formats import relbench
    from relsql.load.listed_rows import as_table, named_rows

    if not (isinstance(labels, PathLike) or hasattr(labels, "shape")):
        raise UsageError(f"`label` is text, or a table of labels, not {type(labels).__name__}.")
    if isinstance(labels, PathLike) and (task := relbench.task(Path(labels).expanduser())):
        task.check_hidden(catalog)
        stated = options.of(type=task.type, horizon=task.horizon)
        options = replace(
            options, type=options.type or stated.type, horizon=options.horizon or stated.horizon
        )
        labels = task.rows
    if options.type is None:
        raise UsageError("Say which type the keys in the table of labels belong to: type=... (--type).")
    table = as_table(labels)
    rows = named_rows(table, ["key", "label"], ["key", "cutoff", "label"], what="A table of labels")
    timed = "cutoff" in rows.column_names
    if options.scheduled or (timed and options.cutoff is not None):
        raise UsageError(
            "A table of labels gives its own rows and times. Leave out `at`, `every` and `cutoff`."
        )
    return replace(options, rows=rows, label_name=table.column_names[-1], by_cutoff=timed)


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


def cutoffs_by_key(cutoff: Any) -> "pa.Table | None":
    """The `key` and `cutoff` of each row, if the argument lists them in a frame, a Series or a dict."""
    if not (hasattr(cutoff, "columns") or hasattr(cutoff, "iloc") or isinstance(cutoff, Mapping)):
        return None
    import pyarrow as pa

    from relsql.load.listed_rows import as_table, named_rows
    from relsql.store.frames import to_array

    if isinstance(cutoff, Mapping):
        cutoff = pa.table({"key": to_array(list(cutoff)), "time": to_array(list(cutoff.values()))})
    return named_rows(as_table(cutoff), ("key", "cutoff"), what="A frame of cutoffs")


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
    rows, is_frame = cutoffs_by_key(cutoff), hasattr(cutoff, "columns")
    if rows is not None:
        if keys is not None:
            raise UsageError("A cutoff for each key already names the rows, so leave out `keys`.")
        cutoff = None
    elif keys is not None:
        rows = pa.table({"key": to_array([keys] if isinstance(keys, str | int) else keys)})
    return Question.of(
        type=type, label=label, where=where, cutoff=cutoff, rows=rows, by_cutoff=is_frame, all_rows=True
    )
