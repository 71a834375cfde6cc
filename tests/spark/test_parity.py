"""Every analysis, on the box-office movies, Cora and random graphs."""

import random

import numpy as np
import pandas as pd
import pytest

import relsql
from relsql import UsageError
from tests.features.aggregates.oracle import World
from tests.features.aggregates.test_oracle import ALL_TIMED, Features
from tests.features.languages.test_interpreter import MODES
from tests.features.languages.worlds import random_description, random_world, text
from tests.spark.conftest import assert_same

LABEL = "movie.receipts"


@pytest.fixture(scope="module")
def movies(on_both, boxoffice_file):
    with relsql.connect(boxoffice_file, read_only=True) as db:
        yield on_both(db)


@pytest.fixture(scope="module")
def cora(on_both, data):
    with relsql.connect() as db:
        db.load(data / "cora")
        yield on_both(db)


@pytest.mark.parametrize(
    "query",
    [
        "degree_yx WHERE link = 'made'",
        "degree_xy WHERE link = 'acted_in' AND x_type = 'movie'",
        "object_linkage WHERE link IN ('made', 'directed') AND x_type = 'movie'",
        "linkage WHERE link = 'acted_in'",
        "autocorrelation_pairs WHERE link = 'directed' AND x_type = 'movie' AND attribute = 'receipts'",
        "autocorrelation_counts WHERE link = 'made' AND x_type = 'movie'",
        "autocorrelation WHERE link = 'acted_in' AND x_type = 'movie'",
        "correlation WHERE link = 'directed' AND x_type = 'movie'",
    ],
    ids=lambda query: query.split()[0],
)
def test_views_of_the_movies(movies, query):
    assert len(movies.agree_on(f"FROM {query} ORDER BY ALL"))


def test_measures_of_the_movies(movies):
    movies.agree(lambda db: db.info())
    movies.agree(lambda db: db.linkage("movie", "acted_in|person|directed"))
    assert movies.agree(lambda db: db.autocorrelation(LABEL, "made|studio|made")) > 0.4
    movies.agree(lambda db: db.correlation(LABEL, "directed", "person.gender"))


def test_diagnose_and_bias_of_the_movies(movies):
    movies.agree(lambda db: db.diagnose(LABEL, paths=["made"], hubs=["genre"]))
    movies.agree(
        lambda db: db.selection_bias("movie.opening_weekend > 2e6", where="runtime_min > 90", trials=50)
    )


def test_resampling_of_the_movies(movies):
    movies.agree(lambda db: db.permutation_test(LABEL, ["made"], permutations=19))
    movies.agree(lambda db: db.bootstrap(LABEL, ["count(acted_in)"], samples=20))


def test_features_of_the_movies(movies):
    assert movies.agree(lambda db: db.features("movie", depth=2, label=LABEL)).shape[1] > 100
    named = ["mean(made.mean(made.receipts))"]
    movies.agree(
        lambda db: db.features("movie", named, label=LABEL, neighbor_labels="runtime_min > 90", folds=2)
    )


def test_ranking_of_the_movies(movies):
    # Ten attributes and counts, and whether each of two attributes is missing.
    assert len(movies.agree(lambda db: db.rank(LABEL, depth=1, given=["genre"]))) == 12


def test_extraction_from_the_movies(movies):
    descriptions = ["(AND genre (made key))", "(directed (directed genre))"]
    assert len(movies.agree(lambda db: db.extract("movie", descriptions, label=LABEL).frame)) > 1000


def test_features_are_written_from_the_cluster(movies, tmp_path, monkeypatch):
    monkeypatch.setattr("relsql.features.aggregates.builder._WIDEST", 2)
    names = ["genre = 'Drama'", "genre = 'drama'", "count(acted_in)"]

    def written(db):
        path = tmp_path / f"{id(db)}.parquet"
        path.write_text("An earlier result.")
        assert db.write_features(path, "movie", names) == (1648, 3)
        return pd.read_parquet(path)

    assert list(movies.agree(written)) == ["key", *names]
    assert (tmp_path / f"{id(movies.spark)}.parquet" / "_SUCCESS").exists()
    with pytest.raises(UsageError, match="CSV is not supported on Spark"):
        movies.spark.write_features(tmp_path / "features.csv", "movie", names)


def test_a_study_too_large_for_the_driver_is_offered_a_sample(movies, monkeypatch):
    monkeypatch.setattr(movies.spark._store, "max_fetched", 2000)
    with pytest.raises(UsageError, match="sample"):
        movies.spark.selection_bias(LABEL, paths=["made"], trials=20)
    movies.agree(lambda db: db.selection_bias(LABEL, paths=["made"], trials=20, sample=0.2))


def test_cora(cora):
    [label] = [name for name in cora.duckdb.catalog.object_type("paper").attributes if name[0] != "w"]
    words = list(cora.duckdb.catalog.object_type("paper").attributes)[18:21]
    view = cora.agree_on(f"FROM autocorrelation WHERE link = 'cites' AND attribute = '{label}'")
    assert view["pairs"].item() == 10_556
    cora.agree(lambda db: db.diagnose(f"paper.{label}"))
    cora.agree(lambda db: db.features("paper", include=words, label=f"paper.{label}"))
    cora.agree(lambda db: db.rank(f"paper.{label}", include=words))
    cora.agree(lambda db: db.extract("paper", f"(AND {words[0]} (cites {words[1]}))").frame)


def test_measures_of_a_random_graph_with_overlapping_hubs(on_both, db):
    rng = np.random.default_rng(0)
    movies = {"id": range(150), "colour": rng.choice(["red", "", None], 150), "size": 1e9 + rng.random(150)}
    db.add_objects("movie", pd.DataFrame(movies), key="id")
    links = pd.DataFrame({"person": rng.zipf(1.3, 700) % 40, "movie": rng.integers(0, 140, 700)})
    db.add_links("acted", links, source={"person": "person"}, target={"movie": "movie"})
    db.add_links("cites", links, source={"movie": "person"}, target={"movie": "movie"})
    db.derive_links("cited_cast", "movie", "cites:out|movie|acted")
    both = on_both(db)
    both.agree_on("FROM autocorrelation WHERE link IN ('acted', 'cites') ORDER BY ALL")
    both.agree(lambda db: db.linkage("movie", "cited_cast"))


@pytest.mark.parametrize(
    ("timed", "repeats"), [((), True), ((), False), (ALL_TIMED, True), (("movie",), False)]
)
def test_every_aggregate_on_a_random_graph(on_both, timed, repeats):
    world = World.random([len(timed), repeats], timed, dated=repeats, repeats=repeats)
    features = Features(world, bool(timed), np.random.default_rng(len(timed)))
    hop = features.hop("movie", "acted", plain=True)
    back = features.every_aggregate(features.hop("person", "acted", plain=True), on_link=False)
    names = [*features.at_depth(1), *(features.over(hop, each) for each in back)]
    with world.database() as db:
        on_both(db).agree(lambda db: db.features("movie", list(dict.fromkeys(map(str, names)))))


def test_cutoffs_on_a_random_graph(on_both):
    world = World.random(3, ALL_TIMED, dated=True)
    cutoffs = world.time(pd.Series([2, 5, 8, 3], ["movie1", "movie1", "movie4", "movie0"]))
    with world.database() as db:
        on_both(db).agree(lambda db: db.features("movie", include="acted", cutoff=cutoffs, window="3 days"))


@pytest.mark.parametrize("mode", range(len(MODES)))
def test_descriptions_on_a_random_graph(on_both, mode):
    rng = random.Random(mode)
    descriptions = [text(random_description(rng)) for _ in range(3)]
    with random_world(mode).database(timed=mode % 2 == 1) as db:
        both = on_both(db)
        both.agree(lambda db: db.extract("node", descriptions, **MODES[mode]).frame)
        if mode == 0:
            both.agree(lambda db: db.extract("node", "(s other)", pairs="*", label="r").frame)
            both.agree(lambda db: db.extension("node", "(r a)", within="in"))
            assert_same(*(pd.DataFrame(db.kernel("node", "(r tags)")) for db in (both.spark, both.duckdb)))
