"""The formulas for linkage and autocorrelation, run on the links that a study holds."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import pyarrow as pa

from relsql.analysis.measures import path_halves, record
from relsql.analysis.study import Study
from relsql.store import measures
from relsql.store.connection import Store
from relsql.store.hubs import HubPath
from relsql.store.measures import Side
from relsql.store.values import Variable


def through_hub(study: Study, hub: HubPath) -> dict[str, float]:
    """The linkage of one hub path, and the autocorrelation of the study's label through it."""
    with hub_sides(study, hub) as (ends, left, right):
        xs = f"SELECT __id AS id, '' AS key FROM {left.relation}"
        return linkage_and_pairs(study.store, ends, xs, left, right)


def linkage_and_pairs(store: Store, ends: str, xs: str, left: Side, right: Side) -> dict[str, float]:
    """The rows of linkage.sql and default_measure.sql as one, from one statement."""
    linkage, pairs = measures.linkage(ends, xs), measures.association(left, right, same_attribute=True)
    return record(store, f"SELECT * FROM ({linkage}) AS linkage CROSS JOIN ({pairs}) AS pairs")


@contextmanager
def hub_sides(study: Study, hub: HubPath) -> Iterator[tuple[str, Side, Side]]:
    """SQL for a hub path's distinct `(x_id, y_id)`, and both ends of the pairs of X that it joins.

    The formulas read their links several times, so they get those that the study holds, not all that exist.
    """
    store, [(incidence, hub_ids)] = study.store, study.links([hub])
    links = pa.table(
        {"x_id": study.row_ids.repeat(np.diff(incidence.indptr)), "y_id": hub_ids[incidence.indices]}
    )
    with (
        store.registered(links) as name,
        store.registered(pa.table({"__id": study.row_ids, "label": study.y})) as labels,
    ):
        ends, path = (
            f"SELECT x_id, y_id FROM {name}",
            None if hub.attribute or study.task.repeats else hub.path,
        )
        label = Variable("label", "label", "DOUBLE", study.classes is not None)
        side = Side(ends, labels, [label], path)
        if path and path.end == path.start:
            halves = path_halves(store, path, *[f"SELECT __id AS id FROM {labels}"] * 2)
            left, right = (Side(walks, labels, [label]) for walks in halves)
            yield ends, left, right
        else:
            yield ends, side, side
