"""Aggregates that users define in SQL."""

import numpy as np
import pandas as pd
import pytest

import relsql
from tests.features.aggregates.oracle import Agg, Attr, Cmp, Hop, World, assert_same

LIKE_OURS = {
    "mean": ("sum(value) / count(1)", "x"),
    "max": ("MAX(Value || '{}')[:-3]", "c"),
    "trend": ("regr_slope(value, time)", "x"),
}


@pytest.mark.parametrize("cutoff", [None, 4])
def test_an_aggregate_of_your_own_obeys_filters_time_and_hop_backs(cutoff):
    world = World.random(0, ("acted",), dated=True)
    asked = [(key, cutoff) for key, _ in world.own_times()]
    back = Hop("acted", filters=(Cmp(Attr("late"), ">", 0),))
    with world.database() as db:
        for name, (sql, attribute) in LIKE_OURS.items():
            db.register_aggregate(f"my_{name}", sql)
            for outer in (lambda each: each, lambda each: Agg("min", Hop("acted"), each)):
                ours, theirs = (outer(Agg(f, back, Attr(attribute, True))) for f in (name, f"my_{name}"))
                at = cutoff and world.time(pd.Series([cutoff]))[0]
                assert_same(
                    db.features("movie", str(theirs), cutoff=at).iloc[:, 0], world.column(ours, asked), theirs
                )


@pytest.mark.parametrize(
    ("name", "sql", "problem"),
    [
        ("mean", "avg(value)", "another name"),
        ("my spread", "avg(value)", "one word"),
        ("mine", None, "is text"),
        ("mine", "avg(amount)", "must read `value`"),
        ("mine", "avg(value) + max(y_id)", "can read only `time`"),
        ("mine", "value + 1", "Cannot use"),
        ("mine", "list(value)", "a feature is a number"),
        ("mine", "avg(value) + (SELECT max(spent) FROM objects_customer)", "a subquery"),
        ("mine", "avg(value) OVER ()", "many rows"),
        ("mine", "avg(value); DROP TABLE objects", "one expression|Cannot read"),
        ("mine", "avg(value) * random()", "would change"),
    ],
)
def test_a_bad_definition_is_refused(shop, name, sql, problem):
    with pytest.raises(relsql.UsageError, match=problem):
        shop.register_aggregate(name, sql)


def test_it_is_enumerated_when_asked_for_on_the_values_that_it_takes(shop):
    shop.register_aggregate("spread", "max(value) - min(value)")
    found = shop.features("customer", include=["amount", "kind"], aggregates="spread")
    assert list(found) == ["spread(bought@amount)"]
    assert_same(found.iloc[:, 0], [7, 0, None], "spread")


def test_a_saved_model_keeps_the_definition(tmp_path):
    rng = np.random.default_rng(0)
    links = pd.DataFrame({"who": np.repeat(range(120), 3), "what": range(360), "amount": rng.random(360)})
    people = pd.DataFrame({"id": range(120), "wide": links.groupby("who")["amount"].agg(np.ptp).array > 0.5})

    def opened(sql):
        db = relsql.connect(threads=1)
        db.add_objects("customer", people, key="id")
        db.add_links("bought", links, source={"customer": "who"}, target={"item": "what"})
        db.register_aggregate("spread", sql)
        return db

    with opened("max(value) - min(value)") as db:
        model = db.fit("customer.wide", features=["spread(bought@amount)"])
        expected = model.predict(db, rows=people[["id"]])
        model.save(tmp_path / "wide.model")
    with opened("count(value)") as db:
        found = relsql.load_model(tmp_path / "wide.model").predict(db, rows=people[["id"]])
        assert set(db.features("customer", "spread(bought@amount)").iloc[:, 0]) == {3}
    pd.testing.assert_frame_equal(found, expected)
    assert ((found["prediction"] > 0.5).to_numpy() == people["wide"]).mean() > 0.9
