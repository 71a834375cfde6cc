"""Compute a feature on altered data, by letting queries stand in for some of the tables."""

from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from typing import Any

from relsql.features.aggregates.builder import Builder
from relsql.features.aggregates.rows import Rows
from relsql.features.aggregates.tree import Aggregate, Feature, Read
from relsql.store.catalog import Attributed, Catalog, LinkType, ObjectType
from relsql.store.paths import Hop


@dataclass(frozen=True, kw_only=True)
class _StandIn(Attributed):
    sql: str

    @property
    def table(self) -> str:
        return f"({self.sql})"


@dataclass(frozen=True, kw_only=True)
class _Objects(_StandIn, ObjectType):
    pass


@dataclass(frozen=True, kw_only=True)
class _Links(_StandIn, LinkType):
    pass


def stand_in(owner: Attributed, sql: str, **changes: Any) -> Attributed:
    """The same type, with its rows read from `sql`."""
    described = {each.name: getattr(owner, each.name) for each in fields(owner)}
    return (_Links if isinstance(owner, LinkType) else _Objects)(**described | changes, sql=sql)


def builder_on(builder: Builder, where: str, *stand_ins: Attributed) -> Builder:
    """A builder with the same rules, for the objects that meet `where` once these types are swapped in."""
    rules = builder.rules
    catalog = Catalog(
        {
            **rules.catalog.object_types,
            **{each.name: each for each in stand_ins if isinstance(each, ObjectType)},
        },
        {**rules.catalog.link_types, **{each.name: each for each in stand_ins if isinstance(each, LinkType)}},
    )
    root = catalog.object_types[rules.root.name]
    return Builder.of(builder.store, catalog, root, Rows.of(root, where), rules.leaks)


def spine(feature: Feature) -> tuple[list[Hop], Read | None]:
    """The hops to the attribute that a feature summarises, and that attribute. A count has none."""
    hops: list[Hop] = []
    inner: Feature | None = feature
    while inner and not isinstance(inner, Read):
        hops += [step.hop for step in inner.steps] if isinstance(inner, Aggregate) else []
        inner = getattr(inner, "of", None)
    return hops, inner if isinstance(inner, Read) else None


def with_read(feature: Any, read: Read) -> Feature:
    """The feature with `read` at the end of its spine."""
    return read if isinstance(feature, Read) else replace(feature, of=with_read(feature.of, read))


def all_hops(feature: Feature) -> Iterator[Hop]:
    """Every hop that a feature takes, those of its filters included."""
    if isinstance(feature, Aggregate):
        yield from (step.hop for step in feature.steps)
    for part in feature.parts if isinstance(feature, Aggregate) else feature.inputs:
        yield from all_hops(part)
