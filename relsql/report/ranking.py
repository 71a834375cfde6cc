"""What the result of `rank` means, in plain sentences."""

from collections.abc import Sequence

import pandas as pd

from relsql.report.dependence import fair_share
from relsql.report.wording import counted, joined, plural

_NAMES_SHOWN = 5
# A path's noise is favoured when it comes first this many times as often as it should.
_FAVOURED = 1.3


def ranking_sentences(ranking: pd.DataFrame) -> list[str]:
    """Which features hold, which only looked significant, and why. The rows may be in any order."""
    by_verdict = dict(list(ranking.sort_values("p_value", kind="stable").groupby("verdict")))
    things, label = plural(ranking.attrs["x_type"]), ranking.attrs["label"]
    reasons = {
        "restates_label": f"These all but equal {label}, so check that they are not made from it",
        "suggestive": f"Worth a look, but chance often gives as much among {_families(ranking)}",
        "shared_hubs": f"Only looked significant, since noise scores as high when {things} that share a "
        "neighbour tend to share their label",
        "explained": "Only looked significant, and faded once the links, and any missing values or given "
        "attributes, were allowed for",
        "search": "Only looked significant, as the best of many aggregates, thresholds and values tried",
        "untestable": "Could not be tested, as they are constant or only restate the numbers of links, "
        "missing values or given attributes",
    }
    holding = by_verdict.get("holds", ranking.iloc[:0])
    if holding.empty:
        sentences = [
            f"No feature holds for {label}, out of {_families(ranking)}. A weak one may still be real: "
            "there may be too little data to show it."
        ]
    else:
        verb = "holds" if len(holding) == 1 else "hold"
        sentences = [f"{len(holding):,} of {_families(ranking)} {verb} for {label}."]
        sentences += [_finding(row, things, label) for _, row in holding.head(_NAMES_SHOWN).iterrows()]
        if len(holding) > _NAMES_SHOWN:
            sentences.append(f"These hold too: {_some(holding['feature'].tolist()[_NAMES_SHOWN:])}.")
    for verdict, reason in reasons.items():
        if (rows := by_verdict.get(verdict)) is not None:
            example = _weight(rows, things) if verdict == "shared_hubs" else ""
            sentences.append(f"{reason}: {_some(rows['feature'].tolist())}.{example}")
    return sentences


def adjusted_bias_sentences(bias: pd.DataFrame) -> list[str]:
    """Whether the test of `rank` favours a path's noise. Nothing, where `selected_adjusted` is absent."""
    if "selected_adjusted" not in bias or bias["selected_adjusted"].isna().all():
        return []
    top, worst = bias.loc[bias["selected"].idxmax()], bias.loc[bias["selected_adjusted"].idxmax()]
    opening = f"With the test that rank uses, {top['path']} comes first in {top['selected_adjusted']:.0%}"
    if worst["selected_adjusted"] <= _FAVOURED * fair_share(bias):
        return [f"{opening}, and no path is favoured."]
    if worst["path"] == top["path"]:
        return [f"{opening}, which is still more than its share."]
    return [f"{opening}, and {worst['path']} most often, in {worst['selected_adjusted']:.0%}."]


def rounded(ranking: pd.DataFrame) -> pd.DataFrame:
    """For display: three significant digits, and sample sizes as whole numbers."""
    shown = ranking.copy()
    for name, column in ranking.select_dtypes("float").items():
        shown[name] = column.round() if name == "effective_n" else column.map(lambda x: float(f"{x:.3g}"))
    return shown


def _finding(row: pd.Series, things: str, label: str) -> str:
    rising = row["effect"] > 0
    if pd.isna(row["label_class"]):
        outcome = f"{label} tends to be {'higher' if rising else 'lower'}"
    else:
        value = str(row["label_class"])
        value = value.lower() if value in ("True", "False") else value
        outcome = f"{label} is {'more' if rising else 'less'} often {value}"
    where = "true" if row["binary"] else "higher"
    p_value = "below 1e-300" if row["p_adjusted"] < 1e-300 else f"{row['p_adjusted']:.2g}"
    return (
        f"Where {row['feature']} is {where}, {outcome} than for other {things} with like links "
        f"(adjusted p-value {p_value})."
    )


def _weight(rows: pd.DataFrame, things: str) -> str:
    row = rows.loc[rows["chi_square"].idxmax()]
    return (
        f" For {row['feature']}, the {row['n_known']:,} {things} weigh as about {row['effective_n']:,.0f} "
        "independent ones."
    )


def _families(ranking: pd.DataFrame) -> str:
    return f"{counted(len(ranking), 'family')} of features"


def _some(names: Sequence[str]) -> str:
    rest = len(names) - _NAMES_SHOWN
    return joined([*names[:_NAMES_SHOWN], f"{rest:,} more"] if rest > 1 else names)
