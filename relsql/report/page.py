"""The report: one HTML page with its pictures inside, and no script."""

import base64
import io
import warnings
from collections.abc import Callable
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import matplotlib
import pandas as pd

from relsql import progress
from relsql.report import memo, tables
from relsql.report.bars import share_bars
from relsql.report.commands import ReportOptions
from relsql.report.dependence import bias_sentences, diagnosis_sentences, hub_rows
from relsql.report.findings import Analyses, Findings, ModelResults
from relsql.report.plots import models, scores, structure
from relsql.report.plots.style import figure_of
from relsql.report.ranking import adjusted_bias_sentences, short_list_sentences, verdict_sentences
from relsql.report.rendering import rendered
from relsql.report.schema_picture import schema_picture
from relsql.report.tables import Table

_PATHS_A_PLOT = 5
_RANKED_ROWS = 20
_MODEL_FEATURES = 10


def render(found: Findings, options: ReportOptions, database: Path | None) -> str:
    """Only the database's file name is shown, since the page is meant to be passed on."""
    analyses = found.analyses if isinstance(found.analyses, Analyses) else None
    with progress.task("Drawing the report"):
        return rendered(
            "report.html",
            label=found.label,
            options=options,
            version=version("relsql"),
            database=database and database.name,
            commands=options.commands(database.name if database else "DB"),
            schema=schema_picture(found.catalog),
            task=analyses and analyses.task,
            unranked=_why_unranked(found.analyses),
            ranking=analyses and _ranking(analyses),
            dependence=analyses and _dependence(analyses),
            model=found.model and _model(found.model),
        )


def _why_unranked(analyses: Analyses | str) -> str | None:
    reason = analyses if isinstance(analyses, str) else analyses.ranking
    return reason if isinstance(reason, str) else None


def _ranking(found: Analyses) -> dict[str, Any] | None:
    if isinstance(ranking := found.ranking, str):
        return None
    cards = memo.finding_cards(ranking, found.bins)
    rows = ranking[ranking["like"].isna()]
    shown = rows.assign(feature=scores.feature_names, verdict=rows["verdict"].replace(tables.VERDICTS))
    return {
        "tally": short_list_sentences(ranking)[0],
        "leading": cards[: memo.LEADING],
        "further": cards[memo.LEADING :],
        "false_leads": memo.false_lead_cards(ranking, found.bins),
        "copies": ranking["feature"][ranking["verdict"] == "restates_label"].tolist(),
        "verdicts": verdict_sentences(ranking),
        "picture": _picture(partial(scores.ranking, top=10), rows),
        "table": Table.of(shown.head(_RANKED_ROWS), tables.RANKING),
        "n_rows": len(rows),
        "n_families": len(ranking),
        "numeric": ranking.attrs["label_type"] == "numeric",
    }


def _dependence(found: Analyses) -> dict[str, Any]:
    hubs = hub_rows(found.diagnosis)
    others = found.diagnosis[~found.diagnosis["path"].isin(hubs["path"])]
    # The map's points bear the numbers of the table's rows.
    numbered = pd.concat([hubs, others], ignore_index=True).assign(row=lambda rows: rows.index + 1)
    shown = {"sentences": diagnosis_sentences(found.diagnosis), "table": Table.of(numbered, tables.DIAGNOSIS)}
    paths = hubs["path"][hubs["n_y"] > 0].tolist()
    if not paths:
        return shown | {"paths": None}
    degrees = found.degrees.set_index("path")
    groups = (paths[start : start + _PATHS_A_PLOT] for start in range(0, len(paths), _PATHS_A_PLOT))
    noise = found.random_scores.set_index("path").loc[found.bias["path"]].reset_index()
    on_paths = {
        "degrees": [_picture(structure.degrees, degrees.loc[group].reset_index()) for group in groups],
        "map": _picture(structure.linkage_map, hubs),
        "bias_sentences": [*bias_sentences(found.bias), *adjusted_bias_sentences(found.bias)],
        "bias": _picture(scores.selection_bias, found.bias),
        "bias_table": Table.of(found.bias, tables.BIAS),
        "scores": _picture(scores.random_scores, noise),
    }
    return shown | {"paths": on_paths}


def _model(model: ModelResults) -> dict[str, Any]:
    by_cutoff = partial(models.scores_by_cutoff, metric=model.metric)
    return {
        "results": model,
        "scores": Table.of(_with_interval(model.scores, "value"), tables.SCORES),
        "by_cutoff": model.by_cutoff["cutoff"].nunique() > 1 and _picture(by_cutoff, model.by_cutoff),
        "calibration": _picture(models.calibration, model.calibration),
        "numeric": "median" in model.calibration,
        "features": share_bars(model.features.set_index("feature")["importance"].head(_MODEL_FEATURES)),
        "gains": Table.of(_with_interval(model.gains.dropna(), "gain"), tables.GAINS),
    }


def _with_interval(frame: pd.DataFrame, value: str) -> pd.DataFrame:
    reach = [
        f"{_score(low)} to {_score(high)}" for low, high in zip(frame["low"], frame["high"], strict=True)
    ]
    return frame.assign(interval=reach, **{value: frame[value].map(_score)})


def _score(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3f}" if abs(value) >= 0.1 else f"{value:.2g}"


def _picture(draw: Callable, result: pd.DataFrame) -> str:
    """A plot as the address of an SVG image. Its text is set by the browser, which has more fonts."""
    svg = io.BytesIO()
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "relsql"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        figure_of(draw, result).savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
    return f"data:image/svg+xml;base64,{base64.b64encode(svg.getvalue()).decode()}"
