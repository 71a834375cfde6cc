"""Learn `path` from `edge` on one synthetic graph, and reach the transitive closure of another by iteration.

python examples/paths.py

An `IteratedClassifier` with Winnow learns on 30 nodes, from 12 features over `edge` and the paths found so
far. On the other graph it starts from no paths.
"""

import numpy as np
import pandas as pd
from scipy.sparse.csgraph import shortest_path

import relsql
from relsql.learn import IteratedClassifier, Winnow

# Which of these mean `path` is for the learner to find out. `found` holds the paths predicted so far.
ROLES = ["edge", "edge:in", "found", "found:in"]
FEATURES = [f"({a} other)" for a in ROLES] + [f"({a} ({b} other))" for a in ROLES[:2] for b in ROLES]


def random_graph(db, size, seed):
    """Load a directed graph that may have cycles, and return its closure as SciPy finds it."""
    adjacency = np.random.default_rng(seed).random((size, size)) < 1.3 / size
    np.fill_diagonal(adjacency, False)
    distances = shortest_path(adjacency, unweighted=True)
    db.add_objects("node", pd.DataFrame({"id": range(size)}), key="id")
    add_links(db, "edge", adjacency)
    return np.isfinite(distances) & (distances > 0)


def add_links(db, name, adjacency):
    ends = pd.DataFrame(np.argwhere(adjacency), columns=["a", "b"])
    db.add_links(name, ends, source={"node": "a"}, target={"node": "b"})


def run(size=100):
    """The predicted and the true closure of an unseen graph."""
    model = IteratedClassifier(Winnow(max_iter=100), "node", FEATURES, label="path", into="found", pairs="*")
    with relsql.connect() as db:
        add_links(db, "path", random_graph(db, 30, seed=0))
        model.fit(db)
    with relsql.connect() as db:
        closure = {(str(a), str(b)) for a, b in np.argwhere(random_graph(db, size, seed=1))}
        predicted = model.predict(db)
    found = set(predicted.index[predicted])
    print(f"{size} unseen nodes: {len(found):,} paths after {model.n_rounds_} rounds")
    print(f"The closure has {len(closure):,}: {len(closure - found)} missed, {len(found - closure)} wrong")
    return found, closure


if __name__ == "__main__":
    run()
