"""A model's test, in sentences."""

from relsql.models.evaluation import OURS, OWN, Evaluation
from relsql.models.intervals import Interval
from relsql.models.metrics import NAMES, SHARES, figure


def score_of(found: Evaluation, model: str = OURS) -> Interval:
    """The score on the model's own metric, which comes first."""
    row = found.scores[found.scores["model"] == model].iloc[0]
    return Interval(row["value"], row["low"], row["high"])


def headline(found: Evaluation, metric: str) -> str:
    ours = score_of(found)
    return f"{NAMES[metric]} {figure(ours.value)} ({figure(ours.low)} to {figure(ours.high)})"


def sentences(found: Evaluation, metric: str) -> list[str]:
    said = [
        f"Tested on {found.tested_on} ({found.n_test:,} rows, after training on {found.n_training:,}): "
        f"{headline(found, metric)}, with its 95% interval.",
        _links(found, metric),
    ]
    for baseline, words in (("constant", "a constant"), ("last value", "repeating the last value")):
        if baseline in found.over and not found.over[baseline].low > 0:
            verdict = "is worse than" if found.over[baseline].high < 0 else "is not clearly better than"
            said.append(f"The model {verdict} {words}, at {figure(score_of(found, baseline).value)}.")
            break
    if found.n_fitted < found.n_rows:
        said.append(f"To fit in memory, it used a sample of {found.n_fitted:,} of the {found.n_rows:,} rows.")
    return said


def _links(found: Evaluation, metric: str) -> str:
    if found.gains.empty:
        return "No feature follows a link, so the model reads only its rows' own attributes."
    gain, own, best = found.over[OWN], figure(score_of(found, OWN).value), found.gains.iloc[0]
    reach = (
        f"{gain.low:.2g} to {gain.high:.2g}"
        if abs(gain.value) < 10
        else f"{gain.low:,.0f} to {gain.high:,.0f}"
    )
    size = f"{gain.value:.2g}" if abs(gain.value) < 10 else f"{gain.value:,.0f}"
    change = (
        f"from {own} with own attributes alone to {figure(score_of(found).value)}, a gain of {size} ({reach})"
    )
    if gain.low > 0:
        most = f" The most comes from {best['link']}." if len(found.gains) > 1 and best["gain"] > 0 else ""
        return f"The links helped: {NAMES[metric]} {'rose' if metric in SHARES else 'fell'} {change}.{most}"
    verdict = "made it worse" if gain.high < 0 else "did not clearly help"
    return f"The links {verdict}: {NAMES[metric]} went {change}."
