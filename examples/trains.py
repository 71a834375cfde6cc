"""Michalski's east-west trains: find what tells them apart, and how much ten trains can prove.

python examples/trains.py FOLDER      (FOLDER has train.facts, train.f and train.n)

Of 87 features that describe a car by one property or two, one holds of just the eastbound trains, and it is
also Winnow's heaviest: `(has_car (AND closed(true) short(true)))`.
"""

import sys
from itertools import combinations
from pathlib import Path

from sklearn.model_selection import LeaveOneOut, cross_val_score

import relsql
from relsql.learn import Winnow

CAR = ["short", "long", "closed", "open_car", "double", "jagged", "shape", "wheels", "(load_arg1 arg2)"]
# A car with one property or two. The key is left out: names such as east1 give the label away.
FEATURES = [f"(has_car (AND {' '.join(parts)}))" for n in (1, 2) for parts in combinations(CAR, n)]
LABEL = "object.eastbound"


def run(folder):
    """The features that hold of just the eastbound trains, and the leave-one-out accuracy."""
    with relsql.connect() as db:
        db.load([Path(folder) / f"train.{ending}" for ending in ("facts", "f", "n")])
        trains = db.extract("object", FEATURES, label=LABEL)
    exact = (trains.labels == trains.matrix.toarray().T).all(axis=1)
    rules = [name for name, fits in zip(trains.names, exact, strict=True) if fits]
    model = Winnow(max_iter=100).fit(trains.matrix, trains.labels)
    accuracy = cross_val_score(model, trains.matrix, trains.labels, cv=LeaveOneOut()).mean()
    print(f"{len(trains.keys)} trains, {len(trains.names)} features")
    print(f"True of just the eastbound trains: {', '.join(rules)}")
    print(f"Winnow's heaviest feature: {trains.names[model.coef_[0].argmax()]}")
    print(f"Winnow's leave-one-out accuracy: {accuracy:.2f}")
    return rules, accuracy


if __name__ == "__main__":
    run(sys.argv[1])
