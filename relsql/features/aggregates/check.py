"""The second step: a parse tree to a checked tree. Every refusal points at its token."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from math import isfinite
from typing import Any

from lark import Token, Tree

from relsql.errors import UsageError
from relsql.features import syntax
from relsql.features.aggregates import grammar
from relsql.features.aggregates.functions import DATE_PARTS
from relsql.features.aggregates.rules import Rules
from relsql.features.aggregates.tree import Aggregate, Apply, Compare, Constant, Feature, Read, Step
from relsql.store.catalog import Attributed, ObjectType, find
from relsql.store.paths import follow
from relsql.tasks.windows import read_window

MAX_DEPTH = 12
MAX_NESTING = 40

_OPERATORS = {"==": "=", "<>": "!="}
_SORTS = {"number": "a number", "boolean": "true or false", "text": "text", "date": "a date"}
_EXAMPLES = {"number": "65", "boolean": "true", "text": "'LA'", "date": "'2001-12-31'"}


def checked(rules: Rules, text: str) -> Feature:
    """The feature that `text` names, for objects of the request's type."""
    # A bare attribute needs no quotes, whatever is in its name.
    source = syntax.spell(text) if text in rules.root.attributes else text
    return _Checker(rules, source).value(grammar.parse(source), _Scope(rules.root))


@dataclass(frozen=True)
class _Scope:
    """Whose attributes a name means, how many links from the row that is, and how deep in brackets."""

    owner: Attributed
    depth: int = 0
    nesting: int = 0


@dataclass(frozen=True)
class _Checker:
    rules: Rules
    text: str

    def value(self, node: Tree, scope: _Scope) -> Feature:
        if scope.nesting > MAX_NESTING:
            raise self._error(node, f"A feature can be nested at most {MAX_NESTING} deep.")
        return getattr(self, f"_{node.data}")(replace(scope, nesting=scope.nesting + 1), *node.children)

    def _read(self, scope: _Scope, name: Token) -> Read:
        with self._at(name):
            read = Read(scope.owner, scope.owner.attribute(syntax.unquote(name)))
            self.rules.check_read(read, scope.depth)
        return read

    def _apply(self, scope: _Scope, name: Token, node: Tree) -> Apply:
        function, of = name.lower(), self.value(node, scope)
        if function in DATE_PARTS and (of.sort != "date" or of.is_list):
            raise self._error(node, f"{function} takes a date, but {_described(of)}.")
        if function == "length" and not of.is_list and of.sort != "text":
            raise self._error(node, f"length takes a list or text, but {_described(of)}.")
        return Apply(of, function)

    def _compare(self, scope: _Scope, node: Tree, operator: Token, token: Token) -> Compare:
        of = self.value(node, scope)
        constant = _constant(token, of)
        if constant is None:
            raise self._error(
                token, f"{_described(of)}, so compare it with a value such as {_EXAMPLES[of.sort]}."
            )
        return Compare(of, _OPERATORS.get(operator, str(operator)), constant)

    def _aggregate(self, scope: _Scope, name: Token, route: Tree, operand: Tree | None) -> Aggregate:
        function = name.lower()
        if not isinstance(scope.owner, ObjectType):
            raise self._error(name, "After @ comes an attribute of the link, which has no neighbours.")
        steps = self._route(route, scope, scope.owner)
        at_end = replace(scope, owner=steps[-1].hop.end, depth=scope.depth + len(steps))
        of = None if operand is None else self._operand(operand, steps[-1], at_end)
        aggregate = Aggregate(function, tuple(steps), of)
        with self._at(operand or name):
            _check_operand(aggregate)
        if aggregate.entry.by_time:
            with self._at(name):
                self.rules.check_timed(steps[-1].hop, function, from_now=of is None)
        return aggregate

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
        name, direction, *conditions = node.children
        if scope.depth > MAX_DEPTH:
            raise self._error(name, f"A feature can follow at most {MAX_DEPTH} links.")
        link = syntax.unquote(name)
        with self._at(direction if direction and find(link, self.rules.catalog.link_types) else name):
            step = Step(follow(self.rules.catalog, start, link, direction and direction.lower()))
            self.rules.check_step(step)
        for condition in conditions:
            step = self._narrowed(step, condition, replace(scope, owner=step.hop.end))
        return step

    def _narrowed(self, step: Step, condition: Tree | Token, scope: _Scope) -> Step:
        if isinstance(condition, Token):
            with self._at(condition):
                if step.window:
                    raise UsageError("A hop can have only one window.")
                step = replace(step, window=read_window(condition))
                self.rules.check_step(step)
            return step
        test = self._operand(condition, step, scope)
        if test.sort != "boolean" or test.is_list:
            raise self._error(condition, f"A filter must be true or false, but {_described(test)}.")
        return replace(step, filters=(*step.filters, test))

    def _operand(self, node: Any, step: Step, scope: _Scope) -> Feature:
        if node.data == "on_link":
            return self.value(node.children[0], replace(scope, owner=step.hop.link))
        bare = node.children[0] if node.data == "compare" else node
        if bare.data == "read":
            name, link = syntax.unquote(bare.children[0]), step.hop.link
            if find(name, link.attributes) and not find(name, scope.owner.attributes):
                raise self._error(bare, f"{name} is an attribute of the link {link.name}: write @{name}.")
        return self.value(node, scope)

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


def _check_operand(aggregate: Aggregate) -> None:
    name, of, function = aggregate.function, aggregate.of, aggregate.entry
    if of is None:
        if not function.bare:
            step = aggregate.steps[-1]
            raise UsageError(f"{name} needs a value, as in {name}({step}.attribute) or ({step}@attribute).")
    elif not function.takes:
        raise UsageError(f"{name} takes a path alone. To narrow it, use a filter in [brackets].")
    elif of.is_list:
        raise UsageError(f"{of} is a list. Use length({of}), or ask for an element: {of} = 'a'.")
    elif of.sort not in function.takes:
        compare = function.takes == ("boolean",)
        hint = f" Compare it with a value: {of} = {_EXAMPLES[of.sort]}." if compare else ""
        raise UsageError(f"{name} takes {_SORTS[function.takes[0]]}, but {_described(of)}.{hint}")


def _described(feature: Feature) -> str:
    return f"{feature} is {'a list' if feature.is_list else _SORTS[feature.sort]}"


def _constant(token: Token, of: Feature) -> Constant | None:
    """The token's value, if it is of the feature's sort."""
    if token.type in ("TRUE", "FALSE"):
        return token.type == "TRUE" if of.sort == "boolean" else None
    if token.type == "NUMBER":
        if of.sort != "number" or not isfinite(number := float(token)):
            return None
        return int(token) if token.lstrip("+-").isdigit() and len(token) < 39 else number
    text = syntax.unquote(token)
    return read_moment(text) if of.sort == "date" else text if of.sort == "text" else None


def read_moment(text: str) -> datetime | None:
    """An ISO date or timestamp, in UTC as stored times are."""
    try:
        moment = datetime.fromisoformat(text.strip())
    except ValueError:
        return None
    return moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment
