"""Timed features in linear time: find once when each first came to hold, and compare that with each example.

Past the first link, an example sees just what is earlier than it. A match dates from the latest time in it,
and a feature from its earliest match. So a hub is summarised once, and not once for each of its examples.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from relsql.features.languages import tree
from relsql.features.languages.examples import Examples
from relsql.features.languages.matches import Matches, joined, numbered
from relsql.features.languages.roles import reads_link, role_edges, varies
from relsql.features.languages.tree import Node, Role, Sensor
from relsql.sql.query import Query
from relsql.tasks.clock import NEVER, latest, seen

# The date of what is untimed: before every example, even one that has no time.
_ALWAYS = str(NEVER)
# The condition that the example `ex` sees the row `r` of `Earliest`.
PASSED = f"(r.w = {_ALWAYS} OR {seen('r.w', 'ex.now', 2)})"


def dates_suffice(role: Role, depth: int, examples: Examples) -> bool:
    """Whether a role, `depth` links from the example, varies with time alone and stays true once it is.

    That needs binary features and roles="some" too. A hidden label does not matter to an example that has its
    object's own time, since the object is not earlier than itself.
    """

    def dated(node: Node) -> bool:
        if type(node) is Role:
            return bool(node.route and node.route.hop and not node.route.target)
        if isinstance(node, Sensor):
            return examples.own_time or not (node.column and node.column.masked)
        return isinstance(node, tree.And | tree.Anything)

    return (
        examples.timed
        and not examples.narrowed
        and depth > 0
        and varies(role)
        and all(map(dated, tree.walk(role)))
    )


@dataclass(frozen=True)
class Earliest:
    """Its rows have `w`, the time from which they hold. `sensor` gives a sensor's rows, whatever the time."""

    steps: Query
    sensor: Callable[[Sensor], Matches]

    def rows(self, node: Node) -> Matches:
        if isinstance(node, Role):
            return self._role(node)
        assert isinstance(node, Sensor) and node.column
        rows, column = self.sensor(node), node.column
        own = f" JOIN {column.owner.table} AS own ON own.__id = r.id" if column.times else ""
        return self._step(f"{rows.step} AS r{own}", "r.id", rows.codes("r"), [column.known] if own else [])

    def _role(self, node: Role) -> Matches:
        assert node.route
        parts = ((self.rows(p), "m.link" if reads_link(p) else "m.y_id") for p in tree.conjuncts(node.body))
        joins, codes, times = joined(parts)
        times += ["m.moment"] if node.route.timed else []
        links = self.steps.add("__links", role_edges(node, timed=True))
        return self._step(f"{links} AS m{joins}", "m.x_id", codes, times)

    def _step(self, source: str, id: str, codes: Sequence[str], times: Sequence[str]) -> Matches:
        """A match with an unknown time in it has none, and so is seen by no example."""
        columns = [f"{id} AS id", *numbered(codes), f"min({latest(times or [_ALWAYS])}) AS w"]
        return Matches(self.steps.select("__earliest", columns, source, "GROUP BY ALL"), len(codes))
