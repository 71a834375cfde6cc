from collections import Counter
from itertools import permutations

import numpy as np
import pytest
from scipy import sparse, stats

from relsql.stats.effective_size import effective_size
from relsql.stats.random_features import RandomModes, shuffles, win_shares
from relsql.stats.scores import chi_square


@pytest.mark.parametrize("n_classes", [2, 5, None])
@pytest.mark.parametrize("label_columns", [1, 20])
def test_scores_agree_with_scipy(n_classes, label_columns):
    rng = np.random.default_rng(0)
    features = rng.random((300, 20)) < 0.3
    shape = 300, label_columns
    labels = rng.integers(n_classes, size=shape, dtype=np.int8) if n_classes else rng.normal(1e9, size=shape)
    expected = []
    for feature, label in zip(features.T, np.broadcast_to(labels, features.shape).T, strict=True):
        r = stats.pearsonr(feature * 1.0, label * 1.0).statistic
        if n_classes:
            table = stats.contingency.crosstab(feature, label).count
            score = stats.chi2_contingency(table, correction=False).statistic
        else:
            score = 300 * r**2
        expected.append(score if n_classes == 5 else np.sign(r) * score)
    assert chi_square(features, labels, n_classes) == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("n_classes", [2, 3, None])
def test_a_constant_feature_or_label_has_no_score(n_classes):
    features = np.array([[True, True], [True, False], [True, True]])
    assert np.isnan(chi_square(features, np.array([0, 1, 1]), n_classes)).tolist() == [True, False]
    assert np.isnan(chi_square(features, np.ones(3, int), n_classes)).all()
    assert np.isnan(chi_square(features[:0], np.ones(0, int), n_classes)).all()


def test_a_mode_is_the_majority_and_a_tie_is_a_fair_coin():
    incidence = np.array([[1, 0, 0], [0, 1, 0], [0, 0, 1], [0, 0, 0], [1, 1, 1], [1, 1, 0]])
    modes = RandomModes(sparse.csr_array(incidence))
    a, b, c, of_three, of_two = modes.draw(4000, np.random.default_rng(0)).astype(int)
    assert modes.linked.tolist() == [0, 1, 2, 4, 5]
    assert (of_three == (a + b + c >= 2)).all()
    assert (of_two == a)[a == b].all()
    assert (of_two == a)[a != b].mean() == pytest.approx(0.5, abs=0.045)


@pytest.mark.parametrize("degree", [63, 64, 200, 20_000])
def test_votes_do_not_overflow(degree):
    modes = RandomModes(sparse.csr_array(np.ones((1, degree), np.int8)))
    assert modes.draw(400, np.random.default_rng(0)).mean() == pytest.approx(0.5, abs=0.1)


def test_tied_rivals_share_a_trial_and_no_score_loses():
    assert win_shares(np.array([[1, 0, np.nan], [1, np.nan, np.nan]])).tolist() == pytest.approx(
        [2 / 3, 1 / 3]
    )


def test_effective_size_minimises_the_distance_between_percentiles():
    scores = np.random.default_rng(0).gamma(0.8, 9, 500)
    levels = np.arange(1, 100) / 100
    factors = np.linspace(0, 1, 20_001)
    distances = np.abs(np.outer(factors, np.quantile(scores, levels)) - stats.chi2.ppf(levels, 1)).sum(axis=1)
    assert effective_size(scores, 1000) == pytest.approx(1000 * factors[distances.argmin()], abs=0.06)
    by_critical_value = 1000 * 3.841459 / np.quantile(scores, 0.95)
    assert effective_size(scores, 1000, rule="critical_value") == pytest.approx(by_critical_value)


@pytest.mark.parametrize("labels", [[0, 1, 1, 0], [0, 1, 2], [0.5, 1.0, 0.0]])
def test_every_arrangement_of_a_label_is_equally_likely(labels):
    drawn = Counter(map(tuple, shuffles(np.array(labels), 6000, np.random.default_rng(0)).T.tolist()))
    assert set(drawn) == set(permutations(labels))
    assert stats.chisquare(list(drawn.values())).pvalue > 0.001
