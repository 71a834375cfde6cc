"""Autocorrelation against the plain self-join, and the bias experiment against pandas with SciPy."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from scipy.stats import chi2_contingency

import relsql
from benchmarks import movies
from benchmarks.figures import Figure, Step, faster, slower, timed

VIEW = """
    SELECT pairs, chi_square FROM autocorrelation
    WHERE x_type = 'movie' AND attribute = 'hit' AND link = '{link}'
"""
SELF_JOIN = """
    WITH pairs AS (
        SELECT DISTINCT a.__target AS x, b.__target AS other
        FROM links_{link} AS a JOIN links_{link} AS b ON a.__source = b.__source AND a.__target <> b.__target
    )
    SELECT count(*) FROM pairs
    JOIN objects_movie AS x ON x.__id = pairs.x JOIN objects_movie AS other ON other.__id = pairs.other
    GROUP BY x.hit, other.hit ORDER BY x.hit, other.hit
"""


def against_self_join(db: relsql.Database, link: str) -> tuple[Step, Step]:
    """The filtered view and the self-join, whose answers must agree."""
    ours, theirs = (timed(partial(db.sql_rows, sql.format(link=link))) for sql in (VIEW, SELF_JOIN))
    table = np.reshape(theirs.result[1], (2, 2))
    expected = [table.sum(), chi2_contingency(table, correction=False).statistic]
    np.testing.assert_allclose(ours.result[1][0], expected, 1e-6)
    return ours, theirs


def one_giant_studio(n: int) -> Step:
    frames = movies.tables(n)
    frames["made"]["studio_id"] = 0
    with movies.database(frames) as db:
        step = timed(partial(db.sql_rows, VIEW.format(link="made")))
    assert step.result[1][0][0] == n * (n - 1)
    return step


def pandas_bias(frames: dict[str, pd.DataFrame], trials: int) -> list[float]:
    """The same trials with a group-by for each mode, and chi2_contingency for the label and its shuffle."""
    rng, label, scores = np.random.default_rng(0), frames["movies"]["hit"].to_numpy(), []
    own = pd.DataFrame({"hub": np.arange(len(label)), "movie_id": np.arange(len(label))})
    for _ in range(trials):
        shuffled = rng.permutation(label)
        for links in [own, *(frames[name] for name in movies.LINKS)]:
            hubs = links.iloc[:, 0].to_numpy()
            share = pd.Series(rng.integers(2, size=hubs.max() + 1)[hubs]).groupby(links["movie_id"]).mean()
            mode = (share + rng.uniform(-1e-6, 1e-6, len(share))).to_numpy() > 0.5
            for y in (label, shuffled):
                table = np.bincount(2 * mode + y[share.index], minlength=4).reshape(2, 2)
                scores.append(chi2_contingency(table, correction=False).statistic)
    return scores


def figures() -> Iterator[Figure]:
    frames, over = movies.tables(200_000), "`autocorrelation` view / self-join, through actors"
    with movies.database(frames) as db:
        what = "`autocorrelation` view, times as fast as a self-join through studios"
        yield faster(what, *against_self_join(db, "made"), at_least=5)
        yield slower(over, *against_self_join(db, "acted_in"), at_most=1.5)
        theirs = timed(partial(pandas_bias, frames, 20))
        ours = timed(partial(db.selection_bias, "movie.hit", trials=1000, adjusted=False))
        what = "A trial of `selection_bias(adjusted=False)`, times as fast as pandas and SciPy"
        yield faster(what, ours, Step(theirs.seconds * 1000 / 20), at_least=20)
    for skew, shape in {0.0: "even", 0.6: "very skewed"}.items():
        with movies.database(movies.tables(200_000, actor_skew=skew)) as db:
            yield slower(f"{over} with {shape} degrees", *against_self_join(db, "acted_in"), at_most=1.5)
    what = "`autocorrelation` view, one studio of 1,000,000 movies / one of 100,000"
    yield slower(what, one_giant_studio(1_000_000), one_giant_studio(100_000), at_most=15)
