"""The tables and figures of Jensen & Neville (2002), for any database and label."""

from collections.abc import Callable
from pathlib import Path

import pandas as pd

from relsql import progress
from relsql.files import FORMULA_START, PathLike, written_whole
from relsql.report.plots import scores, structure
from relsql.report.plots.style import figure_of

TABLES = {
    "table_1": "Table 1: probability of feature selection",
    "table_2": "Table 2: linkage",
    "table_3": "Table 3: autocorrelation",
    "table_4": "Table 4: effective sample size",
}
_FIGURES: dict[str, Callable] = {
    "figure_3": structure.linkage_map,
    "figure_4": structure.effective_size,
    "figure_5": scores.random_scores,
    "figure_7": scores.split_scores,
}


def tables(diagnosis: pd.DataFrame, bias: pd.DataFrame, sizes: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """Tables 1 to 4 and Figure 3, from the results of `diagnose`, `selection_bias` and `effective_size`."""
    sizes = sizes.query("rule == 'percentiles'")
    return {
        "table_1": bias.drop(columns=["n_linked", "effective_n"]),
        "table_2": diagnosis[["path", "y_type", "linkage"]],
        "table_3": diagnosis[["path", "y_type", "pairs", "measure", "autocorrelation"]],
        "table_4": sizes.drop(columns="rule").sort_values("scaling_factor", ignore_index=True),
        "figure_3": diagnosis.assign(point=diagnosis.index + 1)[
            ["point", "path", "linkage", "autocorrelation"]
        ],
    }


def write(frames: dict[str, pd.DataFrame], folder: PathLike) -> None:
    """Each frame as CSV, and each figure as PNG too."""
    with progress.task("Drawing the figures"):
        figures = {name: figure_of(draw, frames[name]) for name, draw in _FIGURES.items() if name in frames}
    for name, frame in frames.items():
        with written_whole(Path(folder, f"{name}.csv"), make_folder=True) as draft:
            frame.replace(f"({FORMULA_START})", r"'\1", regex=True).to_csv(draft, index=False)
    for name, figure in figures.items():
        with written_whole(Path(folder, f"{name}.png")) as draft:
            figure.savefig(draft, dpi=160)
