"""The spine of a feature: the hops that lead to the attribute which it summarises."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from relsql.features.aggregates.tree import Aggregate, Feature, Read
from relsql.store.paths import Hop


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
