"""Each way of computing a feature as of a time, and each form of name, agrees on both engines."""

from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

import relsql
from relsql.features.aggregates import workload

OF_OWN_LINKS = [
    "std(bought[last 1 month]@amount)",
    "decayed_mean(bought@amount, 5 days)",
    "sum(bought[last 1 month]@money)",
    "last(bought.key)",
    "mean(bought[last 2 links]@amount)",
]
OF_HUBS = [
    "max(bought.count(bought[last 9 days]))",
    "max(bought.mean(bought[last 9 days]@amount))",
    "max(bought.std(bought[last 9 days]@rating))",
]
LISTED = [
    "quantile(bought[last 20 days]@amount, 0.9) / (n_times(bought) - 1)",
    "mean_gap(bought) > 3 or not month(cutoff) = 2",
    "mean(bought@time_since(sold))",
    "spread(bought@amount)",
]


@pytest.fixture(scope="module")
def shop(on_both):
    rng, n = np.random.default_rng(0), 80
    sold = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(70, size=n), "D")
    links = pd.DataFrame({"who": rng.integers(4, size=n), "what": rng.integers(12, size=n), "sold": sold})
    links = links.assign(
        amount=rng.random(n), money=[Decimal(int(each)) / 10 for each in rng.integers(99, size=n)]
    )
    links = links.assign(rating=rng.random(n), rated=sold + pd.to_timedelta(rng.integers(5, size=n), "D"))
    with relsql.connect() as db:
        ends = {"source": {"customer": "who"}, "target": {"item": "what"}}
        db.add_links("bought", links, **ends, time="sold", known_at={"rating": "rated"})
        both = on_both(db)
        for each in (both.duckdb, both.spark):
            each.register_aggregate("spread", "max(value) - min(value)")
        yield both


@pytest.mark.parametrize(
    ("names", "shared"),
    [
        (OF_OWN_LINKS, True),
        (OF_OWN_LINKS, False),
        (OF_HUBS, False),
        (LISTED, True),
    ],
    ids=["one schedule", "edges by object", "hop-backs", "listed"],
)
def test_timed_features(shop, monkeypatch, names, shared):
    monkeypatch.setattr(workload, "MOST_EDGES", 256 if shared else 0)
    rows = pd.MultiIndex.from_product([range(4), pd.date_range("2020-01-31", periods=3, freq="15D")])
    found = shop.agree(lambda db: db.features("customer", names, cutoff=rows.to_frame(index=False)))
    assert found.notna().any().all()
