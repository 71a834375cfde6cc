import numpy as np
import pandas as pd
import pytest

from relsql import UsageError, load_model
from tests.models.worlds import ACTIVE, BOUGHT, CHURN, START, purchases, shop

END = purchases()["at"].max()


def test_by_default_a_forecast_is_for_the_rows_admitted_at_the_end_of_the_data(store, churn, caplog):
    found, bought = churn.predict(store), purchases()
    active = bought["who"][bought["at"] > END - pd.Timedelta(days=90)]
    assert set(found.index) == {(str(who), END) for who in active}
    assert found["prediction"].between(0, 1).all() and not caplog.text


def test_a_row_gets_one_prediction_alone_among_others_and_after_an_append(store, churn, db):
    at, bought = START + pd.Timedelta(days=250), purchases()
    rows = pd.DataFrame({"who": [9, 2, 9, 40], "when": [at, at, at - pd.Timedelta(days=40), at]})
    together = churn.predict(store, rows=rows)
    assert together.index.tolist() == list(zip(rows["who"].astype(str), rows["when"], strict=True))
    assert churn.predict(store, rows=rows[2:3]).equals(together[2:3])
    shop(db, bought[bought["at"] <= at])
    assert churn.predict(db, rows=rows).equals(together)
    db.add_links("bought", bought[bought["at"] > at], **BOUGHT, append=True)
    assert churn.predict(db, rows=rows).equals(together)


def test_reasons_are_the_features_that_moved_a_prediction_most(store, churn):
    found = churn.predict(store, reasons=2)
    values = store.features("customer", churn.features["feature"], cutoff=found.index.to_frame(index=False))
    for row, each in found.head(10).iterrows():
        assert each["value_1"] == pytest.approx(values[each["reason_1"]][row])
    assert (found["effect_1"].abs() >= found["effect_2"].abs()).all()
    assert found["prediction"].corr(found["effect_1"]) > 0.6


def test_stale_rows_get_a_warning_unless_the_model_was_trained_for_the_gap(store, churn, caplog):
    rows = pd.DataFrame({"who": range(20), "when": END + pd.Timedelta(days=45)})
    names = ["count(bought[last 30 days])"]
    model = store.fit(store.task(CHURN, where=ACTIVE), features=names, gap=(0, "60 days"), learner="linear")
    late = model.predict(store, rows=rows, reasons=1)
    assert "stale" not in caplog.text
    assert (
        late["value_1"].tolist()
        == store.features("customer", names, keys=range(20), cutoff=END)[names[0]].tolist()
    )
    churn.predict(store, rows=rows)
    assert (
        "stale for 20 of 20 rows: bought ends up to 45 days" in caplog.text and "gap='45 days'" in caplog.text
    )


def test_a_gap_hides_the_latest_events_from_training_and_test_rows(db):
    ids = pd.RangeIndex(200)
    rows = pd.DataFrame({"id": ids, "at": START + pd.to_timedelta(ids, "D"), "fails": ids * 7 % 11 < 5})
    db.add_objects("pump", rows[["id"]].assign(size=ids % 13), key="id")
    alarms = rows[rows["fails"]].assign(kind=1, at=lambda each: each["at"] - pd.Timedelta(days=2))
    db.add_links(
        "rang", alarms[["id", "kind", "at"]], source={"pump": "id"}, target={"bell": "kind"}, time="at"
    )
    task, options = db.task(rows, type="pump", horizon="1 day"), {"depth": 1, "learner": "linear"}
    fresh, late = (db.fit(task, gap=gap, **options).scores.set_index("model") for gap in ("1 day", "3 days"))
    assert fresh["value"]["relsql"].iloc[0] == 1 and late["value"]["relsql"].iloc[0] < 0.7


def test_a_database_that_lacks_an_attribute_and_wrong_arguments_are_named(store, db):
    model = store.fit(CHURN, features=["count(bought)", "sum(bought@amount)"], learner="linear")
    with pytest.raises(UsageError, match=r"(?s)cannot predict.*amount"):
        model.predict(shop(db, purchases().drop(columns="amount")))
    with pytest.raises(UsageError, match="a key and a time"):
        model.predict(store, rows=[1, 2])
    with pytest.raises(UsageError, match="open database"):
        model.predict(purchases())


@pytest.mark.parametrize("rows", [pd.DataFrame({"k": [], "t": []}), pd.DataFrame(columns=["k", "t"]), []])
def test_no_rows_give_no_predictions(store, churn, rows):
    found = churn.predict(store, rows=rows, reasons=1)
    assert found.empty and found.columns.tolist() == ["prediction", "reason_1", "value_1", "effect_1"]


def test_the_rows_own_table_is_not_named_for_its_share_alone(churn):
    assert churn.leaks.empty


def test_early_rows_alone_are_predicted_as_beside_later_ones(db, tmp_path):
    """Early on each customer has one order, so the link looks like a reference that dates the customer."""
    rng, n = np.random.default_rng(0), 60
    who = np.r_[np.arange(n), rng.integers(0, n, 300)]
    at = START + pd.to_timedelta(np.r_[np.arange(n), rng.integers(n, 300, 300)], "D")
    orders = pd.DataFrame({"who": who, "at": at}).reset_index()
    db.add_objects("customer", pd.DataFrame({"id": range(n), "age": rng.normal(size=n)}), key="id")
    db.add_objects("sale", orders[["index", "at"]], key="index", time="at")
    db.add_links("has", orders[["who", "index"]], source={"customer": "who"}, target={"sale": "index"})
    db.fit("customer.count(has[next 30 days]) > 0", features=["age"], learner="linear").save(tmp_path / "m")
    rows = pd.DataFrame({"who": [50, 50], "when": START + pd.to_timedelta([20, 250], "D")})
    model = load_model(tmp_path / "m")
    assert model.predict(db, rows=rows[:1]).equals(model.predict(db, rows=rows)[:1])
