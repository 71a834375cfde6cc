"""Small synthetic databases whose answers are known."""

import numpy as np
import pandas as pd

START = pd.Timestamp("2020-01-01")
CHURN = "customer.count(bought[next 30 days]) = 0"
ACTIVE = "count(bought[last 90 days]) > 0"
BOUGHT = {"source": {"customer": "who"}, "target": {"product": "what"}, "time": "at"}


def purchases(n=120, days=330):
    """Each customer buys at a rate of their own. Arithmetic stands in for draws, so no library changes it."""
    gaps = 4 + (np.arange(n) * 37) % 90
    who = np.repeat(np.arange(n), days // gaps + 1)
    line = np.arange(len(who))
    at = START + pd.to_timedelta((line**2 * 7919 + who * 31) % 10007 % days, "D")
    return pd.DataFrame({"who": who, "what": line % 7, "at": at, "amount": 1.0 + line * 13 % 50})


def shop(db, bought=None):
    ids = np.arange(120)
    customers = pd.DataFrame({"id": ids, "age": 20 + ids * 11 % 50, "plan": np.array(list("abc"))[ids % 3]})
    db.add_objects("customer", customers, key="id")
    db.add_links("bought", purchases() if bought is None else bought, **BOUGHT)
    return db


def items(n=480, n_shops=40):
    """An item's `value` is its own price, its shop's rating, and its shop's lift, which no column shows."""
    rng = np.random.default_rng(0)
    shop, rating, lift = np.arange(n) % n_shops, rng.normal(size=n_shops), rng.normal(size=n_shops)
    price = rng.normal(size=n)
    value = 0.7 * price + 1.5 * rating[shop] + lift[shop] + 0.3 * rng.normal(size=n)
    return pd.DataFrame(
        {"id": range(n), "shop": shop, "price": price, "rating": rating[shop], "value": value}
    )


def market(db, frame, **columns):
    """Shops, and their items with a price and these columns."""
    db.add_objects("shop", frame[["shop", "rating"]].drop_duplicates(), key="shop")
    db.add_objects("item", frame[["id", "price"]].assign(**columns), key="id")
    db.add_links("sells", frame[["id", "shop"]], source={"item": "id"}, target={"shop": "shop"})
    return db
