"""The features that a model may read, chosen on its training rows."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from relsql.features.aggregates.feature_set import FeatureSet
from relsql.features.aggregates.request import FeatureRequest
from relsql.features.aggregates.tree import Feature
from relsql.features.syntax import spell
from relsql.models.origins import FeatureOrigin
from relsql.models.task_rows import TaskRows
from relsql.store.connection import Store
from relsql.tasks.leaks import without_known_at
from relsql.tasks.task import Task

DEPTH = 2


@dataclass(frozen=True)
class ModelFeatures:
    """Each feature has an origin, and is `far` if it lies beyond depth 1. `categories` names some of them."""

    features: FeatureSet
    origins: list[FeatureOrigin]
    categories: frozenset[str]
    far: np.ndarray

    @classmethod
    def of(cls, training: TaskRows, request: FeatureRequest) -> "ModelFeatures":
        store, by_default = training.store, request.depth is None and request.features is None
        request = _reading_labels(replace(request, depth=DEPTH) if by_default else request, training)
        with training.posed() as task, request.plan(store, task) as plan:
            rules, listed = plan.builder.rules, plan.features
            nearer = _listed(store, task, replace(request, depth=1)) if (request.depth or 0) > 1 else listed
            near = set(map(str, nearer))
            if rules.shared_label and request.depth and len(listed) >= request.max_features:
                listed = [*listed, *_of_label(store, task, request, rules.shared_label)]
            distinct = {str(each): each for each in listed if not each.is_list}.values()
            origins = {each: FeatureOrigin.of(rules, each) for each in distinct}
            if by_default and task.horizon:
                # What all other objects did at each of a row's hubs costs many times the rest.
                origins = {
                    each: at for each, at in origins.items() if str(each) in near or not at.through_hub
                }
            # A model finds its own levels, in the values of the training rows.
            features = replace(FeatureSet.of(request, replace(plan, features=list(origins))), levels={})
        categories = frozenset(str(each) for each in origins if each.categorical and each.sort != "date")
        far = np.array([str(each) not in near for each in origins], bool)
        return cls(features, list(origins.values()), categories, far)


def readable(rows: TaskRows) -> pa.Table | None:
    """The keys of the objects whose labels features may read. Timed rows go by what was known instead."""
    return None if rows.task.time else rows.table.select(["key"])


def _reading_labels(request: FeatureRequest, training: TaskRows) -> FeatureRequest:
    """The request, with neighbours' labels only where they can be read safely."""
    task = training.task
    if not (request.neighbor_labels and task.label and task.label.stored):
        return replace(request, neighbor_labels=False)
    if not task.time:
        # A condition keeps the label's own name, by which `Database.features` knows it too.
        return replace(request, neighbor_labels="TRUE", training=readable(training))
    # Timed rows must know when each label became known, and come before their own.
    reads = task.label.expression.reads
    dated = bool(reads) and not any(without_known_at(task.type, name) for name in reads)
    return replace(request, neighbor_labels=dated and bool(task.time.reads))


def _of_label(store: Store, task: Task, request: FeatureRequest, label: str) -> list[Feature]:
    """Among thousands of attributes, the limit on features would leave out the one that says the most."""
    if request.include:
        return []
    only, most = [f"{spell(task.type.name)}.{spell(label)}"], max(request.max_features // 10, 1)
    return _listed(store, task, replace(request, features=None, include=only, max_features=most))


def _listed(store: Store, task: Task, request: FeatureRequest) -> list[Feature]:
    with request.plan(store, task) as plan:
        return plan.features
