import numpy as np
import pytest
from scipy import sparse
from sklearn.utils.estimator_checks import check_estimator

from relsql.learn import KernelPerceptron, Winnow


@pytest.mark.parametrize("estimator", [Winnow(max_iter=2), KernelPerceptron(max_iter=5)], ids=str)
def test_it_is_a_scikit_learn_estimator(estimator):
    results = check_estimator(estimator, on_skip=None, on_fail=None)
    assert [(each["check_name"], each["exception"]) for each in results if each["status"] == "failed"] == []


@pytest.mark.parametrize("average", [False, True])
def test_it_equals_the_online_algorithm(average):
    rng = np.random.default_rng(1)
    X, y = rng.random((40, 12)) < 0.4, rng.integers(3, size=40)
    positive, negative, history = np.ones((3, 13)), np.ones((3, 13)), []
    order = np.random.default_rng(0)
    for i in [*order.permutation(40), *order.permutation(40)]:
        active = np.append(X[i], True)
        scores = (positive - negative)[:, active].sum(axis=1)
        rival = max((c for c in range(3) if c != y[i]), key=lambda c: scores[c])
        if scores[y[i]] - scores[rival] <= 0.3:
            for c, factor in [(y[i], 2), (rival, 0.5)]:
                positive[c, active] *= factor
                negative[c, active] /= factor
        history.append(positive - negative)
    model = Winnow(alpha=2, margin=0.3, max_iter=2, batch_size=1, average=average).fit(sparse.csr_array(X), y)
    expected = np.mean(history, axis=0) if average else history[-1]
    np.testing.assert_allclose(np.c_[model.coef_, model.intercept_], expected, atol=1e-4)


def test_it_learns_a_disjunction_among_irrelevant_features():
    X = sparse.random_array((6000, 5000), density=0.01, rng=0, format="csr").astype(bool)
    y = X[:, :30].sum(axis=1) > 0
    model = Winnow().fit(X[:5000], y[:5000])
    assert model.score(X[5000:], y[5000:]) > 0.98
    assert set(np.argsort(model.coef_[0])[-30:]) == set(range(30))
