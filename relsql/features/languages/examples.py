"""The rows of the matrix: the rows of a task, numbered, and what each must not see of itself."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from relsql.arguments import listed
from relsql.errors import UsageError
from relsql.features.languages.options import ExtractionOptions
from relsql.store.catalog import ObjectType
from relsql.store.connection import Store
from relsql.store.derived import dependents
from relsql.tasks.leaks import Leaks
from relsql.tasks.task import Task
from relsql.tasks.visibility import Visibility


@dataclass(frozen=True)
class Examples:
    """`sql` has a row an example: `e` from 0, `id`, the columns `shown`, and perhaps `now` and `other`.

    `first_id` is set where `e` is just `id` less that number. `own_time` is as in `Task`.
    """

    type: ObjectType
    sql: str
    count: int
    shown: tuple[str, ...] = ("key",)
    first_id: int | None = None
    timed: bool = False
    own_time: bool = True
    # Attributes that an example cannot read on its own object, and links hidden between a pair's two ends.
    masked: frozenset[str] = frozenset()
    targets: frozenset[str] = frozenset()
    label_links: frozenset[str] = frozenset()
    other_type: ObjectType | None = None
    # A pair with a time of its own is a row one link away from its first object.
    depth: int = 0

    @property
    def narrowed(self) -> bool:
        """Whether they are few enough that it pays to look only at what they reach."""
        return self.count < self.type.n_objects / 2


def object_examples(store: Store, task: Task, options: ExtractionOptions) -> tuple[Examples, Visibility]:
    """An example for each row of a task. Objects that nobody has put in order come in that of loading."""
    hidden = [task.type.attribute(name).name for name in listed(options.hide)]
    # Whoever hides an attribute on the example means to read it on others, even if it repeats the label.
    telling = Leaks(task.label).of_label(task.type)
    rules = Visibility.of(store, task, [f"{task.type.name}.{n}" for n in hidden if n not in telling] or None)
    rows, first_id = seen_from(rules), None
    [(count, low, high)] = store.rows(f"SELECT count(*), min(id), max(id) FROM ({rows}) AS task")
    by_id = not options.stated and options.question.rows is None
    if by_id and rows == task.sql and count and high - low + 1 == count:
        first_id, number = low, f"id - {low}"
    else:
        loading = "id" if rows == task.sql else "object_id"
        number = f"row_number() OVER (ORDER BY {loading if by_id else 'position'}) - 1"
    examples = Examples(
        rules.root,
        f"SELECT {number} AS e, * FROM ({rows}) AS task",
        count,
        (*task.index, "label") if task.label else task.index,
        first_id,
        timed=task.clock is not None,
        own_time=task.own_time,
        masked=frozenset([*rules.of_label(rules.root), *hidden, *dependents(task.type, hidden)]),
    )
    return examples, rules


def seen_from(rules: Visibility) -> str:
    """The task's rows, in which an object that does not exist yet has an `id` that nothing has."""
    if not (rules.clock and rules.root.time) or rules.sees_itself:
        return rules.task.sql
    return (
        f"SELECT task.* REPLACE (seen.y_id AS id), task.id AS object_id FROM ({rules.task.sql}) AS task "
        f"JOIN ({rules.rows}) AS seen USING (position)"
    )


def key_array(values: Any) -> pa.Array:
    if isinstance(values, str) or not isinstance(values, Iterable):
        raise UsageError(f"Give keys as a list, not as {values!r}.")
    try:
        array = pa.array(values if hasattr(values, "dtype") else list(values))
    except pa.ArrowException:
        raise UsageError("Keys must be one flat list, all of them text or all numbers.") from None
    if pa.types.is_nested(array.type):
        raise UsageError("Keys must be one flat list. For examples about two objects, use `pairs`.")
    return array.cast(pa.string()) if pa.types.is_null(array.type) else array
