"""The languages follow the same rules of time and leaks as aggregates."""

import numpy as np
import pandas as pd
import pytest

from relsql import UsageError, rgf
from relsql.learn import DescriptionVectorizer
from tests.features.languages.worlds import found


def day(number):
    return pd.Timestamp(2020, 1, number)


def fill(db, later=False):
    """No table declares a time. With `later`, there is more from after the 10th."""
    customers = [("ann", day(1), "a"), ("bob", day(6), "b")] + [("cy", day(20), "c")] * later
    orders = [(1, "ann", day(2), "web"), (2, "ann", day(8), "shop"), (3, "bob", day(7), "web")]
    orders += [(4, "ann", day(15), "phone"), (5, "cy", day(21), "web")] * later
    orders = pd.DataFrame(orders, columns=["id", "customer", "placed", "channel"])
    lines = pd.DataFrame({"id": orders["id"], "of": orders["id"], "item": "item" + orders["id"].astype(str)})
    db.add_objects(
        "customer", pd.DataFrame(customers, columns=["id", "joined", "plan"]), key="id", replace=True
    )
    db.add_objects("sale", orders.drop(columns="customer"), key="id", replace=True)
    db.add_objects("line", lines[["id", "item"]], key="id", replace=True)
    db.add_links(
        "by", orders[["id", "customer"]], source={"sale": "id"}, target={"customer": "customer"}, replace=True
    )
    db.add_links("of", lines[["id", "of"]], source={"line": "id"}, target={"sale": "of"}, replace=True)


ASKED = ["plan", "(by channel)", "(by (of item))"]
EARLY = {"plan(a)": 1, "(by channel(web))": 1, "(by (of item(item1)))": 1}


@pytest.mark.parametrize("values", ["binary", "count"])
def test_a_cutoff_hides_later_rows_their_children_and_objects_that_do_not_exist_yet(db, values):
    fill(db, later=True)
    result = db.extract("customer", ASKED, cutoff="2020-01-05", values=values)
    assert found(result) == {"ann": EARLY, "bob": {}, "cy": {}}
    assert db.extension("customer", "(by channel(web))", cutoff="2020-01-07") == ["ann", "bob"]
    assert db.kernel("customer", ASKED, ["ann", "bob"], cutoff="2020-01-05").tolist() == [[3, 0], [0, 0]]
    [sql] = db.extraction_sql("customer", "(by channel)", cutoff="2020-01-05").values()
    assert db.sql_rows(sql)[1] == [("ann", "web")]


def test_an_object_may_have_a_row_at_each_of_several_cutoffs_which_later_data_leaves_alone(db):
    rows = pd.DataFrame({"key": ["bob", "ann", "ann"], "time": [day(5), day(10), day(5)]})
    results = []
    for later in (False, True):
        fill(db, later)
        results.append(db.extract("customer", [*ASKED, rgf.attributes()], cutoff=rows))
    before, after = results
    assert after.keys == list(zip(rows["key"], rows["time"], strict=True))
    assert (before.names, found(before)) == (after.names, found(after))
    assert found(after)["ann", day(5)] == EARLY and len(found(after)["ann", day(10)]) == 5
    vectorizer = DescriptionVectorizer(db, "customer", ASKED)
    assert (vectorizer.fit_transform(rows) != after.matrix).nnz == 0


def test_a_pair_sees_neither_object_before_it_exists(db):
    fill(db)
    db.declare("customer", time="joined")
    pairs = [("ann", "bob", day(5)), ("bob", "ann", day(5)), ("ann", "bob", day(7))]
    result = db.extract("customer", ["plan", "(other plan)"], pairs=pairs)
    assert result.frame["feature"].tolist() == ["plan(a)", "(other plan(a))", "(other plan(b))", "plan(a)"]
    with pytest.raises(UsageError, match="Pairs take no `cutoff`"):
        db.extract("customer", "plan", pairs="*", cutoff="2020-01-05")


def test_a_later_cutoff_does_not_lead_an_example_back_to_its_own_label(db):
    loans = pd.DataFrame({"id": [1, 2], "made": [1, 2], "closed": [3, 4], "bad": ["y", "n"]})
    db.add_objects("loan", loans, key="id", time="made", known_at={"bad": "closed"})
    db.add_links("at", loans[["id"]].assign(bank="b"), source={"loan": "id"}, target={"bank": "bank"})
    result = db.extract("loan", "(at (at bad))", label="loan.bad", cutoff=9)
    assert found(result) == {"1": {"(at (at bad(n)))": 1}, "2": {"(at (at bad(y)))": 1}}


def test_copies_of_the_label_are_hidden_wherever_they_are(db, caplog):
    hit = np.random.default_rng(0).random(200) < 0.5
    rows = pd.DataFrame(
        {"id": range(200), "verdict": np.where(hit, "good", "bad"), "size": np.arange(200) % 3}
    )
    db.add_objects("film", rows.assign(hit=hit), key="id")
    db.add_objects("review", rows, key="id")
    links = rows[["id"]].assign(film=rows["id"], liked=hit, score=hit * 1.0)
    db.add_links("about", links, source={"review": "id"}, target={"film": "film"})
    asked = ["verdict", "(about verdict)", "(about @liked)", rgf.attributes(), "(about size(1))"]
    assert db.extract("film", asked, label="film.hit").names == ["(about size(1))"]
    assert "review.verdict repeats film.hit" in caplog.text
    with pytest.raises(UsageError, match="cannot be a weight"):
        db.extract("film", "(about size)", label="film.hit", weights={"about": "score"})
