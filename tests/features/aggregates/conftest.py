import pandas as pd
import pytest

import relsql


@pytest.fixture(scope="module")
def shop():
    """Small enough to check on paper. Customers have no time, and their purchases have."""
    day = pd.Timestamp
    with relsql.connect() as db:
        customers = {
            "id": ["ann", "bob", "cy"],
            "Home town": ["=Oslo", "it's", None],
            "age": [30, 70, None],
            "tags": [["new", "vip"], ["new"], None],
            "account_id": [7, 8, 9],
            "spent": [10.0, 20.0, 0.0],
        }
        derived = {"big": "spent > 15", "tax": "spent / 4", "old": "age > 65"}
        db.add_objects("customer", pd.DataFrame(customers), key="id", outcomes=["spent"], derive=derived)
        products = {
            "id": ["pen", "ink", "pad"],
            "price": [2.0, 5.0, float("inf")],
            "kind": ["the", "The", "the"],
        }
        db.add_objects("product", pd.DataFrame(products), key="id")
        bought = [
            ("ann", "pen", 1, day("2020-01-01")),
            ("ann", "pen", 3, day("2020-01-11")),
            ("ann", "ink", 8, day("2020-01-21")),
            ("bob", "pen", 2, day("2020-01-06")),
            ("bob", "pad", None, day("2020-02-01")),
        ]
        frame = pd.DataFrame(bought, columns=["customer", "product", "amount", "on"])
        db.add_links(
            "bought", frame, source={"customer": "customer"}, target={"product": "product"}, time="on"
        )
        yield db
