"""What the results of `diagnose` and `selection_bias` mean, in plain sentences."""

import pandas as pd

from relsql.report.wording import counted, joined, plural, with_article

# A path puts a label at risk when its objects are worth less than this share of their number. At one half,
# a test at the 5% level calls 17% of pure noise significant.
AT_RISK = 0.5
# Above this share the loss is within the simulation's own error.
_UNHARMED = 0.85


def hub_rows(diagnosis: pd.DataFrame) -> pd.DataFrame:
    """The rows of the hub paths alone, which are those that the paper's measures apply to."""
    return diagnosis[(diagnosis["kind"] == "link") | diagnosis["linkage"].notna()].reset_index(drop=True)


def diagnosis_sentences(diagnosis: pd.DataFrame) -> list[str]:
    """A sentence for each path at risk, then one for each group of the others."""
    if diagnosis.empty:
        return ["No link touches the label's type, so no link makes its objects depend on each other."]
    x_type = "row" if diagnosis.attrs.get("repeats") else diagnosis.attrs["x_type"]
    kept = diagnosis["effective_n"] / diagnosis["n_linked"]
    sentences = [_at_risk(row, x_type) for _, row in diagnosis[kept < AT_RISK].iterrows()]
    groups = {
        f"the {plural(x_type)} keep at least half their weight: the usual tests are a little too hopeful.": (
            kept.between(AT_RISK, _UNHARMED, inclusive="left")
        ),
        f"the {plural(x_type)} are close to independent.": kept >= _UNHARMED,
        "there is nothing to compare: too few hubs, or no variety in the label.": kept.isna(),
    }
    for verdict, rows in groups.items():
        if rows.any():
            sentences.append(f"Through {joined(diagnosis['path'][rows].tolist())}, {verdict}")
    return sentences


def _at_risk(row: pd.Series, x_type: str) -> str:
    rows, where = counted(row["n_linked"], x_type), "that follow it"
    if row["kind"] == "link":
        rows += f" with {with_article('link' if row['y_type'] == x_type else row['y_type'])}"
        where = "on this path"
    way = "Through the rows of one object" if row["kind"] == "object" else f"Through {row['path']}"
    return (
        f"{way}, the {rows} weigh as about {counted(row['effective_n'], 'independent one')}. The usual tests "
        f"will overrate features {where}."
    )


def fair_share(bias: pd.DataFrame) -> float:
    """How often each path would come first without bias. One whose noise never has a score is no rival."""
    return 1 / max(bias["effective_n"].count(), 1)


def bias_sentences(bias: pd.DataFrame) -> list[str]:
    """Whether chi-square favours a path, given the rows in their own order, the most selected first."""
    top, fair = bias.iloc[0], fair_share(bias)
    opening = (
        f"Every feature here is pure noise, so each path should come first in about {fair:.0%} of trials."
    )
    if top["selected"] < min(1.5 * fair, fair + 0.15):
        return [opening, f"No path is much favoured: the most is {top['selected']:.0%}, for {top['path']}."]
    return [
        opening,
        f"Chi-square puts {top['path']} first in {top['selected']:.0%}. With the label shuffled, which "
        f"removes its autocorrelation, that is {top['selected_shuffled']:.0%}.",
    ]
