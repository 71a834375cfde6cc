"""SQL for following a role, and for what each example may see on the way."""

from dataclasses import dataclass, replace

from relsql.features.languages import tree
from relsql.features.languages.examples import Examples
from relsql.features.languages.tree import Node, Role, Sensor
from relsql.sql.query import Query, select, where
from relsql.store.catalog import Attributed
from relsql.store.paths import Hop, Path
from relsql.tasks.clock import latest, seen
from relsql.tasks.hops import TimedHop


@dataclass(frozen=True)
class Reached:
    """Where a node is evaluated: on objects or links of `owner`, `depth` links from the example.

    `frame` is a step with the distinct `(e, id)`: which example reaches what. `ids` is a step with the `id`s
    that any example reaches, or None where it is as cheap to take all.
    """

    owner: Attributed
    frame: str
    ids: str | None
    depth: int


def varies(node: Node) -> bool:
    """Whether what holds of an object depends on the example that asks."""
    if isinstance(node, Sensor):
        return bool(node.column and (node.column.masked or node.column.times))
    if isinstance(node, tree.Other | tree.Each) or (
        isinstance(node, Role) and node.route and node.route.guarded
    ):
        return True
    return any(map(varies, tree.operands(node)))


def reads_link(node: Node) -> bool:
    return isinstance(node, Sensor) and node.on_link


def by_link(role: Role) -> bool:
    """Whether parallel links stay apart, since their attributes matter."""
    return bool(role.route and role.route.weight) or any(map(reads_link, tree.conjuncts(role.body)))


def is_single(role: Role) -> bool:
    """Whether an object has at most one way to follow the role."""
    assert role.route
    return role.route.hop is None or (role.route.hop.to_one and not by_link(role))


def role_edges(role: Role, *, timed: bool = False) -> str:
    """A role's distinct `(x_id, y_id)`, with `link` and `w` if links stay apart.

    With `timed`, a timed route's rows have the `moment` from which they are seen. Unlike a path, a role
    follows a link from an object to itself: `likes(a, a)` is a fact like any other.
    """
    assert role.route and role.route.hop
    route, hop, link = role.route, role.route.hop, role.route.hop.link
    if not (timed := timed and route.timed):
        hop = replace(hop, link=replace(link, time=None), end=replace(hop.end, time=None))
    wanted = filter(None, ["__id", route.weight, *route.known_at] if by_link(role) else [])
    links = TimedHop(hop, [(link, name) for name in wanted], loops=True)
    columns = ["link.x_id", "link.y_id"]
    if by_link(role):
        weight = links.column(link, route.weight) if route.weight else 1
        columns += [f"{links.column(link, '__id')} AS link", f"CAST({weight} AS DOUBLE) AS w"]
    repeats = hop.direction == "both" or (link.repeats and not by_link(role))
    if timed:
        moment = latest([*links.times, *(links.ticks(link, time) for time in route.known_at)])
        columns.append(f"min({moment}) AS moment" if repeats else f"{moment} AS moment")
    return select(columns, links.source, "GROUP BY ALL" if repeats else "")


class RoleWalker:
    def __init__(self, steps: Query, examples: Examples) -> None:
        self.steps, self.examples = steps, examples
        self.table = steps.add("__examples", examples.sql)

    @property
    def root(self) -> Reached:
        frame = self.steps.add("__reached", f"SELECT e, id FROM {self.table}")
        return self._place(self.examples.type, frame, self.examples.depth)

    def follow(self, role: Role, place: Reached) -> tuple[str, Reached, Reached]:
        """A step of `(x_id, y_id)`, with `e` if the role varies, and the places of its ends and its links."""
        assert role.route
        hop, depth = role.route.hop, place.depth + 1
        if varies(role):
            followed = self.steps.add("__followed", self._guarded(role, place))
            # The second object of a pair is as near as the first.
            depth = depth if hop else self.examples.depth
            ends, links = (
                self.steps.add("__reached", f"SELECT DISTINCT e, {c} AS id FROM {followed}")
                for c in ("y_id", "link")
            )
            owner = hop.link if hop else role.route.end
            return followed, self._place(role.route.end, ends, depth), self._place(owner, links, depth)
        assert hop
        followed, reached = self.steps.add("__links", role_edges(role)), None
        if place.ids:
            followed = self.steps.add(
                "__followed", f"SELECT * FROM {followed} WHERE x_id IN (SELECT id FROM {place.ids})"
            )
            reached = self.steps.add("__ids", f"SELECT DISTINCT y_id AS id FROM {followed}")
        return followed, Reached(hop.end, "", reached, depth), Reached(hop.link, "", None, depth)

    def instance(self, members: Hop) -> str:
        """SQL for `(e, id, n)`: each example's members, and how many it has."""
        return (
            "SELECT ex.e, m.y_id AS id, count(*) OVER (PARTITION BY ex.e) AS n "
            f"FROM {self.table} AS ex JOIN ({Path(members.start, (members,)).ends()}) AS m ON m.x_id = ex.id"
        )

    def _place(self, owner: Attributed, frame: str, depth: int) -> Reached:
        ids = self.steps.add("__ids", f"SELECT DISTINCT id FROM {frame}") if self.examples.narrowed else None
        return Reached(owner, frame, ids, depth)

    def _guarded(self, role: Role, place: Reached) -> str:
        assert role.route
        route, depth = role.route, place.depth + 1
        example = f"JOIN {self.table} AS ex ON ex.e = f.e"
        if route.hop is None:
            return f"SELECT f.e, f.id AS x_id, ex.other AS y_id FROM {place.frame} AS f {example}"
        conditions = [seen("m.moment", "ex.now", depth)] if route.timed else []
        if route.target:
            # Both ways, since a symmetric relation is often stored twice.
            conditions.append(
                "NOT (m.x_id = ex.id AND m.y_id = ex.other OR m.x_id = ex.other AND m.y_id = ex.id)"
            )
        links = self.steps.add("__links", role_edges(role, timed=True))
        source = f"{place.frame} AS f JOIN {links} AS m ON m.x_id = f.id"
        columns = ["f.e, m.x_id, m.y_id", *(["m.link, m.w"] if by_link(role) else [])]
        return select(columns, source, example if route.guarded else "", where(conditions))
