"""Groups of objects that hubs join, which a fair split keeps on one side."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse import csgraph

from relsql.store.connection import Store
from relsql.store.hubs import HubPath

# Hubs are kept whole only while no group of joined objects is larger than this share of them.
LARGEST_GROUP = 0.5

# For each hub path, the pairs that it links: objects by number, and hubs by numbers that follow on.
Links = dict[str, tuple[np.ndarray, np.ndarray]]


def hub_links(store: Store, hubs: Iterable[HubPath], objects: str, ids: np.ndarray) -> Links:
    """The links of some objects. The query `objects` gives their `id`, and each is numbered as in `ids`."""
    links: Links = {}
    nodes = pd.Index(ids)
    for hub in hubs:
        hub.path.check_size(store, objects)
        pairs = store.arrays(hub.ends(objects))
        # An attribute's values are numbered from 1, so they move to negative ids that are still free.
        ends = nodes.to_numpy().min(initial=0) - pairs["y_id"] if hub.attribute else pairs["y_id"]
        nodes = nodes.append(pd.Index(np.unique(ends)).difference(nodes))
        links[hub.name] = nodes.get_indexer(pairs["x_id"]), nodes.get_indexer(ends)
    return links


def kept_whole(n: int, links: Links, fewest_groups: int, beside: Links | None = None) -> Links:
    """The paths whose hubs can all be kept whole at once: those `beside`, then others in order of linkage."""
    kept = dict(beside or {})
    for name in sorted(links, key=lambda name: (-_linkage(*links[name]), name)):
        sizes = np.bincount(components(n, kept | {name: links[name]}))
        if sizes.max() <= LARGEST_GROUP * n and len(sizes) >= fewest_groups:
            kept[name] = links[name]
    # A path that joins nothing is whole in any folds, so it is no reason to ignore the others.
    return kept if links.keys() <= kept.keys() or components(n, kept).max() < n - 1 else {}


def adjacency(n: int, links: Links) -> sparse.csr_array:
    objects, hubs = np.hstack([np.empty((2, 0), int), *map(np.stack, links.values())])
    size = max(n, hubs.max(initial=0) + 1)
    graph = sparse.csr_array((np.ones(len(hubs)), (objects, hubs)), shape=(size, size))
    return graph + graph.T


def components(n: int, links: Links) -> np.ndarray:
    """Each object's group, numbered from 0. Objects that share a hub, even through others, are in one."""
    return pd.factorize(csgraph.connected_components(adjacency(n, links), directed=False)[1][:n])[0]


def shared(folds: np.ndarray, objects: np.ndarray, hubs: np.ndarray) -> float:
    """The share of objects with a hub that is also in another fold."""
    # A hub that is itself among the objects lies in its own fold.
    own = np.unique(hubs[hubs < len(folds)])
    objects, hubs = np.concatenate([objects, own]), np.concatenate([hubs, own])
    by_hub = pd.Series(folds[objects]).groupby(hubs)
    crossing = (by_hub.transform("min") < by_hub.transform("max")).to_numpy()
    return len(np.unique(objects[crossing])) / len(folds)


def _linkage(objects: np.ndarray, hubs: np.ndarray) -> float:
    """L, up to a factor that all paths share."""
    return float(np.sum((1 - 1 / np.bincount(hubs)[hubs]) / np.bincount(objects)[objects] ** 2))
