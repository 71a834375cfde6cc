"""The basic RGFs (Definition 4.7), and the atomic formulae of the language R (Definition 4.1)."""

from collections.abc import Callable
from dataclasses import replace
from enum import Enum
from typing import Any

from relsql.errors import UsageError
from relsql.features.languages import tree
from relsql.features.languages.calculus import RGF, Colloc, Focus, Tree, Union, along
from relsql.features.languages.parser import parse_role
from relsql.features.languages.tree import Anything, Computed, Node, Sensor, conjunction, negation


class Quantifier(Enum):
    """A variable with its quantifier, whose scope is the one atom that it stands in."""

    SOME = "some"
    EVERY = "every"


SOME, EVERY = Quantifier.SOME, Quantifier.EVERY


class AttributeSensor(Tree):
    """Generates `a(v)` for each value of each object in focus. Call it to get one formula."""

    node: Sensor

    def __call__(self, value: Any = True, *, of: Any = SOME) -> RGF:
        """The atom a(`of`, `value`). `of` is a key, SOME or EVERY; `value` is a value or SOME."""
        if value is EVERY:
            raise UsageError("EVERY ranges over objects, not over values. Did you mean of=EVERY?")
        bound = replace(self.node, exists=True) if value is SOME else replace(self.node, value=_text(value))
        return _atom(of, bound)

    def given(self, *formulae: Any) -> RGF:
        """Conditioning: only these values, or these formulae."""
        if any(isinstance(formula, RGF) for formula in formulae):
            return super().given(*(each if isinstance(each, RGF) else self(each) for each in formulae))
        if not formulae:
            raise UsageError("`given` needs at least one value.")
        return Tree(replace(self.node, among=tuple(sorted(set(map(_text, formulae))))))


class LinkSensor(Tree):
    """Generates r(x, y) for each link from an object in focus. Call it to get one formula."""

    def __init__(self, link: str) -> None:
        super().__init__(conjunction([Sensor("key"), along(link, 1, Sensor("key"))]))
        self.link = link

    def __call__(self, source: Any = SOME, target: Any = SOME) -> RGF:
        """The atom r(`source`, `target`). Each is a key, SOME or EVERY, and `source` is quantified first."""
        if target is EVERY:
            return _atom(source, tree.Each(Anything(), *parse_role(self.link)))
        return _atom(source, along(self.link, 1, Anything() if target is SOME else _key(target)))


class _Universal(Tree):
    def templates(self, focus: Focus) -> list[Node]:
        return [negation(focus(negation(self.node)))]


def sensor(name: str) -> AttributeSensor:
    """The sensor on an attribute, on `key`, or with `@name` on an attribute of the link just followed."""
    if not isinstance(name, str):
        raise UsageError(f"A sensor is named by text, not by {name!r}.")
    return AttributeSensor(Sensor(name.removeprefix("@"), on_link=name.startswith("@")))


def link(name: str) -> LinkSensor:
    """The sensor on a link type: `father`, or against its direction `father:in`."""
    return LinkSensor(name)


def expression(sql: str, name: str | None = None) -> AttributeSensor:
    """A sensor computed by SQL on one object's attributes. One that is true or false fires only when true.

    >>> expression("intensity > 50", name="bright")
    <RGF bright>
    """
    return AttributeSensor(Sensor(name or sql, computed=Computed(expression=sql)))


def function(compute: Callable[..., Any], *attributes: str, name: str | None = None) -> AttributeSensor:
    """A sensor computed in Python, from one pandas Series for each attribute named.

    `compute` is called once, on all objects of the type, and returns a value or a list of values for each.
    """
    name = name or getattr(compute, "__name__", "<lambda>")
    if not callable(compute) or not attributes or name == "<lambda>":
        raise UsageError("Give a function, what it reads and a name: function(f, 'word', name='shape').")
    return AttributeSensor(Sensor(name, computed=Computed(function=compute, reads=attributes)))


def attributes() -> RGF:
    """A sensor on each categorical attribute, except identifiers, outcomes and what gives the label away."""
    return Tree(tree.Automatic())


def colloc(link: str, *rgfs: RGF) -> Colloc:
    """Conjunctions along each chain of objects joined by `link`, one RGF to an object (Definition 4.12).

    >>> colloc("next", sensor("word"), sensor("tag"))
    <RGF (AND (next tag) word)>
    """
    return Colloc(link, *rgfs)


def together(rgf: RGF) -> RGF:
    """Evaluate on each object in focus alone, so that all parts of a conjunction are about one object."""
    return Colloc("", rgf)


def union(*rgfs: RGF) -> RGF:
    """The features of all of them, as with `+`."""
    return Union(*rgfs)


# True of every object, and true of a pair's second object.
anything = Tree(Anything())
other = Tree(Sensor(tree.OTHER))


def _atom(subject: Any, node: Node) -> RGF:
    if subject is EVERY:
        return _Universal(node)
    return Tree(node if subject is SOME else conjunction([_key(subject), node]))


def _key(constant: Any) -> Sensor:
    return Sensor("key", _text(constant))


def _text(value: Any) -> str:
    if value is None or isinstance(value, list | tuple | set | dict | RGF | Quantifier):
        raise UsageError(f"A constant is one value, such as 'the' or 3, not {value!r}.")
    return str(value).lower() if isinstance(value, bool) else str(value)
