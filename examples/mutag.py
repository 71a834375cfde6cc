"""Predict mutagenicity on MUTAG from counts of small labelled trees, in repeated 10-fold cross-validation.

python examples/mutag.py FOLDER      (FOLDER has MUTAG_A.txt and its companions)

Four descriptions give 130 counts of short labelled walks, and `db.kernel` the distances for a Gaussian
kernel. The folds are stratified.
"""

import sys

import numpy as np
from sklearn.model_selection import GridSearchCV, RepeatedStratifiedKFold, cross_val_score
from sklearn.svm import SVC

import relsql
from relsql.learn import KernelPerceptron

BOND = "(edge (AND @label label))"
FEATURES = [
    "label",
    f"(AND label {BOND})",
    f"(AND label (edge (AND @label label {BOND})))",
    "(edge (edge (edge *)))",
]


def run(folder, repeats=10):
    """Mean accuracy of each learner. The SVM's C is chosen inside each training fold."""
    with relsql.connect() as db:
        db.load(folder)
        options = {"within": "in_graph", "label": "graph.label", "values": "count"}
        molecules = db.extract("node", FEATURES, **options)
        dots = db.kernel("node", FEATURES, **options)
    # A Gaussian on the distances between the molecules' counts, as wide as their spread.
    distances = dots.diagonal()[:, None] + dots.diagonal() - 2 * dots
    gram = np.exp(-2 * distances / distances.mean())
    learners = {
        "SVM": GridSearchCV(SVC(kernel="precomputed"), {"C": np.logspace(0, 4, 5)}),
        "kernel perceptron": KernelPerceptron(max_iter=50),
    }
    folds, results = RepeatedStratifiedKFold(n_splits=10, n_repeats=repeats, random_state=0), {}
    print(f"{len(molecules.keys)} molecules, {len(molecules.names)} features")
    for name, learner in learners.items():
        scores = 100 * cross_val_score(learner, gram, molecules.labels, cv=folds).reshape(repeats, -1).mean(
            axis=1
        )
        results[name] = scores.mean()
        print(f"{name}: accuracy {scores.mean():.1f}% (standard deviation over repeats {scores.std():.1f})")
    return results


if __name__ == "__main__":
    run(sys.argv[1])
