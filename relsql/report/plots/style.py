"""What the plots share: their axes, their colours, and users' names as plain text."""

import re
import textwrap
from collections.abc import Callable, Iterable
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

# Narrow enough that the type is still legible when a page shows the figure at the width of a phone.
WIDTH = 5.2
# Okabe and Ito's colours. Every series also differs by marker, line or hatching.
BLUE, ORANGE, GREEN, PINK, SKY, GREY = "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#56B4E9", "#666666"

_LINE_HEIGHT = 0.17


def axes(ax: Axes | None, height: float = 3.8) -> Axes:
    """The caller's axes, or new ones in a pyplot figure, so that a notebook shows them."""
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.figure(figsize=(WIDTH, height), layout="constrained").add_subplot()
    elif isinstance(ax.figure, _SelfSizing):
        ax.figure.set_size_inches(WIDTH, height)
    ax.spines[["top", "right"]].set_visible(False)
    ax.set_axisbelow(True)
    return ax


class _SelfSizing(Figure):
    """A figure outside pyplot that takes the height its plot needs."""


def figure_of(draw: Callable[[Any, Axes], Axes], result: Any) -> Figure:
    """A plot in a figure of its own, which leaves pyplot's state alone."""
    figure = _SelfSizing(layout="constrained")
    draw(result, figure.add_subplot())
    return figure


def as_text(name: object, width: int = 30) -> str:
    """A user's name in at most four lines, with `$` kept from starting a formula."""
    # textwrap breaks at whitespace, so a tab marks where else a line may end.
    marked = re.sub(r"(?<=\S[|(])|(?<=\D\.)", "\t", " ".join(str(name).split()))
    lines = textwrap.wrap(
        marked, width, max_lines=4, placeholder="…", expand_tabs=False, replace_whitespace=False
    )
    return "\n".join(lines).replace("\t", "").replace("$", r"\$")


def row_axes(ax: Axes | None, names: Iterable[object], row_height: float = 0.3, margin: float = 1.0) -> Axes:
    """Axes with one row for each name, from the top down, tall enough that no two names touch."""
    labels = [as_text(name) for name in names]
    lines = max((label.count("\n") + 1 for label in labels), default=1)
    ax = axes(ax, margin + max(len(labels), 2) * max(row_height, lines * _LINE_HEIGHT + 0.06))
    ax.set_yticks(range(len(labels)), labels, fontsize=9)
    ax.set_ylim(max(len(labels), 1) - 0.4, -0.6)
    ax.tick_params(axis="y", length=0)
    ax.grid(axis="x", color="#e6e6e6")
    return ax


def legend_above(ax: Axes, columns: int = 1) -> None:
    ax.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=columns, frameon=False, fontsize=9)
