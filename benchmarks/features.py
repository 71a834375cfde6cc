"""Aggregate features against featuretools, fastdfs and hand-written SQL, and the price of cutoffs."""

import re
from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

import relsql
from benchmarks import movies, peers
from benchmarks.figures import Figure, Step, faster, slower, timed

FAST = ["count", "sum", "mean", "min", "max", "std"]
FIVE = FAST[1:]
# The peers count a movie among its studio's or director's movies, and break a tie in mode by row order.
DIFFERENT = re.compile(r"made\.\w+\(made|directed\.\w+\(directed|mode\(acted_in")

DEPTH_1 = [
    "count(acted_in)",
    *(f"{name}(acted_in.age)" for name in FIVE),
    "share(acted_in.gender = 'female')",
    "mode(acted_in.gender)",
    "mean(directed.age)",
    "mode(made.location)",
]
# As an expert would write it, knowing that no link repeats and that a movie has one studio and one director.
DEPTH_1_SQL = """
    WITH actors AS MATERIALIZED (
        SELECT __target AS id, age, gender FROM links_acted_in JOIN objects_person AS p ON p.__id = __source
    ), totals AS (
        SELECT id, count(*) AS n, sum(age) AS s, avg(age) AS a, min(age) AS lo, max(age) AS hi,
               stddev_samp(age) AS sd, avg((gender = 'female')::INT) AS women
        FROM actors GROUP BY id
    ), modes AS (
        SELECT id, first(gender ORDER BY n DESC, gender) AS gender
        FROM (SELECT id, gender, count(*) AS n FROM actors GROUP BY ALL) GROUP BY id
    )
    SELECT m.__key AS key, coalesce(n, 0), coalesce(s, 0), a, lo, hi, sd, women, modes.gender, p.age, location
    FROM objects_movie AS m LEFT JOIN totals ON totals.id = m.__id LEFT JOIN modes ON modes.id = m.__id
    LEFT JOIN links_directed AS d ON d.__target = m.__id LEFT JOIN objects_person AS p ON p.__id = d.__source
    LEFT JOIN links_made AS l ON l.__target = m.__id LEFT JOIN objects_studio AS o ON o.__id = l.__source
    ORDER BY key
"""
DEPTH_2 = [
    f"{outer}(acted_in.{inner})"
    for inner in ["count(acted_in)", *(f"{name}(acted_in.runtime)" for name in FIVE)]
    for outer in ("mean", "max")
]
# Each actor's other movies, by subtraction and from the top two.
DEPTH_2_SQL = f"""
    WITH roles AS MATERIALIZED (
        SELECT __source AS person, __target AS id, runtime AS v
        FROM links_acted_in JOIN objects_movie AS m ON m.__id = __target
    ), careers AS (
        SELECT person, count(*) - 1 AS n, sum(v) AS s, sum(v * v) AS ss, min(v, 2) AS lo, max(v, 2) AS hi
        FROM roles GROUP BY person
    ), others AS (
        SELECT id, n AS v0, s - v AS v1, (s - v) / nullif(n, 0) AS v2,
               if(v = lo[1], lo[2], lo[1]) AS v3, if(v = hi[1], hi[2], hi[1]) AS v4,
               if(n > 1, sqrt(greatest(ss - v * v - (s - v) * (s - v) / n, 0) / (n - 1)), NULL) AS v5
        FROM roles JOIN careers USING (person)
    ), totals AS (
        SELECT id, {", ".join(f"avg(v{i}), max(v{i})" for i in range(6))} FROM others GROUP BY id
    )
    SELECT __key AS key, totals.* EXCLUDE (id) FROM objects_movie LEFT JOIN totals ON id = __id ORDER BY key
"""


def assert_agree(ours: pd.DataFrame, theirs: pd.DataFrame) -> None:
    theirs = theirs.loc[ours.index]
    for name in (name for name in ours if not DIFFERENT.search(name)):
        mine, other = ours[name], theirs[name]
        if mine.dtype == "category":
            assert (mine.astype(str) == other.astype(str))[mine.notna()].all(), name
            continue
        mine, other = mine.astype(float), other.astype(float)
        # Where there is nothing to count, to sum or to find skewed, one side may say 0 and the other missing.
        if re.search(r"count|sum|skew", name):
            mine, other = mine.fillna(0), other.fillna(0)
        np.testing.assert_allclose(mine, other, 1e-5, 1e-5, err_msg=name)


def against_peer(db: relsql.Database, peer: str, schema: peers.Schema, *job: object) -> tuple[Step, Step]:
    seconds, expected = peers.run(peer, schema, *job)
    ours = timed(partial(db.features, schema.target, list(expected)))
    assert_agree(ours.result, expected)
    return ours, Step(seconds)


def against_peers(db: relsql.Database, schema: peers.Schema, size: str) -> Iterator[Figure]:
    for depth in (1, 2):
        for peer in ("featuretools", "fastdfs"):
            what = f"{size}, depth {depth}: times as fast as {peer}, on its fastest primitives"
            yield faster(what, *against_peer(db, peer, schema, depth, FAST), at_least=2)
        what = f"{size}, depth {depth}: times as fast as featuretools, on its default set"
        yield faster(what, *against_peer(db, "featuretools", schema, depth), at_least=20)


def against_sql(db: relsql.Database, size: str) -> Iterator[Figure]:
    for depth, (names, sql) in enumerate([(DEPTH_1, DEPTH_1_SQL), (DEPTH_2, DEPTH_2_SQL)], 1):
        theirs = timed(lambda sql=sql: db.sql(sql).set_index("key"), 15, within=2)
        ours = timed(partial(db.features, "movie", names), 15, within=2)
        assert_agree(ours.result, theirs.result.set_axis(names, axis=1))
        yield slower(f"{size}, depth {depth} / hand-written SQL", ours, theirs, at_most=1.5)


def with_cutoffs(frames: dict[str, pd.DataFrame], what: str) -> Iterator[Figure]:
    """The features enumerated to depth 2 for timed movies, against the same ones where nothing is timed."""
    cutoffs = frames["movies"].set_index("movie_id")["released"] + pd.Timedelta(days=30)
    with movies.database(frames, time="released") as timed_db, movies.database(frames) as plain_db:
        names = timed_db.feature_names(
            "movie", depth=2, label="movie.hit", exclude=["genre", "released"], aggregates=[*FAST, "share"]
        )
        plain = timed(partial(plain_db.features, "movie", names), 1)
        for when, cutoff in {"each movie's own time": None, "a cutoff for each": cutoffs}.items():
            ours = timed(partial(timed_db.features, "movie", names, cutoff=cutoff), 1)
            check_as_of(frames, ours.result, 0 if cutoff is None else 30)
            yield slower(f"{what}, {len(names)} features: {when} / no time", ours, plain, at_most=3)


def check_as_of(frames: dict[str, pd.DataFrame], found: pd.DataFrame, days: int) -> None:
    table = frames["movies"].merge(frames["made"])
    for movie in table.sample(5, random_state=0).itertuples():
        earlier = table["released"] < movie.released + pd.Timedelta(days=days)
        others = table[
            earlier & (table["studio_id"] == movie.studio_id) & (table["movie_id"] != movie.movie_id)
        ]
        row = found.loc[str(movie.movie_id), [f"mean(made.{name}(made.runtime))" for name in FIVE]]
        np.testing.assert_allclose(row.astype(float), others["runtime"].agg(FIVE))


def figures() -> Iterator[Figure]:
    for n in (10_000, 200_000):
        frames, size = movies.tables(n), f"{n:,} movies"
        with movies.database(frames) as db:
            yield from against_sql(db, size)
            yield from against_peers(db, peers.movie_schema(frames), size)
    yield from with_cutoffs(frames, size)
    frames["made"].loc[::2, "studio_id"] = 0
    yield from with_cutoffs(frames, "One studio of 100,000")
