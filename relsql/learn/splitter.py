"""Cross-validation folds that keep the objects of one hub together."""

import logging
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csgraph
from sklearn.model_selection import BaseCrossValidator, GroupKFold

from relsql.arguments import Names, Rng
from relsql.database import Database
from relsql.errors import DataError, at_least
from relsql.features.questions import posed
from relsql.files import PathLike
from relsql.learn.aggregates import OnDatabase, keys_and_cutoffs
from relsql.models.hub_groups import Links, adjacency, components, hub_links, kept_whole, shared
from relsql.store.catalog import Catalog
from relsql.store.hubs import hub_paths
from relsql.tasks.question import Question

_SMOOTHING_STEPS = 200


class HubKFold(OnDatabase, BaseCrossValidator):
    """K folds in which objects that share a hub, directly or through others, stay together.

    A score then tells how a model does on new studios, not on more movies of the studios that it has seen.
    X holds keys, or is a frame indexed by key, as `Database.features` gives. `paths` and `hubs` are those of
    `Database.diagnose`.

    Links often join nearly everything into one component. Then paths are taken in order of linkage, and one
    that would join over half of the objects is not kept whole. If none can be, the component is cut where
    few links cross. Either way a warning says so, and after a split `report_` has a row for each path:
    `path`, `kept_whole`, and `shared`, the share of objects with a hub that is also in another fold.
    """

    def __init__(
        self,
        db: Database | PathLike,
        type: str,
        n_splits: int = 5,
        *,
        paths: Names = None,
        hubs: Names = None,
        rng: Rng = 0,
    ) -> None:
        at_least("n_splits", n_splits, 2)
        self.db = db
        self.type = type
        self.n_splits = n_splits
        self.paths = paths
        self.hubs = hubs
        self.rng = rng

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return self.n_splits

    def _iter_test_indices(self, X: Any = None, y: Any = None, groups: Any = None) -> Iterator[np.ndarray]:
        objects, n, links = self._graph(X)
        if n < self.n_splits:
            raise DataError(f"{n} objects cannot be split into {self.n_splits} folds.")
        kept = kept_whole(n, links, self.n_splits)
        folds = self._grouped(components(n, kept)) if kept or not links else self._cut(n, links)
        self.report_ = pd.DataFrame(
            [(name, name in kept, shared(folds, *pairs)) for name, pairs in links.items()],
            columns=["path", "kept_whole", "shared"],
        )
        if len(kept) < len(links):
            logging.getLogger("relsql").warning(self._account())
        return (np.flatnonzero(folds[objects] == fold) for fold in range(self.n_splits))

    def _graph(self, X: Any) -> tuple[np.ndarray, int, Links]:
        """Each row's object, numbered in order of key; how many there are; and the paths that join any."""
        indexed = isinstance(X, pd.DataFrame) and "key" in X.index.names
        given = keys_and_cutoffs(X.index.get_level_values("key") if indexed else X).select(["key"])
        with self._store() as store, posed(store, Question.of(type=self.type, rows=given)) as task:
            numbered = f"SELECT id, dense_rank() OVER (ORDER BY key) - 1 AS n FROM ({task.sql}) AS task"
            found = store.arrays(f"{numbered} ORDER BY position")
            ids = found["id"][np.unique(found["n"], return_index=True)[1]]
            paths = hub_paths(Catalog.read(store), task.type, self.paths, self.hubs)
            links = hub_links(store, paths, task.objects, ids)
        return found["n"], len(ids), links

    def _grouped(self, groups: np.ndarray) -> np.ndarray:
        shuffled = np.random.default_rng(self.rng).permutation(groups.max() + 1)[groups]
        folds = np.empty(len(groups), int)
        for fold, (_, members) in enumerate(GroupKFold(self.n_splits).split(groups, groups=shuffled)):
            folds[members] = fold
        return folds

    def _cut(self, n: int, links: Links) -> np.ndarray:
        """Equal stretches of an order in which linked objects lie close together."""
        graph = adjacency(n, links)
        component, weight = csgraph.connected_components(graph, directed=False)[1], 1 + graph.sum(axis=1)
        position = np.zeros(len(weight))
        position[:n] = np.random.default_rng(self.rng).normal(size=n)
        # Moving each node towards its neighbours, again and again, tends to the graph's spectral order.
        for _ in range(_SMOOTHING_STEPS):
            position = (position + graph @ position) / weight
            position -= (np.bincount(component, weight * position) / np.bincount(component, weight))[
                component
            ]
            position /= np.sqrt(np.bincount(component, position**2))[component] + np.finfo(float).tiny
        return np.argsort(np.lexsort((position[:n], component[:n]))) * self.n_splits // n

    def _account(self) -> str:
        whole, cut = (self.report_[self.report_["kept_whole"] == side] for side in (True, False))
        did = f"keep only {', '.join(whole['path'])} whole" if len(whole) else "cut it where few links cross"
        shares = ", ".join(f"{row.shared:.0%} through {row.path}" for row in cut.itertuples())
        return (
            f"Links join most {self.type} objects into one component, so the folds {did}. Objects that share "
            f"a hub with another fold: {shares}. Scores may be too high where those paths matter."
        )
