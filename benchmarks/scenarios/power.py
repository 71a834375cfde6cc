"""Whether safety costs the signal."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
from scipy import sparse

import relsql
from benchmarks.scenarios.study import Rate, Study, column, incidence, rank_only, store

# For each place of a signal: its type, its path, the spread of that level's effects on the label, and the
# correlation of the signal with them. The spreads give about the real label's autocorrelation.
_PLANTED = {
    "movie": ("movie", "self", 1.0, 0.16),
    "director": ("person", "directed", 0.7, 0.3),
    "studio": ("studio", "made", 1.2, 0.5),
}
_STRENGTHS = {"weak": 1.0, "faint": 0.5}
_METHODS = ("p_value", "chi_square")
_LABELS = 5
# A signal competes with this many noise attributes of each type, so with five times as many families.
_RIVALS = 2


def planted(study: Study) -> Iterator[Rate]:
    """How often a signal is not ranked first. For a weak one, the limit is chi-square's own figure.

    The label is drawn on the real links, as effects of movie, director and studio. An attribute that is
    correlated with one level's effects is a cause of them, and many can be drawn for one label.
    """
    part = replace(study, trials=-(-study.trials // _LABELS))
    with study.movies() as db:
        misses = pd.concat([_misses(part, db) for _ in range(_LABELS)])
    for strength, rows in misses.groupby("strength"):
        bound = 1 if strength == "weak" else np.inf
        for place, found in rows.groupby("place"):
            ours, theirs = found[list(_METHODS)].mean()
            yield Rate(f"{strength} signal on a {place}: not first", ours, theirs, len(found), bound * theirs)
        ours, theirs = rows[list(_METHODS)].mean()
        yield Rate(f"all {strength} signals: not first", ours, theirs, len(rows), bound * theirs / 2)


def _plant(study: Study, db: relsql.Database) -> list[str]:
    """Draw a label, and signals and noise on each type, half of them true or false. Returns their names."""
    rng, appeal, names = study.rng, 0, []
    for owner, path, spread, weak in _PLANTED.values():
        effects = rng.normal(size=db.catalog.object_type(owner).n_objects)
        appeal += spread * (effects if path == "self" else _scaled(incidence(db, path), effects))
        attributes = {}
        for (kind, share), i in product({**_STRENGTHS, "noise": 0}.items(), range(study.trials)):
            values = share * weak * effects + (1 - (share * weak) ** 2) ** 0.5 * rng.normal(size=len(effects))
            attributes[f"{kind}_{i}"] = values if i % 2 else values > 0
        store(db, owner, attributes)
        names += [f"{owner}.{name}" for name in attributes]
    store(db, "movie", {"drawn": appeal > np.median(appeal)})
    return names


def _misses(study: Study, db: relsql.Database) -> pd.DataFrame:
    names, trials = _plant(study, db), range(study.trials)
    rivals = study.rng.integers(study.trials, size=(study.trials, _RIVALS))
    misses = pd.DataFrame(product(_STRENGTHS, _PLANTED, trials), columns=["strength", "place", "trial"])
    signals = [(_PLANTED[place][1], f"{strength}_{i}") for strength, place, i in misses.to_numpy()]
    for method in _METHODS:
        rows = rank_only(db, "movie.drawn", names, method=method, rng=study.rng).reset_index(names="position")
        noise = rows.groupby("attribute")["position"].min()[[f"noise_{i}" for i in trials]].to_numpy()
        positions = rows.set_index(["path", "attribute"])["position"][signals].to_numpy()
        misses[method] = positions > noise[rivals].min(axis=1)[misses["trial"]]
    return misses


def _scaled(links: sparse.csr_array, effects: np.ndarray) -> np.ndarray:
    return links @ effects / np.sqrt(np.maximum(links.sum(axis=1), 1))


def unlinked(study: Study) -> Iterator[Rate]:
    """With no links, the greatest relative gap between z and the classical one, the root of chi-square."""
    with relsql.connect() as db:
        rng, n = study.rng, 2000
        db.add_objects("row", pd.DataFrame({"id": np.arange(n), "hit": rng.random(n) < 0.45}), key="id")
        hit = column(db, "row", "hit")
        draws = {"row": lambda _: rng.random(n) < rng.uniform(0.2, 0.7) + rng.uniform(0, 0.1) * hit}
        rows = study.ranked(db, "row.hit", draws)
    rows = rows[rows["chi_square"] > 1e-3]
    gap = (rows["z"].abs() / np.sqrt(rows["chi_square"]) - 1).abs().max()
    yield Rate("no links: greatest gap from the classical z", gap, 0, len(rows), 0.05)
