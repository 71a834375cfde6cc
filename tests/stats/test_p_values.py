import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from relsql.stats.p_values import adjusted, cauchy_combination
from relsql.stats.shrinkage import shrunk
from relsql.stats.standardised import Standardised

P_VALUES = st.lists(st.floats(1e-9, 0.99), min_size=1, max_size=12).map(np.array)


@given(P_VALUES)
def test_cauchy_combination_follows_its_formula(p_values):
    expected = 1 - stats.cauchy.cdf(np.tan((0.5 - p_values) * np.pi).mean()) ** (1.4 - 0.4 / len(p_values))
    assert np.exp(cauchy_combination(np.log([*p_values, np.nan]))) == pytest.approx(expected, rel=1e-5)


def test_cauchy_combination_keeps_its_level_for_many_correlated_members():
    rng = np.random.default_rng(0)
    z = 0.4**0.5 * rng.normal(size=(8000, 1)) + 0.6**0.5 * rng.normal(size=(8000, 50))
    combined = np.exp([cauchy_combination(row) for row in np.log(2 * stats.norm.sf(np.abs(z)))])
    # Three standard errors above 0.05.
    assert (combined < 0.05).mean() < 0.0573


def test_cauchy_combination_at_the_extremes():
    assert np.exp(cauchy_combination(np.log([1e-5, 1.0]))) == pytest.approx(2.4e-5, rel=0.01)
    assert cauchy_combination(np.array([-5000.0, -1.0])) == pytest.approx(-5000 + np.log(2.4))
    assert cauchy_combination(np.array([np.nan])) == 0


@given(P_VALUES)
def test_adjustments_follow_their_definitions(p_values):
    holm = [min(1, max(q * (p_values >= q).sum() for q in p_values if q <= p)) for p in p_values]
    np.testing.assert_allclose(adjusted(p_values, "holm"), holm)
    np.testing.assert_allclose(
        adjusted(p_values, "benjamini_hochberg"), stats.false_discovery_control(p_values)
    )


def test_shrinkage_removes_noise_and_keeps_a_large_effect():
    rng = np.random.default_rng(0)
    truth = np.r_[np.zeros(200), rng.normal(0, 5, 20)]
    errors = rng.choice([0.2, 1.0], 220)
    estimates = truth + errors * rng.normal(size=220)
    result = shrunk(np.append(estimates, np.nan), np.append(errors, np.nan))
    assert np.isnan(result[-1])
    assert (np.abs(result[:-1]) <= np.abs(estimates)).all()
    assert np.mean((result[:-1] - truth) ** 2) < 0.4 * np.mean((estimates - truth) ** 2)
    assert result[np.abs(truth).argmax()] == pytest.approx(estimates[np.abs(truth).argmax()], rel=0.05)


def test_an_imprecise_estimate_shrinks_more():
    precise, imprecise = shrunk(np.array([1.0, 1.0, 0.1, -0.2]), np.array([0.2, 0.8, 0.2, 0.2]))[:2]
    assert imprecise < precise


@pytest.mark.parametrize("n_classes", [2, 3, 20, None])
def test_chi_square_on_known_values_agrees_with_scipy(n_classes):
    rng = np.random.default_rng(0)
    labels = rng.integers(n_classes, size=500) if n_classes else 1e9 + rng.lognormal(size=500)
    column = np.where(
        rng.random(500) < 0.3, np.nan, rng.random(500) < 0.2 + 0.3 * (labels > np.median(labels))
    )
    scores, p_values = Standardised.of(np.column_stack([column, np.ones(500)])).chi_square(labels, n_classes)
    known = ~np.isnan(column)
    if n_classes:
        table = stats.contingency.crosstab(column[known], labels[known]).count
        expected = stats.chi2_contingency(table, correction=False)[:2]
    else:
        score = known.sum() * stats.pearsonr(column[known], labels[known]).statistic ** 2
        expected = score, stats.chi2.sf(score, 1)
    assert (scores[0], p_values[0]) == pytest.approx(expected, rel=1e-3)
    assert np.isnan(scores[1])
