"""`rank` at depth 2 against featuretools with f_classif: time, memory, and growth with the data."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from sklearn.feature_selection import f_classif

import relsql
from benchmarks import movies, peers
from benchmarks.figures import Figure, Step, StepFailed, alone, failed, faster, memory, slower, timed

N = 200_000
TIMED_ROWS = 1_000_000


def tables(n: int) -> dict[str, pd.DataFrame]:
    """The usual movies, whose hits run a little longer."""
    frames = movies.tables(n)
    frames["movies"]["runtime"] += 2 * frames["movies"]["hit"]
    return frames


def ours(n: int) -> Step:
    with movies.database(tables(n)) as db:
        return timed(lambda: db.rank("movie.hit", depth=2), 1)


def peer(n: int) -> Step:
    """The result is each column's F."""
    frames = tables(n)
    building, features = peers.run("featuretools", peers.movie_schema(frames), depth=2)
    label = frames["movies"]["hit"].to_numpy()[features.index.astype(int)]

    def score() -> pd.Series:
        numbers = pd.get_dummies(features).astype(float)
        numbers = numbers.loc[:, numbers.std() > 0]
        return pd.Series(f_classif(numbers.fillna(numbers.mean()), label)[0], numbers.columns)

    scoring = timed(score, 1)
    return Step(building + scoring.seconds, scoring.result)


def timed_rows(n: int, drift: float, ignore: str | None) -> Step:
    """Twenty columns on rows over three years, in hubs of fifty.

    `drift` scales a random walk in the label.
    """
    rng = np.random.default_rng(0)
    hour, hub, walk = (
        rng.integers(26_000, size=n),
        rng.integers(n // 50, size=n),
        rng.normal(size=26_000).cumsum(),
    )
    frame = pd.DataFrame(rng.normal(size=(n, 20))).add_prefix("x")
    label = drift * (walk / walk.std())[hour] + rng.normal(size=n // 50)[hub] / 2 + rng.normal(size=n)
    at = pd.Timestamp("2020-01-01") + pd.to_timedelta(hour, "h")
    with relsql.connect() as db:
        db.add_objects(
            "row", frame.assign(id=range(n), at=at, y=label + frame["x0"] / 10), key="id", time="at"
        )
        db.add_links(
            "of", pd.DataFrame({"id": range(n), "hub": hub}), source={"row": "id"}, target={"hub": "hub"}
        )
        return timed(lambda: db.rank("row.y", depth=0, ignore=ignore), 1)


def time_figures() -> Iterator[Figure]:
    """What the terms for time cost, against the same call with `ignore="time"`."""
    for what, drift, most in (("that does not drift", 0, 1.2), ("that drifts", 0.5, 4)):
        steps = (alone(timed_rows, TIMED_ROWS, drift, ignore) for ignore in (None, "time"))
        yield slower(f"`rank`, {TIMED_ROWS:,} rows, a label {what}, over no time terms", *steps, at_most=most)


def figures() -> Iterator[Figure]:
    yield from time_figures()
    usual, theirs = alone(ours, N), peer(N)
    best = usual.result.iloc[0]
    assert (best["feature"], best["verdict"]) == ("runtime", "holds")
    # F and chi-square are two functions of one correlation.
    np.testing.assert_allclose(best["chi_square"], N / (1 + (N - 2) / theirs.result["runtime"]), 1e-3)
    note = f"{usual.result['n_members'].sum():,} candidates against {len(theirs.result):,} columns"
    yield faster(
        f"`rank`, {N:,} movies, against featuretools with `f_classif`", usual, theirs, at_least=2, note=note
    )
    yield memory(f"`rank`, {N:,} movies, with the data in memory", usual, at_most=4)
    growth = f"`rank`, {10 * N:,} movies over {N:,}"
    try:
        large = alone(ours, 10 * N, timeout=420)
    except StepFailed as error:
        yield failed(growth, error)
    else:
        assert large.result.set_index(["path", "attribute"])["verdict"]["self", "runtime"] == "holds"
        yield slower(growth, large, usual, at_most=15)
