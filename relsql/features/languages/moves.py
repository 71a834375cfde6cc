"""SQL for following a role, and for what each example may see on the way."""

from collections.abc import Sequence
from dataclasses import dataclass

from relsql.features.languages import tree
from relsql.features.languages.examples import Examples
from relsql.features.languages.steps import Steps
from relsql.features.languages.tree import Node, Role, Sensor
from relsql.sql.text import quote, union_all
from relsql.store.catalog import Attributed
from relsql.store.paths import Hop, Path
from relsql.tasks.clock import seen


@dataclass(frozen=True)
class Place:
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
        isinstance(node, Role) and node.move and node.move.guarded
    ):
        return True
    return any(map(varies, tree.operands(node)))


def reads_link(node: Node) -> bool:
    return isinstance(node, Sensor) and node.on_link


def by_link(role: Role) -> bool:
    """Whether parallel links stay apart, since their attributes matter."""
    return bool(role.move and role.move.weight) or any(map(reads_link, tree.conjuncts(role.body)))


def is_single(role: Role) -> bool:
    """Whether an object has at most one way to follow the role."""
    assert role.move
    return role.move.hop is None or (role.move.hop.to_one and not by_link(role))


def edges(role: Role, times: Sequence[str] = ()) -> str:
    """SQL for the distinct `(x, y)` of a role, with `link` and `w` if links stay apart, and times `t0`, ....

    Unlike a path, a role follows a link from an object to itself: `likes(a, a)` is a fact like any other.
    """
    assert role.move and role.move.hop
    hop, weight = role.move.hop, role.move.weight
    columns = [f"{quote(time)} AS t{i}" for i, time in enumerate(times)]
    if by_link(role):
        columns += ["__id AS link", f"CAST({quote(weight) if weight else 1} AS DOUBLE) AS w"]
    ends = {"out": "__source AS x, __target AS y", "in": "__target AS x, __source AS y"}
    rows = union_all(
        f"SELECT {', '.join([ids, *columns])} FROM {hop.link.table}"
        for direction, ids in ends.items()
        if hop.direction in (direction, "both")
    )
    repeats = hop.direction == "both" or (hop.link.repeats and not by_link(role))
    return f"SELECT DISTINCT * FROM ({rows}) AS links" if repeats else rows


class Mover:
    def __init__(self, steps: Steps, examples: Examples) -> None:
        self.steps, self.examples = steps, examples
        self.table = steps.add(examples.sql)

    @property
    def root(self) -> Place:
        frame = self.steps.add(f"SELECT e, id FROM {self.table}")
        return self._place(self.examples.type, frame, self.examples.depth)

    def follow(self, role: Role, place: Place) -> tuple[str, Place, Place]:
        """A step of `(x, y)`, with `e` if the role varies, and the places of its ends and its links."""
        assert role.move
        hop, depth = role.move.hop, place.depth + 1
        if varies(role):
            moves = self.steps.add(self._guarded(role, place))
            # The second object of a pair is as near as the first.
            depth = depth if hop else self.examples.depth
            ends, links = (
                self.steps.add(f"SELECT DISTINCT e, {c} AS id FROM {moves}") for c in ("y", "link")
            )
            owner = hop.link if hop else role.move.end
            return moves, self._place(role.move.end, ends, depth), self._place(owner, links, depth)
        assert hop
        moves, reached = self.steps.add(edges(role)), None
        if place.ids:
            moves = self.steps.add(f"SELECT * FROM {moves} WHERE x IN (SELECT id FROM {place.ids})")
            reached = self.steps.add(f"SELECT DISTINCT y AS id FROM {moves}")
        return moves, Place(hop.end, "", reached, depth), Place(hop.link, "", None, depth)

    def instance(self, members: Hop) -> str:
        """SQL for `(e, id, n)`: each example's members, and how many it has."""
        return (
            "SELECT ex.e, m.y_id AS id, count(*) OVER (PARTITION BY ex.e) AS n "
            f"FROM {self.table} AS ex JOIN ({Path(members.start, (members,)).ends()}) AS m ON m.x_id = ex.id"
        )

    def _place(self, owner: Attributed, frame: str, depth: int) -> Place:
        ids = self.steps.add(f"SELECT DISTINCT id FROM {frame}") if self.examples.narrowed else None
        return Place(owner, frame, ids, depth)

    def _guarded(self, role: Role, place: Place) -> str:
        assert role.move
        move, depth = role.move, place.depth + 1
        example = f" JOIN {self.table} AS ex ON ex.e = f.e"
        if move.hop is None:
            return f"SELECT f.e, f.id AS x, ex.other AS y FROM {place.frame} AS f{example}"
        links = self.steps.add(edges(role, move.link_times))
        joins = f" JOIN {links} AS m ON m.x = f.id" + example * move.guarded
        conditions = [seen(f"m.t{i}", "ex.time", depth) for i in range(len(move.link_times))]
        if move.end_time:
            joins += f" JOIN {move.end.table} AS far ON far.__id = m.y"
            conditions.append(seen(f"far.{quote(move.end_time)}", "ex.time", depth))
        if move.target:
            # Both ways, since a symmetric relation is often stored twice.
            conditions.append("NOT (m.x = ex.id AND m.y = ex.other OR m.x = ex.other AND m.y = ex.id)")
        return (
            f"SELECT {'DISTINCT ' * bool(move.link_times)}f.e, m.x, m.y{', m.link, m.w' * by_link(role)} "
            f"FROM {place.frame} AS f{joins} WHERE {' AND '.join(conditions) or 'TRUE'}"
        )
