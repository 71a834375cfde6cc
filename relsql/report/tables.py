"""The report's tables: which columns of a result each shows, and how."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

# A table's columns: the heading of each, and the format of its numbers, or None for text.
Layout = Mapping[str, tuple[str, str | None]]

DIAGNOSIS: Layout = {
    "row": ("#", "d"),
    "path": ("Source", None),
    "n_linked": ("Rows", ",d"),
    "n_y": ("Hubs", ",d"),
    "linkage": ("L", ".2f"),
    "autocorrelation": ("C'", ".2f"),
    "variance_share": ("Share", ".0%"),
    "effective_n": ("Worth", ",.0f"),
}
BIAS: Layout = {
    "path": ("Path", None),
    "selected": ("Chi-square", ".0%"),
    "selected_shuffled": ("Label shuffled", ".0%"),
    "selected_adjusted": ("relsql's test", ".0%"),
}
RANKING: Layout = {
    "feature": ("Feature", None),
    "verdict": ("Verdict", None),
    "p_naive": ("Usual p", ".2g"),
    "p_value": ("relsql's p", ".2g"),
    "p_adjusted": ("Adjusted p", ".2g"),
    "effect": ("Effect", ".2g"),
    "effective_n": ("Worth", ",.0f"),
}
SCORES: Layout = {"model": ("Model", None), "value": ("Score", "s"), "interval": ("95% interval", "s")}
GAINS: Layout = {
    "link": ("Link", None),
    "gain": ("Gain", "s"),
    "interval": ("95% interval", "s"),
    "importance": ("Importance", ".0%"),
    "n_features": ("Features", ",d"),
}
VERDICTS = {
    "holds": "holds",
    "restates_label": "all but equals the label",
    "suggestive": "worth a look",
    "shared_hubs": "only shared hubs",
    "explained": "explained by the controls",
    "search": "only the search",
    "no_evidence": "no evidence",
    "untestable": "cannot be tested",
    "unmodelled": "not judged",
}


@dataclass(frozen=True)
class Table:
    headings: list[str]
    numeric: list[bool]
    rows: list[list[str]]

    @classmethod
    def of(cls, frame: pd.DataFrame, layout: Layout) -> "Table":
        columns = {name: each for name, each in layout.items() if name in frame}
        headings, formats = zip(*columns.values(), strict=True)

        def cells(row: Sequence[Any]) -> list[str]:
            pairs = zip(row, formats, strict=True)
            return ["" if pd.isna(value) else format(value, form or "") for value, form in pairs]

        rows = [cells(row) for row in frame[list(columns)].itertuples(index=False)]
        return cls(list(headings), [bool(each) for each in formats], rows)
