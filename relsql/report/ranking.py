"""What the result of `rank` means, in plain sentences."""

from collections.abc import Sequence

import pandas as pd

from relsql.report.dependence import fair_share
from relsql.report.sentences import findings, p_value_text
from relsql.report.wording import counted, joined, plural

_NAMES_SHOWN, _LIKE_SHOWN, _FINDINGS_SHOWN = 5, 3, 10
# A path's noise is favoured when it comes first this many times as often as it should.
_FAVOURED = 1.3


def short_list_sentences(ranking: pd.DataFrame) -> list[str]:
    """How many features hold, and a paragraph for each that adds something, with those that repeat it."""
    label, found = ranking.attrs["label"], findings(ranking)
    holding = ranking[ranking["verdict"] == "holds"].sort_values("p_value", kind="stable")["feature"]
    if not found:
        return [
            f"No feature holds for {label}, out of {_families(ranking)}. A weak one may still be real: "
            "there may be too little data to show it."
        ]
    sentences = [
        f"{len(holding):,} of {_families(ranking)} {'holds' if len(holding) == 1 else 'hold'} for {label}."
    ]
    for place, each in enumerate(found[:_FINDINGS_SHOWN], 1):
        like = [f"These add little to it: {_some(each.like, _LIKE_SHOWN)}."] if each.like else []
        proof = f"[{each.feature}; adjusted p-value {p_value_text(each.p_adjusted)}]"
        sentences.append(" ".join([f"{place}. {each.sentence}", *each.caveats, proof, *like]))
    told = {name for each in found[:_FINDINGS_SHOWN] for name in (each.feature, *each.like)}
    if rest := [name for name in holding if name not in told]:
        sentences.append(f"These hold too: {_some(rest)}.")
    return sentences


def verdict_sentences(ranking: pd.DataFrame) -> list[str]:
    """Which of the other features only looked significant, and why."""
    others = ranking[ranking["step"].isna() & ranking["like"].isna()]
    by_verdict = dict(list(others.sort_values("p_value", kind="stable").groupby("verdict")))
    things, label, sentences = plural(ranking.attrs["x_type"]), ranking.attrs["label"], []
    reasons = {
        "restates_label": f"These all but equal {label}, so check that they are not made from it",
        "unmodelled": "Not judged, as their paths have too many walks to model. Name those in `paths`",
        "suggestive": f"Worth a look, but chance often gives as much among {_families(ranking)}",
        "shared_hubs": f"Only looked significant, since noise scores as high when {things} that share a "
        "neighbour, a time or a place tend to share their label",
        "explained": "Only looked significant, and faded once the links, and any missing values or given "
        "attributes, were allowed for",
        "search": "Only looked significant, as the best of many aggregates, thresholds and values tried",
        "untestable": "Could not be tested, as they are constant or only restate the numbers of links, "
        "missing values or given attributes",
    }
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


def _weight(rows: pd.DataFrame, things: str) -> str:
    row = rows.loc[rows["chi_square"].idxmax()]
    return (
        f" For {row['feature']}, the {row['n_known']:,} {things} weigh as about {row['effective_n']:,.0f} "
        "independent ones."
    )


def _families(ranking: pd.DataFrame) -> str:
    return f"{counted(len(ranking), 'family')} of features"


def _some(names: Sequence[str], most: int = _NAMES_SHOWN) -> str:
    rest = len(names) - most
    return joined([*names[:most], f"{rest:,} more"] if rest > 1 else names)
