import pandas as pd
import pytest
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

from relsql import UsageError, rgf
from relsql.learn import AggregateFeatures, DescriptionKernel, DescriptionVectorizer, Winnow


def test_columns_come_from_the_training_keys(db):
    things = pd.DataFrame({"id": [1, 2, 3], "colour": ["red", "blue", "green"], "good": [True, False, None]})
    db.add_objects("thing", things, key="id")
    vectorizer = DescriptionVectorizer(db, "thing", ["colour", "good"], label="thing.good").fit([1, 2])
    assert list(vectorizer.get_feature_names_out()) == ["colour(blue)", "colour(red)"]
    assert vectorizer.transform(pd.DataFrame({"key": ["3", "1"]})).toarray().tolist() == [[0, 0], [0, 1]]


def test_pairs_in_cross_validation(db):
    steps = pd.DataFrame({"a": range(20), "b": range(1, 21)})
    db.add_links("next", steps, source={"n": "a"}, target={"n": "b"})
    pairs = [(a, a + gap) for a in range(15) for gap in (1, 2, 3)]
    vectorizer = DescriptionVectorizer(db, "n", ["(next other)", "(next (next other))"], pairs=True)
    scores = cross_val_score(make_pipeline(vectorizer, Winnow()), pairs, [b - a for a, b in pairs], cv=3)
    assert list(scores) == [1, 1, 1]


@pytest.mark.parametrize(
    "columns",
    [
        lambda db, **label: (
            DescriptionVectorizer(db, "thing", rgf.attributes(), **label).fit_transform([1]).nnz
        ),
        lambda db, **label: DescriptionKernel(db, "thing", ["colour", rgf.attributes()], **label)([1])[0, 0],
        lambda db, **label: AggregateFeatures(db, "thing", **label).fit_transform([1]).shape[1],
    ],
)
def test_automatic_features_never_read_a_label_that_was_not_named(db, columns):
    db.add_objects("thing", pd.DataFrame({"id": [1, 2], "colour": "red", "good": [True, False]}), key="id")
    with pytest.raises(UsageError, match="label=False"):
        columns(db)
    assert (columns(db, label="thing.good"), columns(db, label=False)) == (1, 2)
