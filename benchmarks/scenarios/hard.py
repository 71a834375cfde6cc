"""Noise and labels that are built to fool the test."""

from collections.abc import Iterator
from types import SimpleNamespace

import numpy as np
import pandas as pd
from scipy import sparse

import relsql
from benchmarks.scenarios.study import LABEL, Draw, Rate, Study, column, incidence, link, rates, store

LIMIT = 0.08
RARE_LEVEL = 1e-4


def degree(study: Study) -> Iterator[Rate]:
    """Sums and maxima of noise grow with the cast, and the label jumps with it."""
    with study.movies() as db:
        cast = incidence(db, "acted_in")
        sizes, rng = cast.sum(axis=1), study.rng
        chance = 0.1 + 0.5 * (sizes > np.quantile(sizes, 0.6)) + 0.3 * sizes / sizes.max()
        store(db, "movie", {"big": rng.random(len(sizes)) < chance})
        noise = {
            "person": lambda i: (
                rng.normal(10, 1, cast.shape[1]) if i % 2 else rng.exponential(1, cast.shape[1])
            )
        }
        yield from rates("label follows degree", study.ranked(db, "movie.big", noise), LIMIT)


def missing(study: Study) -> Iterator[Rate]:
    with study.movies() as db:
        known = column(db, "person", "gender IS NOT NULL")
        noise = {"person": lambda i: np.where(known, study.noise(len(known), "nb")(i), np.nan)}
        # Only the sums follow the number of known values, so chi-square picks its own member.
        rows = study.ranked(db, LABEL, noise, method="chi_square")
        yield from rates("missing where gender is", rows, LIMIT)


def hub_size(study: Study) -> Iterator[Rate]:
    with study.movies() as db:
        sizes = {"studio": incidence(db, "made").sum(axis=0), "person": incidence(db, "acted_in").sum(axis=0)}
        shapes = {"mean": lambda s: (np.log(np.maximum(s, 1)), 1), "spread": lambda s: (0, np.sqrt(1 + s))}
        for name, shape in shapes.items():
            noise = {owner: _normal(study, *shape(size)) for owner, size in sizes.items()}
            rows = study.ranked(db, LABEL, noise, exclude=["directed", "produced"])
            yield from rates(f"{name} follows hub size", rows, LIMIT)


def _normal(study: Study, mean: np.ndarray, spread: np.ndarray) -> Draw:
    return lambda _: study.rng.normal(mean, spread)


def clustered(study: Study) -> Iterator[Rate]:
    with study.movies() as db:
        made, rng = incidence(db, "made"), study.rng
        n, n_studios = made.shape
        noise = {
            "movie": lambda i: made @ rng.normal(size=n_studios) + (0.1, 1, 3)[i % 3] * rng.normal(size=n)
        }
        yield from rates("clustered by studio", study.ranked(db, LABEL, noise, depth=0), LIMIT)


def _over_labels(study: Study, db: relsql.Database, appeal, draws: dict, **options) -> pd.DataFrame:
    """Trials spread over five labels. With few hubs, the rate for one label is mostly that label's luck."""
    part, rows = Study(-(-study.trials // 5), study.rng, study.data), []
    for _ in range(5):
        values = appeal()
        store(db, "movie", {"drawn": values + study.rng.normal(size=len(values)) > np.median(values)})
        rows.append(part.ranked(db, "movie.drawn", draws, **options))
    return pd.concat(rows)


def _only_movies(n: int) -> relsql.Database:
    db = relsql.connect()
    db.add_objects("movie", pd.DataFrame({"id": np.arange(n)}), key="id")
    return db


def hubs_of_hubs(study: Study) -> Iterator[Rate]:
    with study.movies() as db:
        rng, studios = study.rng, column(db, "studio")
        link(db, "based_in", np.arange(len(studios)) % 20, studios, "country", "studio")
        made, based = incidence(db, "made"), incidence(db, "based_in")

        def by_country() -> np.ndarray:
            return based @ rng.normal(size=20) + rng.normal(size=len(studios)) / 2

        noise = {"country": study.noise(20), "studio": lambda _: by_country()}
        rows = _over_labels(study, db, lambda: made @ by_country(), noise, depth=2)
        yield from rates("on, or clustered by, country", rows, LIMIT)


def seven_hubs(study: Study) -> Iterator[Rate]:
    with _only_movies(1400) as db:
        link(db, "made", study.rng.choice(7, 1400, p=np.arange(1, 8) / 28), range(1400), "studio", "movie")
        made = incidence(db, "made")
        rows = _over_labels(study, db, lambda: made @ study.rng.normal(size=7), {"studio": study.noise(7)})
        yield from rates("seven hubs", rows, LIMIT)


def guilds(study: Study) -> Iterator[Rate]:
    """Directors belong to several of a few guilds, which lie two links from a movie and sway its label."""
    with study.movies() as db:
        rng, people = study.rng, column(db, "person")
        link(db, "member", rng.integers(40, size=2 * len(people)), np.tile(people, 2), "guild", "person")
        reach = incidence(db, "directed") @ incidence(db, "member")
        options = {"depth": 2, "exclude": ["acted_in", "produced"]}
        rows = _over_labels(
            study, db, lambda: reach @ rng.normal(size=40), {"guild": study.noise(40, "nb")}, **options
        )
        yield from rates("many-to-many hubs of hubs", rows, LIMIT)


def industries(study: Study) -> Iterator[Rate]:
    """Actors seldom leave their industry, and the label follows it. No type or attribute records it."""
    with _only_movies(1500) as db:
        rng, movie = study.rng, np.repeat(np.arange(1500), 4)
        industry = np.where(rng.random(6000) < 0.95, movie % 15, rng.integers(15, size=6000))
        link(db, "acted_in", 100 * industry + rng.integers(100, size=6000), movie, "person", "movie")
        of_movie = column(db, "movie").astype(int) % 15
        noise = study.everywhere(db, "nbb")
        rows = _over_labels(study, db, lambda: 2 * rng.normal(size=15)[of_movie], noise, depth=2)
        yield from rates("hidden communities", rows, LIMIT)


def awkward_labels(study: Study) -> Iterator[Rate]:
    with study.movies() as db:
        top_2, top_8 = np.quantile(column(db, "movie", "opening_weekend"), [0.98, 0.92])
        labels = {"top 2%": f" > {top_2}", "top 8%": f" > {top_8}", "raw revenue": ""}
        for name, test in labels.items():
            rows = study.ranked(db, f"movie.opening_weekend{test}", study.everywhere(db))
            yield from rates(name, rows, LIMIT)


def siblings(study: Study) -> Iterator[Rate]:
    """The attribute is the label's own part plus noise, so a sibling's value tells nothing more."""
    with study.movies() as db:
        rng, made = study.rng, incidence(db, "made")
        own = [np.empty(0)]

        def appeal() -> np.ndarray:
            own[0] = rng.normal(size=made.shape[0])
            return 1.5 * own[0] + made @ rng.normal(size=made.shape[1])

        def attribute(i: int) -> np.ndarray:
            values = 0.4 * own[0] + rng.normal(size=len(own[0]))
            return values > 0 if i % 2 else values + 3

        options = {"depth": 2, "exclude": ["self", "acted_in", "produced"]}
        yield from rates(
            "own value matters", _over_labels(study, db, appeal, {"movie": attribute}, **options), LIMIT
        )


def outside(study: Study) -> Iterator[Rate]:
    """Columns built elsewhere, with no word of their path."""
    with study.movies() as db:
        for name in ("made", "directed", "acted_in"):
            links = incidence(db, name)
            sums = links @ study.rng.normal(3, 1, (links.shape[1], study.trials))
            degrees = links.sum(axis=1)[:, None]
            sums[:, ::2] /= np.where(degrees > 0, degrees, np.nan)
            rows = db.rank(LABEL, features=pd.DataFrame(sums, index=column(db, "movie")), rng=study.rng)
            yield from rates(f"means and sums over {name}", rows, LIMIT)


def rare(study: Study) -> Iterator[Rate]:
    """Features of 2 to 60 movies, fifty for each trial. The figure is the rate over its nominal 1e-4."""
    with study.movies() as db:
        keys, cast, count = column(db, "movie"), incidence(db, "acted_in").sum(axis=1), 50 * study.trials
        top = np.quantile(column(db, "movie", "opening_weekend"), 0.92)
        for place, weights, limit in (("at random", cast * 0 + 1, 3), ("in big casts", cast, 5)):
            for name, label in {"receipts": LABEL, "top 8%": f"movie.opening_weekend > {top}"}.items():
                columns = np.repeat(np.arange(count), np.geomspace(2, 60, count).astype(int))
                rows = study.rng.choice(len(keys), len(columns), p=weights / weights.sum())
                matrix = sparse.csr_array((np.ones(len(rows)), (rows, columns)), (len(keys), count)) > 0
                features = SimpleNamespace(matrix=matrix, keys=keys, names=list(map(str, range(count))))
                result = db.rank(label, features=features, rng=study.rng)
                times = (result[["p_value", "p_naive"]] < RARE_LEVEL).mean() / RARE_LEVEL
                yield Rate(f"rare, {place}, {name}: times nominal", *times, count, limit)
