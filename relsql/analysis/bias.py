"""The paper's experiment: which path does chi-square pick when every feature is noise?"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from relsql.analysis.noise import NoiseTrials
from relsql.analysis.study import Study
from relsql.arguments import Rng
from relsql.stats.random_features import shuffles, win_shares
from relsql.store.hubs import HubPath
from relsql.store.paths import Path


def selection_bias(study: Study, hubs: Sequence[HubPath], trials: int, rng: Rng) -> pd.DataFrame:
    """One row for each hub path and for `self`, the most often selected first."""
    rivals = [*hubs, HubPath(Path(study.label.type))]
    noise = NoiseTrials(study, rivals, trials, rng)
    real, shuffled = np.empty((2, len(rivals), trials))
    for block, features in noise.blocks():
        real[:, block] = noise.score(features, study.y)
        shuffled[:, block] = noise.score(features, shuffles(study.y, block.stop - block.start, noise.rng))
    frame = pd.DataFrame(
        {
            "path": [hub.name for hub in rivals],
            "y_type": [hub.y_type for hub in rivals],
            "n_linked": [len(mode.linked) for mode in noise.modes],
            "effective_n": [noise.effective_n(position, scores) for position, scores in enumerate(real)],
            "selected": win_shares(np.abs(real)),
            "selected_shuffled": win_shares(np.abs(shuffled)),
        }
    )
    return frame.sort_values(["selected", "path"], ascending=[False, True], ignore_index=True)
