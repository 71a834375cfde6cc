"""The memory that aggregates take, which decides whether they must be written so as to spill to disk."""

from relsql.features.aggregates.items import Items
from relsql.features.aggregates.tree import Aggregate, Feature
from relsql.features.aggregates.workload import Workload

# A value's bytes in an aggregate that holds them all, with room for other hops' beside it, and in any other.
_HELD_BYTES = 64
_PASSING_BYTES = 8


def working_bytes(feature: Feature) -> int:
    """Roughly the memory that computing it for every object takes, if nothing spills."""
    return sum(
        (_HELD_BYTES if each.entry.holds_values else _PASSING_BYTES) * each.steps[-1].hop.link.n_links
        + sum(map(working_bytes, each.parts))
        for each in feature.on_row()
        if isinstance(each, Aggregate)
    )


def is_large(items: Items, workload: Workload) -> bool:
    """Whether the values that its aggregates hold may not fit."""
    held = {measure: each for each, measure in items.measures.items() if each.entry.holds_values}
    return _HELD_BYTES * sum(each.steps[-1].hop.link.n_links for each in held.values()) > workload.budget
