"""Models: their scores on real data, and their speed beside LightGBM, getML and featuretools.

The data is read from the folder that RELSQL_TEST_DATA names. Every fit has default options, but for the test
rows. No setting was chosen by these scores.
"""

import logging
import shutil
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.metrics import roc_auc_score

import relsql
from benchmarks import forecasts, model_peers
from benchmarks.figures import Figure, Step, failed, faster, slower, timed
from benchmarks.forecasts import data, f1_labels, loaded
from relsql.models.intervals import HeldOut, Interval
from relsql.models.summary import score_of

F1_TEST_FROM, RETAIL_TEST_FROM = "2010-01-01", "2011-08-20"
# Each task's horizon, and its targets: rolling, then frozen.
F1_TASKS = {"dnf": ("30 days", 82, 72), "top3": ("30 days", 92, 80), "position": ("60 days", 2.55, 3.9)}


def scored(what: str, metric: str, score: Interval, target: float | None) -> Figure:
    value, low, high = (each * (100 if metric == "auc" else 1) for each in score)
    bound = {"at_least" if metric == "auc" else "at_most": target}
    return Figure(f"{what}, {metric.upper()}", value, "", note=f"{low:.3g} to {high:.3g}", **bound)


def f1_rolling() -> Iterator[Figure]:
    """Each test row sees all that came before its own cutoff."""
    with loaded(data() / "f1" / "f1.toml") as db:
        for name, (horizon, target, _) in F1_TASKS.items():
            task = db.task(f1_labels(name, "train", "val", "test"), type="driver", horizon=horizon)
            fit = timed(lambda task=task: db.fit(task, test_from=F1_TEST_FROM), 1)
            yield scored(
                f"rel-f1 {name}, rolling", fit.result.metric, score_of(fit.result.evaluation), target
            )
            X, y = db.features(task, depth=2, safe_names=True), db.labels(task)
            learner = (LGBMClassifier if fit.result.metric == "auc" else LGBMRegressor)(verbose=-1)
            alone = timed(lambda learner=learner, X=X, y=y: learner.fit(X, y), 1)
            yield slower(f"rel-f1 {name}: fit, over LightGBM on the finished table", fit, alone, at_most=10)


def f1_frozen() -> Iterator[Figure]:
    """The database ends where the test starts, and the fit is told how stale it will get."""
    with TemporaryDirectory() as folder:
        Path(folder, "tables").mkdir()
        for file in (data() / "f1" / "tables").iterdir():
            table = pd.read_csv(file, dtype=str, keep_default_na=False)
            table = table[table["date"] <= F1_TEST_FROM] if "date" in table else table
            table.to_csv(Path(folder, "tables", file.name), index=False)
        db = loaded(Path(shutil.copy(data() / "f1" / "f1.toml", folder)))
    with db:
        for name, (horizon, _, target) in F1_TASKS.items():
            test = f1_labels(name, "test")
            task = db.task(f1_labels(name, "train", "val"), type="driver", horizon=horizon)
            model = db.fit(task, gap=(0, test["date"].max() - pd.Timestamp(F1_TEST_FROM)))
            found = model.predict(db, rows=test.iloc[:, :2])["prediction"].to_numpy()
            drivers, times, y = (each.to_numpy() for _, each in test.items())
            found = np.c_[1 - found, found] if model.metric == "auc" else found
            score = HeldOut(y, drivers, times).score(model.metric, found)
            yield scored(f"rel-f1 {name}, frozen", model.metric, score, target)


def retail() -> Iterator[Figure]:
    forecast = forecasts.retail()
    with forecast.db as db:
        task = forecast.task
        fit = timed(lambda: db.fit(task, test_from=RETAIL_TEST_FROM), 2)
        test = fit.result.held_out
        predict = timed(lambda: fit.result.predict(db, rows=test[["key", "cutoff"]]))
        rows = db.labels(task).rename("label").reset_index()
    ours = score_of(fit.result.evaluation)
    yield scored("Retail", "auc", ours, 71.9)
    for peer in ("getml", "featuretools"):
        try:
            theirs = model_peers.run(
                peer, data() / "retail" / "online_retail.parquet", rows, RETAIL_TEST_FROM
            )
        except RuntimeError as error:
            yield failed(f"Retail, {peer}", error)
            continue
        auc = roc_auc_score(rows["label"][rows["cutoff"] >= RETAIL_TEST_FROM], theirs.predictions)
        counts = f"{len(fit.result.features)} features against {theirs.n_features}"
        yield Figure(f"Retail, AUC of {peer}", 100 * auc, "", at_most=round(100 * ours.value, 1), note=counts)
        # Our fit has already predicted the test rows, and fitted the baselines and the final model too.
        whole = Step(theirs.fit_seconds + theirs.predict_seconds)
        yield faster(f"Retail: from tables to test predictions, against {peer}", fit, whole, at_least=1)
        yield faster(f"Retail: predict, against {peer}", predict, Step(theirs.predict_seconds), at_least=2)


def over_folds(db: relsql.Database, label: str, folds: list[pd.Series], **options: object) -> Interval:
    """The mean AUC, and the least and the most, over the folds of each of some ways to number them."""
    scores = []
    for numbers in folds:
        db.add_attributes(label.split(".")[0], numbers.rename("fold").reset_index(), key="key", replace=True)
        for fold in numbers.unique():
            model = db.fit(label, test=f"fold = {fold}", **options)
            scores.append(score_of(model.evaluation).value)
    return Interval(float(np.mean(scores)), min(scores), max(scores))


def loans_and_movies() -> Iterator[Figure]:
    rng = np.random.default_rng(0)
    with loaded(data() / "pkdd99" / "loans.toml") as db:
        bad = db.labels("loan.bad")
        shuffles = [bad.sample(frac=1, random_state=rng).sort_values(kind="stable") for _ in range(2)]
        folds = [pd.Series(np.arange(len(bad)) % 5, each.index) for each in shuffles]
        score = over_folds(db, "loan.bad", folds, exclude=["order", "loan.fold"])
        yield scored("PKDD loans without order: mean and range of 2 x 5 folds", "auc", score, 90)
    with loaded(data() / "boxoffice" / "movies.toml") as db:
        scores = [score_of(db.fit("movie.receipts", rng=seed).evaluation).value for seed in range(4)]
        score = Interval(float(np.mean(scores)), min(scores), max(scores))
        yield scored("Box office by held-out studios: mean and range of 4 seeds", "auc", score, 88)


def figures() -> Iterator[Figure]:
    logging.getLogger("relsql").setLevel(logging.ERROR)
    for part in (f1_rolling, f1_frozen, retail, loans_and_movies):
        yield from part()
