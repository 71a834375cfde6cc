"""How far each hub path makes a label's objects depend on each other."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from relsql import progress
from relsql.analysis.hub_measures import through_hub
from relsql.analysis.noise import NoiseTrials
from relsql.analysis.study import Study
from relsql.arguments import Rng
from relsql.errors import one_of
from relsql.stats.effective_size import RULES, Rule
from relsql.store.hubs import HubPath

_COLUMNS = "path y_type n_x n_linked n_y linkage linkage_linked pairs measure autocorrelation effective_n"


def diagnose(study: Study, hubs: Sequence[HubPath], trials: int, rule: Rule, rng: Rng) -> pd.DataFrame:
    """One row for each hub path, the one that keeps the least of its sample first."""
    one_of("rule", rule, RULES)
    rows = []
    if hubs:
        noise = NoiseTrials(study, hubs, trials, rng)
        for position, scores in enumerate(noise.scores()):
            effective_n = noise.effective_n(position, scores, rule)
            rows.append(measure_hub(study, hubs[position]) | {"effective_n": effective_n})
    frame = pd.DataFrame(rows, columns=_COLUMNS.split())
    frame.attrs["x_type"] = study.label.type.name
    frame["kept"] = frame["effective_n"] / frame["n_linked"]
    return frame.sort_values(["kept", "path"], ignore_index=True).drop(columns="kept")


def measure_hub(study: Study, hub: HubPath) -> dict:
    """A hub path's linkage, and the label's autocorrelation through it."""
    with progress.task(f"Measuring {hub.name}"):
        found = through_hub(study, hub)
    return {"path": hub.name, "y_type": hub.y_type, **found, "autocorrelation": found["correlation"]}


def degrees(study: Study, hubs: Sequence[HubPath]) -> pd.DataFrame:
    rows = []
    for hub, incidence in zip(hubs, study.incidences(hubs), strict=True):
        for side, axis in (("hub", 0), ("object", 1)):
            counts = zip(*np.unique(incidence.sum(axis), return_counts=True), strict=True)
            rows += [(hub.name, side, degree, count) for degree, count in counts]
    return pd.DataFrame(rows, columns=["path", "side", "degree", "count"])
