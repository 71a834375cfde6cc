"""How far each link, time, place and grouping column makes a label's rows depend on each other."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from relsql import progress
from relsql.analysis.hub_measures import through_hub
from relsql.analysis.noise import NoiseTrials
from relsql.analysis.ranking.dependence import Dependence, TooLittleData
from relsql.analysis.ranking.sources import Source
from relsql.analysis.ranking.structure import Structure, source_of
from relsql.analysis.study import Study
from relsql.arguments import Names, Rng
from relsql.errors import one_of
from relsql.stats.effective_size import RULES, Rule
from relsql.stats.mixed.covariance import Covariance, Term
from relsql.store.hubs import HubPath

_COLUMNS = (
    "path y_type n_x n_linked n_y linkage linkage_linked pairs measure autocorrelation effective_n kind "
    "variance_share"
)


def diagnose(
    study: Study, hubs: Sequence[HubPath], trials: int, rule: Rule, ignore: Names, rng: Rng
) -> pd.DataFrame:
    """One row for each hub path and other source, the one that keeps the least of its sample first."""
    one_of("rule", rule, RULES)
    rows: list[dict] = []
    if hubs:
        noise = NoiseTrials(study, hubs, trials, rng)
        for position, scores in enumerate(noise.scores()):
            found = {
                "effective_n": noise.effective_n(position, scores, rule),
                "kind": source_of(hubs[position]).kind,
            }
            rows.append(measure_hub(study, hubs[position], rng) | found)
    try:
        dependence = Dependence(study, Structure(study, hubs, ignore=ignore), rng)
    except TooLittleData:
        pass
    else:
        covariances = [model.covariance for model in dependence.models()]
        rows += _other_sources(study, list(dependence.structure.sources.values()), covariances, rng)
        for row in rows:
            row["variance_share"] = np.mean([each.shares().get(row["path"], 0) for each in covariances])
    frame = pd.DataFrame(rows, columns=_COLUMNS.split()).astype({"pairs": "Int64"})
    frame.attrs |= {"x_type": study.label.type.name, "repeats": study.task.repeats}
    frame["kept"] = frame["effective_n"] / frame["n_linked"]
    return frame.sort_values(["kept", "path"], ignore_index=True).drop(columns="kept")


def _other_sources(
    study: Study, sources: list[Source], covariances: list[Covariance], rng: Rng
) -> Iterator[dict]:
    """A row for each source that is no hub path. Seasons, drift and latest hubs get one only where the label
    shows them.

    The effective size is for noise that varies at the source's strongest scale, under the fitted model.
    """
    fitted = sorted(
        (pair for each in covariances for pair in zip(each.variances, each.terms, strict=True)),
        key=lambda pair: pair[0],
    )
    strongest = {term.source: term for _, term in fitted}
    for source in sources:
        if source.bases and (source.name in strongest or source.kind not in ("season", "drift", "latest")):
            finest = Term.of(basis := source.bases[-1]())
            term, n = strongest.get(source.name, finest), np.count_nonzero(np.diff(basis.indptr))
            noise = Covariance([term], np.ones(1)).simulate(64, np.random.default_rng(rng))
            noise -= noise.mean(axis=0)
            kept = min(np.median(each.kept_shares(noise)) for each in covariances)
            counts = {"n_x": len(study), "n_linked": n, "n_y": finest.n_hubs, "effective_n": n * kept}
            yield {"path": source.name, "y_type": source.kind, "kind": source.kind, **counts}


def measure_hub(study: Study, hub: HubPath, rng: Rng) -> dict:
    """A hub path's linkage, and the label's autocorrelation through it."""
    with progress.task(f"Measuring {hub.name}"):
        found = through_hub(study, hub, rng)
    return {"path": hub.name, "y_type": hub.y_type, **found, "autocorrelation": found["correlation"]}


def degrees(study: Study, hubs: Sequence[HubPath]) -> pd.DataFrame:
    rows = []
    for hub, incidence in zip(hubs, study.incidences(hubs), strict=True):
        for side, axis in (("hub", 0), ("object", 1)):
            counts = zip(*np.unique(incidence.sum(axis), return_counts=True), strict=True)
            rows += [(hub.name, side, degree, count) for degree, count in counts]
    return pd.DataFrame(rows, columns=["path", "side", "degree", "count"])
