"""The formulas for linkage and autocorrelation, run on the links that a study holds."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import pyarrow as pa

from relsql.analysis.measures import path_halves, record
from relsql.analysis.study import Study
from relsql.arguments import Rng
from relsql.store import measures
from relsql.store.connection import Store
from relsql.store.hubs import HubPath
from relsql.store.measures import Side
from relsql.store.values import Variable

# Exact counts of pairs may take this many steps for each link, or this many in all.
_STEPS_A_LINK, _STEPS = 40, 20_000_000
_SAMPLED_PAIRS = 2_000_000


def through_hub(study: Study, hub: HubPath, rng: Rng) -> dict[str, float]:
    """The linkage of one hub path, and the autocorrelation of the study's label through it.

    Where rows have many large hubs each, no way of counting their pairs is near linear. The autocorrelation
    then comes from a random sample of the rows, and the number of pairs is left unknown.
    """
    [incidence] = study.incidences([hub])
    by_rows, by_hubs = (float(np.sum(incidence.sum(axis, np.float64) ** 2)) for axis in (1, 0))
    exact = min(by_rows, by_hubs) <= max(_STEPS, _STEPS_A_LINK * incidence.nnz)
    with hub_sides(study, hub) as (ends, left, right):
        xs = f"SELECT __id AS id, '' AS key FROM {left.relation}"
        if exact:
            return linkage_and_pairs(study.store, ends, xs, left, right)
        linkage = record(study.store, measures.linkage(ends, xs))
    drawn = np.random.default_rng(rng).random(len(study)) ** 2 < _SAMPLED_PAIRS / by_hubs
    with hub_sides(study, hub, np.flatnonzero(drawn)) as (_, left, right):
        pairs = record(study.store, measures.association(left, right, same_attribute=True))
    return linkage | pairs | {"pairs": np.nan}


def linkage_and_pairs(store: Store, ends: str, xs: str, left: Side, right: Side) -> dict[str, float]:
    """The rows of linkage.sql and default_measure.sql as one, from one statement."""
    linkage, pairs = measures.linkage(ends, xs), measures.association(left, right, same_attribute=True)
    return record(store, f"SELECT * FROM ({linkage}) AS linkage CROSS JOIN ({pairs}) AS pairs")


@contextmanager
def hub_sides(
    study: Study, hub: HubPath, rows: np.ndarray | slice = slice(None)
) -> Iterator[tuple[str, Side, Side]]:
    """SQL for a hub path's distinct `(x_id, y_id)`, and both ends of the pairs of `rows` that it joins.

    The formulas read their links several times, so they get those that the study holds, not all that exist.
    """
    store, [(incidence, hub_ids)] = study.store, study.links([hub])
    incidence, ids = incidence[rows], study.row_ids[rows]
    links = pa.table({"x_id": ids.repeat(np.diff(incidence.indptr)), "y_id": hub_ids[incidence.indices]})
    with (
        store.registered(links) as name,
        store.registered(pa.table({"__id": ids, "label": study.y[rows]})) as labels,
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
