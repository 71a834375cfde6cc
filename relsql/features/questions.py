"""Pose a question to a database: find its rows, their times and their labels."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace

from relsql.errors import UsageError
from relsql.store.catalog import Catalog
from relsql.store.connection import Store
from relsql.tasks.cutoffs import THE_CUTOFF, cutoff_clock, cutoff_time
from relsql.tasks.labels import parse_label, where_sql
from relsql.tasks.leaks import Leaks
from relsql.tasks.listed import Listed
from relsql.tasks.question import Question
from relsql.tasks.task import RowTime, Task


@contextmanager
def posed(store: Store, question: Question, allow=None, *, standalone: bool = False) -> Iterator[Task]:
    """The task. Unless it is `standalone`, it may read temporary tables, which end with this block."""
    with ExitStack() as stack:
        catalog = Catalog.read(store)
        label = parse_label(store, catalog, question.label) if question.label else None
        root = catalog.object_type(question.type) if question.type else label.type
        if label and label.type != root:
            raise UsageError(f"The label {label.text} is about {label.type.name}, not {root.name}.")
        where = where_sql(store, root, question.where)
        time = (
            None
            if question.cutoff is None
            else cutoff_time(store, root, Leaks.of(catalog, label, allow), question.cutoff)
        )
        listed = (
            None if question.rows is None else Listed.of(store, stack, root, question.rows, inline=standalone)
        )
        if listed and "__cutoff" in listed.types:
            time = RowTime("__cutoff", cutoff_clock(root, THE_CUTOFF, listed.types["__cutoff"]))
        if label:
            label = replace(label, where=where)
            where = where if question.all_rows else label.known
        task = Task.of(root, where, label=label, time=time, listed=listed and listed.relation)
        yield replace(
            task,
            repeats=bool(listed and listed.repeats),
            index=("key", "cutoff") if question.by_cutoff else ("key",),
        )
