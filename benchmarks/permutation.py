"""999 permutations of autocorrelation against esda's Moran and igraph's assortativity.

Needs `pip install esda igraph`. The peers are handed the listed pairs; relsql's time includes finding them.
"""

import resource
from functools import partial

import igraph
import numpy as np
from esda import Moran
from libpysal.weights import WSP
from scipy import sparse

from benchmarks import movies
from benchmarks.timing import print_ratio, timed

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


def main() -> None:
    with movies.database(movies.tables(200_000)) as db:
        seconds, _ = timed(partial(db.permutation_test, "movie.hit", ["made", "acted_in"]), repeats=1)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print(f"200,000 movies, studios and actors: {seconds:.1f} s, peak {peak:.2f} GB with the data (target 2)")
    frames = movies.tables(10_000)
    label = frames["movies"]["hit"].to_numpy(float)
    with movies.database(frames) as db:
        for link, target in {"made": 5, "acted_in": 2}.items():
            pairs = adjacency(frames[link].to_numpy(), len(label))
            weights = WSP(pairs).to_W(silence_warnings=True)
            graph = igraph.Graph(len(label), np.column_stack(sparse.triu(pairs).nonzero()).tolist())
            ours, result = timed(partial(db.permutation_test, "movie.hit", link, permutations=PERMUTATIONS))
            moran, _ = timed(partial(Moran, label, weights, transformation="b", permutations=PERMUTATIONS))
            assortativity, (phi, *_) = timed(partial(assortativities, graph, label))
            np.testing.assert_allclose(result["autocorrelation"], abs(phi) * np.sqrt(2 / (1 + phi**2)))
            print_ratio(f"esda / permutation_test, {link}", moran, ours, at_least=target)
            print_ratio(f"igraph / permutation_test, {link}", assortativity, ours, at_least=target)


if __name__ == "__main__":
    main()
