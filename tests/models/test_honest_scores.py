"""Labels of pure noise, which a model could learn by heart if the split let it."""

import numpy as np
import pandas as pd
import pytest

from tests.models.worlds import BOUGHT, purchases

TREES = {"depth": 1, "learner": "boosting", "max_features": 10}


def auc(model):
    return model.scores.query("model == 'relsql' and metric == 'auc'").iloc[0]


def visits(db, column, code):
    rng = np.random.default_rng(0)
    who = rng.integers(0, 80, 640)
    height, ill = rng.normal(size=80)[who], (rng.random(80) < 0.5)[who]
    frame = pd.DataFrame(
        {"id": range(640), column: [code(each) for each in who], "height": height, "ill": ill}
    )
    db.add_objects("visit", frame, key="id")
    return frame


def test_an_object_with_one_label_at_all_its_times_is_trained_on_or_tested(db):
    rng = np.random.default_rng(0)
    customers = pd.DataFrame({"id": range(120), "age": rng.normal(size=120), "vip": rng.random(120) < 0.5})
    db.add_objects("customer", customers, key="id")
    db.add_links("bought", purchases(), **BOUGHT)
    model = db.fit(db.task("customer.vip", every="30 days"), test_from="2020-09-01", **TREES)
    assert model.held_out["key"].nunique() == 30 and model.held_out["cutoff"].min() >= pd.Timestamp("2020-09")
    assert auc(model)["low"] < 0.5 < auc(model)["high"]


@pytest.mark.parametrize(
    ("column", "code"), [("patient", "p{}".format), ("patient", int), ("case_id", float)]
)
def test_the_values_of_a_grouping_column_are_held_out_whole(db, column, code):
    frame = visits(db, column, code)
    model = db.fit("visit.ill", **TREES)
    tested = frame["id"].astype(str).isin(model.held_out["key"])
    assert not set(frame[column][tested]) & set(frame[column][~tested])
    assert model.evaluation.tested_on == f"whole held-out hubs of {column}"
    assert auc(model)["low"] < 0.5 < auc(model)["high"] and model.leaks.empty


def test_categories_quantities_and_the_labels_sources_are_no_groups(db):
    rng = np.random.default_rng(0)
    job, age = rng.integers(0, 18, 800), rng.integers(18, 80, 800)
    pay = np.round(age + 20 * rng.normal(size=18)[job] + rng.normal(size=800)).astype(int)
    frame = pd.DataFrame({"id": range(800), "job": [f"j{each}" for each in job], "age": age, "pay": pay})
    db.add_objects("person", frame, key="id")
    model = db.fit("person.pay % 2 = 0 OR pay > 60", learner="linear")
    assert model.evaluation.tested_on == "a random quarter of the objects"


def test_no_hubs_gives_a_random_split(db):
    visits(db, "patient", int)
    assert "random" in db.fit("visit.ill", hubs=[], learner="linear").evaluation.tested_on
