"""Plots of what features score: noise on each path, splits of the data, and the ranking."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from relsql.report.dependence import fair_share
from relsql.report.plots.style import BLUE, GREY, ORANGE, legend_above, row_axes

_BIAS_BARS: dict[str, dict] = {
    "selected": {"label": "Chi-square", "color": ORANGE},
    "selected_shuffled": {"label": "Chi-square, label shuffled", "color": "white", "edgecolor": GREY},
    "selected_adjusted": {"label": "relsql's test", "color": BLUE, "edgecolor": "white", "hatch": "////"},
}


def selection_bias(bias: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """The result of `db.selection_bias()`: how often each path's noise is ranked first."""
    ax = row_axes(ax, bias["path"], row_height=0.42, margin=1.3)
    columns = [column for column in _BIAS_BARS if column in bias]
    height = 0.8 / len(columns)
    for place, column in enumerate(columns):
        rows = np.arange(len(bias)) + (place - (len(columns) - 1) / 2) * height
        ax.barh(rows, bias[column], height, linewidth=0.7, **_BIAS_BARS[column])
    ax.axvline(fair_share(bias), color="black", linestyle="dashed", linewidth=1, label="Fair share")
    ax.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    ax.set_xlabel("Trials in which its noise came first")
    legend_above(ax, 2)
    return ax


def random_scores(scores: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """The paper's Figure 5, from `db.random_scores()`: the spread of each path's signed chi-square."""
    name = "Signed chi-square" if (scores["score"] < 0).any() else "Chi-square"
    return _spreads(scores, "path", "score", ax, f"{name} of pure noise")


def split_scores(scores: pd.DataFrame, ax: Axes | None = None, *, top: int = 15) -> Axes:
    """The paper's Figure 7, from `db.split_scores()`: held-out scores of the `top` families in training."""
    named = scores.assign(family=scores["path"] + "." + scores["attribute"])
    trained = named.groupby("family")["train_score"].mean().nlargest(top)
    shown = named.set_index("family").loc[trained.index].reset_index()
    ax = _spreads(shown, "family", "test_score", ax, "Chi-square on the held-out part")
    ax.plot(trained, range(len(trained)), "D", color=ORANGE, markersize=4, label="Mean in training")
    legend_above(ax, 2)
    return ax


def ranking(ranking: pd.DataFrame, ax: Axes | None = None, *, top: int = 15, level: float = 0.05) -> Axes:
    """The first `top` rows of `db.rank()`: each effect with its 95% interval, filled where it holds."""
    shown = ranking.dropna(subset="effect").head(top)
    ax = row_axes(ax, feature_names(shown), margin=1.1)
    holds = (shown["p_adjusted"] < level).to_numpy()
    styles = {"Holds": (holds, BLUE, BLUE), "Could be chance": (~holds, GREY, "white")}
    for label, (rows, colour, fill) in styles.items():
        ax.hlines(np.flatnonzero(rows), shown["effect_low"][rows], shown["effect_high"][rows], color=colour)
        ax.plot(
            shown["effect"][rows], np.flatnonzero(rows), "o", color=colour, markerfacecolor=fill, label=label
        )
    ax.axvline(0, color="black", linewidth=0.8)
    ax.locator_params(axis="x", nbins=5)
    ax.set_xlabel("Effect of one standard deviation")
    legend_above(ax, 2)
    return ax


def feature_names(ranking: pd.DataFrame) -> pd.Series:
    """Under a label of many classes an effect is on one of them, which the name then gives."""
    if ranking.attrs.get("label_type") != "categorical":
        return ranking["feature"]
    return ranking["feature"] + " (for " + ranking["label_class"].astype(str) + ")"


def _spreads(frame: pd.DataFrame, by: str, column: str, ax: Axes | None, title: str) -> Axes:
    """A row for each group: its median, its middle half and its middle 95%."""
    groups = frame.groupby(by, sort=False)[column]
    low, lower, median, upper, high = (groups.quantile(level) for level in (0.025, 0.25, 0.5, 0.75, 0.975))
    ax, rows = row_axes(ax, median.index, margin=1.3), np.arange(len(median))
    ax.hlines(rows, low, high, color=BLUE, linewidth=1.5, label="Middle 95%")
    ax.hlines(rows, lower, upper, color=BLUE, linewidth=7, label="Middle half")
    ax.plot(median, rows, "|", color="black", markersize=11, label="Median")
    ax.set_xlabel(title)
    legend_above(ax, 2)
    return ax
