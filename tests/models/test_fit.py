import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression, RidgeClassifier
from sklearn.metrics import roc_auc_score

import relsql
from relsql import DataError, UsageError
from tests.models.worlds import ACTIVE, CHURN, START, items, market, purchases, shop

QUICK = {"depth": 1, "learner": "linear"}


def own_metric(model):
    return model.scores[model.scores["metric"] == model.metric].set_index("model")


def test_a_forecast_is_tested_on_its_latest_rows_beside_its_baselines(store, churn):
    labels, held, scores = store.labels(store.task(CHURN, where=ACTIVE)), churn.held_out, own_metric(churn)
    cutoffs = labels.index.get_level_values("cutoff")
    assert held["label"].tolist() == labels[cutoffs >= held["cutoff"].min()].tolist()
    assert list(scores.index) == ["constant", "last value", "own attributes", "dated only", "relsql"]
    assert scores["value"]["relsql"] == pytest.approx(roc_auc_score(held["label"], held["prediction"]))
    last = store.features("customer", ["count(bought[last 30 days]) = 0"], cutoff=held[["key", "cutoff"]])
    assert scores["value"]["last value"] == pytest.approx(roc_auc_score(held["label"], last.iloc[:, 0]))
    assert scores["low"]["relsql"] > 0.6 and "The links helped: AUC rose" in churn.summary()[1]
    assert churn.gains["link"].tolist() == ["bought"] and churn.gains["low"][0] > 0
    assert churn.calibration["n_test"].sum() == len(held) == scores["n_test"]["relsql"]
    assert set(churn.scores_by_cutoff["cutoff"]) == set(held["cutoff"])
    names = churn.features["feature"].tolist()
    assert store.feature_names(store.task(CHURN), names) == names
    assert churn.features["importance"].sum() == pytest.approx(1) and churn.features["importance"].min() > 0
    assert "AUC" in repr(churn) and "<table" in churn._repr_html_()


def test_nothing_after_the_test_starts_changes_the_model_that_is_tested(store, db):
    start, bought = START + pd.Timedelta(days=280), purchases()
    later = bought["at"] > start
    bought.loc[later, "who"] = bought["who"][later].to_numpy()[::-1]
    # These cutoffs are closer than the horizon, so some labels before the start are known only after it.
    at = pd.date_range(end=start, periods=12, freq="10D")
    first, second = (
        each.fit(each.task(CHURN, at=at), test_from=start, depth=1, max_features=10).held_out
        for each in (store, shop(db, bought))
    )
    assert not first["label"].equals(second["label"])
    assert first["prediction"].to_numpy() == pytest.approx(second["prediction"].to_numpy())


def test_untimed_rows_are_tested_on_whole_hubs_and_known_hubs_lend_their_labels(db):
    frame = items()
    hidden = frame["id"] >= 400
    model = market(db, frame, value=frame["value"].mask(hidden)).fit("item.value", learner="linear")
    tested = frame["id"].astype(str).isin(model.held_out["key"])
    assert not set(frame["shop"][tested]) & set(frame["shop"][~tested & ~hidden])
    assert model.evaluation.tested_on == "whole held-out hubs of sells"
    found = model.predict(db)["prediction"].rename(int).sort_index()
    assert found.index.tolist() == frame["id"][hidden].tolist()
    # A new shop's lift cannot be known, but that of a shop with labelled items can.
    assert (found - frame["value"][hidden]).abs().mean() < 0.45 < own_metric(model)["value"]["relsql"]
    assert model.predict(db, rows=[401])["prediction"].item() == pytest.approx(found[401])
    names = model.features["feature"].tolist()
    assert db.feature_names("item", names, label="item.value", neighbor_labels="price > 0") == names


def test_test_labels_reach_no_feature_even_through_shared_hubs():
    frame, predictions = items(), []
    tested = frame["id"] % 7 < 2
    for value in (frame["value"], frame["value"].mask(tested, -frame["value"])):
        with relsql.connect() as db:
            model = market(db, frame, value=value, part=tested).fit(
                "item.value", test="part", learner="linear"
            )
        assert model.features["feature"].str.contains("sells.value").any()
        predictions.append(model.held_out["prediction"].to_numpy())
    assert predictions[0] == pytest.approx(predictions[1])


def test_neighbours_labels_are_kept_past_the_limit_on_features(db):
    frame = items()
    market(db, frame, value=frame["value"], part=frame["id"] % 7 < 2)
    model = db.fit("item.value", test="part", learner="linear", max_features=2)
    assert model.features["feature"].str.contains("sells.value").any()


def test_classes_get_a_probability_each(db):
    frame = items()
    grade = pd.cut(frame["price"] + frame["rating"], [-9, -0.7, 0.7, 9], labels=["low", "mid", "top"])
    model = market(db, frame, grade=grade.astype(str)).fit("item.grade", depth=1)
    found = model.predict(db, rows=frame["id"], reasons=1)
    assert model.predict(db, rows=frame.iloc[:, ::-1].assign(note=""), reasons=1).equals(found)
    chances = found[["probability_low", "probability_mid", "probability_top"]]
    assert chances.sum(axis=1).to_numpy() == pytest.approx(1)
    assert ("probability_" + found["prediction"]).equals(chances.idxmax(axis=1))
    assert (found["prediction"].to_numpy() == grade).mean() > 0.9 and model.metric == "accuracy"
    assert (found["effect_1"] > 0).mean() > 0.8


def test_the_metric_decides_between_the_median_and_the_mean(db):
    frame = items()
    market(db, frame, spend=np.random.default_rng(0).lognormal(0, 1, len(frame)))
    median, mean = (
        db.fit("item.spend", metric=each, depth=0).held_out["prediction"] for each in ("mae", "rmse")
    )
    assert median.mean() == pytest.approx(1, abs=0.2) and mean.mean() == pytest.approx(np.exp(0.5), abs=0.3)


def test_the_leak_check_names_a_feature_that_gives_the_label(db, caplog):
    frame = items()
    good = frame["value"] > 0
    market(db, frame, good=good, refund=np.where(good, 0, 5 + frame["id"] % 9))
    assert db.fit("item.good", **QUICK).leaks["exclude"].tolist() == ["item.refund"]
    assert "refund alone all but gives the label" in caplog.text and "--exclude item.refund" in caplog.text
    assert db.fit("item.good", exclude="item.refund", **QUICK).leaks.empty


def test_the_leak_check_names_an_undated_table_that_the_score_leans_on(db, caplog):
    rng, ids = np.random.default_rng(0), np.arange(300)
    bad, dates = rng.random(300) < 0.4, START + pd.to_timedelta(ids, "D")
    loans = pd.DataFrame({"id": ids, "at": dates, "size": rng.normal(size=300), "bad": bad})
    db.add_objects("loan", loans, key="id", time="at")
    letters = pd.DataFrame({"loan": np.repeat(ids, rng.poisson(1 + 3 * bad))}).reset_index()
    db.add_links("about", letters, source={"letter": "index"}, target={"loan": "loan"})
    model = db.fit("loan.bad", **QUICK)
    scores = own_metric(model)["value"]
    assert scores["dated only"] < 0.7 < 0.8 < scores["relsql"]
    assert model.leaks["name"].tolist() == ["letter"] and "exclude=['letter']" in caplog.text


def test_a_users_estimator_predicts_and_pickles_but_is_not_saved(db, tmp_path):
    frame = items()
    market(db, frame, good=frame["price"] + frame["rating"] > 0)
    model = db.fit("item.good", depth=1, learner=RidgeClassifier())
    assert model.learner == "RidgeClassifier" and own_metric(model)["value"]["relsql"] > 0.95
    assert pickle.loads(pickle.dumps(model)).predict(db, rows=[3]).equals(model.predict(db, rows=[3]))
    with pytest.raises(UsageError, match="would need a pickle"):
        model.save(tmp_path / "ridge.model")
    with pytest.raises(UsageError, match="must be a classifier"):
        db.fit("item.good", learner=LinearRegression())


def test_past_the_memory_limit_rows_are_sampled_and_predicted_in_parts(db, caplog, monkeypatch):
    frame = items()
    market(db, frame, value=frame["value"])
    whole = db.fit("item.value", **QUICK)
    expected = whole.predict(db, rows=frame["id"])
    monkeypatch.setattr("relsql.models.task_rows._BYTES_A_VALUE", db._store.memory_budget // 600)
    model = db.fit("item.value", **QUICK)
    assert model.evaluation.n_fitted == 200 and "a random sample of 200 rows" in caplog.text
    assert "a sample of 200 of the 480 rows" in model.summary()[-1]
    assert whole.predict(db, rows=frame["id"]).equals(expected)


def test_a_task_that_cannot_be_fitted_says_why(db, store):
    frame = items()
    market(db, frame, good=frame["price"] > 0)
    for label, options, error, message in [
        ("item.good", {"where": "price > 2"}, DataError, "Too few rows"),
        ("item.good", {"where": "price > 0"}, DataError, "True on every row"),
        ("item.good", {"test": "price > 1"}, DataError, "test rows have only one class, True"),
        ("item.good", {"test": "price > -0.5"}, DataError, "training rows have only one class, False"),
        ("item.good", {"test_from": "2020-01-01"}, UsageError, "needs rows with times"),
        ("item.good", {"gap": "3 days"}, UsageError, "these rows have none"),
        ("item.good", {"metric": "acuracy"}, UsageError, "Did you mean 'accuracy'"),
        ("item.good", {"learner": "forest"}, UsageError, "Unknown learner"),
        ("item.price", {"metric": "auc"}, UsageError, "480 classes"),
    ]:
        with pytest.raises(error, match=message):
            db.fit(label, **options)
    with pytest.raises(DataError, match="0 rows to test"):
        store.fit(CHURN, test_from="2030-01-01")
