"""Track records: the labels that a row's hubs had earned by its time, such as a director's earlier hits.

A record is made of labels, so under a model that has a term for its hubs it has nothing to add. The honest
null is that those hubs do not matter: the record is tested in the model that is fitted without their terms.
The score test holds there, since a record reads only earlier rows and so none of the row's own noise.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from scipy import sparse

from relsql.analysis.ranking.family import Family
from relsql.analysis.ranking.members import members
from relsql.analysis.study import Study
from relsql.features.aggregates.tree import Aggregate, Read, Step
from relsql.stats.mixed.controls import Control
from relsql.stats.mixed.covariates import count_columns
from relsql.store.hubs import HubPath
from relsql.tasks.leaks import without_known_at

RECORD = "(track record)"


def recorded(study: Study, hubs: Sequence[HubPath]) -> list[HubPath]:
    """The hub paths that have track records. None has, unless it is declared when labels became known.

    The own past of a label that is a feature is among the features already.
    """
    task = study.task
    if study.known is None or (study.n_classes or 0) > 2 or not task.label:
        return []
    reads = [name for name in task.label.expression.reads if name in task.type.attributes]
    if not task.horizon and (not reads or any(without_known_at(task.type, name) for name in reads)):
        return []
    found = [hub for hub in hubs if not hub.is_private and not (hub == study.itself and task.label.feature)]
    # Over many hubs of an object that repeats, a record would be little but a blur of the object's own.
    links = [each.nnz for each in study.incidences(found)]
    return [
        hub for hub, count in zip(found, links, strict=True) if not task.repeats or count <= 2 * len(study)
    ]


def records(study: Study, hubs: Sequence[HubPath]) -> Iterator[Family]:
    """A family for each path on which some row has a record."""
    for hub in hubs:
        assert study.times is not None and study.known is not None
        itself = hub == study.itself
        incidence = study.incidences([hub])[0]
        means, counts = past_means(incidence, study.y, study.times, study.known, bool(study.task.horizon))
        if counts.any():
            control = Control(
                np.column_stack([count_columns(counts, len(counts)), counts == 0]), "the length of the record"
            )
            built = _as_feature(study, hub, incidence)
            name = built or f"track_record({hub.name})"
            owner = "own track record" if itself else f"{hub.y_type}'s track record"
            found = members(name, pd.Series(means), split=False)
            attribute = f"{RECORD[:-1]} of {hub.name})" if hub.attribute else RECORD
            yield Family(
                hub.path,
                attribute,
                found,
                (control,),
                record_of=hub.name,
                buildable=bool(built),
                describe={name: owner}.__getitem__,
            )


def past_means(
    incidence: sparse.csr_array, labels: np.ndarray, times: np.ndarray, known: np.ndarray, inclusive: bool
) -> tuple[np.ndarray, np.ndarray]:
    """For each row, the mean over its hubs of each hub's mean label so far, and the number of those labels.

    A label counts once its `known` time is before the row's or, if `inclusive`, no later.
    """
    moments, ranks = np.unique(known, return_inverse=True)
    rows = np.repeat(np.arange(len(labels)), np.diff(incidence.indptr))
    starts = incidence.indices.astype(np.int64) * (len(moments) + 1)
    order = np.argsort(keys := starts + ranks[rows], kind="stable")
    totals = np.append(0, np.cumsum(labels[rows[order]], dtype=np.float64))
    passed = moments.searchsorted(times, "right" if inclusive else "left")
    first, last = keys[order].searchsorted([starts, starts + passed[rows]])
    means = (totals[last] - totals[first]) / np.maximum(last - first, 1)
    sums, hubs, counts = (
        np.bincount(rows, each, len(labels)) for each in (means, last > first, last - first)
    )
    return sums / np.where(hubs > 0, hubs, np.nan), counts


def _as_feature(study: Study, hub: HubPath, incidence: sparse.csr_array) -> str | None:
    """The name under which `features` builds the record, given `neighbor_labels`, where there is one."""
    label, path = study.task.label, hub.path
    if study.task.repeats or not (label and label.attribute and path.hops) or path.end == path.start:
        return None
    read, out, back = Read(path.start, label.attribute), path.hops, path.reversed().hops
    if read.sort not in ("number", "boolean"):
        return None
    function = "share" if read.sort == "boolean" else "mean"
    if len(out) == 1:
        return str(Aggregate("mean", (Step(out[0]),), Aggregate(function, (Step(back[0]),), read)))
    single = np.diff(incidence.indptr).max() <= 1
    return str(Aggregate(function, tuple(map(Step, out + back)), read)) if single else None
