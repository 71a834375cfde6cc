from itertools import combinations

import numpy as np
import pytest

from relsql.stats.effective_size import RULES, effective_size_interval


@pytest.mark.parametrize("rule", RULES)
def test_the_interval_covers_a_known_effective_size(rule):
    draws = 4 * np.random.default_rng(0).chisquare(1, (200, 2000))
    rows = [effective_size_interval(scores, 1000, 1, rule) for scores in draws]
    # Three standard errors around .95.
    assert 0.904 <= np.mean([row["effective_n_low"] < 250 < row["effective_n_high"] for row in rows]) <= 0.996


def test_effective_size_gives_both_rules_and_agrees_with_diagnose(movies):
    sizes = movies.effective_size("movie.receipts").set_index(["rule", "path"])
    for rule in RULES:
        expected = (
            movies.diagnose("movie.receipts", rule=rule)
            .query("kind == 'link'")
            .set_index("path")["effective_n"]
        )
        assert sizes.loc[rule, "effective_n"].drop("self").to_dict() == pytest.approx(expected.to_dict())
        assert sizes.loc[(rule, "self"), "scaling_factor"] > 0.85


def test_random_scores_are_signed_and_widest_on_studios(movies):
    scores = movies.random_scores("movie.receipts").groupby("path")["score"]
    assert scores.apply(lambda each: (each > 0).mean()).tolist() == pytest.approx([0.5] * 5, abs=0.065)
    assert scores.std()["made"] > 5 * scores.std().drop("made").max()


def test_search_bias_is_the_mean_best_over_every_family_of_that_size(movies):
    scores = (
        movies.random_scores("movie.receipts", paths="made", trials=12).query("path == 'made'")["score"].abs()
    )
    row = movies.search_bias("movie.receipts", paths="made", trials=12, members=[3]).iloc[0]
    assert row["best_score"] == pytest.approx(np.mean([max(family) for family in combinations(scores, 3)]))
    assert row["bias"] == pytest.approx(row["best_score"] - scores.mean())


def test_search_bias_grows_with_variance(movies):
    result = movies.search_bias("movie.receipts", members=[10], paths=["made", "directed"])
    assert result.sort_values("variance")["bias"].is_monotonic_increasing
