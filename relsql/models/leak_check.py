"""Signs that a score is too good: a feature that gives the label, or a table that may have come later."""

from collections.abc import Sequence
from dataclasses import dataclass
from shlex import quote

import numpy as np

from relsql.models.inputs import Fold
from relsql.models.intervals import Interval
from relsql.models.metrics import NAMES, figure, improvement
from relsql.models.origins import FeatureOrigin
from relsql.models.response import Response

# A feature that gives the label away is among the model's most important.
_SUSPECTS = 12
_ROWS = 2500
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
    folds: Sequence[Fold],
    importance: np.ndarray,
    names: Sequence[str],
    origins: Sequence[FeatureOrigin],
) -> list[Suspect]:
    """For each attribute, the feature of it that alone explains nearly all of the label.

    It is judged on validation rows, since any column that tells hubs apart gives the label within them.
    """
    from sklearn.tree import DecisionTreeRegressor

    def target(y: np.ndarray) -> np.ndarray:
        return np.eye(len(response.classes))[y] if response.classes else y

    rng, found = np.random.default_rng(0), dict[str | None, Suspect]()
    samples = [[side.rows(rng.permutation(len(side))[:_ROWS]) for side in fold] for fold in folds]
    y = np.concatenate([target(judged.y) for _, judged in samples])
    total = np.sum((y - y.mean(axis=0)) ** 2)
    tree = DecisionTreeRegressor(max_leaf_nodes=max(32, len(response.classes)), min_samples_leaf=2)
    for place in np.argsort(-importance, kind="stable")[:_SUSPECTS] if total else []:
        predicted = [
            tree.fit(training.X[:, [place]], target(training.y)).predict(judged.X[:, [place]])
            for training, judged in samples
        ]
        explained, origin = 1 - np.sum((y - np.concatenate(predicted)) ** 2) / total, origins[place]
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


def leans(share: float, gain: Interval, *, own: bool) -> bool:
    """Whether to name a table. A small test can miss what it adds, so a large share is enough.

    Not so for the rows' `own` table, which most models read.
    """
    return gain.low > 0 or (share >= _LARGE_SHARE and not own)


def undated_table(table: str, share: float, metric: str, score: float, without: float) -> Suspect:
    falls = improvement(metric, score - without) > 0 and figure(score) != figure(without)
    change = f"{figure(without)} instead of {figure(score)}" if falls else f"no worse, at {figure(without)}"
    message = (
        f"{table} has no time, so it may have been filled in after the fact, and it makes {share:.0%} of the "
        f"model. Without it, {NAMES[metric]} is {change}.{_way_out(table)}"
    )
    return Suspect("undated", table, table, message)


def _way_out(source: str | None) -> str:
    return f" To leave it out: exclude=[{source!r}] (--exclude {quote(source)})." if source else ""
