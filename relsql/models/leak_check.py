"""Signs that a score is too good: a feature that gives the label, or a table that may have come later."""

from collections.abc import Sequence
from dataclasses import dataclass
from shlex import quote

import numpy as np

from relsql.models.inputs import LabelledMatrix
from relsql.models.intervals import Interval
from relsql.models.metrics import NAMES, figure
from relsql.models.origins import FeatureOrigin
from relsql.models.response import Response

# A feature that gives the label away is among the model's most important.
_SUSPECTS = 12
_ROWS = 5000
_GIVES_CLASS, _GIVES_NUMBER = 0.8, 0.95
# An undated table is looked at from the first of these shares in a model, and always named from the second.
_SMALL_SHARE, _LARGE_SHARE = 0.03, 0.12
_MOST_TABLES = 3


@dataclass(frozen=True)
class Suspect:
    """`kind` is `feature` or `undated`, and `exclude` is what to pass as that option to leave it out."""

    kind: str
    name: str
    exclude: str | None
    message: str


def telling_features(
    response: Response,
    training: LabelledMatrix,
    importance: np.ndarray,
    names: Sequence[str],
    origins: Sequence[FeatureOrigin],
) -> list[Suspect]:
    """For each attribute, the feature of it that alone explains nearly all of the label."""
    from sklearn.tree import DecisionTreeRegressor

    rows = np.random.default_rng(0).permutation(len(training))[:_ROWS]
    y = np.eye(len(response.classes))[training.y[rows]] if response.classes else training.y[rows]
    half, found = len(rows) // 2, dict[str | None, Suspect]()
    total = np.sum((y[half:] - y[half:].mean(axis=0)) ** 2)
    for place in np.argsort(-importance, kind="stable")[:_SUSPECTS] if total else []:
        x, origin = training.X[rows, place][:, None], origins[place]
        tree = DecisionTreeRegressor(max_leaf_nodes=max(32, len(response.classes)), min_samples_leaf=2)
        explained = 1 - np.sum((y[half:] - tree.fit(x[:half], y[:half]).predict(x[half:])) ** 2) / total
        if explained >= (_GIVES_CLASS if response.classes else _GIVES_NUMBER) and not origin.reads_label:
            message = (
                f"{names[place]} alone all but gives the label: it explains {explained:.0%} of its variance. "
                f"If it is known only afterwards, that is a leak.{_way_out(origin.source)}"
            )
            found.setdefault(origin.source, Suspect("feature", names[place], origin.source, message))
    return list(found.values())


def undated_shares(importance: np.ndarray, origins: Sequence[FeatureOrigin]) -> dict[str, float]:
    """The undated tables that have a real share in the model, the largest first."""
    shares: dict[str, float] = {}
    for share, origin in zip(importance, origins, strict=True):
        for table in sorted(origin.undated):
            shares[table] = shares.get(table, 0) + share
    leading = sorted(shares, key=lambda table: -shares[table])[:_MOST_TABLES]
    return {table: shares[table] for table in leading if shares[table] >= _SMALL_SHARE}


def leans(share: float, gain: Interval) -> bool:
    """Whether to name a table. A small test can miss what it adds, so a large share is enough."""
    return gain.low > 0 or share >= _LARGE_SHARE


def undated_table(table: str, share: float, metric: str, score: float, without: float) -> Suspect:
    message = (
        f"{table} has no time, so it may have been filled in after the fact, and it makes {share:.0%} of the "
        f"model. Without it, {NAMES[metric]} is {figure(without)} instead of {figure(score)}."
        f"{_way_out(table)}"
    )
    return Suspect("undated", table, table, message)


def _way_out(source: str | None) -> str:
    return f" To leave it out: exclude=[{source!r}] (--exclude {quote(source)})." if source else ""
