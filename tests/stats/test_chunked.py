import numpy as np
import pytest

from relsql.stats import chunked


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize(("n", "width"), [(0, 2), (63, 1), (64, 3), (17_001, 5), (100, 0)])
def test_stretches_add_up_to_the_plain_formulas(n, width, order):
    rng = np.random.default_rng(0)
    a, b = (np.array(rng.normal(size=(n, width)), order=order) for _ in range(2))
    factors, square = rng.normal(size=width), rng.normal(size=(width, width))
    np.testing.assert_allclose(chunked.inner(a, b), a.T @ b)
    np.testing.assert_allclose(chunked.column_dots(a, b), (a * b).sum(axis=0))
    np.testing.assert_array_equal(chunked.by_rows(a, np.float64), a)
    np.testing.assert_allclose(chunked.side_by_side([a, b]), np.hstack([a, b]), 1e-6)
    expected = a + b * factors - b @ square
    chunked.add_multiples(a, b, factors)
    chunked.subtract(a, b, square)
    np.testing.assert_allclose(a, expected, atol=1e-12)
