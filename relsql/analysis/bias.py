"""The paper's experiment: which path does a score pick when every feature is noise?"""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd

from relsql.analysis.noise import NoiseTrials
from relsql.analysis.ranking.dependence import Dependence, TooLittleData
from relsql.analysis.ranking.structure import Structure
from relsql.analysis.study import Study
from relsql.arguments import Names, Rng
from relsql.stats import workspace
from relsql.stats.mixed.model import Setting
from relsql.stats.p_values import cauchy_combination
from relsql.stats.random_features import shuffles, win_shares
from relsql.store.hubs import HubPath
from relsql.tasks.visibility import tell

# What a trial costs for each link, object and hub, without and with the model's test.
_NANOSECONDS = {False: 2, True: 8}
# A bound on a log p-value is lowered by this, and by this share, for rounding.
_SLACK = 0.01


def selection_bias(
    study: Study,
    hubs: Sequence[HubPath],
    trials: int,
    rng: Rng,
    *,
    adjusted: bool = True,
    ignore: Names = None,
) -> pd.DataFrame:
    """One row for each hub path and for `self`, the most often selected first."""
    noise = NoiseTrials.with_self(study, hubs, trials, rng)
    noise.check_time(_NANOSECONDS[adjusted])
    dependence = _dependence(study, hubs, ignore, noise.rng.spawn(1)[0]) if adjusted else None
    real, shuffled, tested = np.empty((3, len(noise.hubs), trials))
    for block in noise.blocks():
        labels = shuffles(study.y, block.stop - block.start, noise.rng)
        real[:, block], shuffled[:, block], drawn = zip(
            *noise.each(partial(_trials, noise, block, labels)), strict=True
        )
        if dependence:
            tested[:, block] = _contest(dependence, noise, drawn)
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


def _trials(noise: NoiseTrials, block: slice, shuffled: np.ndarray, path: int) -> tuple[np.ndarray, ...]:
    """A path's scores against the real and the shuffled labels, and its features."""
    features = noise.draw(block, path)
    return noise.score(path, features, noise.study.y), noise.score(path, features, shuffled), features


def _dependence(study: Study, hubs: Sequence[HubPath], ignore: Names, rng: Rng) -> Dependence | None:
    """The model that `rank` uses. The other columns need no model, so they do not fail for want of one."""
    try:
        return Dependence(study, Structure(study, hubs, ignore=ignore), rng)
    except TooLittleData as error:
        tell(study.store, [f"selected_adjusted is left empty. {error}"])
        return None


def _contest(dependence: Dependence, noise: NoiseTrials, drawn: Sequence[np.ndarray]) -> np.ndarray:
    """Log p-values by the test of `rank`, as paths by trials. A feature that cannot win gets only a bound."""
    models = dependence.models()
    for model in models:
        model.prepare([], exact=False)

    def bound(path: int) -> np.ndarray:
        return _combined([model.least_log_p(drawn[path], noise.modes[path].linked) for model in models])

    log_p = np.array(noise.each(bound)) * (1 + _SLACK) - _SLACK
    tested = np.zeros(log_p.shape, bool)
    while (open_trials := ~tested[log_p.argmin(axis=0), np.arange(log_p.shape[1])]).any():
        paths, trials = np.nonzero(open_trials & ~tested & (log_p == log_p.min(axis=0)))
        parts = [(paths[each], trials[each]) for each in workspace.groups(len(noise.study), len(paths))]
        found = workspace.each(partial(_log_p, dependence, noise, drawn), parts, len(noise.study))
        log_p[paths, trials], tested[paths, trials] = np.concatenate(found), True
    return log_p


def _log_p(
    dependence: Dependence,
    noise: NoiseTrials,
    drawn: Sequence[np.ndarray],
    cells: tuple[np.ndarray, np.ndarray],
) -> np.ndarray:
    """The test of `rank`, on the features of these paths in these trials."""
    paths, trials = cells
    values, settings = np.zeros((len(paths), len(noise.study)), np.float32), []
    for path in np.unique(paths):
        own, linked = np.flatnonzero(paths == path), noise.modes[path].linked
        features = drawn[path].take(trials[own], axis=1).T
        for row, feature in zip(own, features, strict=True):
            values[row][linked] = feature - np.float32(np.count_nonzero(feature) / max(len(linked), 1))
        settings += [Setting(dependence.structure.origins(noise.hubs[path], dependence.fitted))] * len(own)
    return _combined([model.test(values.T, settings, exact=False).log_p for model in dependence.models()])


def _combined(log_p: Sequence[np.ndarray]) -> np.ndarray:
    """Each feature's one log p-value, from one for each model."""
    return np.apply_along_axis(cauchy_combination, 0, np.array(log_p))
