"""Small random shops whose rows have times, and the same shops with another future."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

import relsql

START = pd.Timestamp("2020-01-01")


def day(number):
    return START + pd.to_timedelta(number, "D")


@dataclass
class Shop:
    """Customers place orders, which have lines with no time of their own, and visit pages.

    Times are days from `START`. An order's `refund` is known when it is `closed`.
    """

    customers: pd.DataFrame
    orders: pd.DataFrame
    lines: pd.DataFrame
    visits: pd.DataFrame

    @classmethod
    def random(cls, seed, n=40, first=0, last=100, prefix=""):
        rng = np.random.default_rng(seed)

        def table(name, size, **columns):
            return pd.DataFrame({"id": [f"{prefix}{name}{i}" for i in range(size)], **columns})

        def kinds(size):
            return rng.choice([f"{prefix}{each}" for each in "abc"], size)

        who = [f"c{i}" for i in range(n)]
        customers = table("c", n, age=rng.integers(20, 70, n), good=rng.random(n) < 0.5)
        m = 4 * n
        orders = table("o", m, customer=rng.choice(who, m), t=rng.integers(first, last, m), kind=kinds(m))
        orders = orders.assign(total=rng.integers(1, 50, m), refund=rng.integers(0, 4, m))
        orders["closed"] = orders["t"] + rng.integers(1, 30, m)
        products = [f"p{i}" for i in range(8)] + [f"{prefix}p"]
        lines = table("l", 2 * m, order=rng.choice(orders["id"], 2 * m), product=rng.choice(products, 2 * m))
        lines = lines.assign(quantity=rng.integers(1, 9, 2 * m), size=kinds(2 * m))
        visits = table("v", m, customer=rng.choice(who, m), page=kinds(m), t=rng.integers(first, last, m))
        return cls(customers, orders, lines, visits.assign(seconds=rng.integers(1, 99, m)))

    def until(self, now):
        """With nothing that lies after `now`: later refunds are still missing."""
        orders = self.orders[self.orders["t"] <= now]
        known = orders["closed"] <= now
        orders = orders.assign(refund=orders["refund"].where(known), closed=orders["closed"].where(known))
        lines = self.lines[self.lines["order"].isin(orders["id"])]
        return Shop(self.customers, orders.convert_dtypes(), lines, self.visits[self.visits["t"] <= now])

    def with_another_future(self, now, seed):
        """Other orders, lines, visits and refunds after `now`, with categories and products never seen."""
        past, new = self.until(now), Shop.random(seed, len(self.customers), now + 1, now + 80, "new")
        orders = past.orders.fillna({"refund": 99, "closed": now + 5})
        pairs = [(orders, new.orders), (past.lines, new.lines), (past.visits, new.visits)]
        return Shop(self.customers, *(pd.concat(each) for each in pairs))

    def database(self, *, declared=True):
        db = relsql.connect(threads=1)
        time = {"time": "t"} if declared else {}
        orders = self.orders.assign(t=day(self.orders["t"]), closed=day(self.orders["closed"].astype(float)))
        orders = orders.astype({"refund": "Int64"})
        db.add_objects("customer", self.customers, key="id")
        db.add_objects(
            "order", orders.drop(columns="customer"), key="id", known_at={"refund": "closed"}, **time
        )
        db.add_objects("line", self.lines.drop(columns=["order", "product"]), key="id")
        for name, rows, source, target in [
            ("placed", orders, "order", "customer"),
            ("part_of", self.lines, "line", "order"),
            ("sells", self.lines, "line", "product"),
        ]:
            db.add_links(name, rows[["id", target]], source={source: "id"}, target={target: target})
        visits = self.visits.drop(columns="id").assign(t=day(self.visits["t"]))
        db.add_links("visited", visits, source={"customer": "customer"}, target={"page": "page"}, **time)
        db.derive_links("bought", "customer", "placed|order|part_of|line|sells")
        return db
