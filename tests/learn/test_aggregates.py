import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.exceptions import NotFittedError
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold, cross_val_score
from sklearn.pipeline import make_pipeline

import relsql
from relsql.learn import AggregateFeatures

SHARED = {"label": "movie.receipts", "neighbor_labels": True}
SIBLINGS = "mean(made.share(made.label))"


def test_columns_are_numbers_and_are_fixed_at_fit(movies):
    names = ["mode(made.location)", "max(acted_in.age) > 65", "released", "mean(acted_in.age)"]
    transformer = AggregateFeatures(movies, "movie", names, max_categories=3).set_output(transform="pandas")
    with pytest.raises(NotFittedError):
        transformer.transform([1])
    found = clone(transformer).fit([1, 2]).transform(pd.DataFrame({"movie_id": [9, 3]}))
    expected = movies.features("movie", [*found.columns], keys=[9, 3])
    expected["released"] = (expected["released"] - pd.Timestamp(0)).dt.days
    assert sum(name.startswith("mode(made.location) = '") for name in found) == 3
    np.testing.assert_allclose(found, expected.astype(float))


def test_labels_come_from_the_training_fold_alone(movies):
    studio = movies.sql(
        "SELECT __source AS s, __key AS k FROM links_made JOIN objects_movie m ON m.__id = __target"
    )
    studio = studio.set_index("k")["s"]
    train, test = studio.index[::2], studio.index[1::2]
    y = pd.Series(np.random.default_rng(0).random(len(train)) < 0.3, train)
    transformer = AggregateFeatures(movies, "movie", SIBLINGS, **SHARED)
    fitted = transformer.fit_transform(train, y)
    np.testing.assert_allclose(transformer.transform(test)[:, 0], studio[test].map(y.groupby(studio).mean()))
    np.testing.assert_array_equal(transformer.transform(train), fitted)
    first = studio[train] == studio[train].mode()[0]
    y[first.idxmax()] ^= True
    changed = clone(transformer).fit_transform(train, y) != fitted
    assert not changed[first.argmax()] and 0.6 < changed[first].mean() < 0.95


def test_stored_labels_are_limited_to_the_training_keys_too(movies):
    names = [
        "sum(made.count(made.receipts))",
        "sum(made.count(made.opening_weekend))",
        "sum(made.count(made.label))",
    ]
    found = AggregateFeatures(movies, "movie", names, **SHARED).fit([0]).transform(range(1, 1383))
    assert found.max(axis=0).tolist() == [1, 1, 1]


@pytest.mark.parametrize(
    ("y", "name"),
    [
        ([0, 1, 1], "share(made.label = 1)"),
        (["a", "b", "c"], "share(made.label = 'c')"),
        ([True, False, True], "share(made.label)"),
    ],
)
def test_classes_may_be_coded_in_any_way(movies, y, name):
    transformer = AggregateFeatures(movies, "movie", depth=2, include="made", **SHARED).fit(range(60), y * 20)
    assert f"mean(made.{name})" in transformer.get_feature_names_out()


def test_it_works_in_a_cross_validated_pipeline_and_survives_pickling(movies, movies_file):
    y = movies.labels("movie.receipts")
    transformer = AggregateFeatures(movies, "movie", [SIBLINGS, "genre"], safe_names=True, **SHARED)
    model = make_pipeline(transformer, SimpleImputer(), LogisticRegression())
    assert (
        cross_val_score(
            model, y.index.to_numpy(), y, cv=KFold(3, shuffle=True, random_state=0), scoring="roc_auc"
        ).min()
        > 0.7
    )
    revived = pickle.loads(pickle.dumps(model.fit(y.index, y)))
    assert (
        revived[0].db == str(movies_file)
        and revived[0].get_feature_names_out()[0] == "mean_made_share_made_label"
    )
    np.testing.assert_allclose(revived.predict_proba(["5", "6"]), model.predict_proba(["5", "6"]))


def test_a_second_column_holds_cutoffs(db):
    links = pd.DataFrame({"c": "ann", "p": ["pen", "ink"], "t": [1, 5]})
    db.add_links("bought", links, source={"customer": "c"}, target={"product": "p"}, time="t")
    X = pd.DataFrame({"key": "ann", "cutoff": [9, 0, 1]})
    transformer = AggregateFeatures(db, "customer", "count(bought)", window=5)
    assert transformer.fit_transform(X).ravel().tolist() == [1, 0, 1]
    with pytest.raises(relsql.UsageError, match="had a column of cutoffs"):
        transformer.transform(["ann"])
    with pytest.raises(relsql.UsageError, match="in memory cannot be pickled"):
        pickle.dumps(transformer)


def test_input_that_is_not_keys_and_labels_is_refused(movies):
    transformer = AggregateFeatures(movies, "movie", SIBLINGS, **SHARED)
    with pytest.raises(relsql.UsageError, match="has 3 columns"):
        transformer.fit(np.zeros((2, 3)))
    with pytest.raises(relsql.DataError, match="'1' has several labels"):
        transformer.fit([1, 1], [True, False])


def test_on_real_data_a_noise_label_stays_noise_and_the_real_one_is_learned(boxoffice):
    y = boxoffice.labels("movie.receipts")
    transformer = AggregateFeatures(
        boxoffice, "movie", depth=2, include="label", exclude="acted_in", **SHARED
    )
    model = make_pipeline(transformer, HistGradientBoostingClassifier(max_iter=40, max_bins=64))
    noise, real = (
        cross_val_score(
            model, y.index.to_numpy(), labels, cv=KFold(3, shuffle=True, random_state=0), scoring="roc_auc"
        ).mean()
        for labels in (np.random.default_rng(0).random(len(y)) < 0.5, y)
    )
    # The standard error of an AUC on these 1,648 movies is .014.
    assert 0.45 < noise < 0.55 and real > 0.85
