"""999 permutations of autocorrelation against esda's Moran and igraph's assortativity.

Needs `pip install esda igraph`. The peers are handed the listed pairs; relsql's time includes finding them.
"""

from collections.abc import Iterator
from functools import partial

import igraph
import numpy as np
from esda import Moran
from libpysal.weights import WSP
from scipy import sparse

from benchmarks import movies
from benchmarks.figures import Figure, Step, alone, faster, memory, timed

PERMUTATIONS = 999


def adjacency(links: np.ndarray, n: int) -> sparse.csr_matrix:
    incidence = sparse.csr_matrix(
        (np.ones(len(links)), (links[:, 1], links[:, 0])), (n, links[:, 0].max() + 1)
    )
    shared = sparse.triu(incidence @ incidence.T, k=1)
    return (shared + shared.T).sign().tocsr()


def assortativities(graph: igraph.Graph, label: np.ndarray) -> list[float]:
    rng = np.random.default_rng(0)
    labellings = [label, *(rng.permutation(label) for _ in range(PERMUTATIONS))]
    return [graph.assortativity(each.tolist(), directed=False) for each in labellings]


def large() -> Step:
    with movies.database(movies.tables(200_000)) as db:
        return timed(partial(db.permutation_test, "movie.hit", ["made", "acted_in"]), 1)


def figures() -> Iterator[Figure]:
    frames = movies.tables(10_000)
    label = frames["movies"]["hit"].to_numpy(float)
    with movies.database(frames) as db:
        for link, target in {"made": 5, "acted_in": 2}.items():
            pairs = adjacency(frames[link].to_numpy(), len(label))
            weights = WSP(pairs).to_W(silence_warnings=True)
            graph = igraph.Graph(len(label), np.column_stack(sparse.triu(pairs).nonzero()).tolist())
            ours = timed(partial(db.permutation_test, "movie.hit", link, permutations=PERMUTATIONS))
            moran = timed(partial(Moran, label, weights, transformation="b", permutations=PERMUTATIONS))
            assortativity = timed(partial(assortativities, graph, label))
            phi = assortativity.result[0]
            np.testing.assert_allclose(ours.result["autocorrelation"], abs(phi) * np.sqrt(2 / (1 + phi**2)))
            yield faster(f"Through `{link}`, against esda", ours, moran, at_least=target)
            yield faster(f"Through `{link}`, against igraph", ours, assortativity, at_least=target)
    yield memory("200,000 movies, through `made` and `acted_in`", alone(large), at_most=2)
