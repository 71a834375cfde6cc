"""Results that can be checked on paper, and those that rounding could spoil."""

import numpy as np
import pandas as pd
import pytest

import relsql
from relsql.store import paths
from tests.features.aggregates.oracle import assert_same

ON_PAPER = {
    "count(bought)": [2, 2, 0],
    "n_links(bought)": [3, 2, 0],
    "sum(bought@amount)": [12, 2, 0],
    "count(bought@amount)": [3, 1, 0],
    "mean(bought.price)": [3.5, 2, None],
    "mode(bought.kind)": ["The", "the", None],
    "n_unique(bought.kind)": [2, 1, None],
    "count(bought[@amount > 2 and price < 3])": [1, 0, 0],
    "last(bought.kind)": ["The", "the", None],
    "trend(bought@amount)": [0.35, None, None],
    "month(max(bought@on))": [1, 2, None],
    "max(bought@on) > '2020-01-31'": [False, True, None],
    "max(bought@weekday(on))": [5, 5, None],
    "sum(bought.sum(bought@amount))": [2, 4, 0],
    "count(bought|product|bought)": [1, 1, 0],
    "tags = 'vip'": [True, False, None],
    "length(tags)": [2, 1, None],
    "sum(bought.share(bought.tags != 'vip'))": [1, 0, 0],
    "\"Home town\" = 'it''s'": [False, True, None],
    "Home town": ["=Oslo", "it's", None],
    "MISSING( Age )": [False, False, True],
    "sum(bought.price * @amount)": [48, 4, 0],
    "age / count(bought) - 2 * -(1 + n_links(bought))": [23, 41, None],
    "1 / (1 / (age - 30))": [None, 40, None],
    "age * 1e308": [None, None, None],
    "max(bought@on) - min(bought@on)": [20, 26, None],
    "count(bought) < n_links(bought)": [True, False, False],
    "count(bought[@amount > price or kind = 'The'])": [2, 0, 0],
    "40 < age or not count(bought) > 0": [False, True, True],
    "age > 40 and count(bought) > 0": [False, True, False],
    "mode(bought.key)": ["ink", "pad", None],
    "key = 'bob'": [False, True, False],
    "sum(bought[last 2 links]@amount)": [11, 2, 0],
    "quantile(bought@amount, 0.75)": [5.5, 2, None],
    "decayed_mean(bought@amount, 10 days)": [(1 / 4 + 3 / 2 + 8) / 1.75, 2, None],
    "n_times(bought)": [3, 2, 0],
    "mean_gap(bought)": [10, 26, None],
    "(age >= 70) == false": [True, False, None],
}


def test_named_features_on_paper(shop):
    found = shop.features("customer", list(ON_PAPER))
    assert list(found.index) == ["ann", "bob", "cy"] and list(found) == list(ON_PAPER)
    for name, expected in ON_PAPER.items():
        assert_same(found[name], expected, name)


def hub(db, values, **options):
    frame = pd.DataFrame({"id": range(len(values)), "v": values, "t": range(len(values)), "hub": "h"})
    db.add_objects("x", frame[["id", "v", "t"]], key="id", **options)
    db.add_links("at", frame[["id", "hub"]], source={"x": "id"}, target={"hub": "hub"})
    return db


@pytest.mark.parametrize(
    "values",
    [
        [1e18, 0.1, 0.2, 0.4, 0.8],
        [-1e18, 0.1, 0.2, 0.4],
        [1e18, 0.3],
        [1e9 + v for v in (1, 2, 4, 8, 9)],
        [0.1] * 4 + [7.3],
    ],
)
def test_leaving_one_out_keeps_the_digits_of_the_others(db, values):
    names = ["sum", "mean", "std", "skew", "median"]
    found = hub(db, values).features("x", [f"mean(at.{name}(at.v))" for name in names])
    others = [pd.Series(np.delete(values, i)) for i in range(len(values))]
    for name, column in zip(names, found, strict=True):
        # A shift changes neither std nor skew, and spares pandas the rounding.
        expected = [getattr(each - each.median() * (name in ("std", "skew")), name)() for each in others]
        if name == "skew":
            # A constant has no skew, though pandas 2 says 0.
            expected = np.where([each.nunique() > 1 for each in others], expected, np.nan)
        np.testing.assert_allclose(found[column], expected, rtol=1e-7, atol=1e-12, err_msg=name)


def test_others_that_are_all_equal_have_no_spread_under_a_cutoff(db):
    found = hub(db, [0.1, 0.1, 0.1, 1e7], time="t").features("x", "mean(at.std(at.v))", cutoff=9)
    assert found.iloc[3, 0] == 0


def test_a_large_hub_is_never_listed_unless_the_feature_needs_it(db, monkeypatch):
    n = 30_000
    hub(db, np.arange(n) % 7.0, time="t")
    monkeypatch.setattr(paths, "MAX_WALKS", 10 * n)
    for cutoff, seen in ((None, np.arange(n)), ("t + 2", np.minimum(np.arange(n) + 1, n - 1))):
        found = db.features("x", depth=2, cutoff=cutoff, keys=range(n), exclude="t")
        assert "mean(at.std(at.v))" in found
        np.testing.assert_array_equal(found["mean(at.count(at))"], seen)
    with pytest.raises(relsql.UsageError, match=r"at\|hub\|at has 9.0e\+08 walks"):
        db.features("x", "mean(at.median(at.v))")


def test_results_do_not_depend_on_threads_or_row_order():
    rng, results = np.random.default_rng(0), []
    people = pd.DataFrame({"id": range(300), "v": rng.normal(size=300), "c": rng.choice(list("abc"), 300)})
    links = pd.DataFrame({"p": rng.integers(300, size=4000), "m": rng.integers(900, size=4000)})
    for threads in (1, 2):
        with relsql.connect(threads=threads) as db:
            db.add_objects("person", people.sample(frac=1, random_state=threads), key="id")
            db.add_links(
                "role",
                links.sample(frac=1, random_state=threads),
                source={"person": "p"},
                target={"movie": "m"},
            )
            results.append(db.features("movie", depth=2))
    pd.testing.assert_frame_equal(*results, rtol=1e-9)


def test_a_link_may_share_its_name_with_a_type_and_attributes_with_sql_words(db):
    db.add_objects(
        "order", pd.DataFrame({"k": [1, 2], "key": [5, 6], "now": [1, 2], "position": [2, 1]}), key="k"
    )
    links = pd.DataFrame({"o": [1, 2], "c": ["a", "a"], "now": [10, 20], "x_id": [3, 4]})
    db.add_links("order", links, source={"select": "c"}, target={"order": "o"})
    names = ["sum(order.now)", "sum(order@now)", "max(order@x_id)", "count(order[position = 1])"]
    assert db.features("select", names).to_numpy().tolist() == [[3, 30, 4, 1]]
    assert db.sql(db.feature_sql("order", "key")).to_dict("list") == {"key_2": ["1", "2"], "key": [5, 6]}


def test_a_single_precision_value_equals_the_number_that_it_was_written_as(db):
    found = hub(db, np.float32([0.1, 0.2])).features("x", ["v = 0.1", "max(at.max(at.v)) > 0.1", "v < 1e300"])
    assert found.to_numpy().tolist() == [[True, True, True], [False, False, True]]
