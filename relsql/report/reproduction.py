"""The tables and figures of Jensen & Neville (2002), for any database and label."""

import logging
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from relsql import plot, progress, synthetic
from relsql.analysis.ranking.search import NoFeatures
from relsql.arguments import Rng
from relsql.files import FORMULA_START, PathLike, written_whole
from relsql.report.plots.style import figure_of

if TYPE_CHECKING:
    from relsql.database import Database

TABLES = {
    "table_1": "Table 1: probability of feature selection",
    "table_2": "Table 2: linkage",
    "table_3": "Table 3: autocorrelation",
    "table_4": "Table 4: effective sample size",
}
_FIGURES: dict[str, Callable] = {
    "figure_3": plot.linkage_map,
    "figure_4": plot.effective_size,
    "figure_5": plot.random_scores,
    "figure_7": plot.split_scores,
}


def results(db: "Database", label: str, where: str | None, trials: int, rng: Rng) -> dict[str, pd.DataFrame]:
    diagnosis = db.diagnose(label, where=where, rng=rng)
    bias = db.selection_bias(label, where=where, trials=trials, rng=rng)
    sizes = db.effective_size(label, where=where, rng=rng).query("rule == 'percentiles'")
    frames = {
        "table_1": bias.drop(columns=["n_linked", "effective_n"]),
        "table_2": diagnosis[["path", "y_type", "linkage"]],
        "table_3": diagnosis[["path", "y_type", "pairs", "measure", "autocorrelation"]],
        "table_4": sizes.drop(columns="rule").sort_values("scaling_factor", ignore_index=True),
        "figure_3": diagnosis.assign(point=diagnosis.index + 1)[
            ["point", "path", "linkage", "autocorrelation"]
        ],
        "figure_4": synthetic.effective_size_surface(rng=rng),
        "figure_5": db.random_scores(label, where=where, trials=trials, rng=rng),
    }
    try:
        frames["figure_7"] = db.split_scores(label, where=where, rng=rng)
    except NoFeatures:
        logging.getLogger("relsql").warning("There is no feature to score, so Figure 7 is left out.")
    return frames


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
