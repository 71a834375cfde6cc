"""Timed features in linear time: find once when each first came to hold, and compare that with each example.

Past the first link, an example sees just what is earlier than it. A match dates from the latest time in it,
and a feature from its earliest match. So a hub is summarised once, and not once for each of its examples.
"""

from collections.abc import Callable, Sequence

from relsql.features.languages import tree
from relsql.features.languages.examples import Examples
from relsql.features.languages.matches import Matches, joined, numbered
from relsql.features.languages.roles import reads_link, role_edges, varies
from relsql.features.languages.tree import Node, Role, Sensor
from relsql.sql.query import Query
from relsql.sql.text import quote
from relsql.store.catalog import Attributed
from relsql.tasks.clock import NEVER, Clock, latest

# The date of what is untimed: before every example, even one that has no time.
_ALWAYS = str(NEVER)


def dates_suffice(role: Role, depth: int, examples: Examples) -> bool:
    """Whether a role, `depth` links from the example, varies with time alone and stays true once it is.

    That needs binary features and roles="some" too. A hidden label does not matter, since the example's own
    object is not earlier than itself.
    """
    if examples.time_type is None or examples.narrowed or depth == 0 or not varies(role):
        return False
    return all(
        bool(node.route and node.route.hop and not node.route.target)
        if type(node) is Role
        else isinstance(node, Sensor | tree.And | tree.Anything)
        for node in tree.walk(role)
    )


class Earliest:
    """Its rows have `w`, the time from which they hold. `sensor` gives a sensor's rows, whatever the time."""

    def __init__(self, steps: Query, examples: Examples, sensor: Callable[[Sensor], Matches]) -> None:
        self.steps, self.sensor = steps, sensor
        self.now = Clock("", examples.time_type or "").ticks("ex.time")

    def passed(self, alias: str) -> str:
        """The condition that the example `ex` sees one of these rows."""
        return f"({alias}.w = {_ALWAYS} OR {alias}.w < {self.now})"

    def rows(self, node: Node) -> Matches:
        if isinstance(node, Role):
            return self._role(node)
        assert isinstance(node, Sensor) and node.column
        rows, owner = self.sensor(node), node.column.owner
        times = [_ticks(owner, time, f"own.{quote(time)}") for time in node.column.times]
        source = f"FROM {rows.step} AS r" + f" JOIN {owner.table} AS own ON own.__id = r.id" * bool(times)
        return self._step(source, "r.id", rows.codes("r"), times)

    def _role(self, node: Role) -> Matches:
        assert node.route and node.route.hop
        route = node.route
        parts = ((self.rows(p), "m.link" if reads_link(p) else "m.y_id") for p in tree.conjuncts(node.body))
        joins, codes, times = joined(parts)
        times += [_ticks(node.route.hop.link, time, f"m.t{i}") for i, time in enumerate(route.link_times)]
        if route.end_time:
            joins += f" JOIN {route.end.table} AS far ON far.__id = m.y_id"
            times.append(_ticks(route.end, route.end_time, f"far.{quote(route.end_time)}"))
        return self._step(
            f"FROM {self.steps.add('__links', role_edges(node, route.link_times))} AS m{joins}",
            "m.x_id",
            codes,
            times,
        )

    def _step(self, source: str, id: str, codes: Sequence[str], times: Sequence[str]) -> Matches:
        """A match with an unknown time in it has none, and so is seen by no example."""
        columns = ", ".join([f"{id} AS id", *numbered(codes), f"min({latest(times or [_ALWAYS])}) AS w"])
        return Matches(
            self.steps.add("__earliest", f"SELECT {columns} {source} GROUP BY {', '.join([id, *codes])}"),
            len(codes),
        )


def _ticks(owner: Attributed, attribute: str, sql: str) -> str:
    return Clock.of(owner, attribute).ticks(sql)
