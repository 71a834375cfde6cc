"""Whether safety costs the signal."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
from scipy import sparse, stats

import relsql
from benchmarks.scenarios.study import Rate, Study, column, incidence, link, rank_only, store

# For each place of a signal: its type, its path, the spread of that level's effects on the label, and the
# correlation of the signal with them. The spreads give about the real label's autocorrelation.
_PLANTED = {
    "movie": ("movie", "self", 1.0, 0.16),
    "director": ("person", "directed", 0.7, 0.3),
    "studio": ("studio", "made", 1.2, 0.5),
}
_STRENGTHS = {"weak": 1.0, "faint": 0.5}
_METHODS = ("p_value", "chi_square")
STRICT = 0.001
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


def _missed(rows: pd.DataFrame, what: str, power: float) -> Rate:
    found = (rows[["p_value", "p_naive"]] < STRICT).mean()
    return Rate(f"{what}: missed at {STRICT}", *(1 - found), len(rows), 1 - power)


def few_hubs(study: Study) -> Iterator[Rate]:
    """A hub's attribute, with an effect that a test which knew the covariance would find 75% or 94% of the
    time.

    Each label has many such attributes. They all correlate with its hubs' effects as one cause of them would.
    """
    rng, each = study.rng, 20
    for hubs, oracle, power in ((50, 0.75, 0.40), (20, 0.94, 0.25)):
        hub, rows = np.arange(1000) % hubs, []
        # The slope at which z has the oracle's mean, where a hub's mean has a variance of 1 without it.
        slope = (stats.norm.isf(STRICT / 2) + stats.norm.ppf(oracle)) / np.sqrt(hubs - 1)
        for start in range(0, study.trials, each):
            within = rng.normal(size=1000)
            means = np.hypot(slope, 1) * rng.normal(size=hubs)
            y = means[hub] + within - (np.bincount(hub, within) / np.bincount(hub))[hub]
            noise = rng.normal(size=(hubs, min(each, study.trials - start)))
            causes = slope * means[:, None] / (1 + slope**2) + noise / np.hypot(slope, 1)
            with relsql.connect() as db:
                db.add_objects("row", pd.DataFrame({"id": range(1000), "y": y}), key="id")
                db.add_objects("hub", pd.DataFrame(causes).add_prefix("x").assign(id=range(hubs)), key="id")
                link(db, "in_hub", range(1000), hub, "row", "hub")
                rows.append(db.rank("row.y", exclude="(count)", rng=rng))
        yield _missed(pd.concat(rows), f"an attribute of {hubs} hubs", power)


def _ranked_columns(study: Study, label: np.ndarray, columns: np.ndarray) -> pd.DataFrame:
    with relsql.connect() as db:
        db.add_objects("row", pd.DataFrame({"id": range(len(label)), "y": label}), key="id")
        frame = pd.DataFrame(columns, index=np.arange(len(label)).astype(str))
        return db.rank("row.y", features=frame, rng=study.rng)


def carriers(study: Study) -> Iterator[Rate]:
    """Twenty carriers with twenty times the odds of a 5% label."""
    rng, label = study.rng, np.arange(4000) < 200
    columns = np.zeros((4000, study.trials), bool)
    for each, hits in zip(columns.T, rng.binomial(20, 1 / (1 + 19 / 20), study.trials), strict=True):
        each[rng.choice(200, hits, replace=False)] = each[
            200 + rng.choice(3800, 20 - hits, replace=False)
        ] = True
    yield _missed(_ranked_columns(study, label, columns), "20 carriers of a rare label", 0.6)


def independent(study: Study) -> Iterator[Rate]:
    """With no dependence at all, against the classical test of a correlation, whose power is about a half."""
    label = study.rng.normal(size=2000)
    columns = 0.075 * label[:, None] + study.rng.normal(size=(2000, study.trials))
    rows = _ranked_columns(study, label, columns)
    classical = np.mean(stats.pearsonr(columns, label[:, None]).pvalue >= STRICT)
    missed = (rows["p_value"] >= STRICT).mean()
    yield Rate(f"independent rows: missed at {STRICT}", missed, classical, len(rows), classical + 0.05)


def short_list(study: Study) -> Iterator[Rate]:
    """Forty blocks of five near copies, of which eight matter, on rows in 100 hubs. Each block is a trial."""
    rng, hub, missed, false = study.rng, np.arange(2000) % 100, [], []
    for _ in range(0, study.trials, 40):
        causes = rng.normal(size=(2000, 40))
        # Every fourth block varies between hubs alone, and needs a greater effect to be seen.
        causes[:, ::4] = rng.normal(size=(100, 10))[hub]
        effects = np.where(np.arange(8) % 4, 0.13, 0.35)
        y = causes[:, :8] @ effects + 0.5 * rng.normal(size=100)[hub] + rng.normal(size=2000)
        copies = pd.DataFrame(causes.repeat(5, axis=1) + 0.3 * rng.normal(size=(2000, 200)))
        copies.iloc[:, np.arange(200) // 5 % 4 == 0] = copies.iloc[
            hub, np.arange(200) // 5 % 4 == 0
        ].to_numpy()
        with relsql.connect() as db:
            db.add_objects("row", pd.DataFrame({"id": range(2000), "y": y}), key="id")
            link(db, "in_hub", range(2000), hub, "row", "hub")
            rows = db.rank("row.y", features=copies.set_axis(copies.index.astype(str)), rng=rng)
        blocks = rows["attribute"][rows["step"].notna()].astype(int).to_numpy() // 5
        missed.append(8 - len({*blocks[blocks < 8]}))
        false.append(len({*blocks[blocks >= 8]}) / max(len({*blocks}), 1))
    yield Rate("short list: true blocks missed, of 8", np.mean(missed), np.nan, len(missed), 1)
    yield Rate("short list: false discovery rate", np.mean(false), np.nan, len(false), 0.07)
