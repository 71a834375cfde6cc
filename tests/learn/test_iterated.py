import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

from relsql import UsageError
from relsql.learn import IteratedClassifier

FEATURES = ["start", "(next:in guess)"]


@pytest.fixture
def chains(db):
    """Eight chains of six, along which a colour is handed down. Only the first of a chain shows it."""
    rows = pd.DataFrame({"id": range(48)})
    rows["colour"] = (rows["id"] // 6 % 2).map({0: "red", 1: "blue"})
    rows["start"] = rows["colour"].where(rows["id"] % 6 == 0)
    db.add_objects("bead", rows.assign(training=rows["id"] < 36), key="id")
    later = rows["id"][rows["id"] % 6 > 0]
    db.add_links(
        "next", pd.DataFrame({"a": later - 1, "b": later}), source={"bead": "a"}, target={"bead": "b"}
    )
    return db


def classifier(generators=FEATURES, **options):
    options = {"label": "bead.colour", "into": "guess"} | options
    return IteratedClassifier(LogisticRegression(C=100), "bead", generators, **options)


def test_predictions_spread_to_a_fixed_point(chains):
    model = classifier().fit(chains, "training")
    assert "guess" not in chains.catalog.object_type("bead").attributes
    predicted = model.predict(chains, "NOT training")
    assert (list(predicted), model.n_rounds_, model.converged_) == (["red"] * 6 + ["blue"] * 6, 7, True)
    assert chains.extension("bead", "guess(red)") == list(predicted.index[:6])
    assert chains.catalog.object_type("bead").attribute("guess").outcome
    with pytest.raises(UsageError, match="would overwrite"):
        model.predict(chains)


def test_known_labels_are_lent_and_rounds_are_bounded(chains, caplog):
    model = classifier(FEATURES[1:]).fit(chains, "training")
    predicted = model.predict(chains, "NOT training", known="start IS NOT NULL")
    assert list(predicted) == ["red"] * 5 + ["blue"] * 5
    model.set_params(max_rounds=2).predict(chains, "NOT training", known="start IS NOT NULL", replace=True)
    assert not model.converged_
    assert "still change" in caplog.text


def test_the_label_is_neither_read_nor_overwritten(chains):
    with pytest.raises(UsageError, match="Read guess instead"):
        classifier("(next:in colour)").fit(chains)
    with pytest.raises(UsageError, match="would overwrite"):
        classifier(into="Colour").fit(chains)
    assert list(chains.catalog.object_type("bead").attributes) == ["colour", "start", "training"]
    assert classifier(["start", "guess", "(next (next:in guess))"]).fit(chains).stages_[-1][0].names == [
        "start(blue)",
        "start(red)",
    ]
