"""The rows of the matrix: objects, whole instances or pairs, and what each must not see."""

from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa

from relsql.arguments import listed
from relsql.errors import DataError, UsageError
from relsql.features.languages.options import ExtractionOptions
from relsql.sql.text import quote
from relsql.store.catalog import ObjectType
from relsql.store.connection import Store
from relsql.store.derived import dependents
from relsql.store.stored import key_text
from relsql.tasks.labels import Label, where_sql
from relsql.tasks.leaks import Leaks


@dataclass(frozen=True)
class Examples:
    """`sql` has a row an example: `e` from 0, `id`, `key`, and if they apply `label`, `time` and `other`.

    `first_id` is set where `e` is just `id` less that number. `time_type` is set where examples are timed.
    """

    type: ObjectType
    sql: str
    count: int
    first_id: int | None = None
    time_type: str | None = None
    labelled: bool = False
    leaks: Leaks = field(default_factory=Leaks)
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


def object_examples(
    store: Store, stack: ExitStack, owner: ObjectType, options: ExtractionOptions, label: Label | None
) -> Examples:
    """One example for each object, in the order of loading, or for each of `options.keys`."""
    columns = ["__id AS id", "__key AS key"]
    columns += [f"{label.expression.sql} AS label"] if label else []
    columns += [f"{quote(owner.time)} AS time"] if owner.time else []
    first_id = None
    if options.keys is not None:
        if options.where is not None:
            raise UsageError("Choose the examples with `keys` or with `where`, not both.")
        asked = keyed(store, stack, {"key": (options.keys, owner)})
        count = store.value(f"SELECT count(*) FROM {asked}")
        sql = f"SELECT e, own.* FROM {asked} JOIN ({_select(owner, columns)}) AS own ON own.id = key_id"
    else:
        rows = _select(owner, columns, label.known if label else where_sql(store, owner, options.where))
        [(count, low, high)] = store.rows(f"SELECT count(*), min(id), max(id) FROM ({rows})")
        first_id = low if count and high - low + 1 == count else None
        number = "row_number() OVER (ORDER BY id) - 1" if first_id is None else f"id - {first_id}"
        sql = f"SELECT {number} AS e, * FROM ({rows}) AS own"
    leaks = Leaks(label)
    hidden = [owner.attribute(name).name for name in listed(options.hide)]
    return Examples(
        owner,
        sql,
        count,
        first_id,
        time_type=owner.attribute(owner.time).sql_type if owner.time else None,
        labelled=label is not None,
        leaks=leaks,
        masked=frozenset([*leaks.of_label(owner), *hidden, *dependents(owner, hidden)]),
    )


def keyed(store: Store, stack: ExitStack, keys: dict[str, tuple[Any, ObjectType]], **others: pa.Array) -> str:
    """A table with `e`, the `others`, and for each column of keys `<name>_id`. An unknown key is refused."""
    columns = {name: _array(values) for name, (values, _) in keys.items()} | others
    given = pa.table(columns)
    given = given.append_column("e", pa.arange(0, given.num_rows))
    relation = stack.enter_context(store.registered(given))
    types = store.columns(f"FROM {relation}")
    texts = {name: key_text(f"given.{name}", types[name]) for name in keys}
    joins = " ".join(
        f"LEFT JOIN {owner.table} AS {name}_end ON {name}_end.__key = {texts[name]}"
        for name, (_, owner) in keys.items()
    )
    ids = ", ".join(f"{name}_end.__id AS {name}_id, {texts[name]} AS {name}_text" for name in keys)
    kept = "".join(f", given.{name}" for name in others)
    table = stack.enter_context(store.temporary(f"SELECT e, {ids}{kept} FROM {relation} AS given {joins}"))
    for name, (_, owner) in keys.items():
        for [key] in store.rows(
            f"SELECT {name}_text FROM {table} WHERE {name}_id IS NULL ORDER BY e LIMIT 1"
        ):
            raise DataError(f"No {owner.name} has the key {key!r}.")
    return table


def _array(values: Any) -> pa.Array:
    if isinstance(values, str) or not isinstance(values, Iterable):
        raise UsageError(f"Give keys as a list, not as {values!r}.")
    try:
        array = pa.array(values if hasattr(values, "dtype") else list(values))
    except pa.ArrowException:
        raise UsageError("Keys must be one flat list, all of them text or all numbers.") from None
    if pa.types.is_nested(array.type):
        raise UsageError("Keys must be one flat list. For examples about two objects, use `pairs`.")
    return array.cast(pa.string()) if pa.types.is_null(array.type) else array


def _select(owner: ObjectType, columns: list[str], where: str = "TRUE") -> str:
    return f"SELECT {', '.join(columns)} FROM {owner.table} WHERE {where}"
