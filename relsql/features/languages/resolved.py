"""What binding adds to a tree: the column that a sensor reads, and the route that a role takes."""

from dataclasses import dataclass
from math import inf

from relsql.sql.text import quote
from relsql.store.catalog import Attributed, ObjectType
from relsql.store.paths import Hop
from relsql.store.stored import key_text
from relsql.tasks.clock import Clock, latest


@dataclass(frozen=True)
class Route:
    """Where a role leads. Without a `hop`, it is to the pair's second object.

    A `target` link is hidden between the two ends of a pair. On a `timed` route an example sees only what
    had come about by its time, and a link waits for the times `known_at` of its weight too.
    """

    hop: Hop | None
    end: ObjectType
    weight: str | None = None
    target: bool = False
    timed: bool = False
    known_at: tuple[str, ...] = ()

    @property
    def guarded(self) -> bool:
        """Whether it depends on the example."""
        return self.hop is None or self.target or self.timed


@dataclass(frozen=True)
class SensorColumn:
    """`sql` is the value on a row of `relation`, whose `__id` is that of an object or link of `owner`.

    A `masked` column is hidden on the example's own object. Its `times` must have passed for it to be known.
    """

    name: str
    owner: Attributed
    relation: str
    sql: str
    sql_type: str
    reads: tuple[str, ...] = ()
    most_levels: float = inf
    masked: bool = False
    times: tuple[str, ...] = ()

    @property
    def is_list(self) -> bool:
        return self.sql_type.endswith("]")

    @property
    def known(self) -> str:
        """SQL for the ticks from which the value is known, on the owner's row `own`."""
        return latest([Clock.of(self.owner, time).ticks(f"own.{quote(time)}") for time in self.times])

    @property
    def item_type(self) -> str:
        return self.sql_type.rpartition("[")[0] if self.is_list else self.sql_type

    @property
    def item_text(self) -> str:
        """SQL for one value, called `item`, as text."""
        return "item" if self.item_type == "VARCHAR" else key_text("item", self.item_type)

    @property
    def values(self) -> str:
        """SQL for the distinct `(id, value)`, with each known value as text."""
        value = f"unnest({self.sql})" if self.is_list else self.sql
        return (
            f"SELECT {'DISTINCT ' if self.is_list else ''}id, {self.item_text} AS value "
            f"FROM (SELECT __id AS id, {value} AS item FROM {self.relation}) AS items "
            f"WHERE {self.item_text} IS NOT NULL"
        )
