"""Relational generation functions (section 4): objects that compose, and unfold into trees of the plan.

An RGF is evaluated on the objects in focus: at first the example's own object, or all of its members. A
`Focus` says so for one tree: it turns "this holds of an object" into "this holds of some object in focus".
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import islice, product
from math import prod
from typing import Any

from relsql.errors import UsageError
from relsql.features.languages import tree
from relsql.features.languages.parser import parse_role
from relsql.features.languages.tree import MAX_DEPTH, And, Node, Pool, Role, Sensor, conjunction

# The most types of feature, each a query, that one request may unfold into.
MAX_TEMPLATES = 10_000

Focus = Callable[[Node], Node]


def itself(node: Node) -> Node:
    """The focus on a single object."""
    return node


class RGF:
    """A type of feature. Combine with `&`, `|`, `~` and `+` (the features of both), and pass to `db.extract`.

    A formula of the language R is an RGF with one feature, itself.
    """

    def __init__(self, *operands: "RGF", hops: int = 1) -> None:
        for operand in operands:
            if not isinstance(operand, RGF):
                raise UsageError(f"{operand!r} is no RGF. Make one with rgf.sensor or rgf.from_fdl.")
        self.operands = operands
        self.depth: int = hops + max((operand.depth for operand in operands), default=-1)
        if self.depth > MAX_DEPTH:
            raise UsageError(tree.too_deep(self.depth))

    def templates(self, focus: Focus) -> list[Node]:
        """The trees whose features are this RGF's."""
        raise NotImplementedError

    def __repr__(self) -> str:
        shown = [str(node) for node in self.templates(itself)]
        return f"<RGF {' + '.join(shown[:8])}{f' and {len(shown) - 8:,} more' if len(shown) > 8 else ''}>"

    def __bool__(self) -> bool:
        raise UsageError("Combine RGFs with &, | and ~, not with `and`, `or` and `not`.")

    def __and__(self, other: "RGF") -> "RGF":
        return _Conjunction(*_flat(_Conjunction, self, other))

    def __or__(self, other: "RGF") -> "RGF":
        return _Disjunction(*_flat(_Disjunction, _conditioned(self, "|"), _conditioned(other, "|")))

    def __invert__(self) -> "RGF":
        return _Negation(_conditioned(self, "~"))

    def __add__(self, other: "RGF") -> "RGF":
        return Union(*_flat(Union, self, other))

    def given(self, *formulae: Any) -> "RGF":
        """Conditioning (Definition 4.8): of this RGF's features, only these formulae."""
        kept = Union(*formulae)
        ranges = self.templates(tree.SomeMember)
        for formula in formulae:
            for node in formula.templates(tree.SomeMember):
                if not tree.is_ground(node) or not any(_generates(each, node) for each in ranges):
                    raise UsageError(f"{formula!r} is not a formula in the range of {self!r}.")
        return kept

    def focus(self, *steps: "str | RGF") -> "RGF":
        """Focus (Definition 4.11) on what these steps leave: a link moves the focus, a formula narrows it."""
        focused = self
        for step in reversed(steps):
            focused = _Narrowed(step, focused) if isinstance(step, RGF) else _Moved(focused, step, 1)
        return focused

    def window(self, link: str, first: int, last: int) -> "RGF":
        """The features at each offset from `first` to `last` along a link, told apart by their offset."""
        return Union(*(_Moved(self, link, offset) for offset in _offsets(first, last)))

    def near(self, link: str, radius: int) -> "RGF":
        """Focus on all objects within `radius` steps forward or back. Features do not say how far."""
        return _Near(self, link, radius)


class Tree(RGF):
    """What one tree of the plan generates on the objects in focus."""

    def __init__(self, node: Node) -> None:
        super().__init__()
        self.node = node

    def templates(self, focus: Focus) -> list[Node]:
        return [focus(self.node)]


class Union(RGF):
    def templates(self, focus: Focus) -> list[Node]:
        return bounded(node for operand in self.operands for node in operand.templates(focus))


class Colloc(RGF):
    """Chains (Definition 4.12) that start at an object in focus. Made by `colloc`."""

    def __init__(self, link: str, *operands: RGF) -> None:
        super().__init__(*operands, hops=len(operands))
        self.link = link
        if not operands:
            raise UsageError("colloc needs a link and at least one RGF.")

    def templates(self, focus: Focus) -> list[Node]:
        return [focus(self.chain(nodes, 0)) for nodes in _combinations(self.operands, itself)]

    def chain(self, nodes: Sequence[Node], position: int) -> Node:
        """The chain as it looks from its object at `position`. Sensors keep their order."""
        before: list[Node] = []
        after: list[Node] = []
        for node in nodes[:position]:
            before = [along(self.link, -1, conjunction([*before, node]))]
        for node in reversed(nodes[position + 1 :]):
            after = [along(self.link, 1, conjunction([node, *after]))]
        return conjunction([*before, nodes[position], *after])

    def containing(self, *, positions: bool = False) -> RGF:
        """The chains that contain the object in focus. With `positions`, features say where in the chain."""
        return _Containing(self, positions)


class _Containing(RGF):
    def __init__(self, chains: Colloc, positions: bool) -> None:
        super().__init__(chains)
        self.chains, self.positions = chains, positions

    def templates(self, focus: Focus) -> list[Node]:
        found: list[Node] = []
        for nodes in _combinations(self.chains.operands, itself):
            ways = tuple(self.chains.chain(nodes, position) for position in range(len(nodes)))
            pooled = Pool(ways[0], "THROUGH", self.chains.link, ways)
            found += ways if self.positions or len(ways) == 1 else [pooled]
        return bounded(map(focus, found))


class _Conjunction(RGF):
    def templates(self, focus: Focus) -> list[Node]:
        return [conjunction(nodes) for nodes in _combinations(self.operands, focus)]


class _Disjunction(RGF):
    def templates(self, focus: Focus) -> list[Node]:
        return [tree.disjunction(nodes) for nodes in _combinations(self.operands, focus, grounded)]


class _Negation(RGF):
    def templates(self, focus: Focus) -> list[Node]:
        return [tree.negation(node) for [node] in _combinations(self.operands, focus, grounded)]


class _Moved(RGF):
    def __init__(self, operand: RGF, link: str, offset: int) -> None:
        super().__init__(operand, hops=max(1, abs(offset)))
        self.link, self.offset = link, offset

    def templates(self, focus: Focus) -> list[Node]:
        return self.operands[0].templates(lambda node: focus(along(self.link, self.offset, node)))


class _Narrowed(RGF):
    def templates(self, focus: Focus) -> list[Node]:
        def narrowed(condition: Node) -> Focus:
            return lambda node: focus(conjunction([condition, node]))

        conditions, operand = self.operands
        return bounded(n for each in conditions.templates(itself) for n in operand.templates(narrowed(each)))


class _Near(RGF):
    def __init__(self, operand: RGF, link: str, radius: int) -> None:
        super().__init__(operand, hops=max(1, radius))
        name, direction = parse_role(link)
        undirected = direction == "both"
        self.link = link
        self.offsets = _offsets(0 if undirected else -radius, radius)
        self.tag = f"NEAR {tree.spell_name(name)}{':both' if undirected else ''} {radius}"

    def templates(self, focus: Focus) -> list[Node]:
        def pooled(node: Node) -> Node:
            ways = tuple(along(self.link, offset, node) for offset in self.offsets)
            return focus(tree.checked(Pool(node, self.tag, self.link, ways)))

        return self.operands[0].templates(pooled)


def along(link: str, offset: int, node: Node) -> Node:
    """`node`, said of what lies `offset` steps along a link. A negative offset goes against it."""
    if not isinstance(link, str):
        raise UsageError(f"A link is named by text, such as 'next' or 'next:in', not by {link!r}.")
    name, direction = parse_role(link)
    if offset < 0:
        direction = {"in": None, "both": "both"}.get(direction or "", "in")
    for _ in range(abs(offset)):
        node = Role(node, name, direction)
    return node


def grounded(node: Node) -> list[Node]:
    """A tree for each way to bind the conditioned sensors."""
    sensors = [sensor for sensor in tree.free_sensors(node) if sensor.among]
    _check_count(prod(len(sensor.among or ()) for sensor in sensors))

    def filled(node: Node, values: list[str]) -> Node:
        if isinstance(node, Sensor) and node.among:
            return replace(node, value=values.pop(0), among=None)
        if isinstance(node, Pool):
            ways = tuple(filled(way, list(values)) for way in node.ways)
            return replace(node, ways=ways, body=filled(node.body, values))
        return node.rebuilt(lambda child: filled(child, values))

    return [filled(node, list(values)) for values in product(*(sensor.among or () for sensor in sensors))]


def bounded(nodes: Iterable[Node]) -> list[Node]:
    found = list(islice(map(tree.checked, nodes), MAX_TEMPLATES + 1))
    _check_count(len(found))
    return found


def _check_count(count: int) -> None:
    if count > MAX_TEMPLATES:
        raise UsageError(
            f"This unfolds into at least {count:,} types of feature, and the limit is {MAX_TEMPLATES:,}."
        )


def _combinations(
    operands: Sequence[RGF], focus: Focus, unfold: Callable[[Node], list[Node]] = lambda node: [node]
) -> Iterable[tuple[Node, ...]]:
    choices = [bounded(each for node in r.templates(focus) for each in unfold(node)) for r in operands]
    _check_count(prod(map(len, choices)))
    return product(*choices)


def _conditioned(operand: RGF, operator: str) -> RGF:
    for node in Union(operand).templates(itself):
        if tree.Automatic() in tree.walk(node) or any(s.among is None for s in tree.free_sensors(node)):
            raise UsageError(
                f"{operator} needs named formulae, and {node} stands for any number of them. "
                "Condition it first, as in sensor('word').given('the', 'a')."
            )
    return operand


def _flat(kind: type[RGF], *operands: RGF) -> list[RGF]:
    return [part for each in operands for part in (each.operands if type(each) is kind else [each])]


def _offsets(first: int, last: int) -> range:
    if not (isinstance(first, int) and isinstance(last, int) and first <= last):
        raise UsageError(f"Offsets run from a whole number up to another, not from {first!r} to {last!r}.")
    return range(first, last + 1)


def _generates(template: Node, formula: Node) -> bool:
    """Whether the formula is the template with its free sensors bound."""
    if isinstance(formula, Sensor) and formula.value is not None:
        if isinstance(template, Sensor) and template.is_free:
            allowed = template.among is None or formula.value in template.among
            return allowed and replace(template, value=formula.value, among=None) == formula
        return template in (formula, tree.Automatic())
    if isinstance(template, And):
        wanted = tree.conjuncts(formula)
        fits = [[_generates(part, each) for each in wanted] for part in template.parts]
        return len(wanted) <= len(fits) and all(map(any, fits)) and all(map(any, zip(*fits, strict=True)))
    same = template.head == formula.head and len(template.children) == len(formula.children)
    return same and all(map(_generates, template.children, formula.children))
