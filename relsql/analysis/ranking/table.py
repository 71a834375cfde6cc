"""The result of `rank`: one row a family, adjusted for their number and put in order."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import chdtri, ndtri

from relsql import progress
from relsql.analysis.ranking.dependence import MAX_CLASSES, Dependence
from relsql.analysis.ranking.family import in_blocks
from relsql.analysis.ranking.phrases import label_phrase
from relsql.analysis.ranking.scoring import Row, score_block
from relsql.analysis.ranking.search import Candidates
from relsql.analysis.ranking.short_list import ShortList
from relsql.analysis.ranking.structure import Structure
from relsql.arguments import Rng
from relsql.errors import UsageError, one_of
from relsql.features.aggregates.builder import Builder
from relsql.stats import workspace
from relsql.stats.p_values import CORRECTIONS, adjusted
from relsql.stats.shrinkage import shrunk

COLUMNS = (
    "feature path attribute verdict chi_square p_naive p_value p_adjusted z effect effect_low effect_high "
    "effect_shrunk binary label_class n_known effective_n n_hubs n_members input condition description "
    "mean_if_true mean_if_false n_true n_false reversed reversed_by step like"
)

# A feature is put down to shared hubs when its objects are worth less than this share of their number.
_AT_RISK = 0.5
# About what a column's members cost, for each object and model.
_NANOSECONDS = 200


@dataclass(frozen=True)
class Ordering:
    """Sort by `columns`, the least first or the greatest. `naive` picks members by chi-square."""

    columns: dict[str, bool]
    naive: bool = False


METHODS = {
    "p_value": Ordering({"log_p": True}),
    "chi_square": Ordering({"chi_square": False}, naive=True),
}


@dataclass(frozen=True)
class Options:
    method: str = "p_value"
    correction: str = "holm"
    alpha: float = 0.05

    def __post_init__(self) -> None:
        one_of("method", self.method, [*METHODS, "lower_bound", "equivalence"])
        one_of("correction", self.correction, CORRECTIONS)
        if not 0 < self.alpha < 1:
            raise UsageError(f"alpha must be between 0 and 1, not {self.alpha}.")


def rank(candidates: Candidates, options: Options, rng: Rng) -> pd.DataFrame:
    """Fit the label's dependence once, then test each family against it, by one of `METHODS`."""
    _check_time(candidates)
    structure = Structure(candidates.study, candidates.hubs, candidates.covariates, candidates.ignore)
    dependence = Dependence(candidates.study, structure, rng)
    ordering, rows = METHODS[options.method], list[Row]()
    short_list = ShortList(dependence)
    with progress.task("Testing features", candidates.count) as advance:
        for block in in_blocks(candidates.families(), len(dependence.targets)):
            for scored in score_block(dependence, block, naive=ordering.naive):
                rows.append(scored.row)
                if not ordering.naive:
                    short_list.consider(scored)
            advance(len(block.families))
            # Otherwise it would be held while the next is made.
            del block
    with progress.task("Choosing the short list"):
        short_list.mark(sum(not np.isnan(row["z"]) for row in rows), options.alpha)
    frame = ordered(_completed(pd.DataFrame(rows), options), ordering)[COLUMNS.split()]
    label = dependence.study.label
    frame.attrs = {
        "label": label.text,
        "label_description": _described(candidates),
        "x_type": label.type.name,
        "label_type": {None: "numeric", 2: "binary"}.get(dependence.study.n_classes, "categorical"),
        "label_is_time": label.kind == "time",
        "n_x": len(dependence.study),
        "repeats": dependence.study.task.repeats,
        "sources": list(dict.fromkeys(term.source for term in dependence.fitted)),
        "method": options.method,
        "correction": options.correction,
        "alpha": options.alpha,
    }
    return frame


def _described(candidates: Candidates) -> str | None:
    """A label that is a feature, in words."""
    study = candidates.study
    if not study.label.feature:
        return None
    return label_phrase(Builder(replace(study.rules, looks_forward=True)).parse(study.label.feature))


def _check_time(candidates: Candidates) -> None:
    n, models = len(candidates.study), min(candidates.study.n_classes or 1, MAX_CLASSES)
    what = f"Testing {candidates.count:,} families on {n:,} objects"
    each = _NANOSECONDS * candidates.columns * n * (1 if models == 2 else models)
    workspace.check_time(
        what, each, "search less with `depth`, `include` or `exclude`", workspace.FEWER_OBJECTS
    )


def _completed(frame: pd.DataFrame, options: Options) -> pd.DataFrame:
    # This is the error that the test implies, and so is free of the feature's own signal.
    frame["standard_error"] = frame["effect"] / frame["z"]
    tested, reach = frame["z"].notna(), ndtri(0.975) * frame["standard_error"]
    frame["p_value"] = np.exp(frame["log_p"])
    frame["p_adjusted"] = 1.0
    frame.loc[tested, "p_adjusted"] = adjusted(frame["p_value"][tested].to_numpy(), options.correction)
    frame["effect_low"], frame["effect_high"] = frame["effect"] - reach, frame["effect"] + reach
    frame["effect_shrunk"] = shrunk(frame["effect"].to_numpy(), frame["standard_error"].to_numpy())
    for name, dtype in {
        "n_hubs": "Int64",
        "step": "Int64",
        "like": "string",
        "reversed_by": "string",
    }.items():
        frame[name] = pd.Series(frame.get(name), frame.index).astype(dtype)
    frame["verdict"] = _verdicts(frame, options.alpha)
    return frame


def _verdicts(frame: pd.DataFrame, alpha: float) -> np.ndarray:
    """Whether each family holds and, where it only looked significant, the likeliest reason."""
    kept = frame["effective_n"] / frame["n_known"]
    reasons = {
        "unmodelled": (frame["p_value"] < alpha) & ~frame["modelled"],
        "holds": frame["p_adjusted"] < alpha,
        "restates_label": frame["restates_label"],
        "untestable": frame["z"].isna(),
        "suggestive": frame["p_value"] < alpha,
        "no_evidence": ~(frame["p_naive"] < alpha),
        "shared_hubs": kept < _AT_RISK,
        "search": frame["p_naive"] * frame["n_members"] > alpha,
        "explained": frame["chi_square"] * kept > chdtri(1, alpha / frame["n_members"]),
    }
    return np.select(list(reasons.values()), list(reasons), "shared_hubs")


def ordered(frame: pd.DataFrame, ordering: Ordering) -> pd.DataFrame:
    """Values that differ by rounding alone are tied, and ties are ordered by name."""
    keys = pd.DataFrame({name: _coarse(frame[name].to_numpy()) for name in ordering.columns})
    keys[["feature", "path"]] = frame[["feature", "path"]]
    order = keys.sort_values(list(keys), ascending=[*ordering.columns.values(), True, True]).index
    return frame.loc[order].reset_index(drop=True)


def _coarse(values: np.ndarray) -> np.ndarray:
    """Each value's place in order, with a run of all but equal values sharing one."""
    order = np.argsort(values)
    steps = ~np.isclose(values[order][1:], values[order][:-1], rtol=1e-5, atol=0)
    places = np.cumsum(np.append(0, steps))[np.argsort(order)]
    return np.where(np.isnan(values), np.nan, places)
