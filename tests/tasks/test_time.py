"""Which tables a cutoff dates, and by what."""

import numpy as np
import pandas as pd
import pytest

import relsql
from relsql.learn import AggregateFeatures

SPENT = "sum(placed.total)"


def with_orders(db, **columns):
    orders = pd.DataFrame({"id": [10, 11, 12], "who": ["ann", "ann", "bob"], "total": [5, 500, 7], **columns})
    db.add_objects("order", orders.drop(columns="who"), key="id")
    db.add_links("placed", orders[["id", "who"]], source={"order": "id"}, target={"customer": "who"})
    return db


def dates(*texts):
    return pd.to_datetime(list(texts))


PLACED = dates("2020-01-01", "2021-06-01", "2020-02-01")


def column(db, type, name, **options):
    return db.features(type, name, **options)[name].tolist()


def test_a_table_is_dated_by_its_one_date_and_says_so_once(db, caplog):
    with_orders(db, on=PLACED)
    for _ in range(2):
        assert column(db, "customer", SPENT, cutoff="2020-03-01") == [5, 7]
    assert caplog.text.count("each row is hidden until its on") == 1
    assert column(db, "customer", SPENT) == [505, 7]
    # The date is no cutoff of the orders' own.
    assert column(db, "order", "mean(placed.count(placed))") == [1, 1, 0]


def test_tables_that_are_dated_by_a_column_share_one_notice(db, caplog):
    with_orders(db, on=PLACED)
    visits = pd.DataFrame({"id": [1], "who": db.sql("SELECT min(__key) AS k FROM objects_customer")["k"]})
    db.add_objects("visit", visits.assign(day=PLACED[0]), key="id", entities={"who": "customer"})
    caplog.clear()
    db.features("customer", [SPENT, "count(visit_who)"], cutoff="2020-03-01")
    [notice] = caplog.messages
    assert "until its on" in notice
    assert "visit by day" in notice


def test_several_dates_are_named_until_one_is_declared(db):
    with_orders(db, on=PLACED, shipped=PLACED + pd.Timedelta(days=60))
    with pytest.raises(relsql.UsageError, match=r"any of on, shipped.*db\.declare\('order', time='on'\)"):
        db.features("customer", SPENT, cutoff="2020-03-01")
    db.declare("order", outcomes=["shipped"])
    assert column(db, "customer", SPENT, cutoff="2020-03-01") == [5, 7]
    db.declare("order", time=False)
    with pytest.raises(relsql.UsageError, match="would hide nothing"):
        db.features("customer", SPENT, cutoff="2020-03-01")


def test_a_column_called_year_dates_its_table_under_a_year(db):
    with_orders(db, yearID=[2001, 2003, 2002])
    assert column(db, "customer", SPENT, cutoff=2001) == [5, 0]


def test_a_date_cannot_be_hidden_by_a_plain_number(db):
    with pytest.raises(relsql.UsageError, match=r"order\.on is a date but the cutoff is a plain number"):
        with_orders(db, on=PLACED).features("customer", SPENT, cutoff=2020)


def with_lines(db):
    lines = pd.DataFrame(
        {"id": [1, 2, 3], "order": [10, 11, None], "product": "pen", "quantity": [1, 100, 20]}
    )
    db.add_objects("line", lines[["id", "quantity"]], key="id")
    db.add_links("part_of", lines[["id", "order"]].dropna(), source={"line": "id"}, target={"order": "order"})
    db.add_links("sells", lines[["id", "product"]], source={"line": "id"}, target={"product": "product"})
    return db


def test_lines_appear_with_their_order_and_one_with_no_order_was_always_there(db):
    with_lines(with_orders(db, on=PLACED))
    assert column(db, "product", "sum(sells.quantity)", cutoff="2020-03-01") == [21]
    assert column(db, "product", "sum(sells[last 1 year].quantity)", cutoff="2021-07-01") == [100]


def test_the_lines_of_an_order_at_the_very_cutoff_come_with_it(db):
    with_lines(with_orders(db, on=PLACED))
    assert column(db, "customer", "sum(placed.sum(part_of.quantity))", cutoff="2020-01-01") == [1, 0]
    assert column(db, "order", "sum(part_of.quantity)", cutoff='"on" - INTERVAL 1 DAY') == [0, 0, 0]


def test_doubt_about_a_parent_stops_its_children_too(db):
    with_lines(with_orders(db, on=PLACED, shipped=PLACED))
    with pytest.raises(relsql.UsageError, match=r"line is dated by order.*on, shipped"):
        db.features("product", "sum(sells.quantity)", cutoff="2020-03-01")


def test_a_link_that_was_derived_before_the_time_was_known_waits_for_it(db):
    with_lines(with_orders(db, on=PLACED)).derive_links(
        "wanted", "product", "sells|line|part_of|order|placed"
    )
    assert column(db, "product", "count(wanted)", cutoff="2019-01-01") == [0]
    assert column(db, "product", "count(wanted)", cutoff="2020-01-01") == [1]


def test_before_an_object_exists_it_has_no_attributes_and_no_links(db):
    members = pd.DataFrame({"id": [1, 2], "joined": dates("2018-04-01", "2022-04-01"), "fee": [5, 9]})
    db.add_objects("member", members, key="id", time="joined")
    db.add_links("at", pd.DataFrame({"m": [1, 2], "g": "gym"}), source={"member": "m"}, target={"gym": "g"})
    before = db.features("member", ["fee", "count(at)"], cutoff="2020-01-01")
    np.testing.assert_array_equal(before, [[5, 1], [np.nan, 0]])
    early = db.features("member", ["fee", "count(at)"], depth=1, cutoff="joined - INTERVAL 2 HOUR")
    assert early[["fee", "count(at)"]].to_numpy().tolist() == [[5, 1], [9, 1]]


def test_a_window_applies_to_events_however_few_there_are(db):
    paid = pd.DataFrame({"who": ["ann", "bob"], "shop": "x", "amount": [100, 7], "t": [1, 8]})
    db.add_links("paid", paid, source={"customer": "who"}, target={"shop": "shop"}, time="t")
    assert db.features("customer", "sum(paid@amount)", cutoff=10, window=5).iloc[:, 0].tolist() == [0, 7]


@pytest.mark.parametrize("moment", ["2021-06-01", "1961-06-01"])
def test_a_cutoff_is_never_rounded_up(db, moment):
    with_orders(db, on=dates("1950-01-01", moment, "1950-01-01"))
    before = pd.Timestamp(moment) - pd.Timedelta(1, "ns")
    for cutoff in (before, {"ann": before}, pd.DataFrame({"who": ["ann"], "at": [before]})):
        assert column(db, "customer", SPENT, cutoff=cutoff)[0] == 5


def test_cutoffs_as_text_are_read_as_the_loader_reads_dates(db):
    with_orders(db, on=PLACED)
    assert column(db, "customer", SPENT, cutoff={"ann": "31/05/2021", "bob": "01/02/2020"}) == [5, 7]
    with pytest.raises(relsql.DataError, match="01/07/21"):
        db.features("customer", SPENT, cutoff={"ann": "01/07/21"})


def test_a_fitted_transformer_reads_labels_as_they_become_known(db):
    trips = pd.DataFrame({"id": range(40), "t": range(40), "done": range(1, 41), "late": np.arange(40) >= 25})
    db.add_objects("trip", trips, key="id", time="t", known_at={"late": "done"})
    db.add_links("on", trips[["id"]].assign(r="r"), source={"trip": "id"}, target={"route": "r"})
    names = ["mean(on.share(on[last 6].late))", "mean(on.share(on.label))"]
    fitted = AggregateFeatures(db, "trip", names, label="trip.late", neighbor_labels=True)
    fitted.fit(range(20), trips["late"][:20])
    np.testing.assert_allclose(fitted.transform([29, 39]), [[3 / 4, 3 / 28], [1, 13 / 38]])


def test_saved_sql_stops_once_its_shortcuts_no_longer_hold(db):
    ends = {"source": {"customer": "who"}, "target": {"item": "what"}}
    db.add_links("bought", pd.DataFrame({"who": ["a", "b"], "what": ["x", "y"]}), **ends)
    query = db.feature_sql("customer", "count(bought)")
    db.add_links("bought", pd.DataFrame({"who": ["c"], "what": ["z"]}), **ends, append=True)
    assert db.sql(query).to_numpy().tolist() == [["a", 1], ["b", 1], ["c", 1]]
    db.add_links("bought", pd.DataFrame({"who": "a", "what": ["x", "y"]}), **ends, append=True)
    with pytest.raises(relsql.RelsqlError, match="Generate it again"):
        db.sql(query)


@pytest.mark.parametrize(
    "options",
    [
        {"label": pd.Series([1, 0])},
        {"where": pd.Series([True])},
        {"depth": "2"},
        {"include": [3]},
        {"allow": 3},
        {"features": [None]},
        {"neighbor_labels": ["a"]},
        {"dept": 2},
    ],
    ids=lambda options: next(iter(options)),
)
def test_a_wrong_argument_is_named(movies, options):
    with pytest.raises((relsql.UsageError, TypeError), match=next(iter(options))):
        movies.feature_names("movie", **options)
