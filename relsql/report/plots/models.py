"""Plots of a model's test."""

from itertools import cycle
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.ticker import MaxNLocator, PercentFormatter

from relsql.report.plots.style import BLUE, GREEN, GREY, ORANGE, PINK, axes, legend_above


def scores_by_cutoff(scores: pd.DataFrame, ax: Axes | None = None, *, metric: str = "Score") -> Axes:
    """`model.scores_by_cutoff`: a line for the model and one for each baseline."""
    ax = axes(ax, 3.2)
    others = zip(cycle([GREY, ORANGE, GREEN, PINK]), cycle("xs^D"))
    for name, rows in scores.groupby("model", sort=False):
        colour, marker = (BLUE, "o") if name == "relsql" else next(others)
        width = 2 if name == "relsql" else 1
        ax.plot(rows["cutoff"], rows["value"], color=colour, marker=marker, ms=4, linewidth=width, label=name)
    if pd.api.types.is_numeric_dtype(scores["cutoff"]):
        ax.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    else:
        ax.xaxis.set_major_locator(dates := AutoDateLocator(minticks=3, maxticks=7))
        ax.xaxis.set_major_formatter(ConciseDateFormatter(dates))
    ax.set(xlabel="Cutoff", ylabel=metric)
    legend_above(ax, 3)
    return ax


def calibration(bins: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """`model.calibration`: what happened against what was predicted or, for a number, the residuals."""
    ax, predicted = axes(ax, 3.2), bins["predicted"]
    ideal: dict[str, Any] = {"color": GREY, "linestyle": "dashed", "linewidth": 1, "label": "Ideal"}
    if "median" in bins:
        low, high = bins["lower_quartile"] - predicted, bins["upper_quartile"] - predicted
        ax.vlines(predicted, low, high, color=BLUE, alpha=0.35, linewidth=6, label="Middle half")
        ax.plot(predicted, bins["observed"] - predicted, "o", color=BLUE, label="Mean")
        ax.plot(predicted, bins["median"] - predicted, "_", color="black", markersize=9, label="Median")
        ax.axhline(0, **ideal)
        ax.set(xlabel="Predicted", ylabel="Observed less predicted")
    else:
        reach = [min(predicted.min(), bins["observed"].min()), max(predicted.max(), bins["observed"].max())]
        ax.plot(reach, reach, **ideal)
        ax.plot(predicted, bins["observed"], "o-", color=BLUE, label="Test rows")
        for axis in (ax.xaxis, ax.yaxis):
            axis.set_major_formatter(PercentFormatter(1))
        ax.set(xlabel="Predicted chance", ylabel="How often it happened")
    legend_above(ax, 4)
    return ax
