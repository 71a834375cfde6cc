import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_validate
from sklearn.pipeline import make_pipeline

from relsql.errors import UsageError
from relsql.learn import AggregateFeatures, RankSelector

LABEL = "movie.receipts"
SIGNALS = ["runtime", "mean(directed.awards)"]
NAMES = ["mean(made.founded)", *SIGNALS, "mean(made.employees)"]


def test_it_keeps_the_columns_that_rank_says_hold(movies):
    X = movies.features("movie", [*NAMES, "genre"])
    selector = RankSelector(movies, LABEL).set_output(transform="pandas")
    pd.testing.assert_frame_equal(selector.fit_transform(X), X[SIGNALS])
    pd.testing.assert_frame_equal(selector.ranking_, movies.rank(LABEL, features=X))
    assert (selector.pvalues_ < 0.001).tolist() == [False, True, True, False, False]


def test_it_uses_the_labels_that_it_is_given(movies_file, movies):
    X = movies.features("movie", NAMES).sample(frac=0.6, random_state=0)
    rng = np.random.default_rng(0)
    X["mark"] = rng.normal(size=len(X))
    y = np.digitize(X["mark"] + rng.normal(size=len(X)), [-0.5, 0.5])
    selector = RankSelector(movies_file, LABEL, k=1).fit(X, y)
    assert selector.get_feature_names_out().tolist() == ["mark"]
    assert (selector.ranking_.attrs["n_x"], selector.ranking_.attrs["label_type"]) == (len(X), "categorical")


def test_it_works_in_a_cross_validated_pipeline(movies):
    y = movies.labels(LABEL).astype(bool)
    steps = AggregateFeatures(movies, "movie", NAMES), RankSelector(movies, LABEL, k=2), LogisticRegression()
    pipeline = make_pipeline(*steps).set_output(transform="pandas")
    result = cross_validate(pipeline, y.index.to_frame(), y, cv=2, return_estimator=True, error_score="raise")
    for fitted in result["estimator"]:
        assert fitted[-1].feature_names_in_.tolist() == SIGNALS


def test_row_numbers_are_not_taken_for_keys(movies):
    X = movies.features("movie", NAMES)
    for unkeyed in (X.reset_index(drop=True), X.to_numpy()):
        with pytest.raises(UsageError, match="indexed by key"):
            RankSelector(movies, LABEL).fit(unkeyed)
