"""What neighbours' labels are worth on the box-office movies, and that a label of noise stays noise.

Set RELSQL_TEST_DATA to the folder that holds `boxoffice`. `--full` uses every depth-2 feature, not only those
that read labels.
"""

import argparse
import os
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import KFold, cross_val_score
from sklearn.pipeline import make_pipeline

import relsql
from relsql.learn import AggregateFeatures

FOLDS = KFold(5, shuffle=True, random_state=0)
STUDIOS = (
    "SELECT __key AS key, __source AS studio FROM links_made JOIN objects_movie AS m ON m.__id = __target"
)


def auc(X: object, y: pd.Series, *steps: object) -> float:
    model = make_pipeline(*steps, HistGradientBoostingClassifier())
    return cross_val_score(model, X, y, cv=FOLDS, scoring="roc_auc", error_score="raise").mean()


def leave_one_out(studio: pd.Series, y: pd.Series) -> dict[str, float]:
    """The mean label of a studio's other movies: how good it looks, and how it does on held-out labels."""

    def others(labels: pd.Series) -> pd.DataFrame:
        groups = labels.groupby(studio)
        known = groups.transform("count") - labels.notna()
        return ((groups.transform("sum") - labels.fillna(0)) / known).to_frame()

    held_out = []
    for train, test in FOLDS.split(y):
        X = others(y.iloc[train].reindex(y.index))
        model = HistGradientBoostingClassifier().fit(X.iloc[train], y.iloc[train])
        held_out.append(roc_auc_score(y.iloc[test], model.predict_proba(X.iloc[test])[:, 1]))
    return {"leave-one-out, leaking": auc(others(y), y), "leave-one-out, labels held out": np.mean(held_out)}


def named_labels(db: relsql.Database, y: pd.Series, label: str, include: str | None) -> float:
    """A table for each fold, which reads only the labels of that fold's training rows."""
    found = []
    for train, test in FOLDS.split(y):
        db.add_attributes(
            "movie",
            pd.DataFrame({"key": y.index, "train": y.index.isin(y.index[train])}),
            key="key",
            replace=True,
        )
        X = db.features(
            "movie", depth=2, label=label, neighbor_labels="train", include=include, exclude="train"
        )
        model = HistGradientBoostingClassifier().fit(X.iloc[train], y.iloc[train])
        found.append(roc_auc_score(y.iloc[test], model.predict_proba(X.iloc[test])[:, 1]))
    return np.mean(found)


def scores(db: relsql.Database, name: str, *, full: bool) -> dict[str, float]:
    label = f"movie.{name}"
    y, options = db.labels(label), {"depth": 2, "label": label, "neighbor_labels": True}
    transformer = AggregateFeatures(db, "movie", include=None if full else "label", **options)
    return {
        **leave_one_out(db.sql(STUDIOS).set_index("key")["studio"].reindex(y.index), y.astype(float)),
        "db.features, training labels named": named_labels(db, y, label, None if full else name),
        "AggregateFeatures": auc(y.index.to_numpy(), y, transformer),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--full", action="store_true")
    parser.add_argument("--noise-labels", type=int, default=3)
    arguments = parser.parse_args()
    with relsql.connect() as db:
        db.load(Path(os.environ["RELSQL_TEST_DATA"], "boxoffice", "movies.toml"))
        keys, results = db.labels("movie.receipts").index, {}
        results["real label"] = scores(db, "receipts", full=arguments.full)
        for seed in range(arguments.noise_labels):
            noise = pd.DataFrame({"key": keys, "noise": np.random.default_rng(seed).random(len(keys)) < 0.5})
            db.add_attributes("movie", noise, key="key", replace=True)
            results[f"noise {seed}"] = scores(db, "noise", full=arguments.full)
    print("Cross-validated AUC of gradient boosting")
    print(pd.DataFrame(results).round(3).to_string())


if __name__ == "__main__":
    main()
