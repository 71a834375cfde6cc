"""The paper's score, chi-square, for many true-or-false features at once."""

import numpy as np

from relsql.stats.chunked import chunks, column_dots, inner

Sums = tuple[np.ndarray, np.ndarray]


def chi_square(features: np.ndarray, labels: np.ndarray, n_classes: int | None) -> np.ndarray:
    """Pearson's chi-square of each column of `features` (objects by features, boolean) against a label.

    `labels` is one column for all features or one for each. It holds class numbers or, with `n_classes` None,
    measurements, whose score is n r^2. For two classes and for measurements the score carries the sign of r.
    It is NaN where the feature or the label is constant.
    """
    n = len(features)
    labels = labels.reshape(n, -1) if n else np.empty((0, 1), labels.dtype)
    ones = column_sums(features)
    if n_classes is not None and n_classes > 2:
        width = features.shape[1]
        starts, counts = n_classes * np.arange(width), np.zeros(2 * n_classes * width, np.int64)
        for rows in chunks(n):
            counts += np.bincount((2 * (labels[rows] + starts) + features[rows]).ravel(), None, len(counts))
        tables = counts.reshape(width, n_classes, 2).T
        return score_of_classes(tables.sum(axis=0), tables[1], ones)
    if n_classes:
        total = column_sums(labels)
        return score_of_sums(n, (ones, ones), (total, total), column_sums(features * labels))
    labels = np.subtract(labels, labels[:1], dtype=np.float64)
    products = inner(labels, features)[0] if labels.shape[1] == 1 else column_dots(labels, features)
    return score_of_sums(n, (ones, ones), (labels.sum(axis=0), column_dots(labels, labels)), products)


def score_of_sums(n: np.ndarray | int, feature: Sums, label: Sums, products: np.ndarray) -> np.ndarray:
    """Signed n r^2, from the sum and the sum of squares of each side and the sum of their products."""
    with np.errstate(divide="ignore", invalid="ignore"):
        covariation = products - feature[0] * label[0] / n
        return n * covariation * np.abs(covariation) / _spread(n, *feature) / _spread(n, *label)


def score_of_classes(sizes: np.ndarray, totals: np.ndarray, squares: np.ndarray) -> np.ndarray:
    """n times the share of a feature's variance that lies between classes, which are the first axis.

    `totals` sums the feature in each class, and `squares` its square over all of them.
    """
    n, total = sizes.sum(axis=0), totals.sum(axis=0)
    with np.errstate(divide="ignore", invalid="ignore"):
        between = np.where(sizes > 0, (totals - sizes * (total / n)) ** 2 / sizes, 0).sum(axis=0)
        return np.where((sizes > 0).sum(axis=0) > 1, n * between / _spread(n, total, squares), np.nan)


def _spread(n: np.ndarray | int, total: np.ndarray, squares: np.ndarray) -> np.ndarray:
    """The sum of squares about the mean, or NaN where that is rounding error around a constant."""
    spread = squares - total * (total / n)
    return np.where(spread > 1e-12 * squares, spread, np.nan)


def column_sums(values: np.ndarray) -> np.ndarray:
    """Of zeros and ones, which are first added as bytes, 127 at a time, for speed."""
    whole = len(values) - len(values) % 127
    as_bytes = values[:whole].view(np.int8) if values.itemsize == 1 else values[:whole]
    partial = as_bytes.reshape(127, whole // 127, values.shape[1]).sum(axis=0, dtype=np.int8)
    return partial.sum(axis=0, dtype=np.float64) + values[whole:].sum(axis=0)
