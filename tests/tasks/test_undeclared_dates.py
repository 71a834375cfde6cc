"""Dates that are not when a row came to be, and dates among which there is no need to choose."""

import numpy as np
import pandas as pd
import pytest

import relsql
from tests.tasks.shops import day

CHURN = "customer.count(placed[next 30 days]) = 0"


def shop(db, **dates):
    """Each of `dates` gives a column of the customers from the days of their orders."""
    rng = np.random.default_rng(0)
    orders = pd.DataFrame({"id": range(200), "who": np.arange(200) % 40, "t": rng.integers(0, 200, 200)})
    columns = {name: day(orders.groupby("who")["t"].agg(how).to_numpy()) for name, how in dates.items()}
    db.add_objects("customer", pd.DataFrame({"id": range(40), "age": range(40), **columns}), key="id")
    db.add_objects("order", orders[["id"]].assign(t=day(orders["t"])), key="id")
    db.add_links("placed", orders[["id", "who"]], source={"order": "id"}, target={"customer": "who"})


def test_a_customer_is_not_dated_by_the_last_order(db):
    shop(db, last_order="max")
    for call in (lambda: db.task(CHURN), lambda: db.features("customer", cutoff=day(100))):
        with pytest.raises(relsql.UsageError, match=r"customer\.last_order.*time=False"):
            call()
    db.declare("customer", time=False)
    X = db.features(db.task(CHURN, at=day(100)))
    assert X["age"].notna().all() and not any("last_order" in name for name in X)


def test_a_customer_is_dated_by_signing_up_unless_the_label_reads_that(db):
    shop(db, joined="min")
    assert db.features("customer", "age", cutoff=day(20))["age"].isna().any()
    with pytest.raises(relsql.UsageError, match="the label reads it"):
        db.features(db.task("customer.joined > '2020-02-01'", cutoff=day(20)))


def test_several_dates_need_no_choice_if_they_precede_all_else(db):
    shop(db)
    staff = pd.DataFrame(
        {"id": [1, 2], "born": day(pd.Series([-9000, -8000])), "hired": day(pd.Series([-90, -9]))}
    )
    db.add_objects("agent", staff, key="id")
    served = pd.DataFrame({"who": range(40), "by": [1, 2] * 20})
    db.add_links("served", served, source={"customer": "who"}, target={"agent": "by"})
    assert "count(placed)" in db.feature_names(db.task(CHURN))
    with pytest.raises(relsql.UsageError, match="born, hired"):
        db.features("customer", cutoff=day(-20))
