"""The candidates that one column gives: itself, its splits at a few quantiles, or its common values."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from decimal import ROUND_CEILING, Context
from functools import partial

import numpy as np
import pandas as pd

from relsql.features.aggregates.tree import written

SPLITS = (0.1, 0.25, 0.5, 0.75, 0.9)
MAX_VALUES = 30

_EPOCH = datetime(1970, 1, 1)


@dataclass(frozen=True)
class Member:
    """A candidate. `values` makes one for each object: true or false as 1 or 0, a number standardised,
    unknown as NaN. A column's members share its arrays, whose bytes the first gives as `held`.
    """

    name: str
    values: Callable[[], np.ndarray]
    binary: bool = True
    held: int = 0

    @classmethod
    def of(cls, name: str, values: np.ndarray) -> "Member":
        """A true-or-false member, from its values."""
        values = values.astype(np.float32, copy=False)
        return cls(name, lambda: values, held=values.nbytes)


def members(
    name: str, column: pd.Series, *, split: bool = True, max_values: int = MAX_VALUES
) -> list[Member]:
    """The column's candidates, the plainest first. A column that does not vary has only itself."""
    numbers = as_numbers(column)
    if numbers is None:
        found = _values(name, column, max_values)
    else:
        found = _numeric(name, numbers, split, dates=column.dtype.kind == "M")
    return list(found) or [Member.of(name, _blank(unknown(column)))]


def as_covariates(column: pd.Series, max_values: int = MAX_VALUES) -> np.ndarray:
    """Objects by columns that adjust for this one: its candidates, and whether it is unknown."""
    values = [member.values() for member in members("", column, max_values=max_values)]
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


def _numeric(name: str, numbers: np.ndarray, split: bool, *, dates: bool) -> Iterator[Member]:
    missing = np.isnan(numbers)
    known = np.sort(numbers.compress(~missing))
    # The last digits of a sum depend on its order, so a constant may come with rounding error.
    if not len(known) or known[-1] - known[0] <= 1e-13 * max(-known[0], known[-1]):
        return
    if np.searchsorted(known, known[0], "right") == np.searchsorted(known, known[-1]):
        yield Member.of(name, (numbers == known[-1]) + _blank(missing))
        return
    scale = max(-known[0], known[-1])
    known_scaled = known / scale
    standardised = ((numbers / scale - known_scaled.mean()) / known_scaled.std()).astype(np.float32)
    yield Member(name, lambda: standardised, binary=False, held=standardised.nbytes + split * numbers.nbytes)
    if split:
        for cut in _cuts(known, rounded=not dates):
            constant = _EPOCH + timedelta(seconds=cut) if dates else cut + 0.0
            yield Member(f"{name} > {written(constant)}", partial(_above, numbers, cut, standardised))


def _cuts(known: np.ndarray, *, rounded: bool) -> list[float]:
    """Thresholds near the quantiles of sorted numbers, each with the fewest digits that keep it near."""
    quantiles = known[(np.array(SPLITS) * (len(known) - 1)).astype(int)]
    # Unlike stored decimals, a mean or a std has last digits that depend on the order of rows.
    computed = rounded and (known.round(6) != known).any()
    cuts: dict[int, float] = {}
    for quantile in quantiles:
        noise = 1e-9 * (abs(quantile) + quantiles[-1] - quantiles[0]) * computed
        cut = _rounded(known, quantile, noise) if rounded else float(quantile)
        cuts.setdefault(int(known.searchsorted(cut, "right")), cut)
    return [cut for count, cut in cuts.items() if 0 < count < len(known)]


def _rounded(known: np.ndarray, quantile: float, noise: float) -> float:
    """A short number that splits about where the quantile does, and is more than `noise` from any value."""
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
            if low == high and abs(high - exact) <= len(known) / 50:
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
            f"{name} = {written(value.item() if isinstance(value, np.generic) else value)}",
            partial(_equal, codes, int(code), blank),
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
