"""Plain noise on the real graphs, with their real labels."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy import sparse

from benchmarks.scenarios.study import CREDITS, LABEL, Rate, Study, column, incidence, rates

LIMIT = 0.07


def boxoffice(study: Study) -> Iterator[Rate]:
    with study.movies() as db:
        yield from rates("box office", study.ranked(db, LABEL, study.everywhere(db)), LIMIT)


def boxoffice_depth_2(study: Study) -> Iterator[Rate]:
    with study.movies() as db:
        noise = {"movie": study.everywhere(db, "nbb")["movie"]}
        yield from rates("box office", study.ranked(db, LABEL, noise, depth=2, exclude="self"), LIMIT)


def cora(study: Study) -> Iterator[Rate]:
    with study.cora() as db:
        rows = study.ranked(db, "paper.topic", study.everywhere(db, "nbb"), depth=2)
        yield from rates("cora, seven classes", rows, LIMIT)


def cora_by_class(study: Study) -> Iterator[Rate]:
    """The undirected paths, whose features spread the furthest, for each class against the rest."""
    with study.cora() as db:
        for topic in np.unique(column(db, "paper", "topic")):
            options = {"depth": 2, "exclude": ["cites:in", "cites:out"]}
            rows = study.ranked(db, f"paper.topic = '{topic}'", study.everywhere(db, "nbb"), **options)
            yield from rates(f"cora, {topic}", rows, LIMIT)


def bias(study: Study) -> Iterator[Rate]:
    """The most often selected path's share, over its fair share."""
    labels = [(study.movies, LABEL), (study.movies, "movie.opening_weekend")]
    for load, label in labels + [(study.cora, "paper.topic")] * bool(study.data):
        with load() as db:
            result = db.selection_bias(label, trials=study.trials, rng=study.rng)
        worst = result[["selected_adjusted", "selected"]].max() * len(result)
        yield Rate(f"bias, {label}: times the fair share", *worst, study.trials, 1.3)


def familywise(study: Study) -> Iterator[Rate]:
    """Runs of 200 families, 40 on each path. Holm's least p-value is the least p-value times 200.

    These are 200 families a trial, so they are averaged here and passed as columns, 25 runs at a time.
    """
    with study.movies() as db:
        keys, least = column(db, "movie"), []
        links = {name: incidence(db, name) for name in ("made", *CREDITS)}
        links["self"] = sparse.eye_array(len(keys), format="csr")
        for start in range(0, study.trials, 25):
            runs = min(25, study.trials - start)
            means = np.hstack([_means(each, 40 * runs, study.rng) for each in links.values()])
            paths = dict(enumerate(np.repeat(list(links), 40 * runs)))
            rows = db.rank(
                LABEL, features=pd.DataFrame(means, index=keys), feature_paths=paths, rng=study.rng
            )
            run = rows["attribute"].astype(int) // 40 % runs
            least.append(rows.groupby(run)[["p_value", "p_naive"]].min())
    yield Rate("any of 200 noise families", *(200 * pd.concat(least) < 0.05).mean(), study.trials, 0.08)


def _means(links: sparse.csr_array, count: int, rng: np.random.Generator) -> np.ndarray:
    """Means over neighbours, of normal noise and of coins in turn."""
    noise, degrees = rng.normal(size=(links.shape[1], count)), links.sum(axis=1)[:, None]
    noise[:, ::2] = noise[:, ::2] > 0
    return links @ noise / np.where(degrees > 0, degrees, np.nan)
