"""The paper's local search for each family's best member, on all the data and on splits of it (Figure 7)."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from relsql import progress
from relsql.analysis.ranking.family import Block, in_blocks
from relsql.analysis.ranking.search import Candidates
from relsql.analysis.study import Study, check_repeats
from relsql.arguments import Rng
from relsql.errors import UsageError, at_least
from relsql.stats import workspace
from relsql.stats.resampling import split_by_hubs, weighted_scores
from relsql.store.hubs import HubPath


def scores(study: Study, values: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """Signed chi-square of columns of values: one row for all the data, or one for each row of `weights`."""
    return weighted_scores(
        np.ones((1, len(study))) if weights is None else weights, values, study.y, study.n_classes
    )


def local_search(candidates: Candidates) -> pd.DataFrame:
    rows = []
    for block in _blocks(candidates):
        [signed] = _block_scores(candidates.study, block)
        for family, span in zip(block.families, block.spans, strict=True):
            best, typical = span.start + _best(signed[span]), pd.Series(signed[span]).abs().mean()
            names = block.names[best], family.path_name, family.attribute
            rows.append((*names, len(family.members), signed[best], abs(signed[best]), typical))
    columns = ["feature", "path", "attribute", "n_members", "score", "chi_square", "mean_chi_square"]
    frame = pd.DataFrame(rows, columns=columns)
    return frame.sort_values(["chi_square", "feature"], ascending=[False, True], ignore_index=True)


def split_scores(
    candidates: Candidates, by: HubPath, splits: int, test_share: float, rng: Rng
) -> pd.DataFrame:
    at_least("splits", splits, 1)
    if not 0 < test_share < 1:
        raise UsageError(f"test_share must be between 0 and 1, not {test_share}.")
    study, frames = candidates.study, []
    check_repeats(study, "splits", splits, 10 * len(study) * candidates.columns)
    workspace.check_memory(f"{splits:,} splits", 2 * splits * len(study), "ask for fewer `splits`")
    each_split = np.arange(splits)
    held_out = split_by_hubs(single_hubs(study, by), splits, test_share, np.random.default_rng(rng))
    for block in _blocks(candidates):
        train, test = _block_scores(study, block, ~held_out), _block_scores(study, block, held_out)
        for family, span in zip(block.families, block.spans, strict=True):
            best = span.start + _best(train[:, span])
            trained = train[each_split, best]
            columns = {
                "path": family.path_name,
                "attribute": family.attribute,
                "split": each_split,
                "feature": np.array(block.names)[best],
                "train_score": np.abs(trained),
                "test_score": np.sign(trained) * test[each_split, best],
            }
            frames.append(pd.DataFrame(columns))
    return pd.concat(frames, ignore_index=True)


def single_hubs(study: Study, by: HubPath) -> np.ndarray:
    """The number of each object's hub. An unlinked object has one to itself."""
    [incidence] = study.incidences([by])
    degrees = np.diff(incidence.indptr)
    if degrees.max() > 1:
        raise UsageError(
            f"`by` needs a path with one hub to an object, and {by.name} has up to {degrees.max()}."
        )
    hubs = incidence.shape[1] + np.cumsum(degrees == 0) - 1
    hubs[degrees == 1] = incidence.indices
    return hubs


def _block_scores(study: Study, block: Block, weights: np.ndarray | None = None) -> np.ndarray:
    return np.hstack(block.in_groups(lambda _, values: scores(study, values, weights), len(study)))


def _blocks(candidates: Candidates) -> Iterator[Block]:
    with progress.task("Scoring features", candidates.count) as advance:
        for block in in_blocks(candidates.families()):
            yield block
            advance(len(block.families))


def _best(signed: np.ndarray) -> np.ndarray:
    """The first member, along the last axis, whose score is the greatest but for rounding."""
    sizes = np.nan_to_num(np.abs(signed))
    return (sizes >= sizes.max(axis=-1, keepdims=True) * (1 - 1e-6)).argmax(axis=-1)
