"""The report: one HTML page with its pictures inside, and no script."""

import base64
import io
import shlex
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import matplotlib
import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from relsql import progress
from relsql.report.dependence import bias_sentences, diagnosis_sentences
from relsql.report.findings import Findings
from relsql.report.plots import scores, structure
from relsql.report.plots.style import figure_of
from relsql.report.ranking import adjusted_bias_sentences, ranking_sentences

_PATHS_A_PLOT = 5
_RANKED_ROWS = 30

# A table's columns: the heading of each, and the format of its numbers, or None for text.
Layout = Mapping[str, tuple[str, str | None]]

_DIAGNOSIS: Layout = {
    "row": ("#", "d"),
    "path": ("Path", None),
    "n_linked": ("Objects", ",d"),
    "n_y": ("Hubs", ",d"),
    "linkage": ("L", ".2f"),
    "autocorrelation": ("C'", ".2f"),
    "effective_n": ("Worth", ",.0f"),
}
_BIAS: Layout = {
    "path": ("Path", None),
    "selected": ("Chi-square", ".0%"),
    "selected_shuffled": ("Label shuffled", ".0%"),
    "selected_adjusted": ("relsql's test", ".0%"),
}
_RANKING: Layout = {
    "feature": ("Feature", None),
    "verdict": ("Verdict", None),
    "p_naive": ("Usual p", ".2g"),
    "p_value": ("relsql's p", ".2g"),
    "p_adjusted": ("Adjusted p", ".2g"),
    "effect": ("Effect", ".2g"),
    "effective_n": ("Worth", ",.0f"),
}
_VERDICTS = {
    "holds": "holds",
    "restates_label": "all but equals the label",
    "suggestive": "worth a look",
    "shared_hubs": "only shared hubs",
    "explained": "explained by the controls",
    "search": "only the search",
    "no_evidence": "no evidence",
    "untestable": "cannot be tested",
}


@dataclass(frozen=True)
class Table:
    headings: list[str]
    numeric: list[bool]
    rows: list[list[str]]


def render(found: Findings, database: Path | None) -> str:
    """Only the database's file name is shown, since the page is meant to be passed on."""
    templates = Environment(loader=PackageLoader("relsql.report"), autoescape=True, undefined=StrictUndefined)
    with progress.task("Drawing the report"):
        return templates.get_template("report.html").render(
            options=found.options,
            version=version("relsql"),
            database=database and database.name,
            commands=_commands(found, database.name if database else "DB"),
            **_dependence(found),
            **_ranking(found.ranking),
        )


def _commands(found: Findings, database: str) -> dict[str, str]:
    options = found.options
    return {
        "schema": shlex.join(["relsql", "info", database]),
        "degrees": options.call("degrees"),
        "diagnose": options.command("diagnose", database),
        "bias": options.command("bias", database, trials=options.trials),
        "scores": options.call("random_scores", trials=options.trials, rng=options.seed),
        "rank": options.command("rank", database, **options.search),
    }


def _dependence(found: Findings) -> dict[str, Any]:
    paths = found.diagnosis["path"][found.diagnosis["n_y"] > 0].tolist()
    degrees = found.degrees.set_index("path")
    groups = (paths[start : start + _PATHS_A_PLOT] for start in range(0, len(paths), _PATHS_A_PLOT))
    noise = found.random_scores.set_index("path").loc[found.bias["path"]].reset_index()
    return {
        "risks": diagnosis_sentences(found.diagnosis),
        "bias_sentences": [*bias_sentences(found.bias), *adjusted_bias_sentences(found.bias)],
        "schema_picture": _picture(structure.schema, found.info),
        "degree_pictures": [
            _picture(structure.degrees, degrees.loc[group].reset_index()) for group in groups
        ],
        "map_picture": _picture(structure.linkage_map, found.diagnosis),
        "diagnosis_table": _table(found.diagnosis.assign(row=found.diagnosis.index + 1), _DIAGNOSIS),
        "bias_picture": _picture(scores.selection_bias, found.bias),
        "bias_table": _table(found.bias, _BIAS),
        "scores_picture": _picture(scores.random_scores, noise),
    }


def _ranking(ranking: pd.DataFrame | str) -> dict[str, Any]:
    if isinstance(ranking, str):
        return {"verdicts": [f"No feature could be tested. {ranking}"], "ranking_table": None}
    shown = ranking.assign(feature=scores.feature_names).head(_RANKED_ROWS)
    return {
        "verdicts": ranking_sentences(ranking),
        "ranking_picture": _picture(scores.ranking, ranking),
        "ranking_table": _table(shown.assign(verdict=shown["verdict"].replace(_VERDICTS)), _RANKING),
        "n_families": len(ranking),
        "label_type": ranking.attrs["label_type"],
    }


def _table(frame: pd.DataFrame, layout: Layout) -> Table:
    columns = {name: each for name, each in layout.items() if name in frame}

    def cells(row: Sequence[Any]) -> list[str]:
        pairs = zip(row, columns.values(), strict=True)
        return ["n/a" if pd.isna(value) else format(value, form or "") for value, (_, form) in pairs]

    headings, numeric = [each[0] for each in columns.values()], [bool(each[1]) for each in columns.values()]
    return Table(headings, numeric, [cells(row) for row in frame[list(columns)].itertuples(index=False)])


def _picture(draw: Callable, result: pd.DataFrame) -> str:
    """A plot as the address of an SVG image. Its text is set by the browser, which has more fonts."""
    svg = io.BytesIO()
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "relsql"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        figure_of(draw, result).savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
    return f"data:image/svg+xml;base64,{base64.b64encode(svg.getvalue()).decode()}"
