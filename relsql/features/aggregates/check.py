"""The second step: a parse tree to a checked tree. Every refusal points at its token."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from lark import Token, Tree

from relsql.errors import UsageError
from relsql.features import syntax
from relsql.features.aggregates import grammar, sorts
from relsql.features.aggregates.registered import registered
from relsql.features.aggregates.sorts import described
from relsql.features.aggregates.tree import (
    Aggregate,
    Apply,
    Cutoff,
    Feature,
    Number,
    Operation,
    Read,
    Step,
    key_of,
)
from relsql.store.catalog import Attributed, LinkType, ObjectType, find
from relsql.store.paths import follow
from relsql.tasks.clock import Clock
from relsql.tasks.visibility import Visibility
from relsql.tasks.windows import Window, read_window

MAX_DEPTH = 12
MAX_NESTING = 40

_OPERATORS = {"==": "=", "<>": "!="}


def checked(rules: Visibility, text: str) -> Feature:
    """The feature that `text` names, for the rows' objects."""
    # A bare attribute needs no quotes, whatever is in its name.
    source = syntax.spell(text) if text in rules.root.attributes else text
    return _Checker(rules, source).value(grammar.parse(source, registered(rules.store)), _Scope(rules.root))


@dataclass(frozen=True)
class _Scope:
    """Whose attributes a name means, and whose after @; how far from the row, and how deep in brackets."""

    owner: Attributed
    link: LinkType | None = None
    depth: int = 0
    nesting: int = 0


@dataclass(frozen=True)
class _Checker:
    """A method for each kind of node in the grammar."""

    rules: Visibility
    text: str

    def value(self, node: Tree, scope: _Scope) -> Feature:
        if scope.nesting > MAX_NESTING:
            raise self._error(node, f"A feature can be nested at most {MAX_NESTING} deep.")
        return getattr(self, f"_{node.data}")(replace(scope, nesting=scope.nesting + 1), *node.children)

    def _read(self, scope: _Scope, token: Token) -> Feature:
        name, owner, link = syntax.unquote(token), scope.owner, scope.link
        with self._at(token):
            if not find(name, owner.attributes):
                if link and find(name, link.attributes):
                    raise UsageError(f"{name} is an attribute of the link {link.name}: write @{name}.")
                if name.lower() == "key" and isinstance(owner, ObjectType):
                    return key_of(owner)
                if name.lower() == "cutoff":
                    return Cutoff(self._clock("cutoff is").dated)
            read = Read(owner, owner.attribute(name))
            self.rules.check_read(read, scope.depth)
        return read

    def _number(self, scope: _Scope, token: Token) -> Number:
        with self._at(token):
            return Number(sorts.number(token))

    def _text(self, scope: _Scope, token: Token) -> Feature:
        raise self._error(token, 'Text can only be compared with a value. A name goes in "double quotes".')

    def _window(self, scope: _Scope, token: Token) -> Feature:
        raise self._error(token, f"A window is a condition of its own on a hop, as in count(link[{token}]).")

    def _on_link(self, scope: _Scope, node: Tree) -> Feature:
        if not scope.link:
            raise self._error(node, "@ reads an attribute of a link, as in sum(link@attribute).")
        return self.value(node, replace(scope, owner=scope.link))

    def _apply(self, scope: _Scope, name: Token, node: Tree) -> Apply:
        applied = Apply(self.value(node, scope), name.lower())
        with self._at(name):
            clock = self._clock("time_since counts back from") if applied.function == "time_since" else None
        with self._at(node):
            sorts.check_applied(applied, clock)
        return applied

    def _any_of(self, scope: _Scope, *nodes: Tree) -> Feature:
        return self._operation(scope, "or", *nodes)

    def _all_of(self, scope: _Scope, *nodes: Tree) -> Feature:
        return self._operation(scope, "and", *nodes)

    def _negation(self, scope: _Scope, node: Tree) -> Feature:
        return self._operation(scope, "not", node)

    def _arithmetic(self, scope: _Scope, left: Tree, operator: Token, right: Tree) -> Feature:
        return self._operation(scope, str(operator), left, right)

    def _signed(self, scope: _Scope, sign: Token, node: Tree) -> Feature:
        negated = self._operation(scope, "-", node)
        [value] = negated.inputs
        return value if sign == "+" else Number(-value.value) if isinstance(value, Number) else negated

    def _operation(self, scope: _Scope, operator: str, *nodes: Tree) -> Operation:
        operation = Operation(operator, tuple(self.value(node, scope) for node in nodes))
        for node, operand in zip(nodes, operation.operands, strict=True):
            with self._at(node):
                sorts.check_operand(operation, operand)
        return operation

    def _compare(self, scope: _Scope, left: Tree, sign: Token, right: Tree) -> Feature:
        operator = _OPERATORS.get(sign, str(sign))
        if _literal(right) is None and _literal(left) is not None:
            left, operator, right = right, sorts.MIRRORED.get(operator, operator), left
        of, written = self.value(left, scope), _literal(right)
        other = self.value(right, scope) if written is None else written
        with self._at(right):
            return sorts.comparison(of, operator, other.value if isinstance(other, Number) else other)

    def _aggregate(
        self, scope: _Scope, name: Token, route: Tree, operand: Tree | None, amount: Token | None
    ) -> Aggregate:
        if not isinstance(scope.owner, ObjectType):
            raise self._error(name, "After @ comes an attribute of the link, which has no neighbours.")
        steps = self._route(route, scope, scope.owner)
        hop = steps[-1].hop
        at_end = replace(scope, owner=hop.end, link=hop.link, depth=scope.depth + len(steps))
        of = None if operand is None else self.value(operand, at_end)
        own = registered(self.rules.store).get(name.lower())
        function = own.function(of.sort if of else None) if own else None
        aggregate = Aggregate(name.lower(), tuple(steps), of, registered=function)
        with self._at(operand or name):
            sorts.check_aggregated(aggregate)
        if aggregate.entry.by_time:
            with self._at(name):
                self.rules.check_timed(hop, aggregate.function, from_now=aggregate.entry.from_now)
        with self._at(amount or name):
            return replace(aggregate, parameter=sorts.parameter(aggregate, amount))

    def _route(self, route: Tree, scope: _Scope, start: ObjectType) -> list[Step]:
        steps: list[Step] = []
        for node in route.children:
            if isinstance(node, Tree):
                steps.append(self._step(node, start, replace(scope, depth=scope.depth + len(steps) + 1)))
                start = steps[-1].hop.end
            elif syntax.unquote(node).lower() != start.name.lower():
                raise self._error(node, f"{steps[-1]} leads to the type {start.name!r}, not {node}.")
        return steps

    def _step(self, node: Any, start: ObjectType, scope: _Scope) -> Step:
        name, direction, *brackets = node.children
        if scope.depth > MAX_DEPTH:
            raise self._error(name, f"A feature can follow at most {MAX_DEPTH} links.")
        link = syntax.unquote(name)
        with self._at(direction if direction and find(link, self.rules.catalog.link_types) else name):
            step = Step(follow(self.rules.catalog, start, link, direction and direction.lower()))
            self.rules.check_step(step)
        scope = replace(scope, owner=step.hop.end, link=step.hop.link)
        for bracket in brackets:
            filtered = bool(step.filters)
            for each in bracket.children:
                for condition in each.children if each.data == "all_of" else [each]:
                    step = self._narrowed(step, condition, scope, filtered)
        return step

    def _narrowed(self, step: Step, condition: Any, scope: _Scope, filtered: bool) -> Step:
        if condition.data == "window":
            with self._at(condition):
                return self._within(step, read_window(condition.children[0]), filtered)
        test = self.value(condition, scope)
        if test.sort != "boolean" or test.is_list:
            raise self._error(condition, f"A filter must be true or false, but {described(test)}.")
        return replace(step, filters=(*step.filters, *_conjuncts(test)))

    def _within(self, step: Step, window: Window, filtered: bool) -> Step:
        if step.window:
            raise UsageError("A hop can have only one window.")
        if window.forward and not self.rules.looks_forward:
            raise UsageError("A forward window reads the future, so it belongs in a label alone.")
        narrowed = replace(step, window=window)
        if not window.counts_links:
            self.rules.check_step(narrowed)
        elif filtered:
            raise UsageError(f"The {window} are taken before any filter. Write it as {narrowed}.")
        else:
            self.rules.check_timed(step.hop, "A window", from_now=False)
        return narrowed

    def _clock(self, what: str) -> Clock:
        if not self.rules.clock:
            raise UsageError(
                f"{what} each row's time, but {self.rules.root.name} declares none. Give a cutoff (--cutoff)."
            )
        return self.rules.clock

    @contextmanager
    def _at(self, place: Tree | Token) -> Iterator[None]:
        try:
            yield
        except UsageError as error:
            raise self._error(place, error) from None

    def _error(self, place: Tree | Token, problem: str | Exception) -> UsageError:
        if isinstance(place, Token):
            return syntax.at_token(self.text, place, problem)
        return syntax.point_at(self.text, place.meta.start_pos, place.meta.end_pos, str(problem))


def _literal(node: Tree) -> str | bool | None:
    """The text or truth value that a node is, if it is one."""
    token = node.children[0]
    if node.data == "text":
        return syntax.unquote(str(token))
    return {"true": True, "false": False}.get(str(token).lower()) if node.data == "read" else None


def _conjuncts(test: Feature) -> list[Feature]:
    both = isinstance(test, Operation) and test.operator == "and"
    return [part for each in test.inputs for part in _conjuncts(each)] if both else [test]
