import math
from statistics import fmean
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import relsql
from tests import oracles

PATHS = [
    "made",
    "cites:out",
    "cites:in|movie|cites:out",
    "cites|movie|acted_in",
    "acted_in|person|acted_in",
    "acted_in|person|acted_in|movie|made",
    "made|studio|made|movie|acted_in|person|acted_in",
    "cites:out|movie|made|studio|made|movie|cites:in",
]


def close(expected):
    return pytest.approx(expected, abs=1e-7, nan_ok=True)


@settings(max_examples=24)
@given(graph=oracles.graphs(), path=st.sampled_from(PATHS), small_hub=st.sampled_from([0, 2, 32]))
def test_any_path_agrees_with_plain_loops(graph, path, small_hub):
    end, pairs = graph.ends("movie", path)
    with relsql.connect() as db, mock.patch("relsql.store.measures.SMALL_HUB", small_hub):
        graph.load(db)
        expected = fmean(oracles.object_linkage(pairs, x) for x in graph.objects["movie"])
        assert db.linkage("movie", path) == close(expected)
        mixed = graph.value_pairs("movie", "colour", path, "size")
        assert db.correlation("movie.colour", path, f"{end}.size") == close(oracles.correlation_ratio(mixed))
        if end == "movie":
            sizes = graph.value_pairs("movie", "size", path, "size")
            assert db.autocorrelation("movie.size", path) == close(oracles.pearson(sizes))
            colours = graph.value_pairs("movie", "colour", path, "colour")
            for measure, value in oracles.table_measures(colours).items():
                assert db.autocorrelation("movie.colour", path, measure) == close(value)


@settings(max_examples=6)
@given(graph=oracles.graphs())
def test_where_narrows_x_at_both_ends_of_a_pair(graph):
    kept = {key: each for key, each in graph.objects["movie"].items() if (each["size"] or 0) > 0}
    pairs = {(x, y) for x, y in graph.ends("movie", "acted_in")[1] if x in kept}
    colours = [
        (kept[a]["colour"], kept[b]["colour"])
        for a, b in graph.ends("movie", "acted_in|person|acted_in")[1]
        if a in kept and b in kept and None not in (kept[a]["colour"], kept[b]["colour"])
    ]
    with relsql.connect() as db:
        graph.load(db)
        linkage = fmean(oracles.object_linkage(pairs, x) for x in kept) if kept else math.nan
        assert db.linkage("movie", "acted_in", where="size > 0") == close(linkage)
        expected = oracles.table_measures(colours)["contingency"]
        assert db.autocorrelation("movie.colour", "acted_in", where="size > 0") == close(expected)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda db: db.linkage("movei", "made"), "Did you mean 'movie'"),
        (lambda db: db.linkage("movie", "acted"), "Did you mean 'acted_in'"),
        (lambda db: db.linkage("movie", "made|person|made"), "leads to the type 'studio'"),
        (lambda db: db.linkage("movie", "made|studio|directed"), "does not lead from studio"),
        (lambda db: db.linkage("movie", "made||made"), "at character 6"),
        (lambda db: db.linkage("movie", "|".join(["made|studio|made|movie"] * 20)), "at most 32"),
        (lambda db: db.autocorrelation("movie.recipts", "made"), "Did you mean 'receipts'"),
        (lambda db: db.autocorrelation("receipts", "made"), "Did you mean 'movie.receipts'"),
        (lambda db: db.autocorrelation("movie.genre", "made", "pearson"), "needs numbers"),
        (lambda db: db.autocorrelation("movie.genre", "made", "chisquare"), "Did you mean 'chi_square'"),
        (lambda db: db.autocorrelation("movie.runtime > person.age", "made"), "can only read movie"),
        (lambda db: db.correlation("movie.genre", "made", "person.age"), "ends at studio"),
        (lambda db: db.linkage("movie", "made", where="runtime"), "true or false"),
    ],
)
def test_a_wrong_call_says_what_is_right(movies, call, message):
    with pytest.raises(relsql.UsageError, match=message):
        call(movies)


def test_a_path_too_large_to_list_is_refused_with_its_size(db):
    frame = pd.DataFrame({"movie": np.arange(50_000), "studio": 1})
    db.add_links("made", frame, source={"studio": "studio"}, target={"movie": "movie"})
    with pytest.raises(relsql.UsageError, match=r"2\.5e\+09 walks"):
        db.linkage("movie", "made|studio|made")


def test_odd_names_work_in_labels_and_paths(db):
    orders = pd.DataFrame({"id": range(4), "Net 'worth'": [1, 1, 2, 2], "select": [True, True, False, False]})
    db.add_objects("order", orders, key="id")
    links = pd.DataFrame({"o": range(4), "c": [*"aabb"]})
    db.add_links("a|b: c", links, source={"order": "o"}, target={"Café client": "c"})
    assert db.autocorrelation("order.Net 'worth'", '"a|b: c"|Café client|"a|b: c"') == close(1)
    assert db.autocorrelation('NOT "order"."select"', '"a|b: c"') == close(1)
    assert db.diagnose("order.select")["path"].tolist() == ['"a|b: c"']
