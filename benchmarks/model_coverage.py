"""How often a model's 95% interval holds the truth, on synthetic tasks, through the public calls.

On labels that no feature predicts, the truth is the constant model's score. Otherwise it is the final
model's score on a large, fresh database. `python -m benchmarks.model_coverage RUNS` takes more runs.
"""

import logging
import sys
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pandas as pd
from sklearn.metrics import accuracy_score, mean_absolute_error, roc_auc_score

import relsql
from benchmarks import table
from benchmarks.figures import Figure
from relsql.models.summary import score_of

# From a generator and a multiple of the usual size: a database, and a task on it.
World = Callable[[np.random.Generator, int], tuple[relsql.Database, object]]
SCORES = {
    "auc": roc_auc_score,
    "accuracy": accuracy_score,
    "mae": mean_absolute_error,
}


def shops(rng: np.random.Generator, size: int, *, signal: float, label: str) -> tuple[relsql.Database, str]:
    """Items in 80 shops of unequal size. A shop moves its items' labels in a way that no attribute shows."""
    n_shops = 80 * size
    shop = np.repeat(np.arange(n_shops), np.ceil(rng.lognormal(1.8, 0.8, n_shops)).astype(int))
    rating, price = rng.normal(size=n_shops), rng.normal(size=len(shop))
    value = signal * (rating[shop] + price) + rng.normal(size=n_shops)[shop] + rng.normal(size=len(shop))
    y = {
        "binary": value > 0.5,
        "number": value,
        "classes": np.array(["a", "b", "c"])[np.digitize(value, [-1, 1])],
    }
    items = pd.DataFrame({"id": range(len(shop)), "price": price, "y": y[label]})
    db = relsql.connect()
    db.add_objects("shop", pd.DataFrame({"id": range(n_shops), "rating": rating}), key="id")
    db.add_objects("item", items, key="id")
    db.add_links("sells", items[["id"]].assign(shop=shop), source={"item": "id"}, target={"shop": "shop"})
    return db, "item.y"


def visits(rng: np.random.Generator, size: int, *, signal: float) -> tuple[relsql.Database, object]:
    """150 customers at 15 cutoffs. Each has a lasting taste, of which the rate of visits shows `signal`."""
    n, start = 150 * size, pd.Timestamp("2020-01-01")
    activity = rng.normal(size=n)
    who = np.repeat(np.arange(n), 1 + rng.poisson(8 * np.exp(0.7 * activity)))
    when = start + pd.to_timedelta(rng.integers(720, size=len(who)), "D")
    db = relsql.connect()
    links = pd.DataFrame({"who": who, "page": rng.integers(20, size=len(who)), "time": when})
    db.add_links("visited", links, source={"customer": "who"}, target={"page": "page"}, time="time")
    cutoffs = pd.date_range("2020-09-01", periods=15, freq="30D")
    rows = pd.MultiIndex.from_product([range(n), cutoffs], names=["key", "time"]).to_frame(index=False)
    # Without signal the labels are independent, since a model could otherwise learn each customer's taste.
    taste = signal * (activity + 0.5 * rng.normal(size=n))
    rows["y"] = taste[rows["key"]] + rng.normal(size=len(rows)) > 0
    return db, db.task(rows, type="customer", horizon="30 days")


def coverage(what: str, world: World, runs: int, *, on_fresh_data: bool) -> Figure:
    covered = []
    fresh, fresh_task = world(np.random.default_rng(runs), 40)
    truth = fresh.labels(fresh_task)
    if truth.index.nlevels > 1:
        truth = truth[truth.index.get_level_values(1) >= "2021-08-27"]
    for seed in range(runs):
        db, task = world(np.random.default_rng(seed), 1)
        with db:
            model = db.fit(task, depth=1, rng=seed)
        if on_fresh_data:
            true = SCORES[model.metric](truth, model.predict(fresh, rows=truth.index)["prediction"])
        else:
            true = score_of(model.evaluation, "constant").value
        _, low, high = score_of(model.evaluation)
        covered.append(low <= true <= high)
    fresh.close()
    return Figure(what, 100 * np.mean(covered), "%", at_least=90, note=f"{runs} runs")


def figures(runs: int = 30) -> Iterator[Figure]:
    logging.getLogger("relsql").setLevel(logging.ERROR)
    for what, world in {
        "binary, in hubs": partial(shops, label="binary"),
        "three classes, in hubs": partial(shops, label="classes"),
        "a number, in hubs": partial(shops, label="number"),
        "a forecast": visits,
    }.items():
        noise, signal = partial(world, signal=0), partial(world, signal=0.8)
        yield coverage(f"Noise covers the constant's score: {what}", noise, runs, on_fresh_data=False)
        yield coverage(f"It covers the score on fresh data: {what}", signal, runs, on_fresh_data=True)


if __name__ == "__main__":
    for figure in figures(*map(int, sys.argv[1:])):
        print(table.row(figure), flush=True)
