"""The opening of the report: what matters, and what only looked important, each with its size and plot."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import pandas as pd

from relsql.analysis.label_bins import Bin
from relsql.english import plural
from relsql.report.bars import Bars, figure, label_bars
from relsql.report.dependence import AT_RISK
from relsql.report.sentences import finding_sentence, findings, p_value_text
from relsql.report.wording import counted

LEADING = 3
_FINDINGS = 10


@dataclass(frozen=True, kw_only=True)
class Card:
    """One feature on the page. `sizes` are the label's figures where its condition is true and false."""

    feature: str
    sizes: tuple[str, str]
    sentence: str
    remarks: list[str]
    plot: Bars
    p_adjusted: str
    like: list[str] = field(default_factory=list)


def plotted(ranking: pd.DataFrame) -> pd.DataFrame:
    """The rows of a ranking that get a card."""
    names = [each.feature for each in findings(ranking)[:_FINDINGS]]
    return pd.concat([ranking[ranking["feature"].isin(names)], _false_leads(ranking)])


def finding_cards(ranking: pd.DataFrame, bins: Mapping[str, list[Bin]]) -> list[Card]:
    rows = {row["feature"]: row for _, row in plotted(ranking).iterrows()}
    return [
        _card(rows[each.feature], ranking, bins, each.caveats, each.like)
        for each in findings(ranking)[:_FINDINGS]
    ]


def false_lead_cards(ranking: pd.DataFrame, bins: Mapping[str, list[Bin]]) -> list[Card]:
    return [
        _card(row, ranking, bins, _why_not(row, ranking), []) for _, row in _false_leads(ranking).iterrows()
    ]


def _false_leads(ranking: pd.DataFrame) -> pd.DataFrame:
    """What the usual test ranks highest among the features that neither hold nor repeat one that does."""
    unlisted = ranking["step"].isna() & ranking["like"].isna() & (ranking["n_true"] * ranking["n_false"] > 0)
    overrated = (ranking["verdict"] == "suggestive") & (ranking["effective_n"] < AT_RISK * ranking["n_known"])
    misleading = ranking["verdict"].isin(["shared_hubs", "explained", "search"]) | overrated
    significant = ranking["p_naive"] < ranking.attrs["alpha"]
    return ranking[unlisted & misleading & significant].nlargest(LEADING, "chi_square")


def _why_not(row: pd.Series, ranking: pd.DataFrame) -> list[str]:
    things = "rows" if ranking.attrs["repeats"] else plural(ranking.attrs["x_type"])
    shared = (
        f"But {things} that share a neighbour, a time or a place tend to share their label, so for this "
        f"feature the {row['n_known']:,} weigh as about {counted(row['effective_n'], 'independent one')}."
    )
    reason = {
        "explained": "But it fades once the links, missing values and given attributes are allowed for.",
        "search": f"But it is the best of {row['n_members']:,} aggregates, thresholds and values tried.",
    }.get(row["verdict"], shared)
    ending = f"The p-value is then {row['p_value']:.2g}"
    if row["verdict"] == "suggestive":
        ending += f", which chance often gives among {len(ranking):,} families, though it may still be real"
    return [f"The usual test's p-value is {p_value_text(row['p_naive'])}.", reason, f"{ending}."]


def _card(
    row: pd.Series, ranking: pd.DataFrame, bins: Mapping[str, list[Bin]], remarks: list[str], like: list[str]
) -> Card:
    rates, sides = pd.notna(row["label_class"]), (row["mean_if_true"], row["mean_if_false"])
    fine = max(sides) < 0.1 or abs(sides[0] - sides[1]) < 0.02
    return Card(
        feature=row["feature"],
        sizes=(figure(sides[0], rates=rates, fine=fine), figure(sides[1], rates=rates, fine=fine)),
        sentence=finding_sentence(row, ranking.attrs),
        remarks=remarks,
        plot=label_bars(bins[row["feature"]], rates=rates),
        p_adjusted=p_value_text(row["p_adjusted"]),
        like=like,
    )
