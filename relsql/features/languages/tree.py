"""The plan that both languages share: a tree that says what holds of one object.

`Anything`, `Sensor`, `Role` and `And` are FDL. The other nodes come only from the RGF calculus.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from relsql.errors import UsageError
from relsql.features.syntax import point_at, spell
from relsql.sql.text import literal, quote

if TYPE_CHECKING:
    from relsql.features.languages.resolved import Route, SensorColumn

MAX_DEPTH = 64
# The most sensors, roles and connectives in one type of feature, each a join; and in one AND or OR.
MAX_PARTS = 500
MAX_WIDTH = 64
ROLES = ("some", "all")
OTHER = "other"

# Characters that put a value in quotes, spelt out so that Python's and Arrow's regular expressions agree.
SPACES = "\\x00-\\x20\\x7f-\\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000"
BARE_VALUE = f"[^{SPACES}()'\"]+"

_KEYWORDS = ("NOT", "OR", "SOME", "NEAR", "THROUGH", "EACH")


@dataclass(frozen=True)
class Node:
    """`at` is the text that the node was read from, with the start and end of its token."""

    at: tuple[str, int, int] | None = field(default=None, compare=False, repr=False, kw_only=True)

    @property
    def children(self) -> tuple["Node", ...]:
        return ()

    @property
    def head(self) -> str:
        """What the node's text starts with, after its bracket."""
        raise NotImplementedError

    def rebuilt(self, change: Callable[["Node"], "Node"]) -> "Node":
        """This node with `change` applied to each child."""
        return self

    def error(self, problem: str | Exception) -> UsageError:
        return point_at(*self.at, str(problem)) if self.at else UsageError(str(problem))

    def __str__(self) -> str:
        return f"({' '.join([self.head, *sorted(map(str, self.children))])})" if self.children else self.head


@dataclass(frozen=True)
class Anything(Node):
    head = "*"


@dataclass(frozen=True)
class Other(Node):
    """Holds of the second object of a pair."""

    head = OTHER


@dataclass(frozen=True)
class Computed:
    """How a sensor that is no attribute gets its values: from SQL, or from a function of attributes."""

    expression: str | None = None
    function: Callable[..., Any] | None = None
    reads: tuple[str, ...] = ()


@dataclass(frozen=True)
class Sensor(Node):
    """An attribute of the object or, with `on_link`, of the link that led to it.

    It is ground with a `value`. Otherwise it takes each value in turn (only those `among`, if that is set),
    unless it `exists`, and asks only whether there is one.
    """

    name: str
    value: str | None = None
    on_link: bool = False
    among: tuple[str, ...] | None = None
    exists: bool = False
    computed: Computed | None = None
    column: "SensorColumn | None" = field(default=None, compare=False, repr=False)

    @property
    def is_free(self) -> bool:
        return self.value is None and not self.exists

    @property
    def head(self) -> str:
        name = ("@" if self.on_link else "") + spell_name(self.name)
        return name if self.value is None else f"{name}({spell_value(self.value)})"


@dataclass(frozen=True)
class Automatic(Node):
    """Stands for a sensor on each categorical attribute that is not hidden. Binding replaces it."""

    head = "attributes()"


@dataclass(frozen=True)
class Unary(Node):
    body: Node

    @property
    def children(self) -> tuple[Node, ...]:
        return (self.body,)

    def rebuilt(self, change: Callable[[Node], Node]) -> Node:
        return replace(self, body=change(self.body))


@dataclass(frozen=True)
class Role(Unary):
    """`direction` is None, "in", "out" or "both"."""

    name: str = ""
    direction: str | None = None
    route: "Route | None" = field(default=None, compare=False, repr=False)

    @property
    def head(self) -> str:
        return spell_name(self.name) + (f":{self.direction}" if self.direction else "")


@dataclass(frozen=True)
class SomeMember(Role):
    """Some object of the instance. Where an example is one object, binding removes it."""

    head = "SOME"


@dataclass(frozen=True)
class Each(Role):
    """The role reaches every object of the instance, or else every object of the type that it leads to."""

    @property
    def head(self) -> str:
        return f"EACH {super().head}"


@dataclass(frozen=True)
class Not(Unary):
    head = "NOT"


@dataclass(frozen=True)
class Pool(Unary):
    """Holds where one of `ways` does, and is named after `body`, whose free sensors each way has in order."""

    tag: str
    link: str
    ways: tuple[Node, ...]

    @property
    def head(self) -> str:
        return self.tag

    def rebuilt(self, change: Callable[[Node], Node]) -> Node:
        return replace(self, body=change(self.body), ways=tuple(map(change, self.ways)))


@dataclass(frozen=True)
class Connective(Node):
    parts: tuple[Node, ...]

    @property
    def children(self) -> tuple[Node, ...]:
        return self.parts


@dataclass(frozen=True)
class And(Connective):
    head = "AND"

    def rebuilt(self, change: Callable[[Node], Node]) -> Node:
        return conjunction(map(change, self.parts))


@dataclass(frozen=True)
class Or(Connective):
    head = "OR"

    def rebuilt(self, change: Callable[[Node], Node]) -> Node:
        return disjunction(map(change, self.parts))


def conjuncts(node: Node) -> tuple[Node, ...]:
    return node.parts if isinstance(node, And) else () if isinstance(node, Anything) else (node,)


def conjunction(nodes: Iterable[Node]) -> Node:
    """A flat AND without `*`. Repeats stay: `(AND tag tag)` generates pairs of tags."""
    parts = tuple(part for node in nodes for part in conjuncts(node))
    return And(parts) if len(parts) > 1 else parts[0] if parts else Anything()


def disjunction(nodes: Iterable[Node]) -> Node:
    parts = tuple(
        dict.fromkeys(part for node in nodes for part in (node.parts if isinstance(node, Or) else [node]))
    )
    return Or(parts) if len(parts) > 1 else parts[0]


def negation(node: Node) -> Node:
    return node.body if isinstance(node, Not) else Not(node)


def with_children(node: Node, children: Iterable[Node]) -> Node:
    remaining = iter(children)
    return node.rebuilt(lambda _: next(remaining))


def walk(node: Node) -> Iterator[Node]:
    """The node and all below it, parents first."""
    yield node
    for child in node.children:
        yield from walk(child)


def operands(node: Node) -> tuple[Node, ...]:
    """The nodes that are evaluated to evaluate this one."""
    return node.ways if isinstance(node, Pool) else node.children


def free_sensors(node: Node) -> list[Sensor]:
    """The sensors whose values tell a node's features apart, in the order of the columns of its rows."""
    return [each for each in walk(node) if isinstance(each, Sensor) and each.is_free]


def is_ground(node: Node) -> bool:
    return not free_sensors(node) and Automatic() not in walk(node)


def existential(node: Node) -> Node:
    """The node as a condition: each free sensor asks only for some value."""
    if isinstance(node, Sensor) and node.is_free:
        return replace(node, exists=True)
    return node.rebuilt(existential)


def ordered(node: Node) -> Node:
    """The node with each AND's parts in the order of its text. A pool keeps the order that its ways share."""
    if isinstance(node, Pool):
        return node
    node = node.rebuilt(ordered)
    return replace(node, parts=tuple(sorted(node.parts, key=str))) if isinstance(node, Connective) else node


def shown(node: Node) -> Node:
    """What a feature is named after. That it holds of some member of an instance goes without saying."""
    return node.body if isinstance(node, SomeMember) else node


def shape(node: Node) -> str:
    """The text without values or repeats. Two nodes can generate the same feature only if it is equal."""
    if isinstance(node, Sensor):
        return replace(node, value=None).head
    parts = sorted({shape(child) for child in node.children})
    if isinstance(node, Connective) and len(parts) == 1:
        return parts[0]
    return f"({' '.join([node.head, *parts])})" if parts else node.head


def spell_name(name: str) -> str:
    return quote(name) if name in _KEYWORDS else spell(name, ("and",))


def spell_value(value: str) -> str:
    return value if re.fullmatch(BARE_VALUE, value) else literal(value)


def checked(node: Node) -> Node:
    """The node, unless it has too many parts."""

    def count(node: Node) -> int:
        if (width := len(node.children)) > MAX_WIDTH:
            raise UsageError(f"An {node.head} here has {width:,} parts, and the limit is {MAX_WIDTH}.")
        return 1 + sum(map(count, operands(node)))

    if (parts := count(node)) > MAX_PARTS:
        raise UsageError(f"One type of feature here has {parts:,} parts, and the limit is {MAX_PARTS}.")
    return node


def too_deep(depth: int) -> str:
    return f"This is nested {depth:,} deep, and the limit is {MAX_DEPTH}."
