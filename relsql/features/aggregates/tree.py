"""The checked tree of a feature. Printing one gives its name, which parses back to an equal tree."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from typing import TypeAlias, TypeVar

from relsql.features.aggregates.functions import AGGREGATES, Function, Sort
from relsql.features.syntax import spell
from relsql.sql.text import literal
from relsql.store.catalog import Attribute, Attributed, LinkType, default_kind
from relsql.store.paths import Hop
from relsql.tasks.windows import Window

Constant: TypeAlias = bool | int | float | str | date
Tree = TypeVar("Tree", bound=type)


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
        return False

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

    def __str__(self) -> str:
        return spell(self.attribute.name)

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
class _Unary(Feature):
    of: Feature

    @property
    def on_link(self) -> bool:
        return self.of.on_link

    @property
    def inputs(self) -> tuple[Feature, ...]:
        return (self.of,)


@dataclass(frozen=True)
class Apply(_Unary):
    """A function of one value: `month(released)`, `missing(genre)`."""

    function: str

    def __str__(self) -> str:
        return f"{self.function}({self.of})"

    @property
    def sort(self) -> Sort:
        return "boolean" if self.function == "missing" else "number"

    @property
    def categorical(self) -> bool:
        return self.function == "missing"


@dataclass(frozen=True)
class Compare(_Unary):
    """`max(acted_in.age) > 65`. It is missing where its value is. Of a list, it asks about any element."""

    operator: str
    constant: Constant

    def __str__(self) -> str:
        left = f"({self.of})" if isinstance(self.of, Compare) else self.of
        return f"{left} {self.operator} {written(self.constant)}"

    @property
    def sort(self) -> Sort:
        return "boolean"


@_hashed_once
@dataclass(frozen=True)
class Step:
    """A hop, with conditions on its links and on the objects at their ends."""

    hop: Hop
    filters: tuple[Feature, ...] = ()
    window: Window | None = None

    def __str__(self) -> str:
        conditions = [str(self.window)] if self.window else []
        conditions += [f"@{each}" if each.on_link else str(each) for each in self.filters]
        inside = f"[{' and '.join(conditions)}]" if conditions else ""
        return f"{spell(self.hop.link.name)}{self.hop.suffix}{inside}"


@_hashed_once
@dataclass(frozen=True)
class Aggregate(Feature):
    """A summary of a value over the ends of a path, or over its last links: `mean(acted_in.age)`."""

    function: str
    steps: tuple[Step, ...]
    of: Feature | None = None

    def __str__(self) -> str:
        route = "".join(f"{step}|{spell(step.hop.end.name)}|" for step in self.steps[:-1])
        operand = "" if self.of is None else f"{'@' if self.of.on_link else '.'}{self.of}"
        return f"{self.function}({route}{self.steps[-1]}{operand})"

    @property
    def entry(self) -> Function:
        return AGGREGATES[self.function]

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


def picked(feature: Feature | None) -> Read | None:
    """The attribute, if any, that a feature gives one of the values of, as a mode or a max does."""
    while isinstance(feature, Aggregate) and feature.entry.gives is None:
        feature = feature.of
    return feature if isinstance(feature, Read) else None


def compare(feature: Feature, operator: str, constant: Constant) -> Compare:
    """`feature` against a Python or NumPy scalar of its own sort."""
    return Compare(feature, operator, constant.item() if hasattr(constant, "item") else constant)


def missing(feature: Feature) -> Apply:
    return Apply(feature, "missing")


def written(constant: Constant) -> str:
    """A constant as a feature's name spells it."""
    if isinstance(constant, bool):
        return str(constant).lower()
    if isinstance(constant, int | float):
        return repr(constant).removesuffix(".0")
    return literal(str(constant).removesuffix(" 00:00:00") if isinstance(constant, date) else constant)
