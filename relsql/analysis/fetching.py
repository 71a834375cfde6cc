"""Count, and then fetch, the labelled objects' links to their hubs, in a few statements for all paths."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse

from relsql.sql.query import select
from relsql.sql.text import union_all
from relsql.stats import workspace
from relsql.stats.workspace import FEWER_OBJECTS, TooLarge
from relsql.store.catalog import ObjectType
from relsql.store.connection import Store
from relsql.store.derived import LINK_TIME, link_rows
from relsql.store.hubs import HubPath
from relsql.tasks.clock import NEVER, clocks
from relsql.tasks.task import Task
from relsql.tasks.visibility import Visibility

# The bytes that cannot go to disk: of an object, of an object for each hub path, and of a link.
_OBJECT_BYTES, _PATH_BYTES, _LINK_BYTES = 240, 8, 48

XS = "SELECT id, key FROM __labelled"


class Links(NamedTuple):
    """Rows by the hubs that they reach, with a 1 for each linked pair, and the id of each hub."""

    incidence: sparse.csr_array
    hub_ids: np.ndarray


def on_objects(task: Task, selects: Sequence[str]) -> str:
    """The rows of all these queries, which read the task's objects as `XS`, so that they are found once."""
    return f"WITH __labelled AS MATERIALIZED ({task.objects})\n{union_all(selects)}"


def check_size(rules: Visibility, hubs: Sequence[HubPath]) -> None:
    """Refuse a study that is too large to fetch. It is counted only where the catalog leaves that open."""
    store, task = rules.store, rules.task
    for hub in hubs:
        hub.path.check_size(store, task.objects)
    if not task.repeats:
        with suppress(TooLarge):
            return _check(store, task, task.type.n_objects, [hub.most_links for hub in hubs])
    rows = f"(SELECT id, count(*) AS n FROM ({task.sql}) AS task GROUP BY id) AS rows_of"
    sources = [rows, *(f"({hub.ends(XS)}) AS ends JOIN {rows} ON rows_of.id = ends.x_id" for hub in hubs)]
    selects = [f"SELECT {i} AS part, coalesce(sum(n), 0) AS n FROM {each}" for i, each in enumerate(sources)]
    n, *links = (count for _, count in sorted(store.rows(on_objects(task, selects))))
    return _check(store, task, n, links)


def _check(store: Store, task: Task, n: int, links: Sequence[float]) -> None:
    rows = "rows" if task.repeats else "objects"
    what = f"The {n:,} labelled {rows} of {task.type.name} and their {sum(links):,.0f} links to hubs"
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


def fetch(
    rules: Visibility, ids: np.ndarray, times: np.ndarray | None, hubs: Sequence[HubPath]
) -> dict[HubPath, Links]:
    """Each path's links, for the rows with these `ids` and `times`. Hubs are in order of key or value."""
    if not hubs:
        return {}
    rows, ends = {}, {}
    for hub, pairs in _pairs(rules, hubs).items():
        rows[hub], kept = _rows_of(ids, pairs["x_id"], repeats=rules.task.repeats)
        if times is not None and rules.waits_for(hub.path):
            since = np.ma.filled(pairs["since"], NEVER if rules.sees_itself else -NEVER)[kept]
            seen = since <= (times.max() if rules.sees_itself else times[rows[hub]])
            rows[hub], kept = rows[hub][seen], np.arange(len(pairs["x_id"]))[kept][seen]
        ends[hub] = pairs["y_id"][kept]
    in_order = {hub: pd.Index(np.unique(ends[hub])) for hub in hubs if hub.attribute}
    for owner in dict.fromkeys(hub.path.end for hub in hubs if not hub.attribute):
        alike = [hub for hub in hubs if not hub.attribute and hub.path.end == owner]
        reached = pd.unique(np.concatenate([ends[hub] for hub in alike]))
        in_order |= dict.fromkeys(alike, _by_key(rules.store, owner, reached))
    return {hub: _links(rows[hub], len(ids), ends[hub], in_order[hub]) for hub in hubs}


def _pairs(rules: Visibility, hubs: Sequence[HubPath]) -> dict[HubPath, dict[str, np.ndarray]]:
    """Each path's linked `x_id` and `y_id`, in no set order, and `since` when where that matters."""
    selects, timed = [], any(rules.waits_for(hub.path) for hub in hubs)
    for number, hub in enumerate(hubs):
        columns, ends = [f"CAST({number} AS SMALLINT) AS part", "x_id", "y_id"], hub.ends(XS)
        if rules.clock and rules.waits_for(hub.path):
            ends = link_rows(hub.path, XS, to_end=True)
            clock = max(
                (each for hop in hub.path.hops for each in clocks(hop)), key=lambda each: not each.whole
            )
            columns.append(f"{clock.ticks(LINK_TIME)} AS since")
        elif timed:
            columns.append("CAST(NULL AS BIGINT) AS since")
        selects.append(select(columns, f"({ends}) AS ends"))
    found = rules.store.arrays(on_objects(rules.task, selects))
    parts = found.pop("part")
    order, starts = np.argsort(parts, kind="stable"), np.bincount(parts, None, len(hubs)).cumsum()[:-1]
    split = {name: np.split(found.pop(name)[order], starts) for name in list(found)}
    return {hub: {name: each[number] for name, each in split.items()} for number, hub in enumerate(hubs)}


def _rows_of(ids: np.ndarray, x_ids: np.ndarray, *, repeats: bool) -> tuple[np.ndarray, np.ndarray | slice]:
    """The row, and the place in `x_ids`, of each time that a row's object is among them."""
    if not repeats:
        index = sparse.get_index_dtype(maxval=max(len(x_ids), len(ids)))
        return pd.Index(ids).get_indexer(x_ids).astype(index), slice(None)
    places, objects = pd.factorize(ids)
    cells = np.ones(len(x_ids), bool), (pd.Index(objects).get_indexer(x_ids), np.arange(len(x_ids)))
    return sparse.csr_array(cells, (len(objects), len(x_ids)))[places].nonzero()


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
