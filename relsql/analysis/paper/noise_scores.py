"""What random features score on each hub path: Table 4, Figure 5, and the search of section 3.2."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from relsql.analysis.noise import NoiseTrials
from relsql.analysis.study import Study
from relsql.arguments import Rng
from relsql.errors import at_least
from relsql.stats.effective_size import RULES, effective_size_interval
from relsql.store.hubs import HubPath


def effective_sizes(study: Study, hubs: Sequence[HubPath], trials: int, rng: Rng) -> pd.DataFrame:
    at_least("trials", trials, 200)
    noise, rows = NoiseTrials.with_self(study, hubs, trials, rng), []
    for hub, mode, scores in zip(noise.hubs, noise.modes, noise.scores(), strict=True):
        n, freedom = len(mode.linked), study.degrees_of_freedom(mode.linked)
        names = {"path": hub.name, "y_type": hub.y_type, "n_linked": n}
        rows += [names | {"rule": rule} | effective_size_interval(scores, n, freedom, rule) for rule in RULES]
    frame = pd.DataFrame(rows)
    frame.insert(4, "scaling_factor", frame["effective_n"] / frame["n_linked"])
    return frame


def random_scores(study: Study, hubs: Sequence[HubPath], trials: int, rng: Rng) -> pd.DataFrame:
    noise = NoiseTrials.with_self(study, hubs, trials, rng)
    index = pd.MultiIndex.from_product(
        [[hub.name for hub in noise.hubs], range(trials)], names=["path", "trial"]
    )
    return pd.DataFrame({"score": noise.scores().ravel()}, index).reset_index()


def search_bias(
    study: Study, hubs: Sequence[HubPath], members: Sequence[int], trials: int, rng: Rng
) -> pd.DataFrame:
    at_least("members", min(members, default=0), 1)
    at_least("trials", trials, 2 * max(members))
    noise, rows = NoiseTrials.with_self(study, hubs, trials, rng), []
    for hub, scores in zip(noise.hubs, np.nan_to_num(noise.scores()), strict=True):
        ordered = np.sort(np.abs(scores))
        for size in members:
            one, best = (_chance_of_being_greatest(trials, each) @ ordered for each in (1, size))
            rows.append((hub.name, size, scores.var(ddof=1), one, best, best - one))
    return pd.DataFrame(rows, columns=["path", "members", "variance", "mean_score", "best_score", "bias"])


def _chance_of_being_greatest(n: int, size: int) -> np.ndarray:
    """For each of n values in order, the share of all subsets of `size` in which it is the greatest."""
    ranks = np.arange(n + 1)
    all_within = np.prod([np.maximum(ranks - i, 0) / (n - i) for i in range(size)], axis=0)
    return np.diff(all_within)
