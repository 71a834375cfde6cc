"""How well the default features predict, with one fixed LightGBM setting, and how their cost grows.

`python -m benchmarks.defaults` prints the scores on validation rows, by which to choose defaults. The section
scores the test rows.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial

import lightgbm
import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import RepeatedStratifiedKFold

import relsql
from benchmarks import forecasts
from benchmarks.figures import Figure, failed, slower, timed
from benchmarks.forecasts import Forecast
from benchmarks.table import row

ROUNDS = 300
SETTING = {
    "learning_rate": 0.03,
    "num_leaves": 8,
    "min_data_in_leaf": 40,
    "feature_fraction": 0.3,
    "lambda_l2": 10,
    "max_bin": 63,
    "num_threads": 1,
    "force_col_wise": True,
    "seed": 0,
    "verbose": -1,
}


def score(X: pd.DataFrame, y: pd.Series, train: np.ndarray, test: np.ndarray) -> float:
    """The AUROC in percent for a label with two values, and otherwise the mean absolute error."""
    X, labels, binary = X.set_axis(range(X.shape[1]), axis=1), y.to_numpy(float), y.nunique() == 2
    X = X.astype({name: float for name in X if X[name].dtype != "category"})
    setting = SETTING | {"objective": "binary" if binary else "l1"}
    model = lightgbm.train(setting, lightgbm.Dataset(X.iloc[train], labels[train]), ROUNDS)
    predicted = model.predict(X.iloc[test])
    return 100 * roc_auc_score(labels[test], predicted) if binary else np.abs(labels[test] - predicted).mean()


def split(forecast: Forecast, *, validating: bool) -> tuple[np.ndarray, np.ndarray]:
    """The positions of the rows whose labels were known before the scored period, and of its own."""
    times = forecast.db.features(forecast.task, ["cutoff"])["cutoff"].to_numpy()
    scored = times >= forecast.test_from
    if validating:
        scored = (times >= forecast.validate_from) & (times + forecast.delay <= times[scored].min())
    return np.flatnonzero(times + forecast.delay <= times[scored].min()), np.flatnonzero(scored)


def scores(*, validating: bool) -> Iterator[Figure]:
    f1 = cache(partial(forecasts.loaded, forecasts.data("f1", "f1.toml")))
    tasks: list[tuple[Figure, Callable[[], Forecast]]] = [
        (Figure("rel-f1 driver-dnf, AUROC", 0, "%", at_least=82), lambda: forecasts.formula_one(f1(), "dnf")),
        (
            Figure("rel-f1 driver-top3, AUROC", 0, "%", at_least=92),
            lambda: forecasts.formula_one(f1(), "top3"),
        ),
        (
            Figure("rel-f1 driver-position, MAE", 0, "", at_most=2.7),
            lambda: forecasts.formula_one(f1(), "position"),
        ),
        (Figure("Retail, a purchase in 30 days, AUROC", 0, "%", at_least=71.9), forecasts.retail),
        (Figure("Baseball, next season's home runs, MAE", 0, ""), forecasts.baseball),
        (Figure("Flights, late arrival, AUROC", 0, "%"), forecasts.flights),
    ]
    for figure, build in tasks:
        try:
            forecast = build()
        except ModuleNotFoundError as error:
            yield failed(figure.what, error)
            continue
        db, task = forecast.db, forecast.task
        step, y = timed(partial(db.features, task), repeats=1), db.labels(task)
        train, test = split(forecast, validating=validating)
        note = f"{step.result.shape[1]} features"
        if forecast.last_value:
            last = db.features(task, [forecast.last_value]).iloc[test, 0]
            figure = replace(figure, at_most=round((last - y.iloc[test]).abs().mean(), 2))
            note += "; the target is the error of last season's count"
        yield replace(figure, value=score(step.result, y, train, test), seconds=step.seconds, note=note)


def loans() -> Figure:
    """The table `order` has no dates, and may have been filled in after the loans."""
    db = forecasts.loaded(forecasts.data("pkdd99", "loans.toml"))
    X, y = db.features("loan", label="loan.bad", exclude="order"), db.labels("loan.bad")
    folds = RepeatedStratifiedKFold(n_splits=5, n_repeats=3, random_state=0).split(X, y)
    value = np.mean([score(X, y, train, test) for train, test in folds])
    return Figure("PKDD loans, AUROC over 3 x 5 folds", value, "%", note=f"{X.shape[1]} features")


def synthetic_season(n_results: int, n_drivers: int, n_cutoffs: int) -> Callable[[], pd.DataFrame]:
    """The work of computing default features, for drivers with results in ten teams over ten years."""
    rng, db = np.random.default_rng(0), relsql.connect()
    start, days = pd.Timestamp("2010"), 3650
    results = {
        "id": np.arange(n_results),
        "at": start + pd.to_timedelta(rng.integers(days * 86_400, size=n_results), unit="s"),
        "driver": rng.integers(n_drivers, size=n_results),
        "team": rng.integers(10, size=n_results),
        "points": rng.exponential(size=n_results),
        "status": rng.choice(["done", "out", "late"], n_results),
    }
    db.add_objects("result", pd.DataFrame(results), key="id", time="at", entities=["driver", "team"])
    at = start + pd.to_timedelta(np.linspace(400, days - 40, n_cutoffs).round(), unit="D")
    return partial(db.features, db.task("driver.sum(result_driver[next 30 days].points)", at=at))


def figures() -> Iterator[Figure]:
    yield from scores(validating=False)
    yield loans()
    base = timed(synthetic_season(30_000, 100, 30))
    grown = {
        "ten times the objects": synthetic_season(300_000, 1000, 30),
        "ten times the links and the cutoffs of each object": synthetic_season(300_000, 100, 300),
    }
    for what, work in grown.items():
        yield slower(f"Default features of a forecast, with {what}", timed(work), base, at_most=15)


if __name__ == "__main__":
    for each in scores(validating=True):
        print(row(replace(each, at_least=None, at_most=None)), flush=True)
