"""Learn each of Hinton's twelve kinship relations from the other eleven on one family, and test on the other.

python examples/kinship.py FOLDER      (FOLDER has kinship.txt)

Winnow learns on the 132 ordered pairs of the English family, and is tested on those of the Italian one. A
heavy feature for X as the father of Y, who is `other`, is `(husband (mother other))`.
"""

import sys
from pathlib import Path

from sklearn.metrics import precision_recall_fscore_support

import relsql
from relsql.learn import Winnow
from relsql.rgf import anything, colloc, other, union

NAMES = (
    "Christopher Penelope Andrew Christine Margaret Arthur Victoria James Jennifer Charles Colin Charlotte"
)
ENGLISH = f"key IN {tuple(NAMES.split())}"


def features(relations):
    """What X is to Y, directly or through one person; and what Y is to X, with what X is to anyone."""
    forward = union(*(colloc(name, anything, other) for name in relations))
    back = union(*(colloc(f"{name}:in", anything, other) for name in relations))
    kinds = union(*(colloc(name, anything, anything) for name in relations))
    return [forward, back, back & kinds, *(forward.focus(name) for name in relations)]


def run(folder, targets=None):
    """F1 of each relation over all ordered pairs of the Italian family."""
    results = {}
    with relsql.connect() as db:
        db.load(Path(folder) / "kinship.txt")
        for target in targets or db.catalog.link_types:
            generators = features([name for name in db.catalog.link_types if name != target])
            options = {"pairs": "*", "label": target}
            train = db.extract("object", generators, where=ENGLISH, **options)
            test = db.extract("object", generators, where=f"NOT {ENGLISH}", lexicon=train.lexicon, **options)
            model = Winnow(max_iter=100).fit(train.matrix, train.labels)
            scores = precision_recall_fscore_support(
                test.labels, model.predict(test.matrix), average="binary"
            )
            results[target] = scores[2]
            strongest = train.names[model.coef_[0].argmax()]
            print(f"{target:9} precision {scores[0]:.2f}  recall {scores[1]:.2f}  {strongest}", flush=True)
    return results


if __name__ == "__main__":
    run(sys.argv[1])
