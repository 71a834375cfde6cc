"""Plots of a graph's shape, and of where a label's paths stand on the paper's Figures 3 and 4."""

from collections.abc import Sequence
from itertools import cycle, product

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import NullFormatter, StrMethodFormatter
from matplotlib.transforms import Bbox

from relsql.analysis.paper.surfaces import contour_surface
from relsql.report.plots.style import BLUE, GREEN, GREY, ORANGE, PINK, SKY, as_text, axes, row_axes

# Past this many paths the map labels a point with its row number, not its name.
_NAMED_POINTS = 6
_CONTOURS = (0.1, 0.25, 0.5, 0.75, 0.9)


def schema(info: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """The result of `db.info()` as a diagram: a column for each type, and an arrow for each link type."""
    types, links = info[info["family"] == "objects"], info[info["family"] == "links"]
    columns = {name: position for position, name in enumerate(types["name"])}
    upright = len(types) <= 4
    names = [f"{link.name} ({link.count:,})" for link in links.itertuples()]
    ax = row_axes(ax, names, margin=0.9 if upright else 2.0)
    for row, link in enumerate(links.itertuples()):
        source, target = columns[link.source_type], columns[link.target_type]
        if source == target:
            ax.plot(source, row, "o", markersize=13, markerfacecolor="none", color=BLUE)
        else:
            arrow = {"arrowstyle": "-|>", "color": BLUE, "shrinkA": 0, "shrinkB": 0, "linewidth": 1.4}
            ax.annotate("", (target, row), (source, row), arrowprops=arrow)
        ax.plot(source, row, "o", markersize=5, color=BLUE)
    if upright:
        labels = [f"{as_text(each.name, 10)}\n({each.count:,})" for each in types.itertuples()]
    else:
        labels = [
            as_text(f"{each.name} ({each.count:,})", 40).replace("\n", " ") for each in types.itertuples()
        ]
    size = min(9, 200 / max(len(types), 1))
    ax.set_xticks(range(len(types)), labels, rotation=0 if upright else 90, fontsize=size)
    ax.set_xlim(-0.5, max(len(types), 1) - 0.5)
    ax.tick_params(length=0, labeltop=True, labelbottom=False)
    ax.grid(axis="x", color="#bbbbbb")
    ax.grid(axis="y", color="#eeeeee")
    ax.spines[:].set_visible(False)
    return ax


def degrees(degrees: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """The result of `db.degrees()`: for each path, how many hubs have at least so many objects."""
    paths = degrees[degrees["side"] == "hub"].groupby("path", sort=False)
    ax = axes(ax, 3.0 + 0.2 * paths.ngroups)
    styles = zip(cycle([BLUE, ORANGE, GREEN, PINK, SKY]), cycle("os^Dvx"), paths, strict=False)
    lines, names = [], []
    for colour, marker, (path, rows) in styles:
        at_least = rows["count"][::-1].cumsum()[::-1]
        lines += ax.loglog(
            rows["degree"], at_least, color=colour, marker=marker, markersize=4, markevery=0.06
        )
        names.append(as_text(path, 48))
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_formatter(StrMethodFormatter("{x:,.10g}"))
        axis.set_minor_formatter(NullFormatter())
    ax.set(xlabel="Labelled objects that share a hub", ylabel="Hubs with at least that many")
    ax.legend(lines, names, loc="lower left", bbox_to_anchor=(0, 1), frameon=False, fontsize=9)
    return ax


def linkage_map(
    diagnosis: pd.DataFrame, ax: Axes | None = None, *, surface: pd.DataFrame | None = None
) -> Axes:
    """The paper's Figure 3: the paths of `db.diagnose()` by L and C', over contours of effective size.

    The contours are for equal hubs, one to an object, from `surface` or else its limit in theory. A numeric
    label's points are at |r|. With over six paths, a point bears its row number, counted from 1.
    """
    if surface is None:
        surface = contour_surface()
    ax = axes(ax, 4.4)
    kept = surface.assign(kept=surface["effective_n"] / surface["n_x"])
    grid = kept.pivot(index="autocorrelation", columns="linkage", values="kept")
    ax.contour(
        grid.columns,
        grid.index,
        grid,
        _CONTOURS,
        colors=GREY,
        linewidths=0.8,
        linestyles="dashed",
    )
    # Each contour is named in the margin where it meets C' = 1, clear of the points.
    top = grid.iloc[-1].sort_values()
    margin = ax.secondary_xaxis("top")
    margin.set_xticks(np.interp(_CONTOURS, top, top.index), [f"{level:.0%}" for level in _CONTOURS])
    margin.set_xlabel("Share of the sample that is left")
    ax.set(
        xlim=(-0.03, 1.03), ylim=(-0.03, 1.03), xlabel="Concentrated linkage, L", ylabel="Autocorrelation, C'"
    )
    named = len(diagnosis) <= _NAMED_POINTS
    names = [as_text(path, 18) if named else str(row + 1) for row, path in enumerate(diagnosis["path"])]
    points = np.column_stack([diagnosis["linkage"], diagnosis["autocorrelation"].abs()]).astype(float)
    known = np.flatnonzero(~np.isnan(points).any(axis=1))
    ax.plot(*points[known].T, "o", color=ORANGE, markeredgecolor="white", markersize=7, zorder=4)
    _label_points(ax, points[known], [names[row] for row in known])
    return ax


def effective_size(surface: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """The paper's Figure 4, from `synthetic.effective_size_surface()`: a line for each linkage."""
    ax = axes(ax, 4.0)
    for linkage, rows in surface.groupby("linkage"):
        ax.fill_between(
            rows["autocorrelation"], rows["effective_n_low"], rows["effective_n_high"], color="#dbe9f3"
        )
        ax.plot(rows["autocorrelation"], rows["effective_n"], color=BLUE)
        end = rows[["autocorrelation", "effective_n"]].iloc[-1]
        ax.annotate(
            f"L = {linkage:g}", tuple(end), (4, 0), textcoords="offset points", va="center", fontsize=9
        )
    ax.margins(x=0)
    ax.set(xlabel="Autocorrelation, C'", ylabel="Effective sample size", ylim=(0, None))
    return ax


def _label_points(ax: Axes, points: np.ndarray, names: Sequence[str]) -> None:
    """Put each name at the nearest spot that is inside the axes and clear of all points and other names."""
    figure = ax.get_figure(root=True)
    assert figure is not None
    figure.draw_without_rendering()
    pixels = figure.dpi / 72
    centres, frame = ax.transData.transform(points), ax.get_window_extent()
    taken = [Bbox([centre, centre]).padded(4 * pixels) for centre in centres]
    for point, centre, name in zip(points, centres, names, strict=True):
        line = {"arrowstyle": "-", "color": "#999999", "linewidth": 0.6, "shrinkA": 0}
        label = ax.annotate(
            name, point, (0, 0), textcoords="offset points", ha="center", va="center", fontsize=9
        )
        size = np.array(label.get_window_extent().size) / 2 + 2 * pixels
        for distance, angle in product(range(5, 200, 7), np.arange(16) * np.pi / 8):
            offset = (size + distance * pixels) * [np.cos(angle), np.sin(angle)]
            box = Bbox([centre + offset - size, centre + offset + size])
            if frame.contains(*box.min) and frame.contains(*box.max) and not box.count_overlaps(taken):
                break
        taken.append(box)
        label.remove()
        ax.annotate(
            name,
            point,
            offset / pixels,
            textcoords="offset points",
            ha="center",
            va="center",
            fontsize=9,
            arrowprops=line,
            bbox={"facecolor": "white", "edgecolor": "none", "pad": 1},
            zorder=3,
        )
