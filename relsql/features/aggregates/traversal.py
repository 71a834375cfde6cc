"""Searching and rewriting a feature's tree, at any depth."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from relsql.features.aggregates.tree import Aggregate, Feature, Operation, Read, Step, UnaryFeature
from relsql.tasks.windows import Window


def aggregates_in(feature: Feature) -> Iterator[Aggregate]:
    """Its aggregates at any depth, the outer ones first."""
    for each in feature.on_row():
        if isinstance(each, Aggregate):
            yield each
            for part in each.parts:
                yield from aggregates_in(part)


def windows(feature: Feature) -> list[Window]:
    """The distinct windows on its steps, at any depth."""
    steps = (step for each in aggregates_in(feature) for step in each.steps)
    return list(dict.fromkeys(step.window for step in steps if step.window))


def rebuilt(feature: Feature, change: Callable[[Step], Step]) -> Feature:
    """The feature with `change` made to each of its steps, at any depth."""
    if isinstance(feature, Aggregate):
        steps = [replace(s, filters=tuple(rebuilt(f, change) for f in s.filters)) for s in feature.steps]
        return replace(
            feature, steps=tuple(map(change, steps)), of=feature.of and rebuilt(feature.of, change)
        )
    if isinstance(feature, Operation):
        return replace(feature, operands=tuple(rebuilt(each, change) for each in feature.operands))
    return replace(feature, of=rebuilt(feature.of, change)) if isinstance(feature, UnaryFeature) else feature


def looking_back(feature: Feature) -> Feature:
    """The feature with `next` turned to `last`: a label's own latest past value."""
    return rebuilt(
        feature, lambda step: replace(step, window=step.window and replace(step.window, forward=False))
    )


def picked(feature: Feature | None) -> Read | None:
    """The attribute, if any, that a feature gives one of the values of, as a mode or a max does."""
    while isinstance(feature, Aggregate) and feature.entry.gives is None:
        feature = feature.of
    return feature if isinstance(feature, Read) else None
