"""The bases for time and place against their definitions, and the choice of terms among them."""

import numpy as np
import pytest
from scipy import sparse

from relsql.stats.mixed.bases import DAY, TimeBases, grids, hats, indicators, with_hats
from relsql.stats.mixed.covariance import Covariance, Term
from relsql.stats.mixed.covariates import with_intercept
from relsql.stats.mixed.fitting import Design, Offer
from relsql.stats.mixed.solver import Precision

POSITIONS = np.array([0, 0.1, 0.5, np.nan, 0.99, 1])


def dense_hats(positions, intervals):
    return np.nan_to_num(np.maximum(1 - np.abs(positions[:, None] * intervals - np.arange(intervals + 1)), 0))


def test_hats_are_tents_and_a_cycle_joins_its_ends():
    expected = dense_hats(POSITIONS, 4)
    np.testing.assert_allclose(hats(POSITIONS, 4).toarray(), expected, atol=1e-12)
    expected[:, 0] += expected[:, 4]
    np.testing.assert_allclose(hats(POSITIONS, 4, cyclic=True).toarray(), expected[:, :4], atol=1e-12)


@pytest.mark.parametrize("intervals", [2, 50])
def test_rows_are_alike_over_time_only_within_a_hub(intervals):
    hubs = np.array([[1, 0], [1, 1], [0, 0], [0, 1], [0, 1], [0, 1]], float)
    found, time = with_hats(sparse.csr_array(hubs), POSITIONS, intervals), dense_hats(POSITIONS, intervals)
    np.testing.assert_allclose((found @ found.T).toarray(), (hubs @ hubs.T) * (time @ time.T), atol=1e-12)


def test_scales_stop_where_the_rows_can_show_no_more():
    days = TimeBases(np.arange(1000.0).repeat(2) * DAY)
    assert [each().shape[1] for each in days.trends()] == [2, 5, 17, 65, 257, 1000]
    assert [each().shape[1] for each in days.seasons()] == [12, 7]
    assert not TimeBases(np.array([5.0, 5.0, np.nan])).trends()
    north, east = np.random.default_rng(0).random((2, 500))
    assert len(grids(north, east)) in (4, 5)
    assert not grids(north * 0, east * 0)


def test_only_a_source_that_the_label_follows_is_fitted():
    rng = np.random.default_rng(0)
    times = {"real": rng.random(1500), "idle": rng.random(1500)}
    offers = [Offer(name, *each) for name in times for each in enumerate(TimeBases(times[name]).trends())]
    design = Design([Term.identity(1500)], offers, [], with_intercept(1500), 16, 0)
    shares = design.fit(2**0.5 * np.sin(30 * times["real"]) + rng.normal(size=1500)).shares()
    assert shares["real"] == pytest.approx(0.5, abs=0.15)
    assert shares.get("idle", 0) < 0.02


def test_terms_that_go_by_groups_of_rows_are_solved_as_any_others():
    rng = np.random.default_rng(0)
    bases = TimeBases(np.append(rng.integers(40, size=299), np.nan))
    groups, hubs = bases.groups(), Term.of(indicators(rng.integers(9, size=300)))
    first, *rest = (Offer("time", *each, groups).term() for each in enumerate(bases.trends()))
    terms = [Term.identity(300), first, hubs, *rest]
    variances, columns = rng.random(len(terms)), rng.normal(size=(300, 3))
    dense = sum(
        t * (z.shared @ z.shared.T + np.diag(z.private)) for t, z in zip(variances, terms, strict=True)
    )
    solved = Precision(Covariance(terms, variances), np.empty((300, 0)), 1e-10).times(columns)
    np.testing.assert_allclose(solved, np.linalg.solve(dense, columns), atol=1e-6)
