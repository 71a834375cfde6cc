import numpy as np
import pandas as pd
from sklearn.base import clone

from relsql.learn import DescriptionKernel, KernelPerceptron


def test_the_perceptron_equals_its_primal_form():
    rng = np.random.default_rng(1)
    X, y = rng.integers(3, size=(30, 6)).astype(float), rng.integers(3, size=30)
    rows, weights, history, order = np.c_[X, np.ones(30)], np.zeros((3, 7)), [], np.random.default_rng(0)
    for i in np.concatenate([order.permutation(30) for _ in range(3)]):
        scores = weights @ rows[i]
        rival = max((c for c in range(3) if c != y[i]), key=lambda c: scores[c])
        if scores[y[i]] <= scores[rival]:
            weights[y[i]] += rows[i]
            weights[rival] -= rows[i]
        history.append(weights.copy())
    model = KernelPerceptron(max_iter=3).fit(X @ X.T, y)
    np.testing.assert_allclose(model.decision_function(X @ X.T), rows @ np.mean(history, axis=0).T, atol=1e-9)


def test_keys_give_what_explicit_features_give(movies):
    generators, label = ["(AND genre (acted_in gender))", "(made key)", "receipts"], "movie.receipts"
    explicit = movies.extract("movie", generators, label=label)
    keys, X, y = explicit.keys[:120], explicit.matrix[:120].toarray(), explicit.labels[:80]
    for normalize, rows in [(False, X), (True, X / np.linalg.norm(X, axis=1, keepdims=True))]:
        kernel = DescriptionKernel(movies, "movie", generators, label=label, normalize=normalize)
        np.testing.assert_allclose(kernel(keys[80:], keys[:80]), rows[80:] @ rows[:80].T)
    kernel = DescriptionKernel(movies, "movie", generators, label=label)
    by_key = clone(KernelPerceptron(kernel)).fit(keys[:80], y)
    by_matrix = KernelPerceptron().fit(X[:80] @ X[:80].T, y)
    assert list(by_key.predict(keys[80:])) == list(by_matrix.predict(X[80:] @ X[:80].T))


def test_pairs_may_come_as_a_frame_an_array_or_a_series(movies):
    pairs = movies.extract("studio", "*", pairs="made").keys[:8]
    kernel, y = DescriptionKernel(movies, "studio", "(other genre)", pairs=True, label="made"), [0, 1] * 4
    scores = [
        KernelPerceptron(kernel).fit(form(pairs), y).dual_coef_.tolist()
        for form in (list, pd.DataFrame, np.array)
    ]
    assert scores[0] == scores[1] == scores[2]
    assert movies.extract("studio", "*", pairs=pd.Series(pairs), label="made").keys == pairs
