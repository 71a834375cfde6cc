"""Tasks: their rows, labels and features."""

import numpy as np
import pandas as pd
import pytest

import relsql

START = pd.Timestamp("2020-01-01")
WINDOWED = [
    "count(by[last 20 days])",
    "sum(by[last 2 months].amount)",
    "std(by[last 40 days].amount)",
    "max(by[last 40 days].amount)",
    "n_unique(by[last 40 days].channel)",
    "mean(by[last 3 links].amount)",
    "decayed_mean(by.amount, 30 days)",
    "quantile(by.amount, 0.9)",
    "n_times(by)",
    "mean_gap(by)",
    "time_since(joined)",
    "month(cutoff)",
    "sum(by.count(of)) / count(by)",
    "mean(by.mean(at.mean(at[last 30 days].amount)))",
]


@pytest.fixture(scope="module")
def shop(on_both):
    """Only the sales declare a time. Customers have one date column, and lines are dated by their sales."""
    rng = np.random.default_rng(0)

    def days(most, count):
        return START + pd.to_timedelta(rng.integers(most, size=count), "D")

    customers = pd.DataFrame({"id": range(30), "joined": days(60, 30), "plan": rng.choice([*"ab"], 30)})
    sales = pd.DataFrame({"id": range(300), "on": days(180, 300), "channel": rng.choice([*"xyz"], 300)})
    sales = sales.assign(amount=rng.integers(1, 500, 300) / 4, customer=rng.integers(28, size=300))
    lines = pd.DataFrame({"id": range(500), "sale": rng.integers(300, size=500)})
    with relsql.connect() as db:
        db.add_objects("customer", customers, key="id")
        db.add_objects("sale", sales.drop(columns="customer"), key="id", time="on")
        db.add_links("by", sales[["id", "customer"]], source={"sale": "id"}, target={"customer": "customer"})
        db.add_links("of", lines, source={"line": "id"}, target={"sale": "sale"})
        stores = sales[["id"]].assign(store=sales["id"] % 4)
        db.add_links("at", stores, source={"sale": "id"}, target={"store": "store"})
        yield on_both(db)


def labelled(db, task, names=None, **options):
    return db.features(task, names, **options).assign(label=db.labels(task))


def test_a_forecast_on_a_schedule(shop):
    def ask(db):
        task = db.task("customer.count(by[next 1 month]) = 0", where="count(by[last 30 days]) > 0")
        return labelled(db, task, WINDOWED)

    found = shop.agree(ask)
    assert found.index.get_level_values(1).nunique() > 2 and found.nunique().min() > 1


def test_the_default_features_of_a_ready_table(shop):
    times = START + pd.to_timedelta([10, 70, 90, 100], "D")
    rows = pd.DataFrame({"key": [3, 3, 29, 8], "time": times, "label": [1.0, 2.0, 0.5, 4.0]})
    found = shop.agree(lambda db: labelled(db, db.task(rows, type="customer", horizon="30 days")))
    assert len(found) == 4 and found.shape[1] > 15


def test_a_cutoff_for_each_row(shop):
    def ask(db):
        task = db.task("sale.amount > 60", cutoff='"on" - INTERVAL 2 HOUR')
        return labelled(db, task, ["mean(at.count(at[last 10 days]))", "mean(by.n_unique(by.channel))"])

    assert len(shop.agree(ask)) == 300


def test_extraction_for_a_task(shop):
    def ask(db):
        task = db.task("customer.sum(by[next 30 days].amount)", at=["2020-02-01", "2020-04-01"])
        return db.extract(task, "(AND plan (by channel))").frame

    assert len(shop.agree(ask)) > 50
