import numpy as np
import pandas as pd
import pytest
from scipy import stats

from relsql.stats.resampling import split_by_hubs

LABEL = "movie.receipts"


def test_local_search_finds_the_value_with_the_highest_chi_square(movies):
    location, label = movies.features("movie", ["mode(made.location)"]).iloc[:, 0], movies.labels(LABEL)
    scores = {
        f"mode(made.location) = '{value}'": stats.chi2_contingency(
            pd.crosstab(location == value, label), False
        )[0]
        for value in location.unique()
    }
    row = movies.local_search(LABEL).set_index(["path", "attribute"]).loc["made", "location"]
    assert row["feature"] == max(scores, key=scores.get)
    assert row["chi_square"] == pytest.approx(max(scores.values()))
    assert row["mean_chi_square"] == pytest.approx(np.mean(list(scores.values())))
    assert movies.signed_chi_square(LABEL, row["feature"])["score"][0] == pytest.approx(row["score"])


def test_splits_flatter_noise_in_training_and_studios_even_in_testing(movies):
    def means(**options):
        scores = movies.split_scores(LABEL, **options)
        return scores.groupby(["path", "attribute"])[["train_score", "test_score"]].mean()

    by_object, by_studio = means(), means(by="made")
    assert (
        by_object.loc["acted_in", "train_score"].mean() > by_object.loc["acted_in", "test_score"].mean() + 2
    )
    assert by_object.loc[("self", "runtime"), "test_score"] > 7
    assert by_object.loc["made", "test_score"].mean() > by_studio.loc["made", "test_score"].mean() + 5


def test_a_split_keeps_hubs_whole_and_meets_its_share():
    hubs = np.repeat(np.arange(40), np.arange(40) % 5 + 1)
    drawn = split_by_hubs(hubs, 50, 0.25, np.random.default_rng(0))
    assert (pd.DataFrame(drawn.T).groupby(hubs).nunique() == 1).all(axis=None)
    assert np.abs(drawn.sum(axis=1) - 30).max() <= 2.5
    assert len(np.unique(drawn, axis=0)) == 50


def test_the_lower_bound_is_the_bootstraps_and_demotes_studio_noise(movies):
    ranking = movies.rank(LABEL, method="lower_bound").dropna(subset="chi_square")
    assert ranking["lower_bound"].is_monotonic_decreasing
    assert set(ranking["attribute"][:2]) == {"awards", "runtime"}
    interval = movies.bootstrap(LABEL, "runtime", samples=400, confidence=0.9).iloc[0]
    assert ranking.set_index("feature").loc["runtime", "lower_bound"] == pytest.approx(
        interval["score_low"], 1e-4
    )


def test_equivalence_orders_classes_by_score_and_members_by_variance(movies):
    ranking = movies.rank(LABEL, method="equivalence").dropna(subset="chi_square")
    classes = ranking.groupby("equivalence_class")
    assert classes.ngroups > 1
    assert ranking["equivalence_class"].is_monotonic_increasing
    assert classes["variance"].is_monotonic_increasing.all()
    assert (classes["chi_square"].min().to_numpy()[:-1] >= classes["chi_square"].max().to_numpy()[1:]).all()


def test_a_ranking_on_nearly_all_the_data_agrees_with_the_whole(movies):
    found = movies.compare_rankings(
        LABEL, share=0.9999, subsets=1, exclude=["acted_in", "produced"]
    ).set_index("method")
    assert set(found.index) == {"p_value", "chi_square", "lower_bound", "equivalence"}
    assert found.loc["chi_square", ["spearman", "spearman_chi_square"]].tolist() == pytest.approx([1, 1])
    assert found.loc["p_value", "spearman"] > 0.9 > found.loc["p_value", "spearman_chi_square"]
