"""Keeping the most promising features, where there are too many.

A feature's `rank` is low where its kind tends to predict well: a mean before a skew, a near path before a far
one. Ranks are set by rule, with no look at the label.
"""

from collections.abc import Iterable
from typing import TypeAlias

from relsql.features.aggregates.tree import Feature

Ranked: TypeAlias = dict[Feature, int]


def best(ranked: Ranked, most: int) -> Ranked:
    """The `most` features of lowest rank, in their own order. A tie goes to the earlier."""
    if len(ranked) <= most:
        return ranked
    kept = set(sorted(ranked, key=ranked.__getitem__)[:most])
    return {feature: rank for feature, rank in ranked.items() if feature in kept}


def merged(rankings: Iterable[Ranked]) -> Ranked:
    """Each feature once, at its best rank."""
    found: Ranked = {}
    for ranked in rankings:
        for feature, rank in ranked.items():
            found[feature] = min(rank, found.get(feature, rank))
    return found
