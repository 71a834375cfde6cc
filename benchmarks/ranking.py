"""`rank` at depth 2 against featuretools with f_classif: time, memory, and growth with the data."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from sklearn.feature_selection import f_classif

from benchmarks import movies, peers
from benchmarks.figures import Figure, Step, StepFailed, alone, failed, faster, memory, slower, timed

N = 200_000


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


def figures() -> Iterator[Figure]:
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
