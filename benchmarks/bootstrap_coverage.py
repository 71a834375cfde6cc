"""How often the bootstrap's 95% interval covers the true score, 0, of a random attribute on each path.

Usage: python -m benchmarks.bootstrap_coverage MAPPING LABEL
"""

import sys

import numpy as np
import pandas as pd

import relsql

# The paper's method computes every feature again on every pseudosample, so it gets fewer attributes.
ATTRIBUTES = {"hubs": 2000, "links": 100}
BATCH = 100


def intervals(db: relsql.Database, label: str, path: str, y_type: str, method: str) -> pd.DataFrame:
    rng, found = np.random.default_rng(0), []
    keys = db.sql("SELECT key FROM objects WHERE type = ? ORDER BY key", [y_type])
    for _ in range(ATTRIBUTES[method] // BATCH):
        noise = pd.DataFrame(rng.random((len(keys), BATCH)) < 0.5).add_prefix("noise")
        db.add_attributes(y_type, keys.join(noise), key="key", replace=True)
        # Not a mode: its ties follow the number of links, and so the label, and its true score is not 0.
        features = [name if path == "self" else f"share({path}.{name})" for name in noise]
        found.append(
            db.bootstrap(label, features, method=method, samples=500 if method == "hubs" else 100, rng=rng)
        )
    return pd.concat(found)


def main(mapping: str, label: str) -> None:
    rows = []
    with relsql.connect() as db:
        db.load(mapping)
        for each in db.selection_bias(label, trials=1, adjusted=False).itertuples():
            for method in ATTRIBUTES:
                found = intervals(db, label, each.path, each.y_type, method)
                covered = (found["score_low"] <= 0) & (found["score_high"] >= 0)
                rows.append({"path": each.path, "method": method, "coverage": covered.mean()})
    print(pd.DataFrame(rows).pivot(index="path", columns="method", values="coverage").round(3))


if __name__ == "__main__":
    main(*sys.argv[1:])
