"""`rank` at depth 2 against featuretools with f_classif: time, memory, and growth with the data.

    python -m benchmarks.ranking [--large]

Growth is measured from 20,000 movies to 200,000 or, with --large, from there to 2,000,000.
"""

import resource
import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import pandas as pd
from sklearn.feature_selection import f_classif

from benchmarks import movies, peers
from benchmarks.timing import print_ratio, timed

N = 200_000


def tables(n: int) -> dict[str, pd.DataFrame]:
    """The usual movies, whose hits run a little longer."""
    frames = movies.tables(n)
    frames["movies"]["runtime"] += 2 * frames["movies"]["hit"]
    return frames


def rank_alone(n: int) -> tuple[float, float, pd.DataFrame]:
    """Seconds, the peak gigabytes of a fresh process that also holds the data, and the result."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(_rank, n).result()


def _rank(n: int) -> tuple[float, float, pd.DataFrame]:
    with movies.database(tables(n)) as db:
        seconds, result = timed(lambda: db.rank("movie.hit", depth=2))
    unit = 1 if sys.platform == "darwin" else 1024
    return seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e9, result


def peer(n: int) -> tuple[float, pd.Series]:
    """Seconds, and each column's F."""
    frames = tables(n)
    building, features = peers.run("featuretools", peers.movie_schema(frames), depth=2)
    label = frames["movies"]["hit"].to_numpy()[features.index.astype(int)]

    def score() -> pd.Series:
        numbers = pd.get_dummies(features).astype(float)
        numbers = numbers.loc[:, numbers.std() > 0]
        return pd.Series(f_classif(numbers.fillna(numbers.mean()), label)[0], numbers.columns)

    scoring, scores = timed(score, 1)
    return building + scoring, scores


def main() -> None:
    ours, gigabytes, result = rank_alone(N)
    theirs, scores = peer(N)
    best = result.iloc[0]
    assert (best["feature"], best["verdict"]) == ("runtime", "holds")
    # F and chi-square are two functions of one correlation.
    np.testing.assert_allclose(best["chi_square"], N / (1 + (N - 2) / scores["runtime"]), 1e-3)
    print(f"rank tests {result['n_members'].sum():,} candidates, and f_classif {len(scores):,} columns")
    print_ratio("featuretools and f_classif / rank", theirs, ours, at_least=2)
    print(f"peak memory: {gigabytes:.2f} GB  target < 4: {'met' if gigabytes < 4 else 'MISSED'}")
    if "--large" in sys.argv:
        print_ratio("2,000,000 movies / 200,000", rank_alone(10 * N)[0], ours, at_most=15)
    else:
        print_ratio("200,000 movies / 20,000", ours, rank_alone(N // 10)[0], at_most=15)


if __name__ == "__main__":
    main()
