"""Following links in time. Both compilers of features, and the analyses' hubs, take their hops from here."""

from collections.abc import Collection
from dataclasses import dataclass

from relsql.sql.text import quote
from relsql.store.catalog import Attributed, LinkType
from relsql.store.paths import Hop
from relsql.tasks.clock import Clock, latest


def is_reference(hop: Hop) -> bool:
    """Whether the hop leads from a row to the one thing that it belongs to, as from a line to its order.

    Links with a time of their own are events, however few there are. Where both ends have one link, the
    link's source is the one that refers.
    """
    return hop.to_one and not hop.link.time and (hop.direction == "out" or not hop.reversed().to_one)


@dataclass(frozen=True)
class TimedHop:
    """A hop's links, with the attributes `wanted` of them and of their ends, and their times.

    `end_table` stands in for the table of the hop's end. With `loops`, an object may be linked to itself.
    """

    hop: Hop
    wanted: Collection[tuple[Attributed, str]] = ()
    end_table: str | None = None
    loops: bool = False

    @property
    def source(self) -> str:
        """A FROM clause with `link.x_id` and `link.y_id`, a row for each link."""
        used = dict.fromkeys([*self.wanted, *self._timed])
        own = [f"{quote(name)} AS {_on_link(name)}" for owner, name in used if isinstance(owner, LinkType)]
        links = f"({self.hop.edges(*own, loops=self.loops)}) AS link"
        if len(own) == len(used):
            return links
        return f"{links}\nJOIN {self.end_table or self.hop.end.table} AS y ON y.__id = link.y_id"

    @property
    def times(self) -> list[str]:
        """SQL for the ticks that must all have passed before a link is seen: its own, and its end's."""
        return [self.ticks(*each) for each in self._timed]

    @property
    def moment(self) -> str | None:
        """SQL for the ticks from which a link dates, if the hop is timed."""
        return latest(self.times) if self._timed else None

    @staticmethod
    def column(owner: Attributed, name: str) -> str:
        """SQL for a wanted attribute."""
        return f"link.{_on_link(name)}" if isinstance(owner, LinkType) else f"y.{quote(name)}"

    @classmethod
    def ticks(cls, owner: Attributed, name: str) -> str:
        return Clock.of(owner, name).ticks(cls.column(owner, name))

    @property
    def _timed(self) -> list[tuple[Attributed, str]]:
        return [(owner, owner.time or "") for owner in self.hop.timed_parts]


def _on_link(name: str) -> str:
    """Under its own name, an attribute could clash with `x_id` or `y_id`."""
    return quote(f"link__{name}")
