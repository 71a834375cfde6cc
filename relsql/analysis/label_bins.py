"""The label's raw mean in a few bins of a ranked feature, which shows the shape of a finding."""

from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from relsql.analysis.ranking.members import as_numbers
from relsql.analysis.ranking.records import RECORD
from relsql.features.aggregates.tree import written

_RANGES, _VALUES = 6, 7


@dataclass(frozen=True)
class Bin:
    """`n` rows whose feature is `name`, and whether they `meet` the ranking's condition."""

    name: str
    n: int
    mean: float
    meets: bool


def has_values(row: pd.Series) -> bool:
    """Whether `features` can give a ranked feature's values. It cannot for a track record."""
    return pd.notna(row["input"]) and not row["attribute"].startswith(RECORD[:-1])


def label_bins(row: pd.Series, values: pd.Series, labels: pd.Series) -> list[Bin]:
    """For a row of a ranking, given the `values` of its `input`. No bin straddles its condition."""
    numeric = pd.isna(row["label_class"])
    y = np.asarray(labels if numeric else labels == row["label_class"], float)
    numbers = as_numbers(values)
    if numbers is None:
        codes, names, meets = _categories(values, row["condition"].removeprefix(f"{row['input']} = "))
    else:
        codes, names, meets = _ranges(values, numbers, int(row["n_false"]))
    codes, names, meets = np.where(codes < 0, len(names), codes), [*names, "missing"], [*meets, False]
    counts, sums = np.bincount(codes, minlength=len(names)), np.bincount(codes, y, len(names))
    return [Bin(names[i], int(n), sums[i] / n, bool(meets[i])) for i, n in enumerate(counts) if n]


def two_sides(row: pd.Series) -> list[Bin]:
    """What the ranking itself holds: the label where the condition is false, and where it is true."""
    condition = row["description"].rpartition(" is ")[2]
    sides = (("the others", "false"), (condition, "true"))
    return [
        Bin(name, int(row[f"n_{side}"]), row[f"mean_if_{side}"], side == "true")
        for name, side in sides
        if row[f"n_{side}"]
    ]


def _categories(values: pd.Series, chosen: str) -> tuple[np.ndarray, list[str], list[bool]]:
    codes, levels = pd.factorize(values)
    texts = list(levels.tolist())
    meets = np.array([written(each) == chosen for each in texts], bool)
    counts = np.bincount(codes[codes >= 0], minlength=len(texts))
    shown = np.lexsort((np.array(texts, str), -counts, ~meets))[: _VALUES - (len(texts) > _VALUES)]
    # The last place is for missing values, whose code is -1.
    places = np.append(np.full(len(texts), len(shown)), -1)
    places[shown] = range(len(shown))
    return places[codes], [*(str(texts[i]) for i in shown), "all others"], [*meets[shown], False]


def _ranges(values: pd.Series, numbers: np.ndarray, n_below: int) -> tuple[np.ndarray, list[str], list[bool]]:
    """Each side of the threshold is cut at its own quantiles, in proportion to its rows."""
    order = np.argsort(numbers, kind="stable")[: np.count_nonzero(~np.isnan(numbers))]
    known = numbers[order]
    n_below = min(max(n_below, 1), len(known))
    if len(tops := np.unique(known)) > _VALUES:
        sides = [side for side in np.split(known, [n_below]) if len(side)]
        shares = (
            np.linspace(0, 1, max(round(_RANGES * len(side) / len(known)), 1) + 1)[1:] for side in sides
        )
        cuts = [
            np.quantile(side, each, method="inverted_cdf") for side, each in zip(sides, shares, strict=True)
        ]
        tops = np.unique(np.concatenate(cuts))
    stops = known.searchsorted(tops, "right")
    starts = np.append(0, stops[:-1])
    ends = _texts(values.iloc[order[np.append(starts, stops - 1)]].tolist())
    names = [
        low if low == high else f"{low} to {high}" for low, high in zip(ends, ends[len(tops) :], strict=False)
    ]
    return np.where(np.isnan(numbers), -1, tops.searchsorted(numbers)), names, list(starts >= n_below)


def _texts(values: list[Any]) -> list[str]:
    """Numbers get the fewest digits, from three, that keep most of them apart."""
    if isinstance(values[0], bool) or not isinstance(values[0], Real):
        return [str(each).removesuffix(" 00:00:00").lower() for each in values]
    for digits in range(3, 18):
        texts = [_short(each, digits) for each in values]
        if 2 * len(set(texts)) > len(set(values)):
            break
    return texts


def _short(number: float, digits: int) -> str:
    """Millions are abbreviated, and a number of four digits, which may be a year, gets no comma."""
    if 1e6 <= abs(number) < 1e12:
        return f"{_short(number / 1e6, digits)}M"
    if abs(number) >= 10 ** (digits - 1) and abs(number) < 1e6:
        return f"{number:,.0f}" if abs(number) >= 1e4 else f"{number:.0f}"
    return f"{number:.{digits}g}"
