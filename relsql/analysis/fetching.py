"""Count, and then fetch, the labelled objects' links to their hubs, in a few statements for all paths."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse

from relsql.sql.text import union_all
from relsql.stats import workspace
from relsql.stats.workspace import FEWER_OBJECTS, TooLarge
from relsql.store.catalog import ObjectType
from relsql.store.connection import Store
from relsql.store.hubs import HubPath
from relsql.tasks.labels import Label

# The bytes that cannot go to disk: of an object, of an object for each hub path, and of a link.
_OBJECT_BYTES, _PATH_BYTES, _LINK_BYTES = 240, 8, 48

XS = "SELECT id, key FROM __labelled"


class Links(NamedTuple):
    """Objects by the hubs that they reach, with a 1 for each linked pair, and the id of each hub."""

    incidence: sparse.csr_array
    hub_ids: np.ndarray


def on_objects(label: Label, selects: Sequence[str]) -> str:
    """The rows of all these queries, which read the labelled objects as `XS`, so that they are found once."""
    return f"WITH __labelled AS MATERIALIZED ({label.rows})\n{union_all(selects)}"


def check_size(store: Store, label: Label, hubs: Sequence[HubPath]) -> None:
    """Refuse a study that is too large to fetch. It is counted only where the catalog leaves that open."""
    for hub in hubs:
        hub.path.check_size(store, label.rows)
    try:
        _check(store, label, label.type.n_objects, [hub.most_links for hub in hubs])
    except TooLarge:
        counted = [XS, *(hub.ends(XS) for hub in hubs)]
        selects = [
            f"SELECT {i} AS part, count(*) AS n FROM ({sql}) AS found" for i, sql in enumerate(counted)
        ]
        n, *links = (count for _, count in sorted(store.rows(on_objects(label, selects))))
    else:
        return
    _check(store, label, n, links)


def _check(store: Store, label: Label, n: int, links: Sequence[float]) -> None:
    what = f"The {n:,} labelled objects of {label.type.name} and their {sum(links):,.0f} links to hubs"
    size = n * (_OBJECT_BYTES + _PATH_BYTES * len(links)) + _LINK_BYTES * sum(links)
    check_fetch(store, what, n + sum(links), size)


def check_fetch(store: Store, what: str, rows: float, size: float) -> None:
    """Refuse to fetch more rows than the store allows, or than memory holds at this `size` in bytes."""
    if store.max_fetched is not None and rows > store.max_fetched:
        raise TooLarge(
            f"{what} are more than the {store.max_fetched:,} rows that an analysis may fetch: about "
            f"{store.max_fetched / rows:.2g} of them would fit. You can {FEWER_OBJECTS}."
        )
    workspace.check_memory(what, size, FEWER_OBJECTS)


def fetch(store: Store, label: Label, ids: np.ndarray, hubs: Sequence[HubPath]) -> dict[HubPath, Links]:
    """Each path's links, for the objects with these `ids`. Hubs stand in order of key, or of value."""
    if not hubs:
        return {}
    rows, ends = _pairs(store, label, ids, hubs)
    in_order = {hub: pd.Index(np.unique(ends[hub])) for hub in hubs if hub.attribute}
    for owner in dict.fromkeys(hub.path.end for hub in hubs if not hub.attribute):
        alike = [hub for hub in hubs if not hub.attribute and hub.path.end == owner]
        reached = pd.unique(np.concatenate([ends[hub] for hub in alike]))
        in_order |= dict.fromkeys(alike, _by_key(store, owner, reached))
    return {hub: _links(rows[hub], len(ids), ends[hub], in_order[hub]) for hub in hubs}


def _pairs(
    store: Store, label: Label, ids: np.ndarray, hubs: Sequence[HubPath]
) -> list[dict[HubPath, np.ndarray]]:
    """For each path's linked pairs, in no set order: the objects' positions, and the hubs' ids."""
    selects = [
        f"SELECT CAST({i} AS SMALLINT) AS part, x_id, y_id FROM ({hub.ends(XS)}) AS ends"
        for i, hub in enumerate(hubs)
    ]
    found = store.arrays(on_objects(label, selects))
    order = np.argsort(found["part"], kind="stable")
    starts = np.bincount(found["part"], None, len(hubs)).cumsum()[:-1]
    index = sparse.get_index_dtype(maxval=max(len(order), len(ids)))
    rows = pd.Index(ids).get_indexer(found.pop("x_id")).astype(index)
    return [dict(zip(hubs, np.split(each[order], starts), strict=True)) for each in (rows, found["y_id"])]


def _by_key(store: Store, owner: ObjectType, ids: np.ndarray) -> pd.Index:
    with store.registered(pa.table({"__id": ids})) as reached:
        sql = f"SELECT __id FROM {owner.table} SEMI JOIN {reached} USING (__id) ORDER BY __key"
        return pd.Index(store.arrays(sql)["__id"])


def _links(rows: np.ndarray, n: int, hub_ids: np.ndarray, in_order: pd.Index) -> Links:
    places, reached = in_order.get_indexer(hub_ids), np.zeros(len(in_order), bool)
    reached[places] = True
    columns = (reached.cumsum(dtype=rows.dtype) - 1)[places]
    shape = n, np.count_nonzero(reached)
    incidence = sparse.csr_array((np.ones(len(rows), np.int8), (rows, columns)), shape)
    return Links(incidence, in_order.to_numpy()[reached])
