"""The paper's score, chi-square, for many true-or-false features at once."""

import numpy as np


def chi_square(features: np.ndarray, labels: np.ndarray, n_classes: int | None) -> np.ndarray:
    """Pearson's chi-square of each column of `features` (objects by features, boolean) against a label.

    `labels` is one column for all features or one for each. It holds class numbers or, with `n_classes` None,
    measurements, whose score is n r^2. For two classes and for measurements the score carries the sign of r.
    It is NaN where the feature or the label is constant.
    """
    n = len(features)
    labels = labels.reshape(n, -1) if n else np.empty((0, 1), labels.dtype)
    ones = _column_sums(features)
    with np.errstate(divide="ignore", invalid="ignore"):
        feature_spread = np.where((ones > 0) & (ones < n), ones * (n - ones) / n, np.nan)
        if n_classes is not None and n_classes > 2:
            return n * _explained_by_classes(features, labels, n_classes, ones) / feature_spread
        if n_classes is None:
            labels = np.subtract(labels, labels[:1], dtype=np.float64)
        total = _column_sums(labels)
        label_spread = (total if n_classes else _column_sums(labels * labels)) - total * total / n
        covariation = _column_sums(features * labels) - ones * total / n
        return (
            n
            * covariation
            * np.abs(covariation)
            / feature_spread
            / np.where(label_spread > 0, label_spread, np.nan)
        )


def _column_sums(values: np.ndarray) -> np.ndarray:
    """Of floats, or of zeros and ones. Those are first added as bytes, 127 at a time, for speed."""
    if values.dtype.kind == "f":
        return values.sum(axis=0, dtype=np.float64)
    whole = len(values) - len(values) % 127
    as_bytes = values[:whole].view(np.int8) if values.itemsize == 1 else values[:whole]
    partial = as_bytes.reshape(127, whole // 127, values.shape[1]).sum(axis=0, dtype=np.int8)
    return partial.sum(axis=0, dtype=np.float64) + values[whole:].sum(axis=0)


def _explained_by_classes(
    features: np.ndarray, labels: np.ndarray, n_classes: int, ones: np.ndarray
) -> np.ndarray:
    """Each feature's sum of squares between classes."""
    n, width = features.shape
    cells = 2 * (labels + n_classes * np.arange(width)) + features
    tables = np.bincount(cells.ravel(), minlength=2 * n_classes * width).reshape(width, n_classes, 2)
    sizes = tables.sum(axis=2)
    explained = np.nansum((tables[:, :, 1] - sizes * ones[:, None] / n) ** 2 / sizes, axis=1)
    return np.where((sizes > 0).sum(axis=1) > 1, explained, np.nan)
