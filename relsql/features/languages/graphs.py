"""Concept graphs (Definition 5.3) and subsumption (Theorem 5.5). Neither needs a database."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any, NamedTuple

from relsql.arguments import Names, listed
from relsql.errors import UsageError, one_of
from relsql.features.languages.parser import parse, parse_role, role_text
from relsql.features.languages.tree import ROLES, Node, Role, Sensor, conjuncts

_REVERSE = {"out": "in", "in": "out", "both": "both"}


class Edge(NamedTuple):
    """`sensors` are on the link itself, as in `@order(2)`."""

    source: Hashable
    role: str
    target: Hashable
    sensors: tuple[str, ...] = ()


@dataclass(frozen=True, init=False)
class ConceptGraph:
    """A rooted graph with sensors on its nodes and roles on its edges. It may have cycles.

    >>> ring = ConceptGraph("a", {"a": ["colour(red)"]}, [("a", "next", "b"), ("b", "next", "a")])
    >>> subsumes("(next (next colour))", ring)
    True
    """

    root: Hashable
    labels: Mapping[Hashable, tuple[str, ...]]
    edges: tuple[Edge, ...]

    def __init__(
        self, root: Hashable, labels: Mapping[Any, Names] | None = None, edges: Iterable[Sequence] = ()
    ) -> None:
        edges = list(edges)
        if wrong := [edge for edge in edges if len(edge) not in (3, 4) or not isinstance(edge[1], str)]:
            raise UsageError(f"An edge is (source, role, target), not {wrong[0]!r}.")
        object.__setattr__(self, "root", root)
        object.__setattr__(self, "labels", {node: tuple(listed(s)) for node, s in (labels or {}).items()})
        given = (Edge(*edge) for edge in edges)
        object.__setattr__(self, "edges", tuple(e._replace(sensors=tuple(listed(e.sensors))) for e in given))


def concept_graph(description: str | Node) -> ConceptGraph:
    """The tree that is equivalent to a description (Theorem 5.4). Its nodes are numbered from the root, 0."""
    numbers, labels, edges = count(), {}, []

    def add(node: Node) -> int:
        number = next(numbers)
        labels[number] = [str(sensor) for sensor in _sensors(node)]
        for role in _roles(node):
            on_link = [str(sensor) for sensor in _sensors(role.body, on_link=True)]
            edges.append((number, role_text(role), add(role.body), on_link))
        return number

    return ConceptGraph(add(_description(description)), labels, edges)


def subsumes(a: str | Node, b: str | Node | ConceptGraph, *, roles: str = "some") -> bool:
    """Whether description `a` covers all that `b` does, in every database. `b` may be a concept graph.

    With `roles="some"`, `(r D)` says that some filler is a D; with "all", that every filler is. Both take
    polynomial time, and both know that `r:in` undoes `r`.

    >>> subsumes("(father age)", "(AND name (father age(70)))")
    True
    >>> [subsumes("(r (AND a b))", "(AND (r a) (r b))", roles=roles) for roles in ("some", "all")]
    [False, True]
    """
    one_of("reading of roles", roles, ROLES)
    graph = _Index(b if isinstance(b, ConceptGraph) else concept_graph(b))
    if roles == "some":
        return graph.root in graph.matches(_description(a))
    return all(graph.forces(path, sensor) for path, sensor in _demands(_description(a), ()))


class _Arc(NamedTuple):
    direction: str
    end: Hashable
    sensors: Sequence[Sensor]


class _Index:
    """A graph arranged for look-up. As in the database, names ignore letter case."""

    def __init__(self, graph: ConceptGraph) -> None:
        self.root = graph.root
        self.nodes = {graph.root, *graph.labels, *(end for e in graph.edges for end in (e.source, e.target))}
        self.labels = {node: [_sensor(text) for text in graph.labels.get(node, ())] for node in self.nodes}
        self.forward: dict[tuple[Hashable, str], list[_Arc]] = defaultdict(list)
        self.backward: dict[tuple[Hashable, str], list[_Arc]] = defaultdict(list)
        for edge in graph.edges:
            (name, direction), sensors = parse_role(edge.role), [_sensor(text) for text in edge.sensors]
            way = direction or "out"
            self.forward[edge.source, name.lower()].append(_Arc(way, edge.target, sensors))
            self.backward[edge.target, name.lower()].append(_Arc(_REVERSE[way], edge.source, sensors))

    def matches(self, node: Node) -> set[Hashable]:
        """Under "some": the nodes onto which the description's tree can be mapped."""
        found = {n for n in self.nodes if all(_implied(s, self.labels[n]) for s in _sensors(node))}
        for role in _roles(node):
            ends, name = self.matches(role.body), role.name.lower()
            found = {
                n
                for n in found
                for arc in (*self.forward[n, name], *self.backward[n, name])
                if arc.end in ends
                and _way(role) in (arc.direction, "both")
                and all(_implied(sensor, arc.sensors) for sensor in _sensors(role.body, on_link=True))
            }
        return found

    def forces(self, path: tuple[Role, ...], sensor: Sensor) -> bool:
        """Under "all": whether the graph, laid along a bare chain of these roles, puts the sensor at its end.

        That chain, with the sensor everywhere but at its end, is the only counter-example to try.
        """
        seen = {(self.root, 0)}
        pending = list(seen)
        while pending:
            node, position = pending.pop()
            if position == len(path) and not sensor.on_link and _implied(sensor, self.labels[node]):
                return True
            for arc, reached in self._moves(node, path, position):
                if max(position, reached) == len(path) and _implied(sensor, arc.sensors):
                    return True
                if (arc.end, reached) not in seen:
                    seen.add((arc.end, reached))
                    pending.append((arc.end, reached))
        return False

    def _moves(self, node: Hashable, path: tuple[Role, ...], position: int) -> Iterator[tuple[_Arc, int]]:
        ahead = [(path[position], _way(path[position]), position + 1)] if position < len(path) else []
        behind = [(path[position - 1], _REVERSE[_way(path[position - 1])], position - 1)] if position else []
        for role, way, reached in ahead + behind:
            for arc in self.forward[node, role.name.lower()]:
                if arc.direction in (way, "both"):
                    yield arc, reached


def _demands(node: Node, path: tuple[Role, ...]) -> Iterator[tuple[tuple[Role, ...], Sensor]]:
    """Each sensor, with the roles that lead to it. Under "all" a description says no more than these."""
    for part in conjuncts(node):
        if isinstance(part, Role):
            yield from _demands(part.body, (*path, part))
        elif isinstance(part, Sensor):
            yield path, part


def _implied(sensor: Sensor, known: Iterable[Sensor]) -> bool:
    return any(
        (each.name.lower(), each.on_link) == (sensor.name.lower(), sensor.on_link)
        and sensor.value in (None, each.value)
        for each in known
    )


def _description(description: str | Node) -> Node:
    node = description if isinstance(description, Node) else parse(description)
    for sensor in _sensors(node, on_link=True):
        raise sensor.error(f"{sensor} reads a link, so it must stand inside a role.")
    return node


def _sensor(text: str) -> Sensor:
    if not isinstance(node := parse(text), Sensor):
        raise UsageError(f"A label in a concept graph is a sensor, such as age or age(37), not {text!r}.")
    return node


def _sensors(node: Node, on_link: bool = False) -> list[Sensor]:
    return [part for part in conjuncts(node) if isinstance(part, Sensor) and part.on_link == on_link]


def _roles(node: Node) -> list[Role]:
    return [part for part in conjuncts(node) if isinstance(part, Role)]


def _way(role: Role) -> str:
    return role.direction or "out"
