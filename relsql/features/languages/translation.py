"""The mapping between the two languages (section 6), and from either to trees of the plan."""

from collections.abc import Iterable
from functools import reduce
from operator import and_
from typing import TypeAlias

from relsql.errors import UsageError
from relsql.features.languages import calculus, sensors, tree
from relsql.features.languages.calculus import RGF
from relsql.features.languages.parser import parse, role_text
from relsql.features.languages.tree import And, Node, Role, Sensor, SomeMember

Generator: TypeAlias = str | Node | RGF
Generators: TypeAlias = Generator | Iterable[Generator]

_NO_COUNTERPART = {
    tree.Not: "negation (which EVERY needs too)",
    tree.Or: "disjunction",
    tree.Each: "a role that must reach every object",
    tree.Pool: "features that forget their position; use window(...) or containing(positions=True)",
    tree.Automatic: "a wildcard over attributes; name each sensor",
    SomeMember: "a conjunction over separate members of an instance; use together(...)",
}


def templates(generators: Generators) -> list[Node]:
    """The trees of one generator or several, each about the example's members."""
    several = isinstance(generators, Iterable) and not isinstance(generators, str)
    given = list(generators) if several else [generators]  # type: ignore[arg-type]
    if not given:
        raise UsageError("Give at least one description or RGF.")
    return calculus.bounded(node for generator in given for node in _templates(generator))


def _templates(generator: object) -> list[Node]:
    if isinstance(generator, RGF):
        return generator.templates(SomeMember)
    if isinstance(generator, str | Node):
        return [SomeMember(parse(generator) if isinstance(generator, str) else generator)]
    raise UsageError(f"{generator!r} is neither a description nor an RGF.")


def from_fdl(description: str | Node) -> RGF:
    """The RGF that generates the same features as a description, under the same names.

    A role is a chain of two objects, and AND is `&` on one object.
    """
    match parse(description) if isinstance(description, str) else description:
        case Sensor() as node:
            basic = sensors.AttributeSensor(Sensor(node.name, on_link=node.on_link, at=node.at))
            return basic if node.value is None else basic(node.value)
        case Role() as node:
            return calculus.Colloc(role_text(node), sensors.anything, from_fdl(node.body))
        case And(parts):
            return sensors.together(reduce(and_, map(from_fdl, parts)))
    return sensors.anything


def to_fdl(rgf: RGF, *, within: bool = False) -> list[str]:
    """The descriptions that together generate an RGF's features. What FDL cannot say is refused.

    Set `within` if the examples are whole instances, where `&` may join different members.

    >>> to_fdl(sensors.sensor("word").window("next", -1, 1))
    ['(next:in word)', 'word', '(next word)']
    """
    found = []
    for node in calculus.Union(rgf).templates(SomeMember if within else calculus.itself):
        body = tree.shown(node)
        for part in tree.walk(body):
            if reason := _NO_COUNTERPART.get(type(part)) or _sensor_problem(part):
                raise UsageError(f"{part} has no counterpart in FDL, which lacks {reason}.")
        found += calculus.grounded(body)
    return list(dict.fromkeys(map(str, found)))


def _sensor_problem(node: Node) -> str | None:
    if isinstance(node, Sensor) and node.computed:
        return "computed sensors; store the value with db.derive, and name that attribute"
    if isinstance(node, Sensor) and node.exists:
        return "a generator for 'has some value': there, a bare sensor generates each value"
    return None
