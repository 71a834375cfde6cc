"""What an update has changed is no default feature of timed rows, which would see its later values."""

import pandas as pd
import pytest

from tests.load.helpers import write

ORDERS = "order_id,customer_id,plan_id,placed,status,total\n"


@pytest.fixture
def shop(db, tmp_path):
    """Order 11 has been refunded and moved to another plan, and order 13 is new."""
    tables = {"customers.csv": "customer_id,age\n1,30\n2,40\n", "plans.csv": "plan_id,fee\n1,5\n2,9\n"}
    first = "10,1,1,2020-01-01,paid,5\n11,2,1,2020-01-02,open,6\n12,1,2,2020-01-03,open,7\n"
    db.load(write(tmp_path / "first", tables | {"orders.csv": ORDERS + first}).parent)
    db.derive("orders", lost="status = 'refunded'")
    later = ORDERS + "11,2,2,2020-01-02,refunded,6\n13,2,1,2020-01-09,open,8\n"
    db.load(write(tmp_path / "later", {"orders.csv": later}), update=True)
    return db


def read_by_default(db, **options):
    names = " ".join(db.features("orders", **options).columns)
    return {word for word in ("status", "lost", "total", "fee", "age") if word in names}


def test_timed_rows_get_no_default_feature_of_what_changed(shop):
    assert read_by_default(shop) == {"status", "lost", "total", "fee", "age"}
    assert read_by_default(shop, cutoff="placed") == {"total", "age"}


def test_a_named_feature_reads_it_with_a_notice(shop, caplog):
    found = shop.features("orders", ["status"], label="orders.total", cutoff="placed")
    assert found["status"]["11"] == "refunded"
    assert "Updates have changed orders.status" in caplog.text


def test_corrections_hide_nothing_then_or_later(shop, tmp_path, caplog):
    shop.declare("orders", plain="status")
    shop.declare("orders_plan", plain="orders_plan")
    caplog.clear()
    shop.load(write(tmp_path, {"orders.csv": ORDERS + "12,1,1,2020-01-03,paid,7\n"}), update=True)
    assert "the update changed" not in caplog.text
    assert read_by_default(shop, cutoff="placed") == read_by_default(shop)


def test_the_update_says_so_and_a_drop_forgets_it(db, caplog):
    ends = {"source": {"customer": "c"}, "target": {"product": "p"}}
    sales = pd.DataFrame({"c": [1, 2], "p": 1, "day": [1, 2], "paid": [5, 6], "items": [1, 2]})
    db.add_links("bought", sales, **ends, time="day")
    db.add_links("bought", sales.assign(paid=[5, 0]), **ends, update=True)
    assert "bought: the update changed paid." in caplog.text
    names = " ".join(db.features("customer", cutoff=3).columns)
    assert ("paid" in names, "items" in names) == (False, True)
    db.drop("bought.paid")
    assert db.sql("FROM overwrites").empty
