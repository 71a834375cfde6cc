"""Columns with missing values, made ready for many tests at once, and their scores under independence."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.special import chdtrc

from relsql.stats.chunked import column_dots, inner
from relsql.stats.scores import score_of_classes, score_of_sums

# Up to this many classes, a dense product gives the sums in each class sooner than a sparse one.
_FEW_CLASSES = 16


@dataclass(frozen=True)
class Standardised:
    """Objects by columns. Known values have mean 0 and variance 1, or are all 0; a missing value is 0."""

    values: np.ndarray
    known: np.ndarray
    n_known: np.ndarray
    varies: np.ndarray

    @classmethod
    def of(cls, columns: np.ndarray) -> "Standardised":
        """From columns of about unit size, with NaN where a value is missing."""
        values = np.array(columns, np.float32, order="F")
        known = values == values
        n_known = np.array([np.count_nonzero(column) for column in known.T], np.int64)
        divisor = np.maximum(n_known, 1).astype(np.float32)
        # This zeroes NaN, which a product would keep, several times faster than a masked copy does.
        np.multiply(values.view(np.int32), known, out=values.view(np.int32))
        values -= values.sum(axis=0) / divisor
        values *= known
        spread = np.sqrt(column_dots(values, values) / divisor).astype(np.float32)
        values /= np.where(spread > 0, spread, 1)
        return cls(values, known, n_known, spread > 0)

    def chi_square(self, labels: np.ndarray, n_classes: int | None) -> tuple[np.ndarray, np.ndarray]:
        """Each column's chi-square on the objects where it is known, and its p-value under independence.

        That is Pearson's statistic for a true-or-false column, and n times the share of variance explained
        for a numeric column or label. It is NaN where either is constant.
        """
        squares = self.n_known * self.varies.astype(np.float64)
        if n_classes is None:
            centred = (labels - labels.mean()) / labels.std()
            label_sums = inner(np.stack([centred, centred**2]).T, self.known)
            feature_sums = np.zeros_like(squares), squares
            products = centred.astype(np.float32) @ self.values
            score = np.abs(score_of_sums(self.n_known, feature_sums, tuple(label_sums), products))
            return score, chdtrc(1, score)
        ones = np.ones(len(labels), np.float32)
        classes = sparse.csc_array((ones, labels, np.arange(len(labels) + 1)), (n_classes, len(labels)))
        if n_classes <= _FEW_CLASSES:
            classes = classes.toarray()
        sizes = (classes @ self.known.astype(np.float32)).astype(np.float64)
        with np.errstate(divide="ignore", invalid="ignore"):
            score = score_of_classes(sizes, (classes @ self.values).astype(np.float64), squares)
        return score, chdtrc(np.maximum((sizes > 0).sum(axis=0) - 1, 1), score)
