"""What binding adds to a tree: the column that a sensor reads, and the route that a role takes."""

from dataclasses import dataclass
from math import inf

from relsql.store.catalog import Attributed, ObjectType
from relsql.store.paths import Hop
from relsql.store.stored import key_text


@dataclass(frozen=True)
class Route:
    """Where a role leads. Without a `hop`, it is to the pair's second object.

    A `target` link is hidden between the two ends of a pair. `link_times` and `end_time` are the columns, of
    the link and of its far end, that must have passed for a timed example to see them.
    """

    hop: Hop | None
    end: ObjectType
    weight: str | None = None
    target: bool = False
    link_times: tuple[str, ...] = ()
    end_time: str | None = None

    @property
    def guarded(self) -> bool:
        """Whether it depends on the example."""
        return self.hop is None or self.target or bool(self.link_times or self.end_time)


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
