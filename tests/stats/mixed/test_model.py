"""The iterative code against dense matrices written straight from the definitions."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from scipy import optimize, sparse, stats
from sklearn.isotonic import IsotonicRegression

from relsql.errors import DataError
from relsql.stats.mixed import reml, solver
from relsql.stats.mixed.bases import indicators
from relsql.stats.mixed.controls import Control
from relsql.stats.mixed.covariance import Covariance, Term
from relsql.stats.mixed.covariates import coordinates, count_columns, new_directions, span_of, with_intercept
from relsql.stats.mixed.model import NullModel, Setting
from relsql.stats.mixed.rare import RareTail
from relsql.stats.mixed.variance_tests import log_p_of_score

N = 240


def dense_z(incidence):
    """Rows of unit length, and a hub of its own for each object that has none."""
    degrees = incidence.sum(axis=1)
    return np.hstack([incidence / np.sqrt(np.maximum(degrees, 1))[:, None], np.diag(degrees == 0)])


def dense_p(s, x):
    inverse = np.linalg.inv(s)
    return inverse - inverse @ x @ np.linalg.inv(x.T @ inverse @ x) @ x.T @ inverse


class World:
    """Objects with one large hub each or none, and with several small ones."""

    def __init__(self, seed, variances=(0.5, 0.8, 0.4)):
        self.rng = rng = np.random.default_rng(seed)
        single = np.eye(20)[rng.integers(20, size=N) * rng.integers(1, 21, size=N) // 20]
        single[:5] = 0
        several = (rng.random((N, 150)) < np.linspace(0.002, 0.04, 150)).astype(float)
        self.zs = [np.eye(N), dense_z(single), dense_z(several)]
        incidences = [sparse.csr_array(each.astype(np.int8)) for each in (single, several)]
        self.terms = [Term.identity(N), *map(Term.of, incidences)]
        self.covariance = Covariance(self.terms, np.array(variances))
        self.x = with_intercept(N, count_columns(several.sum(axis=1), N))
        self.s = self.dense_s(variances)
        self.y = np.linalg.cholesky(self.s) @ rng.normal(size=N) + several.sum(axis=1)
        self.model = NullModel(self.y, self.covariance, self.x, 256, seed)

    def dense_s(self, variances):
        return sum(t * z @ z.T for t, z in zip(variances, self.zs, strict=True))

    def features(self, term, count):
        values = self.zs[term] @ self.rng.normal(size=(self.zs[term].shape[1], count))
        return ((values - values.mean(axis=0)) / values.std(axis=0)).astype(np.float32)

    def deviance(self, variances):
        s = self.dense_s(variances)
        logdets = np.linalg.slogdet(s)[1] + np.linalg.slogdet(self.x.T @ np.linalg.solve(s, self.x))[1]
        return logdets + self.y @ dense_p(s, self.x) @ self.y


@pytest.mark.parametrize("variances", [(0.5, 0.8, 0.4), (0.01, 1, 0), (0.01, 0.2, 1), (1, 0, 0)])
def test_the_solver_applies_p(variances):
    world = World(0, variances)
    columns = np.column_stack([world.rng.normal(size=(N, 70)), np.zeros(N)])
    solved = solver.Precision(world.covariance, world.x, 1e-10).times(columns)
    np.testing.assert_allclose(solved, dense_p(world.s, world.x) @ columns, atol=1e-6)


def test_simulated_labels_have_the_covariance():
    world = World(1)
    # Each entry has a standard error of at most 1.7 * sqrt(2 / 10,000) = 0.024.
    np.testing.assert_allclose(np.cov(world.covariance.simulate(10_000, world.rng)), world.s, atol=0.11)


@pytest.mark.parametrize(("seed", "truth"), [(0, (0.5, 0.8, 0.4)), (1, (1, 0, 0)), (2, (0.2, 0, 1))])
def test_reml_reaches_the_top_of_the_likelihood(seed, truth):
    world = World(seed, truth)
    best = optimize.minimize(world.deviance, [0.5] * 3, bounds=[(1e-3, None), (0, None), (0, None)], tol=1e-6)
    fitted = reml.fit_covariance(world.y, world.terms, world.x, 32, seed).variances
    # Moving one standard error from the top costs a deviance of 1.
    assert world.deviance(fitted) - best.fun < 0.5


@pytest.mark.parametrize("term", range(3))
@pytest.mark.parametrize("n_controls", [0, 2])
def test_the_exact_test_follows_its_formula(term, n_controls):
    world = World(term)
    features, extra = world.features(term, 20), world.rng.normal(size=(N, n_controls)) + world.y[:, None]
    controls = tuple(Control(column[:, None]) for column in extra.T)
    scores = world.model.test(features, [Setting((world.terms[term],), controls)] * 20, exact=True)
    x = np.hstack([world.x, extra])
    p = dense_p(world.s, x)
    left = world.s @ p @ features
    information = np.diag(features.T @ p @ features)
    score, residual = features.T @ p @ world.y, dense_p(world.s, world.x) @ world.y
    np.testing.assert_allclose(scores.model_z, score / np.sqrt(information), atol=0.02)
    spread = np.column_stack([z @ z.T @ residual for z in world.zs])
    average_information = spread.T @ dense_p(world.s, world.x) @ spread / 2
    for f, g, u, v, log_p in zip(features.T, left.T, score, information, scores.log_p, strict=True):
        d, z = np.array([np.sum((z.T @ p @ f) ** 2) for z in world.zs]), world.zs[term]
        nu = 2 * v**2 / (d @ np.linalg.solve(average_information, d))
        by_model = stats.beta.sf(u**2 / (v * nu), 0.5, (nu - 1) / 2)
        c, h = z.T @ (g * (p @ world.y - p @ f * u / v)), np.clip((z * z).T @ (g * (p @ f)) / v, 0, 0.99)
        hubs = world.terms[term].n_hubs
        t = u / np.sqrt(np.sum(c**2 / (1 - h)) * hubs / (hubs - 3))
        by_sandwich = 2 * stats.t.sf(abs(t), max(1 / np.sum(h**2) - 1, 1))
        expected = max(by_model, by_sandwich) if u**2 / v > 1.5**2 else by_model
        assert log_p == pytest.approx(np.log(expected), abs=0.02, rel=0.02)
    np.testing.assert_allclose(np.exp(scores.log_p), 2 * stats.norm.sf(np.abs(scores.z)))
    inverse, fits = np.linalg.inv(world.s), [np.column_stack([x, column]) for column in features.T]
    slopes = [np.linalg.solve(fit.T @ inverse @ fit, fit.T @ inverse @ world.y)[-1] for fit in fits]
    np.testing.assert_allclose(scores.slope, slopes, atol=0.003)


@pytest.mark.parametrize("exact", [False, True])
def test_one_more_covariate_is_as_if_it_had_been_there_from_the_start(exact):
    world = World(9)
    extra, features = world.features(1, 2) + world.y[:, None], world.features(2, 20)
    afresh = NullModel(world.y, world.covariance, with_intercept(N, world.x, extra), 256, 9)
    found, expected = (
        model.test(features, [Setting((world.terms[2],))] * 20, exact=exact)
        for model in (world.model.with_more((Control(extra),)), afresh)
    )
    np.testing.assert_allclose(found.z, expected.z, atol=0.03)


def test_the_quick_test_takes_the_greater_of_its_two_variances():
    world = World(10)
    features = world.features(1, 40)
    scores = world.model.test(features, [Setting((world.terms[1],))] * 40, exact=False)
    p = dense_p(world.s, world.x)
    sandwich = ((world.zs[1].T @ ((world.s @ p @ features) * (p @ world.y)[:, None])) ** 2).sum(axis=0)
    guarded = np.minimum(np.abs(scores.model_z), np.abs(features.T @ p @ world.y) / np.sqrt(sandwich))
    promising = np.abs(scores.model_z) > 1.5
    assert (guarded < np.abs(scores.model_z) - 0.05)[promising].any()
    np.testing.assert_allclose(np.abs(scores.z)[promising], guarded[promising], atol=0.02)


@pytest.mark.parametrize(("hubs", "tolerance"), [(12, 0.01), (60, 0.25)])
def test_the_test_of_a_term_follows_its_formula(hubs, tolerance):
    world = World(11)
    z, p = np.eye(hubs)[np.arange(N) % hubs], dense_p(world.s, world.x)
    label = world.y + 0.5 * z @ world.rng.normal(size=hubs)
    first, second, third = (np.trace(np.linalg.matrix_power(z.T @ p @ z, j)) for j in (1, 2, 3))
    freedom = second**3 / third**2
    statistic = (np.sum((z.T @ p @ label) ** 2) - first) * np.sqrt(freedom / second) + freedom
    found = NullModel(label, world.covariance, world.x, 16, 0).test_term(Term.of(sparse.csr_array(z)))
    assert found == pytest.approx(stats.chi2.logsf(statistic, freedom), rel=tolerance)


@pytest.mark.parametrize("pairs", [2, 3])
def test_a_few_cases_of_a_rare_label_in_one_hub_do_not_prove_that_hubs_differ(pairs):
    n, rng = 2000, np.random.default_rng(0)
    label = np.isin(np.arange(n), [*range(0, 5 * (10 - pairs), 5), *range(1, 5 * pairs, 5)]) * 1.0
    model = NullModel(
        label, Covariance([Term.identity(n)], np.array([label.var()])), with_intercept(n), 16, 0
    )
    hubs = rng.integers(400, size=(100_000, 10))
    shared = ((hubs[:, :, None] == hubs[:, None]).sum(axis=(1, 2)) - 10) / 2
    found = np.exp(model.test_term(Term.of(indicators(np.arange(n) // 5))))
    assert 0.1 < found / np.mean(shared >= pairs) < 10


def test_the_rare_tail_is_that_of_its_sum_where_rows_depend_on_each_other():
    world = World(12, (0.1, 0.02, 0.02))
    hidden = world.covariance.simulate(1, world.rng)[:, 0]
    label = (hidden > np.quantile(hidden, 0.75)) * 1.0
    p, rows = dense_p(world.s, world.x), np.r_[np.flatnonzero(label)[:11], np.flatnonzero(label == 0)[:3]]
    weights, residual = np.diag(p), p @ label
    predicted = label - residual / weights
    chances = IsotonicRegression(y_min=0.025, y_max=0.925).fit_transform(predicted, label)[rows]
    outcomes = np.array(list(product([0, 1], repeat=len(rows))))
    sums = (outcomes - predicted[rows]) @ weights[rows]
    observed = residual[rows].sum()
    beyond = sums >= observed - weights[rows].mean() / 4
    expected = 2 * np.where(outcomes, chances, 1 - chances).prod(axis=1)[beyond].sum()
    tail = RareTail(label, residual, solver.Precision(world.covariance, world.x), 0)
    assert expected < 0.05
    assert tail.log_p(rows, observed / np.sqrt(weights[rows].sum())) == pytest.approx(
        np.log(expected), rel=0.15
    )


def test_shares_and_effective_sizes_follow_their_definitions():
    world = World(13)
    between = [t * z.var(axis=0).sum() for t, z in zip(world.covariance.variances, world.zs, strict=True)]
    named = [replace(term, source=str(place)) for place, term in enumerate(world.terms)]
    shares = Covariance(named, world.covariance.variances).shares()
    np.testing.assert_allclose([*shares.values()], between / np.sum(between), atol=0.005)
    features = world.features(1, 5)
    kept = world.s[0, 0] * N / np.diag(features.T @ world.s @ features)
    np.testing.assert_allclose(world.covariance.kept_shares(features), kept, rtol=1e-4)


@pytest.mark.parametrize("hits", [4, 7, 12])
def test_a_rare_feature_of_independent_rows_gets_the_binomial_tail(hits):
    n, terms = 4000, [Term.identity(4000)]
    label, feature = np.arange(n) < 200, (np.arange(n) < hits) | (np.arange(n) >= n - (20 - hits))
    model = NullModel(label * 1.0, Covariance(terms, np.array([label.var()])), with_intercept(n), 16, 0)
    column = ((feature - feature.mean()) / feature.std()).astype(np.float32)[:, None]
    [log_p] = model.test(column, [Setting(tuple(terms))], exact=True).log_p
    at_least, more = 2 * stats.binom.sf([hits - 1, hits], 20, 0.05)
    assert (at_least + more) / 2.5 < np.exp(log_p) < at_least


def test_simulated_variances_are_near_the_exact_ones():
    world = World(3)
    features, settings = world.features(2, 50), [Setting((world.terms[2],))] * 50
    quick, exact = (world.model.test(features, settings, exact=exact) for exact in (False, True))
    # With 256 labels a variance has a relative standard error of 0.088.
    assert np.abs(exact.slope / quick.slope - 1).max() < 0.35


def test_what_covariates_explain_has_no_score():
    world = World(4)
    own = world.features(0, 1)
    features = np.column_stack([world.x[:, 1] * N**0.5, own, np.zeros(N)]).astype(np.float32)
    scores = world.model.test(features, [Setting((world.terms[0],), (Control(own),))] * 3, exact=True)
    assert np.isnan(scores.z).all()


def test_a_column_of_unknown_origin_gets_the_sandwich_of_the_hubs_it_follows():
    world = World(5)
    for term in (0, 1):
        features = world.features(term, 10)
        named, found = (
            world.model.test(features, [Setting(tuple(origins))] * 10, exact=True).z
            for origins in ([world.terms[term]], world.terms)
        )
        np.testing.assert_allclose(found, named, rtol=1e-4)


def test_repeated_and_constant_covariates_add_nothing():
    column = np.arange(50.0) + 1e9
    basis = with_intercept(50, np.column_stack([column, 2 * column, np.ones(50)]))
    np.testing.assert_allclose(basis.T @ basis, np.eye(2), atol=1e-9)
    assert new_directions(column[:, None], basis).shape == (50, 0)


@pytest.mark.parametrize(("module", "limit"), [(solver, "MAX_ITERATIONS"), (reml, "MAX_STEPS")])
def test_no_convergence_is_an_error(monkeypatch, module, limit):
    world = World(6, (0.1, 3, 0))
    monkeypatch.setattr(module, limit, 1)
    with pytest.raises(DataError, match="did not converge"):
        reml.fit_covariance(world.y, world.terms, world.x, 8, 0)


@pytest.mark.parametrize("hub_variance", [0.5, 100])
def test_rounding_does_not_spoil_a_test_on_very_large_hubs(hub_variance):
    """With equal hubs, the test of a hub's feature is a regression on the hubs' means."""
    rng, hubs, size = np.random.default_rng(0), 4, 90_000
    hub = rng.permutation(np.repeat(np.arange(hubs), size))
    terms = [Term.identity(len(hub)), Term.of(sparse.csr_array(np.eye(hubs, dtype=np.int8)[hub]))]
    label = hub_variance**0.5 * rng.normal(size=hubs)[hub] + rng.normal(size=len(hub))
    model = NullModel(label, Covariance(terms, np.array([1, hub_variance])), with_intercept(len(hub)), 16, 0)
    values = np.array([-1.3, -0.4, 0.3, 1.4], np.float32)
    [z] = model.test(values[hub, None], [Setting((terms[1],))], exact=True).model_z
    means = np.bincount(hub, label) / size
    assert z == pytest.approx(values @ means / np.sqrt(values @ values * (hub_variance + 1 / size)), rel=0.01)


def test_a_model_with_fewer_covariates_follows_the_formula_without_them():
    world = World(7)
    kept = world.x[:, 1:3] @ [[1.0], [2.0]]
    fewer = world.model.with_fewer(span_of(world.x.shape[1], [coordinates(kept, world.x)]))
    features = (world.x[:, 3:] * N**0.5).astype(np.float32)
    scores = fewer.test(features, [Setting((world.terms[0],))] * features.shape[1], exact=True)
    p = dense_p(world.s, with_intercept(N, kept))
    slopes = features.T @ p @ world.y / np.diag(features.T @ p @ features)
    np.testing.assert_allclose(scores.slope, slopes, atol=0.003)


def test_the_bound_on_a_p_value_is_the_test_without_its_sandwich():
    world = World(8)
    rows, flags = np.arange(40, N), world.features(2, 50)[40:] > 0
    features = np.zeros((N, 50), np.float32)
    features[rows] = flags - flags.mean(axis=0)
    log_p = world.model.test(features, [Setting((world.terms[2],))] * 50, exact=False).log_p
    gaps = log_p - world.model.least_log_p(flags, rows)
    assert gaps.min() == pytest.approx(0, abs=1e-3) and gaps.max() > 0.01


def test_many_large_hubs_are_solved_as_few_are(monkeypatch):
    monkeypatch.setattr(solver, "_MAX_DENSE_CORE", 0)
    test_the_solver_applies_p((0.01, 0.2, 1))


def test_trimming_a_large_term_hub_by_hub_changes_no_variance_by_much(monkeypatch):
    world = World(0, (1, 0.5, 0.01))
    monkeypatch.setattr("relsql.stats.mixed.covariance.MANY_LINKS", 100)
    trimmed = world.covariance.trimmed()
    assert 0 < trimmed.terms[2].shared.nnz < 0.7 * world.terms[2].shared.nnz
    dense = trimmed.times(np.eye(N))
    np.testing.assert_allclose(np.diag(dense), np.diag(world.s))
    # The most by which the variance of any score is misjudged, either way.
    assert np.abs(np.linalg.eigvals(np.linalg.solve(dense, world.s)) - 1).max() < 0.04


def test_a_signal_cannot_take_from_the_variance_what_is_well_known():
    """Half of V is private. The other half rests on two hubs, so V can halve, but no more."""
    parts, information = np.array([[0.5], [0.5]]), np.diag([1000.0, 1.0])
    [log_p], [share] = log_p_of_score(np.array([3.0]), np.ones(1), parts, information)
    assert share == pytest.approx(0.5, abs=0.01)
    assert np.exp(log_p) == pytest.approx(2 * stats.t.sf(3 * np.sqrt(7 / 8 / 0.5), 7), rel=0.05)
