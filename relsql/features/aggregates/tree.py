"""The checked tree of a feature. Printing one gives its name, which parses back to an equal tree."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from typing import TypeAlias, TypeVar

from relsql.features.aggregates.functions import AGGREGATES, Function, Sort
from relsql.features.syntax import spell
from relsql.sql.text import literal
from relsql.store.catalog import Attribute, Attributed, LinkType, ObjectType, default_kind
from relsql.store.paths import Hop
from relsql.tasks.windows import Window

Constant: TypeAlias = bool | int | float | str | date
Tree = TypeVar("Tree", bound=type)

_KEY = "__key"
_RESERVED = ("not", "true", "false")
# How tightly each operator binds. Comparisons come between `not` and `+`.
_BINDS = {"or": 1, "and": 2, "not": 3, "+": 5, "-": 5, "*": 6, "/": 6}
_COMPARISON, _SIGN, _TERM = 4, 7, 8


def _hashed_once(cls: Tree) -> Tree:
    """Trees key many dictionaries, and hashing one afresh walks all of it."""
    fresh = vars(cls)["__hash__"]

    def kept(tree: object) -> int:
        if (found := tree.__dict__.get("_hash")) is None:
            found = tree.__dict__["_hash"] = fresh(tree)
        return found

    cls.__hash__ = kept  # type: ignore[method-assign, assignment]
    return cls


@dataclass(frozen=True)
class Feature:
    """A value that each object, or each link, has or lacks."""

    def __str__(self) -> str:
        return self.spelt(marks=not _only_on_link(self))

    def spelt(self, marks: bool) -> str:
        """Its name. With `marks`, an @ stands before what it reads of a link."""
        raise NotImplementedError

    @property
    def sort(self) -> Sort:
        """For a list, that of its elements."""
        raise NotImplementedError

    @property
    def categorical(self) -> bool:
        return self.sort in ("text", "boolean")

    @property
    def is_list(self) -> bool:
        return False

    @property
    def on_link(self) -> bool:
        """Whether it reads the link that led to an object."""
        return any(each.on_link for each in self.inputs)

    @property
    def binds(self) -> int:
        """How tightly its name holds together, which says where it needs brackets."""
        return _TERM

    @property
    def inputs(self) -> tuple["Feature", ...]:
        """The values, at the same object or link, that it is computed from."""
        return ()

    def on_row(self) -> Iterator["Feature"]:
        """Itself and all that it needs of the same object or link."""
        yield self
        for each in self.inputs:
            yield from each.on_row()

    def reads(self) -> Iterator["Read"]:
        """Every attribute that it reads, at any depth."""
        for each in self.inputs:
            yield from each.reads()


@_hashed_once
@dataclass(frozen=True)
class Read(Feature):
    """An attribute: `runtime`."""

    owner: Attributed
    attribute: Attribute

    def spelt(self, marks: bool) -> str:
        name = "key" if self.is_key else spell(self.attribute.name, _RESERVED)
        return f"@{name}" if marks and self.on_link else name

    @property
    def is_key(self) -> bool:
        return self.attribute.name == _KEY

    @property
    def sort(self) -> Sort:
        sql_type = self.attribute.sql_type.removesuffix("[]")
        if sql_type == "BOOLEAN":
            return "boolean"
        kind = default_kind(sql_type)
        return "number" if kind == "numeric" else "date" if kind == "time" else "text"

    @property
    def categorical(self) -> bool:
        return self.attribute.kind == "categorical" or super().categorical

    @property
    def is_list(self) -> bool:
        return self.attribute.is_list

    @property
    def on_link(self) -> bool:
        return isinstance(self.owner, LinkType)

    def reads(self) -> Iterator["Read"]:
        yield self


@dataclass(frozen=True)
class Number(Feature):
    """A constant in arithmetic."""

    value: int | float

    def spelt(self, marks: bool) -> str:
        return written(self.value)

    @property
    def sort(self) -> Sort:
        return "number"


@dataclass(frozen=True)
class Cutoff(Feature):
    """The row's time: `month(cutoff)`."""

    dated: bool = True

    def spelt(self, marks: bool) -> str:
        return "cutoff"

    @property
    def sort(self) -> Sort:
        return "date" if self.dated else "number"


@dataclass(frozen=True)
class UnaryFeature(Feature):
    """A feature that is computed from one other."""

    of: Feature

    @property
    def inputs(self) -> tuple[Feature, ...]:
        return (self.of,)


@dataclass(frozen=True)
class Apply(UnaryFeature):
    """A function of one value: `month(released)`, `missing(genre)`."""

    function: str

    def spelt(self, marks: bool) -> str:
        return f"{'@' if marks and _only_on_link(self) else ''}{self.function}({self.of})"

    @property
    def sort(self) -> Sort:
        return "boolean" if self.function == "missing" else "number"

    @property
    def categorical(self) -> bool:
        return self.function == "missing"


@dataclass(frozen=True)
class Compare(UnaryFeature):
    """`max(acted_in.age) > 65`. It is missing where its value is. Of a list, it asks about any element."""

    operator: str
    constant: Constant

    def spelt(self, marks: bool) -> str:
        return f"{_inside(self.of, _COMPARISON + 1, marks)} {self.operator} {written(self.constant)}"

    @property
    def sort(self) -> Sort:
        return "boolean"

    @property
    def binds(self) -> int:
        return _COMPARISON


@_hashed_once
@dataclass(frozen=True)
class Operation(Feature):
    """Arithmetic, `and`, `or`, `not`, or a comparison of two values: `payments / mean(loans.amount)`."""

    operator: str
    operands: tuple[Feature, ...]

    def spelt(self, marks: bool) -> str:
        first, *rest = self.operands
        if not rest:
            return f"{'not ' if self.operator == 'not' else '-'}{_inside(first, self.binds, marks)}"
        left = _inside(first, self.binds if self.sort == "number" else self.binds + 1, marks)
        return f" {self.operator} ".join([left, *(_inside(each, self.binds + 1, marks) for each in rest)])

    @property
    def sort(self) -> Sort:
        return "number" if self.binds > _COMPARISON else "boolean"

    @property
    def binds(self) -> int:
        negates = self.operator == "-" and len(self.operands) == 1
        return _SIGN if negates else _BINDS.get(self.operator, _COMPARISON)

    @property
    def inputs(self) -> tuple[Feature, ...]:
        return self.operands


@_hashed_once
@dataclass(frozen=True)
class Step:
    """A hop, with conditions on its links and on the objects at their ends."""

    hop: Hop
    filters: tuple[Feature, ...] = ()
    window: Window | None = None

    def __str__(self) -> str:
        conditions = [str(self.window)] if self.window else []
        binds = _BINDS["not"] if len(conditions) + len(self.filters) > 1 else 0
        conditions += [_inside(each, binds, marks=True) for each in self.filters]
        inside = f"[{' and '.join(conditions)}]" if conditions else ""
        return f"{spell(self.hop.link.name)}{self.hop.suffix}{inside}"

    @property
    def last_links(self) -> int | None:
        """The k of `[last k links]`."""
        return int(self.window.length) if self.window and self.window.counts_links else None


@_hashed_once
@dataclass(frozen=True)
class Aggregate(Feature):
    """A summary of a value over the ends of a path, or over its last links: `mean(acted_in.age)`.

    `parameter` is a half-life or a quantile's fraction, and `registered` defines a user's own function.
    """

    function: str
    steps: tuple[Step, ...]
    of: Feature | None = None
    parameter: Window | float | None = None
    registered: Function | None = None

    def spelt(self, marks: bool) -> str:
        route = "".join(f"{step}|{spell(step.hop.end.name)}|" for step in self.steps[:-1])
        operand = "" if self.of is None else f"{'@' if _only_on_link(self.of) else '.'}{self.of}"
        if (given := self.parameter) is not None:
            operand += f", {given.duration if isinstance(given, Window) else written(given)}"
        return f"{self.function}({route}{self.steps[-1]}{operand})"

    @property
    def entry(self) -> Function:
        return self.registered or AGGREGATES[self.function]

    @property
    def sort(self) -> Sort:
        return self.entry.gives or (self.of.sort if self.of else "number")

    @property
    def categorical(self) -> bool:
        return self.of.categorical if self.of and not self.entry.gives else super().categorical

    @property
    def over_links(self) -> bool:
        """Whether every link counts, or else each distinct neighbour once."""
        return self.of.on_link if self.of else self.function != "count"

    @property
    def parts(self) -> tuple[Feature, ...]:
        """What it needs to know of the links and objects that it passes."""
        return (*(each for step in self.steps for each in step.filters), *filter(None, [self.of]))

    def reads(self) -> Iterator[Read]:
        for each in self.parts:
            yield from each.reads()


def key_of(owner: ObjectType) -> Read:
    """The objects' keys, as a category: `mode(operated_by.key)`."""
    return Read(owner, Attribute(_KEY, "categorical", "VARCHAR", owner.n_objects, owner.n_objects))


def missing(feature: Feature) -> Apply:
    return Apply(feature, "missing")


def written(constant: Constant) -> str:
    """A constant as a feature's name spells it."""
    if isinstance(constant, bool):
        return str(constant).lower()
    if isinstance(constant, int | float):
        return repr(constant).removesuffix(".0")
    return literal(str(constant).removesuffix(" 00:00:00") if isinstance(constant, date) else constant)


def _only_on_link(feature: Feature) -> bool:
    of_object = (each for each in feature.on_row() if isinstance(each, Read | Aggregate) and not each.on_link)
    return feature.on_link and not any(of_object)


def _inside(feature: Feature, binds: int, marks: bool) -> str:
    """Its name, in brackets unless it holds together at least as tightly as `binds`."""
    return feature.spelt(marks) if feature.binds >= binds else f"({feature.spelt(marks)})"
