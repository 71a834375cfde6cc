"""The paper's experiment: which path does a score pick when every feature is noise?"""

import logging
from collections.abc import Sequence

import numpy as np
import pandas as pd

from relsql.analysis.noise import NoiseTrials
from relsql.analysis.ranking.dependence import Dependence, TooLittleData, one_thread
from relsql.analysis.ranking.structure import Structure
from relsql.analysis.study import Study
from relsql.arguments import Rng
from relsql.stats.mixed.model import Setting
from relsql.stats.p_values import cauchy_combination
from relsql.stats.random_features import shuffles, win_shares
from relsql.store.hubs import HubPath

logger = logging.getLogger("relsql")


@one_thread
def selection_bias(
    study: Study, hubs: Sequence[HubPath], trials: int, rng: Rng, *, adjusted: bool = True
) -> pd.DataFrame:
    """One row for each hub path and for `self`, the most often selected first."""
    noise = NoiseTrials.with_self(study, hubs, trials, rng)
    dependence = _dependence(study, hubs, noise.rng.spawn(1)[0]) if adjusted else None
    real, shuffled, tested = np.empty((3, len(noise.hubs), trials))
    for block, features in noise.blocks():
        real[:, block] = noise.score(features, study.y)
        shuffled[:, block] = noise.score(features, shuffles(study.y, block.stop - block.start, noise.rng))
        if dependence:
            for position, columns in enumerate(features):
                linked = noise.modes[position].linked
                tested[position, block] = _log_p(dependence, noise.hubs[position], linked, columns)
    frame = pd.DataFrame(
        {
            "path": [hub.name for hub in noise.hubs],
            "y_type": [hub.y_type for hub in noise.hubs],
            "n_linked": [len(mode.linked) for mode in noise.modes],
            "effective_n": [noise.effective_n(position, scores) for position, scores in enumerate(real)],
            "selected": win_shares(np.abs(real)),
            "selected_shuffled": win_shares(np.abs(shuffled)),
        }
    )
    if adjusted:
        frame["selected_adjusted"] = win_shares(-tested) if dependence else np.nan
    return frame.sort_values(["selected", "path"], ascending=[False, True], ignore_index=True)


def _dependence(study: Study, hubs: Sequence[HubPath], rng: Rng) -> Dependence | None:
    """The model that `rank` uses. The other columns need no model, so they do not fail for want of one."""
    try:
        return Dependence(study, Structure(study, hubs), rng)
    except TooLittleData as error:
        logger.warning("selected_adjusted is left empty. %s", error)
        return None


def _log_p(dependence: Dependence, hub: HubPath, linked: np.ndarray, features: np.ndarray) -> np.ndarray:
    """The test of `rank`, on features of the linked objects."""
    values = np.zeros((len(dependence.study), features.shape[1]), np.float32)
    if len(linked):
        values[linked] = features - features.mean(axis=0, dtype=np.float32)
    settings = [Setting(dependence.structure.origins(hub))] * features.shape[1]
    log_p = np.array([model.test(values, settings, exact=False).log_p for model in dependence.models()])
    return np.apply_along_axis(cauchy_combination, 0, log_p)
