"""A ranking's findings as a person would say them. The command and the HTML report both print these."""

from dataclasses import dataclass

import pandas as pd

from relsql.english import plural

_MIN_ROWS_FOR_RATE = 30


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

    For example: Loans whose account's number of holders is above 1 are less often bad: 0 of 145, against
    76 of 537 (14%).
    """
    things = plural(attrs["x_type"])
    subject = f"{things[0].upper()}{things[1:]} whose {row['description']}"
    sides = [(row[f"mean_if_{side}"], int(row[f"n_{side}"])) for side in ("true", "false")]
    difference = sides[0][0] - sides[1][0]
    unit = " rows" if attrs.get("repeats") else ""
    label = attrs.get("label_description") or attrs["label"].removeprefix(f"{attrs['x_type']}.")
    if pd.isna(row["label_class"]):
        way = "a higher" if difference > 0 else "a lower" if difference < 0 else "the same"
        (first, n_first), (second, n_second) = sides
        digits = next((each for each in (3, 4, 5) if _number(first, each) != _number(second, each)), 3)
        means = f"{_number(first, digits)} over {n_first:,}{unit}, against {_number(second, digits)}"
        return f"{subject} have {way} {label} on average: {means} over {n_second:,}."
    way = "more" if difference > 0 else "less" if difference < 0 else "as"
    value, digits = str(row["label_class"]), int(abs(difference) < 0.02 or max(sides)[0] < 0.1)
    if value in ("True", "1", "1.0"):
        outcome = f"are {way} often {label}" if _is_adjective(label) else f"{way} often have {label}"
    else:
        outcome = f"{way} often have {label} = {value}"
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


def _is_adjective(label: str) -> bool:
    """Whether "are bad" reads better than "have receipts"."""
    return label.isidentifier() and not label.endswith("s")


def _count(rate: float, n: int, unit: str, digits: int) -> str:
    count = round(rate * n)
    shown = 0 < count < n and n >= _MIN_ROWS_FOR_RATE
    return f"{count:,} of {n:,}{unit}" + (f" ({rate:.{digits}%})" if shown else "")


def _number(value: float, digits: int) -> str:
    return f"{value:,.0f}" if abs(value) >= 10 ** (digits - 1) else f"{value:.{digits}g}"
