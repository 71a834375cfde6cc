"""Whether one column of values repeats another, however it is coded."""

from collections.abc import Sequence
from math import lgamma, log

import numpy as np

# A match counts where chance would bring it about less often than this.
_CHANCE = 1e-4
# Under the original's name, a copy may have a few slips: this much agreement beyond chance is enough.
_NEARLY = 0.9
# With fewer different numbers, rising together is what any strong predictor does.
_MANY_NUMBERS = 20


def as_values(column: np.ndarray) -> np.ma.MaskedArray:
    """Numbers, even where they are written as text. Other text stays text, in lower case."""
    try:
        return np.ma.masked_invalid(np.ma.filled(column, np.nan).astype(float))
    except ValueError:
        text = np.strings.lower(np.ma.filled(column, "").astype(np.dtypes.StringDType()))
        return np.ma.array(text, mask=np.ma.getmaskarray(column))


def repeats(
    column: np.ma.MaskedArray, original: np.ma.MaskedArray, ids: Sequence[np.ndarray], same_name: bool = False
) -> bool:
    """Whether the column's values repeat the original, or its gaps do, as those of a "Y"-or-blank flag would.

    Rows that share one of the `ids` are one piece of evidence.
    """
    gaps, known = np.ma.getmaskarray(column), ~np.ma.getmaskarray(original)
    both = known & ~gaps
    values, wanted = column.data[both], original.data[both]
    return (
        (same_name and _nearly_equal(values, wanted))
        or _recoded(values, wanted, [each[both] for each in ids])
        or _rounded(values, wanted)
        or _recoded(gaps[known], original.data[known], [each[known] for each in ids])
    )


def _recoded(column: np.ndarray, original: np.ndarray, ids: Sequence[np.ndarray]) -> bool:
    """Each value of one goes with one value of the other."""
    (levels, a), (others, b) = (np.unique(each, return_inverse=True) for each in (column, original))
    k = len(levels)
    if k < 2 or len(others) != k or len(np.unique(a * k + b)) != k:
        return False
    counts = np.min([np.bincount(np.unique(each * k + a) % k, minlength=k) for each in ids], axis=0)
    codings = log(2) if np.array_equal(a, b) or np.array_equal(a, k - 1 - b) else lgamma(k + 1)
    return codings + sum(map(lgamma, counts + 1)) - lgamma(counts.sum() + 1) < log(_CHANCE)


def _nearly_equal(column: np.ndarray, original: np.ndarray) -> bool:
    """By Cohen's kappa, so that two columns do not match just because one value is common in both."""
    if column.dtype != original.dtype or not len(column):
        return False
    levels, codes = np.unique(np.concatenate([column, original]), return_inverse=True)
    a, b = (np.bincount(each, minlength=len(levels)) / len(each) for each in np.split(codes, 2))
    return bool(a @ b < 1 and np.mean(column == original) - a @ b >= _NEARLY * (1 - a @ b))


def _rounded(column: np.ndarray, original: np.ndarray) -> bool:
    """Both are numbers with many values, and one never falls where the other rises."""
    if any(each.dtype != float or len(np.unique(each)) < _MANY_NUMBERS for each in (column, original)):
        return False
    return bool(np.all(np.diff(column[np.lexsort((column, original))]) >= 0))
