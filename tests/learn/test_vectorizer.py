import pandas as pd
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

from relsql.learn import DescriptionVectorizer, Winnow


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
