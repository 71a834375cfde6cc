"""Tasks: their rows and labels against plain loops, and what is refused."""

import json
import pickle

import duckdb
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

import relsql
from relsql.features.aggregates.feature_set import FeatureSet
from relsql.features.questions import posed, unanswered
from relsql.learn import AggregateFeatures, RankSelector
from relsql.tasks.question import Question
from tests.tasks.shops import Shop, day

SHOP = Shop.random(0)
END = SHOP.orders["t"].max()
CHURN = "customer.count(placed[next 10 days]) = 0"


@pytest.fixture(scope="module")
def shop():
    with SHOP.database() as db:
        yield db


def by_loops(cutoffs, label, where=lambda past, t: True):
    """`label` and `where` are functions of a customer's orders in the next ten days, and up to the cutoff."""
    found = {}
    for key in sorted(SHOP.customers["id"]):
        orders = SHOP.orders[SHOP.orders["customer"] == key]
        events = [*orders["t"], *SHOP.visits["t"][SHOP.visits["customer"] == key]]
        for t in cutoffs:
            exists = any(each <= t for each in events)
            if exists and t + 10 <= END and where(orders[orders["t"] <= t], t):
                value = label(orders[(t < orders["t"]) & (orders["t"] <= t + 10)])
                found |= {} if pd.isna(value) else {(key, day(t)): float(value)}
    return found


def quantity(orders):
    return SHOP.lines["quantity"][SHOP.lines["order"].isin(orders["id"])].sum()


@pytest.mark.parametrize(
    ("label", "oracle"),
    [
        (CHURN, lambda orders: orders.empty),
        ("customer.mean(placed[next 10 days].total)", lambda orders: orders["total"].mean()),
        ("customer.sum(placed[next 10 days].sum(part_of.quantity))", quantity),
        ("customer.count(placed[next 10 days and kind = 'a'])", lambda orders: (orders["kind"] == "a").sum()),
    ],
)
def test_labels_agree_with_plain_loops_at_the_edges_of_windows_too(shop, label, oracle):
    cutoffs = [*range(0, END + 5, 7), END - 10, END - 9]
    task = shop.task(label, at=day(pd.Series(cutoffs)))
    assert shop.labels(task).astype(float).to_dict() == by_loops(sorted(set(cutoffs)), oracle)


def test_where_reads_the_past_and_cutoffs_go_back_from_the_end(shop):
    task = shop.task(CHURN, where="count(placed[last 20 days]) > 0 and age > 30")
    ages = SHOP.customers.set_index("id")["age"]
    expected = by_loops(
        range(END - 10, -1, -10), lambda orders: orders.empty, lambda past, t: (past["t"] > t - 20).any()
    )
    expected = {row: value for row, value in expected.items() if ages[row[0]] > 30}
    assert shop.labels(task).astype(float).to_dict() == expected
    assert shop.features(task, "age").index.equals(shop.labels(task).index)


def test_months_are_those_of_the_calendar(shop):
    cutoffs = shop.labels(shop.task("customer.count(placed[next 1 month])")).index.unique("cutoff")
    assert sorted(cutoffs) == [day(END) - pd.DateOffset(months=each) for each in (3, 2, 1)]


def test_a_task_tells_what_it_has_and_what_it_left_out(shop):
    task = shop.task("customer.mean(placed[next 10 days].total) > 25", at=day(pd.Series([50, 60, END])))
    labels = shop.labels(task)
    assert f"{len(labels)} rows of" in repr(task) and "at 2 cutoffs from 2020-02-20 to 2020-03-01" in repr(
        task
    )
    assert "40 that look past the end of the data" in repr(task)
    assert f"{labels[:, day(60)].mean():.1%}" in repr(task)
    assert "&gt; 25" in task._repr_html_()


def test_its_sql_runs_in_any_client(tmp_path):
    with SHOP.database(declared=False) as memory, relsql.connect(tmp_path / "shop.duckdb") as db:
        db.load(memory.export(tmp_path / "tables"))
        task = db.task(CHURN, where="count(visited) > 1")
        sql, labels = task.sql, db.labels(task)
    with duckdb.connect(tmp_path / "shop.duckdb") as plain:
        assert plain.execute(sql).df().set_index(["key", "cutoff"])["label"].to_dict() == labels.to_dict()


def test_a_ready_table_keeps_its_rows_as_given(shop, tmp_path):
    table = pd.DataFrame({"who": ["c2", "c1", "c1"], "at": day(pd.Series([500, 0, 30])), "won": [1, 0, None]})
    table.to_csv(tmp_path / "labels.csv", index=False)
    table[["at", "who", "won"]].to_csv(tmp_path / "dates_first.csv", index=False)
    for given in (table, *tmp_path.iterdir(), table.set_index(["who", "at"])["won"]):
        task = shop.task(given, type="customer", horizon="30 days")
        assert shop.labels(task).to_dict() == {("c2", day(500)): 1, ("c1", day(0)): 0}
    with posed(shop._store, task.question) as rows:
        assert shop._store.rows(f"SELECT DISTINCT (known - now) / 86400e6 FROM ({rows.sql})") == [(30,)]


def test_a_cutoff_on_each_row_gives_one_row_an_object(shop):
    task = shop.task("order.refund > 1", cutoff="t - INTERVAL 1 DAY")
    found = shop.features(task, ["total", "mean(placed.count(placed))"])
    orders = SHOP.orders.set_index("id")
    earlier = {
        key: ((orders["customer"] == row.customer) & (orders["t"] < row.t - 1)).sum()
        for key, row in orders.iterrows()
    }
    assert found.iloc[:, 1].to_dict() == earlier and found["total"].to_dict() == orders["total"].to_dict()


def test_a_label_that_does_not_look_ahead_hides_what_it_reads(shop):
    assert "total" not in " ".join(shop.feature_names(shop.task("customer.sum(placed.total) > 99")))
    assert "visited" not in " ".join(shop.feature_names(shop.task("customer.count(visited) > 3")))
    assert "total" in " ".join(shop.feature_names(shop.task("customer.sum(placed[next 9 days].total)")))


def test_the_rows_to_predict_are_those_admitted_at_the_end_of_the_data(shop):
    question = Question.from_dict(
        json.loads(json.dumps(shop.task(CHURN, where="age > 50").question.to_dict()))
    )
    with unanswered(shop._store, question) as task:
        rows = shop._store.rows(f"SELECT key, cutoff FROM ({task.sql}) ORDER BY position")
    end = day(max(END, SHOP.visits["t"].max()))
    assert rows == [(key, end) for key in sorted(SHOP.customers.query("age > 50")["id"])]


def test_estimators_take_a_task_and_its_index(shop):
    task = shop.task(CHURN, every="30 days")
    y, names = shop.labels(task), ["count(placed)", "mode(placed.kind)"]
    fitted = clone(AggregateFeatures(shop, task, names)).fit(y.index, y)
    features = shop.features(task, fitted.features_).astype(float)
    np.testing.assert_array_equal(fitted.transform(y.index.to_numpy().tolist()), features)
    assert len(RankSelector(shop, task, k=2).fit(features, y).get_feature_names_out()) == 2
    assert pickle.loads(pickle.dumps(task)).question == task.question
    saved = FeatureSet.from_json(fitted.feature_set_.to_json())
    with (
        SHOP.until(70).database() as other,
        posed(other._store, Question.of(type="customer", cutoff=day(9))) as rows,
    ):
        assert saved == fitted.feature_set_ and saved.table(other._store, rows).shape == (40, 4)


@pytest.mark.parametrize(
    ("label", "options", "problem"),
    [
        (CHURN, {"where": "count(placed[next 5 days]) > 0"}, "label"),
        ("customer.count(placed[next 2 years])", {}, "2 years ahead, which is longer than the data"),
        (CHURN, {"at": "2031-01-01"}, "No row is left: 40 look past the end.*runs from 2020-01-"),
        (CHURN, {"where": "count(placed) > 999"}, "No row is left.*do not meet `where`"),
        (CHURN, {"at": [2020]}, "order.t is a date but the cutoff is a plain number"),
        (CHURN, {"every": 5}, "needs a unit"),
        (CHURN, {"every": "1 second"}, "limit is 1,000,000"),
        (CHURN, {"at": "soon"}, "'soon' is neither"),
        (CHURN, {"at": "2020-02-01", "every": "1 week"}, "Choose one"),
        (CHURN, {"where": "count(placed)"}, "must be true or false"),
        (CHURN, {"horizon": "3 days"}, "is for a table of labels"),
        ("count(placed[next 5 days])", {}, "begins with the type"),
        ("customer.count(plced[next 5 days])", {}, "Did you mean 'placed'"),
        (pd.DataFrame({"k": ["c1"], "y": [1]}), {}, "Say which type"),
        (pd.DataFrame({"k": ["c1"]}), {"type": "customer"}, r"\(key, label\) or \(key, time, label\)"),
        (pd.DataFrame({"k": ["zz"], "y": [1]}), {"type": "customer"}, "No customer has the key 'zz'"),
    ],
)
def test_a_bad_task_is_refused(shop, label, options, problem):
    with pytest.raises(relsql.RelsqlError, match=problem):
        shop.task(label, **options)


def test_a_schedule_past_the_limit_is_refused_before_it_is_built(shop, monkeypatch):
    monkeypatch.setattr("relsql.tasks.schedule.MAX_ROWS", 100)
    with pytest.raises(
        relsql.UsageError, match=r"cutoffs make [\d,]+ rows of customer, and the limit is 100"
    ):
        shop.task(CHURN)


def test_times_may_be_plain_numbers(db):
    seasons = pd.DataFrame(
        {"player": list("aaab"), "team": "x", "year": [1990, 1991, 1993, 1992], "HR": [1, 2, 4, 8]}
    )
    db.add_links("batted", seasons, source={"player": "player"}, target={"team": "team"}, time="year")
    labels = db.labels(db.task("player.sum(batted[next 1]@HR)", at=range(1990, 1995)))
    assert labels.to_dict() == {("a", 1990): 2, ("a", 1991): 0, ("a", 1992): 4, ("b", 1992): 0}


@pytest.mark.parametrize(
    ("name", "label"),
    [
        ("dnf", "any(result_driver[next 30 days].statusId != 1)"),
        ("top3", "min(qualifying_driver[next 30 days].position) <= 3"),
        ("position", "mean(result_driver[next 60 days].positionOrder)"),
    ],
)
def test_relbench_labels_for_every_driver_with_an_event_by_the_cutoff(data, f1, name, label):
    parts = (pd.read_csv(each, parse_dates=["date"]) for each in (data / "f1/tasks").glob(f"driver-{name}.*"))
    table = pd.concat(parts).astype({"driverId": str})
    events = pd.concat(
        pd.read_csv(data / f"f1/tables/{each}.csv.gz") for each in ("results", "qualifying", "standings")
    )
    first = (
        pd.to_datetime(events["date"], format="ISO8601")
        .groupby(events["driverId"].astype(str).to_numpy())
        .min()
    )
    expected = table[table["driverId"].map(first) <= table["date"]].set_index(["driverId", "date"]).iloc[:, 0]
    found = f1.labels(f1.task(f"driver.{label}", at=table["date"].unique()))
    assert found.astype(float).to_dict() == pytest.approx(expected.to_dict())


@pytest.fixture(scope="module")
def f1(data):
    with relsql.connect() as db:
        db.load(data / "f1/f1.toml")
        yield db


@pytest.fixture
def bills(db):
    rows = pd.DataFrame({"id": list("abcd"), "opened": 0, "closed": [12, 25, None, 40], "kind": list("xxyy")})
    db.add_objects("bill", rows.assign(paid=True), key="id", time="opened", known_at={"paid": "closed"})
    payments = pd.DataFrame({"bill": list("aabbcdd"), "t": [11, 12, 15, 25, 22, 24, 40], "to": range(7)})
    db.add_links("payment", payments, source={"bill": "bill"}, target={"payee": "to"}, time="t")
    db.add_links("of_kind", rows[["id", "kind"]], source={"bill": "id"}, target={"kind": "kind"})
    return db


def test_a_condition_in_sql_reads_only_what_is_known_at_each_cutoff(bills):
    task = bills.task("bill.count(payment[next 10])", at=[10, 20, 30], where="closed IS NULL")
    expected = [("a", 10), ("b", 10), ("b", 20), *((key, t) for key in "cd" for t in (10, 20, 30))]
    assert bills.labels(task).index.tolist() == expected
    assert len(bills.sql(task.sql)) == len(expected)


def test_a_condition_may_begin_with_the_type_as_a_label_does(bills):
    task = bills.task("bill.count(payment[next 10])", at=20, where="bill.count(payment) > 0")
    assert bills.labels(task).to_dict() == {("a", 20): 0, ("b", 20): 1}


def test_a_task_takes_a_cutoff_for_each_key(bills):
    task = bills.task("bill.count(payment[next 10])", cutoff={"d": 20, "a": 10, "b": 35})
    assert list(bills.labels(task).items()) == [(("d", 20), 1), (("a", 10), 2)]
    assert bills.features(task, "count(payment)").index.equals(bills.labels(task).index)


@pytest.mark.parametrize("at", [[10], [10, 20]])
def test_a_forecast_has_a_correlation_over_pairs_of_its_rows(bills, at):
    task = bills.task("bill.count(payment[next 10])", at=at)
    rows = [(row, row[0] in "ab", y) for row, y in bills.labels(task).items()]
    pairs = [(y, z) for one, kind, y in rows for other, same, z in rows if kind == same and one != other]
    expected = pytest.approx(np.corrcoef(np.transpose(pairs))[0, 1])
    assert bills.autocorrelation(task, "of_kind") == expected
    assert bills.correlation(task, "of_kind|kind|of_kind", task) == expected


def test_a_transformer_does_not_pass_over_a_cutoff_beside_a_task(bills):
    with pytest.raises(relsql.UsageError, match=r"`cutoff` to db\.task"):
        AggregateFeatures(bills, bills.task("bill.kind"), "count(payment)", cutoff=11).fit(["a"])


def test_keys_alone_are_no_rows_of_a_forecast(bills):
    with pytest.raises(relsql.UsageError, match="a key and a time"):
        bills.features("payee", label="payee.count(payment[next 10])", keys=[1])


def test_saved_sql_stops_once_another_time_is_declared(bills):
    query = bills.feature_sql("kind", "count(of_kind)", cutoff=20)
    assert bills.sql(query)["count(of_kind)"].tolist() == [2, 2]
    bills.declare("bill", time="closed")
    with pytest.raises(relsql.RelsqlError, match="Generate it again"):
        bills.sql(query)


@pytest.mark.parametrize(
    "sql", ["kind IN ('x', ' or ')", "kind BETWEEN 'a' AND 'x'", "(kind LIKE 'x' OR FALSE)"]
)
def test_a_condition_may_join_sql_and_a_feature(bills, sql):
    where = f"count(payment[@t > 11 and @t < 99]) > 0 AND {sql} and closed IS NULL"
    assert bills.labels(bills.task("bill.count(payment[next 10])", at=[20, 30], where=where)).to_dict() == {
        ("b", 20): 1
    }
