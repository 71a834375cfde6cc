"""The candidates that one column gives: itself, its splits at a few quantiles, or its common values."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from decimal import ROUND_CEILING, Context
from functools import partial

import numpy as np
import pandas as pd

from relsql.features.aggregates.tree import written
from relsql.stats.mixed.covariates import curve_columns

SPLITS = (0.1, 0.25, 0.5, 0.75, 0.9)
MAX_VALUES = 30

# Of a number's weight in its family, this much is its own, and the rest its splits'.
_UNSPLIT = 0.75
_EPOCH = datetime(1970, 1, 1)


@dataclass(frozen=True)
class Member:
    """A candidate, made from the feature `input`. `values` makes one for each row: true or false as 1 or 0, a
    number standardised, unknown as NaN. A column's members share its arrays, whose bytes the first has
    `held`.

    The rows whose value is above `cut` are those where `input` meets the `comparison`, such as `> 104`. For a
    number that is its median, and the comparison is no part of its name. `weight` is its share of its family.
    """

    input: str
    values: Callable[[], np.ndarray]
    comparison: str = ""
    compares: bool = False
    binary: bool = True
    cut: float = 0.5
    weight: float = 1
    held: int = 0

    @classmethod
    def of(cls, name: str, values: np.ndarray, comparison: str = "") -> "Member":
        """A true-or-false member, from its values."""
        values = values.astype(np.float32, copy=False)
        return cls(name, lambda: values, comparison, held=values.nbytes)

    @property
    def name(self) -> str:
        return self.condition if self.compares else self.input

    @property
    def condition(self) -> str:
        return f"{self.input} {self.comparison}" if self.comparison else self.input


def members(
    name: str, column: pd.Series, *, split: bool = True, truth: bool = False, max_values: int = MAX_VALUES
) -> list[Member]:
    """The column's candidates, the plainest first, with weights that sum to 1.

    A column that does not vary has only itself. `truth` says that 1 and 0 stand for true and false.
    """
    numbers = as_numbers(column)
    if numbers is None:
        found = list(_values(name, column, max_values))
    else:
        found = list(_numeric(name, numbers, split, column.dtype.kind == "M", truth))
    if len(found) <= 1:
        return found or [Member.of(name, _blank(unknown(column)))]
    rest = 1 / len(found) if numbers is None else (1 - _UNSPLIT) / (len(found) - 1)
    return [replace(each, weight=rest if each.binary else _UNSPLIT) for each in found]


def as_covariates(
    column: pd.Series, max_values: int = MAX_VALUES, most_intervals: float = np.inf
) -> np.ndarray:
    """Rows by columns that adjust for this one: a curve or its values, and whether it is unknown."""
    first, *rest = members("", column, split=False, max_values=max_values)
    values = (
        [each.values() for each in (first, *rest)]
        if first.binary
        else curve_columns(first.values(), most_intervals).T
    )
    return np.nan_to_num(np.array([*values, unknown(column)], np.float32).T, copy=False)


def as_numbers(column: pd.Series) -> np.ndarray | None:
    """Numbers, truth values and times as floats, with NaN for what is not finite. None for categories."""
    if column.dtype.kind == "M":
        column = column.dt.tz_convert(None) if column.dt.tz else column
        column = column.dt.as_unit("us") - _EPOCH
    if column.dtype.kind == "m":
        column = column.dt.total_seconds()
    if column.dtype.kind not in "biuf":
        return None
    numbers = column.to_numpy(np.float64, na_value=np.nan)
    return np.where(np.isinf(numbers), np.nan, numbers) if np.isinf(numbers).any() else numbers


def unknown(column: pd.Series) -> np.ndarray:
    numbers = as_numbers(column)
    return column.isna().to_numpy() if numbers is None else np.isnan(numbers)


def _numeric(name: str, numbers: np.ndarray, split: bool, dates: bool, truth: bool) -> Iterator[Member]:
    missing = np.isnan(numbers)
    known = np.sort(numbers.compress(~missing))
    # The last digits of a sum depend on its order, so a constant may come with rounding error.
    if not len(known) or known[-1] - known[0] <= 1e-13 * max(-known[0], known[-1]):
        return

    def above(cut: float) -> str:
        return f"> {written(_EPOCH + timedelta(seconds=cut) if dates else float(cut) + 0.0)}"

    below_top = np.searchsorted(known, known[-1])
    if np.searchsorted(known, known[0], "right") == below_top:
        comparison = "" if truth and (known[0], known[-1]) == (0, 1) else above(known[0])
        yield Member.of(name, (numbers == known[-1]) + _blank(missing), comparison)
        return
    scale = max(-known[0], known[-1])
    centre, spread = (known / scale).mean(), (known / scale).std()
    standardised = ((numbers / scale - centre) / spread).astype(np.float32)
    middle = known[min((len(known) - 1) // 2, below_top - 1)]
    noise = (
        1e-9
        * (abs(middle) + known[-1 - len(known) // 10] - known[len(known) // 10])
        * _computed(known, dates)
    )
    middle = (
        middle
        if dates
        else min(_rounded(known, middle, noise, slack=0), (known[below_top - 1] + known[-1]) / 2)
    )
    cut, held = (
        float(np.float32((middle / scale - centre) / spread)),
        standardised.nbytes + split * numbers.nbytes,
    )
    yield Member(name, lambda: standardised, above(middle), binary=False, cut=cut, held=held)
    if split:
        for cut in _cuts(known, rounded=not dates):
            yield Member(name, partial(_above, numbers, cut, standardised), above(cut), compares=True)


def _computed(known: np.ndarray, dates: bool) -> bool:
    """Unlike stored decimals, a mean or a std has last digits that depend on the order of rows."""
    return not dates and bool((known.round(6) != known).any())


def _cuts(known: np.ndarray, *, rounded: bool) -> list[float]:
    """Thresholds near the quantiles of sorted numbers, each with the fewest digits that keep it near."""
    quantiles = known[(np.array(SPLITS) * (len(known) - 1)).astype(int)]
    computed = _computed(known, not rounded)
    cuts: dict[int, float] = {}
    for quantile in quantiles:
        noise = 1e-9 * (abs(quantile) + quantiles[-1] - quantiles[0]) * computed
        cut = _rounded(known, quantile, noise, len(known) / 50) if rounded else float(quantile)
        cuts.setdefault(int(known.searchsorted(cut, "right")), cut)
    return [cut for count, cut in cuts.items() if 0 < count < len(known)]


def _rounded(known: np.ndarray, quantile: float, noise: float, slack: float) -> float:
    """A short number that splits within `slack` values of the quantile, and is over `noise` from any."""
    exact = known.searchsorted(quantile + noise, "right")
    if exact == len(known):
        return np.inf
    gap = float(quantile + known[exact]) / 2
    number, middle = (float(f"{each:.11g}" if noise else each) for each in (quantile, gap))
    for digits in range(2, 17):
        # Rounding down may move the values that equal the quantile to the other side.
        upward = Context(digits, ROUND_CEILING).create_decimal(repr(number))
        for shorter in (float(f"{number:.{digits}g}"), float(upward), float(f"{middle:.{digits}g}")):
            low, high = known.searchsorted([shorter - noise, shorter + noise], "right")
            if low == high and abs(high - exact) <= slack:
                return shorter
    return gap


def _values(name: str, column: pd.Series, max_values: int) -> Iterator[Member]:
    codes, values = pd.factorize(column, sort=False)
    counts = np.bincount(codes[codes >= 0], minlength=len(values))
    by_name = pd.Index(np.asarray(values)).astype(str).argsort()
    commonest = by_name[np.argsort(-counts[by_name], kind="stable")]
    codes, blank = codes.astype(np.min_scalar_type(-len(values) - 1)), _blank(codes < 0)
    # The second of two values says nothing new.
    for code in commonest[: max_values if len(values) > 2 else max(len(values) - 1, 0)]:
        value = values[code]
        yield Member(
            name,
            partial(_equal, codes, int(code), blank),
            f"= {written(value.item() if isinstance(value, np.generic) else value)}",
            compares=True,
            held=(codes.nbytes + blank.nbytes) * (code == commonest[0]),
        )


def _above(numbers: np.ndarray, cut: float, known: np.ndarray) -> np.ndarray:
    values = known * 0
    values += numbers > cut
    return values


def _equal(codes: np.ndarray, code: int, blank: np.ndarray) -> np.ndarray:
    return blank + (codes == code)


def _blank(missing: np.ndarray) -> np.ndarray:
    """0, or NaN where a value is missing. To add this is much faster than to assign through a mask."""
    return np.array([0, np.nan], np.float32).take(missing.view(np.uint8))
