"""The rows under study: each an object, perhaps a time, and a label with the time when it is known."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

from relsql.errors import UsageError
from relsql.sql.query import select, when
from relsql.sql.text import quote
from relsql.store.catalog import ObjectType
from relsql.store.stored import composite_key, key_text
from relsql.tasks.clock import NEVER, Clock, latest
from relsql.tasks.labels import Label
from relsql.tasks.leaks import known_at
from relsql.tasks.windows import Window


@dataclass(frozen=True)
class RowTime:
    """Each row's time, as SQL on the row.

    `own` says that it is the time which the type declares. `reads` names the attributes it is written from.
    """

    sql: str
    clock: Clock
    own: bool = False
    reads: tuple[str, ...] = ()

    @classmethod
    def declared(cls, owner: ObjectType) -> "RowTime | None":
        return (
            cls(quote(owner.time), Clock.of(owner, owner.time), True, (owner.time,)) if owner.time else None
        )


@dataclass(frozen=True, kw_only=True)
class Task:
    """What features, extraction and every analysis work on.

    `sql` has a row for each row of the task: its `position`, which is unique and gives the order, and the
    `id` and `key` of its object. With a `time` it also has `cutoff` and, as ticks of the clock, `now`. With
    a `label` it has `label` and, if it is timed too, `known`: the ticks at which the label became known.

    `index` names the columns that tell the rows apart for users, and `repeats` says that an object may have
    several rows. `horizon` is how far the label looks ahead. `left_out` counts rows by why they were dropped.

    Which tables imply a time is judged from the data up to the latest cutoff, or up to the ticks `judged_at`.
    """

    type: ObjectType
    sql: str
    label: Label | None = None
    time: RowTime | None = None
    whole_type: bool = False
    repeats: bool = False
    index: tuple[str, ...] = ("key",)
    horizon: Window | None = None
    judged_at: int | float | None = None
    left_out: Mapping[str, int] = field(default_factory=dict, compare=False)

    @classmethod
    def of(
        cls,
        owner: ObjectType,
        where: str = "TRUE",
        *,
        label: Label | None = None,
        time: RowTime | None = None,
        listed: str | None = None,
        horizon: Window | None = None,
    ) -> "Task":
        """The objects that meet a checked condition, in order of key, each at its own time or at `time`.

        `listed` is a relation of `__key` and `__position`, which then gives the rows and their order. A label
        is known after any `horizon`, and once all that it reads is.
        """
        time = time or RowTime.declared(owner)
        if horizon and not time:
            raise UsageError("A `horizon` counts from each row's time, and these rows have none.")
        if horizon and time:
            time.clock.check_window(horizon)
        columns = [f"{'__position' if listed else '__key'} AS position", "__id AS id", "__key AS key"]
        if time:
            now = f"coalesce({time.clock.ticks(time.sql)}, {NEVER})"
            columns += [f"{time.sql} AS cutoff", f"{now} AS now"]
        if label:
            columns.append(f"{label.expression.sql} AS label")
        if label and time:
            stamps = [Clock.of(owner, at).ticks(quote(at)) for at in known_at(owner, label.expression.reads)]
            columns.append(f"{latest([horizon.edge(now) if horizon else now, *stamps])} AS known")
        source = f"{owner.table} JOIN {listed} AS listed USING (__key)" if listed else owner.table
        sql = select(columns, source, f"WHERE {where}")
        whole = where == "TRUE" and not listed
        return cls(type=owner, sql=sql, label=label, time=time, whole_type=whole, horizon=horizon)

    @classmethod
    def labelled(cls, label: Label) -> "Task":
        """The objects that have a stored label."""
        return cls.of(label.type, label.known, label=label)

    @property
    def clock(self) -> Clock | None:
        return self.time.clock if self.time else None

    @property
    def own_time(self) -> bool:
        """Whether the rows have no cutoff but the time that their type declares, if any."""
        return self.time is None or self.time.own

    @property
    def objects(self) -> str:
        """SQL for the `(id, key)` of each object that has a row."""
        return f"SELECT {'DISTINCT id' if self.repeats else 'id'}, key FROM ({self.sql}) AS task"

    @property
    def label_table(self) -> str:
        """SQL for the columns of `index` and the `label`, in order."""
        return select([*self.index, "label"], f"({self.sql}) AS task", "ORDER BY position")

    @property
    def row_key(self) -> str:
        """SQL on `sql` for the text that users' rows are matched by: the parts of `index`."""
        if self.clock is None or "cutoff" not in self.index:
            return "key"
        return composite_key(["key", key_text("cutoff", self.clock.sql_type)])

    def as_known(self, where: str, reads: Iterable[str]) -> "Task":
        """The rows that meet a checked condition, where what it `reads` is missing until it is known."""
        columns = ["task.position AS __position", "own.__id", "own.__key"]
        for name in (each for each in reads if each in self.type.attributes):
            stamps = (Clock.of(self.type, at).ticks(f"own.{quote(at)}") for at in known_at(self.type, [name]))
            columns.append(
                f"{when([f'{at} <= task.now' for at in stamps], f'own.{quote(name)}')} AS {quote(name)}"
            )
        then = select(columns, f"({self.sql}) AS task JOIN {self.type.table} AS own ON own.__id = task.id")
        return self.only(f"position IN (SELECT __position FROM ({then}) AS seen WHERE {where})")

    def only(self, condition: str) -> "Task":
        """The rows that meet a condition on the columns of `sql`."""
        return replace(self, sql=f"SELECT * FROM ({self.sql}) AS task WHERE {condition}", whole_type=False)
