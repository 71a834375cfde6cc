"""The candidates that one column gives: itself, its splits at a few quantiles, or its common values."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from decimal import ROUND_CEILING, Context

import numpy as np
import pandas as pd

from relsql.features.aggregates.tree import written

SPLITS = (0.1, 0.25, 0.5, 0.75, 0.9)
MAX_VALUES = 30

_EPOCH = datetime(1970, 1, 1)

# A name, and a value for each object: true or false as 1 or 0, a number standardised, unknown as NaN.
Member = tuple[str, np.ndarray]


def members(
    name: str, column: pd.Series, *, split: bool = True, max_values: int = MAX_VALUES
) -> list[Member]:
    """The column's candidates, the plainest first. A column that does not vary has only itself."""
    numbers = as_numbers(column)
    if numbers is None:
        found = _values(name, column, max_values)
    else:
        found = _numeric(name, numbers, split, dates=column.dtype.kind == "M")
    return list(found) or [(name, np.where(unknown(column), np.nan, 0).astype(np.float32))]


def as_covariates(column: pd.Series, max_values: int = MAX_VALUES) -> np.ndarray:
    """Objects by columns that adjust for this one: its candidates, and whether it is unknown."""
    values = [values for _, values in members("", column, max_values=max_values)]
    return np.nan_to_num(np.array([*values, unknown(column)], np.float32).T)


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
    return np.where(np.isfinite(numbers), numbers, np.nan)


def unknown(column: pd.Series) -> np.ndarray:
    numbers = as_numbers(column)
    return column.isna().to_numpy() if numbers is None else np.isnan(numbers)


def is_binary(values: np.ndarray) -> bool:
    """Whether a member is true or false. A standardised number has values below zero."""
    return not (values < 0).any()


def _numeric(name: str, numbers: np.ndarray, split: bool, *, dates: bool) -> Iterator[Member]:
    missing = np.isnan(numbers)
    known = np.sort(numbers[~missing])
    # The last digits of a sum depend on its order, so a constant may come with rounding error.
    if not len(known) or known[-1] - known[0] <= 1e-13 * max(-known[0], known[-1]):
        return
    if np.searchsorted(known, known[0], "right") == np.searchsorted(known, known[-1]):
        yield name, _truth(numbers == known[-1], missing)
        return
    scale = max(-known[0], known[-1])
    known_scaled = known / scale
    yield name, ((numbers / scale - known_scaled.mean()) / known_scaled.std()).astype(np.float32)
    if split:
        for cut in _cuts(known, rounded=not dates):
            constant = _EPOCH + timedelta(seconds=cut) if dates else cut + 0.0
            yield f"{name} > {written(constant)}", _truth(numbers > cut, missing)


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
    commonest = np.lexsort((np.asarray(values.astype(str), dtype=str), -counts))
    # The second of two values says nothing new.
    for code in commonest[: max_values if len(values) > 2 else max(len(values) - 1, 0)]:
        value = values[code]
        yield (
            f"{name} = {written(value.item() if isinstance(value, np.generic) else value)}",
            _truth(codes == code, codes < 0),
        )


def _truth(holds: np.ndarray, missing: np.ndarray) -> np.ndarray:
    values = holds.astype(np.float32)
    values[missing] = np.nan
    return values
