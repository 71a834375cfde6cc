"""A ranking's findings as a person would say them. The command and the HTML report both print these."""

import re
from dataclasses import dataclass

import pandas as pd

from relsql.english import plural

_MIN_ROWS_FOR_RATE = 30
# Names of labels that say nothing, so that "are more often target" would be no English.
_GENERIC = {"y", "label", "target", "class", "outcome", "response", "result", "flag"}
_COUNT = re.compile(r"((?:\w+'s )*\w+)'s number of (.+) is above (\d+)")


@dataclass(frozen=True)
class Finding:
    """One feature of the short list.

    `sentence` gives the raw figures, and `caveats` what a reader must know to trust them. `like` names the
    features that only repeat this one, the strongest first.
    """

    feature: str
    sentence: str
    caveats: list[str]
    p_adjusted: float
    like: list[str]


def findings(ranking: pd.DataFrame) -> list[Finding]:
    """The short list, in order. A ranking by chi-square has none, so there it is whatever holds."""
    by_p = ranking.sort_values("p_value", kind="stable")
    listed = by_p[by_p["step"].notna()].sort_values("step")
    rows = by_p[by_p["verdict"] == "holds"] if listed.empty else listed
    return [
        Finding(
            row["feature"],
            finding_sentence(row, ranking.attrs),
            _caveats(row),
            row["p_adjusted"],
            by_p["feature"][by_p["like"].eq(row["feature"]).fillna(False)].tolist(),
        )
        for _, row in rows.iterrows()
    ]


def finding_sentence(row: pd.Series, attrs: dict) -> str:
    """A row of a ranking, with the ranking's `attrs`, as a sentence of raw figures.

    For example: Loans whose account has 2 or more holders are less often bad: 0 of 145, against 76 of
    537 (14%).
    """
    things = plural(attrs["x_type"])
    subject = f"{things[0].upper()}{things[1:]} whose {_condition(row['description'])}"
    sides = [(row[f"mean_if_{side}"], int(row[f"n_{side}"])) for side in ("true", "false")]
    difference = sides[0][0] - sides[1][0]
    unit = " rows" if attrs.get("repeats") else ""
    label = attrs.get("label_description") or attrs["label"].removeprefix(f"{attrs['x_type']}.")
    if pd.isna(row["label_class"]) and attrs.get("label_is_time"):
        way = "a later" if difference > 0 else "an earlier" if difference < 0 else "the same"
        form = "%Y-%m-%d" if abs(difference) >= 86_400 else "%Y-%m-%d %H:%M"
        dates = [f"{pd.Timestamp(mean, unit='s'):{form}} over {n:,}" for mean, n in sides]
        return f"{subject} have {way} {label} on average: {dates[0]}{unit}, against {dates[1]}."
    if pd.isna(row["label_class"]):
        way = "a higher" if difference > 0 else "a lower" if difference < 0 else "the same"
        (first, n_first), (second, n_second) = sides
        digits = next((each for each in (3, 4, 5) if _number(first, each) != _number(second, each)), 3)
        means = f"{_number(first, digits)} over {n_first:,}{unit}, against {_number(second, digits)}"
        return f"{subject} have {way} {label} on average: {means} over {n_second:,}."
    way = "more" if difference > 0 else "less" if difference < 0 else "as"
    value, digits = str(row["label_class"]), int(abs(difference) < 0.02 or max(sides)[0] < 0.1)
    outcome = _outcome(f"{way} often", label, value, attrs["label_type"] == "binary")
    return f"{subject} {outcome}: {_count(*sides[0], unit, digits)}, against {_count(*sides[1], '', digits)}."


def p_value_text(p_value: float) -> str:
    return "below 1e-300" if p_value < 1e-300 else f"{p_value:.2g}"


def _caveats(row: pd.Series) -> list[str]:
    caveats = []
    if row["reversed"] and pd.notna(row["reversed_by"]):
        caveats.append(f"But once {row['reversed_by']} is allowed for, it goes the other way.")
    elif row["reversed"]:
        caveats.append("But over its whole range, and by the label's ranks, it goes the other way.")
    if row["verdict"] != "holds":
        caveats.append("It adds to the features above, but does not hold on its own.")
    return caveats


def _condition(description: str) -> str:
    """A hub's count as what it has: "account has 2 or more holders"."""
    count = _COUNT.fullmatch(description)
    return f"{count[1]} has {int(count[3]) + 1:,} or more {count[2]}" if count else description


def _outcome(often: str, label: str, value: str, binary: bool) -> str:
    """As in "are less often bad", "more often have receipts" or "more often have grade = 1"."""
    if not binary or value not in ("True", "1", "1.0") or label.lower() in _GENERIC:
        return f"{often} have {label} = {value}"
    if named := re.fullmatch(r"(?i:(is|has))(?:_|(?=[A-Z][a-z]))(\w+)", label):
        adjective, label = named[1].lower() == "is", named[2]
    else:
        adjective = label.isidentifier() and not label.endswith("s")
    return f"are {often} {label}" if adjective else f"{often} have {label}"


def _count(rate: float, n: int, unit: str, digits: int) -> str:
    count = round(rate * n)
    shown = 0 < count < n and n >= _MIN_ROWS_FOR_RATE
    return f"{count:,} of {n:,}{unit}" + (f" ({rate:.{digits}%})" if shown else "")


def _number(value: float, digits: int) -> str:
    return f"{value:,.0f}" if abs(value) >= 10 ** (digits - 1) else f"{value:.{digits}g}"
