"""Small bar charts, which the page lays out itself so that their text stays legible on a phone."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from relsql.analysis.label_bins import Bin
from relsql.report.wording import number


@dataclass(frozen=True)
class Bar:
    """It runs from `start` for `length`, in percent of the chart's width."""

    name: str
    value: str
    note: str
    start: float
    length: float
    marked: bool


@dataclass(frozen=True)
class Bars:
    """`line` is where a reference stands, in percent, if there is one."""

    bars: list[Bar]
    line: float | None = None


def label_bars(bins: Sequence[Bin], *, rates: bool) -> Bars:
    """The label's rate or mean in each bin, against that of all rows."""
    overall = sum(each.mean * each.n for each in bins) / sum(each.n for each in bins)
    low, high = min(0, *(each.mean for each in bins)), max(0, *(each.mean for each in bins))
    scale = 100 / ((high - low) or 1)
    bars = [
        Bar(
            each.name,
            figure(each.mean, rates=rates, fine=high < 0.1),
            f"{each.n:,}",
            (min(each.mean, 0) - low) * scale,
            abs(each.mean) * scale,
            each.meets,
        )
        for each in bins
    ]
    return Bars(bars, (overall - low) * scale)


def share_bars(shares: pd.Series) -> Bars:
    """A bar for each name in the index."""
    scale = 100 / (shares.max() or 1)
    return Bars(
        [Bar(str(name), f"{share:.1%}", "", 0, share * scale, True) for name, share in shares.items()]
    )


def figure(value: float, *, rates: bool, fine: bool = False) -> str:
    return f"{value:.{int(fine)}%}" if rates else number(value)
