"""Columns that tie objects together as a link would, such as the `patient` of each visit."""

import numpy as np

from relsql.analysis.ranking.source_columns import named_like_id
from relsql.models.hub_groups import Links, hub_links
from relsql.models.task_rows import TaskRows
from relsql.stats.codes import acts_as_code
from relsql.store.catalog import Attribute
from relsql.store.hubs import HubPath
from relsql.store.paths import Path
from relsql.tasks.visibility import Visibility

# A column groups the objects when it has at most this many values for each.
_MOST_DISTINCT = 0.9


def grouping_links(rows: TaskRows, ids: np.ndarray, label: np.ndarray, fewest: int) -> Links:
    """The links from objects to the values of each column within whose groups the label is alike.

    `label` has a number for each of `ids`, or NaN where it may not be read. A column with a few large groups
    is a category that new rows will share, unless it is named like an id.
    """
    root, found = rows.task.type, Links()
    for attribute in root.attributes.values():
        least = fewest if named_like_id(attribute) else max(fewest, np.sqrt(len(ids)))
        if not _may_group(attribute, least):
            continue
        links = hub_links(rows.store, [HubPath(Path(root), attribute)], rows.object_ids, ids)
        objects, hubs = links[attribute.name]
        known = ~np.isnan(label[objects])
        values, ranks = np.unique(hubs[known], return_inverse=True)
        if attribute.kind != "numeric":
            # A label that moves smoothly with a quantity is no sign of groups, but names have no order.
            ranks = np.random.default_rng(0).permutation(len(values))[ranks]
        if least <= len(values) <= _MOST_DISTINCT * len(ranks) and acts_as_code(ranks, label[objects[known]]):
            found |= links
    hidden = Visibility.of(rows.store, rows.task, snapshot=False).hidden(root) if found else {}
    return {name: pairs for name, pairs in found.items() if name not in hidden}


def _may_group(attribute: Attribute, least: float) -> bool:
    is_code = attribute.kind in ("categorical", "text") or (
        attribute.kind == "numeric" and ("INT" in attribute.sql_type or named_like_id(attribute))
    )
    repeats = attribute.n_levels is None or least <= attribute.n_levels <= _MOST_DISTINCT * attribute.n_known
    return is_code and repeats and not attribute.is_list
