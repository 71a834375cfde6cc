from itertools import permutations
from unittest import mock

import numpy as np
import pytest

from tests import oracles

COLOURS = ["red", "red", "blue", "blue", "red", "green"]
SIZES = [1.0, 2.0, 9.0, 7.0, 3.0, 20.0]
CASTS = {"p0": [0, 1, 4], "p1": [0, 1, 2, 4], "p2": [2, 3, 5], "p3": [3, 5]}


@pytest.fixture
def graph(db):
    blank = {"colour": None, "size": None}
    movies = {f"m{i}": {"colour": COLOURS[i], "size": SIZES[i]} for i in range(6)} | {"unlabelled": blank}
    links = {
        "acted_in": [(person, f"m{i}") for person, cast in CASTS.items() for i in cast]
        + [("p0", "unlabelled")],
        "cites": [("m0", "m1"), ("m0", "m4"), ("m2", "m3"), ("m5", "m2"), ("m1", "m0")],
        "made": [],
    }
    graph = oracles.Graph(
        {"movie": movies, "person": dict.fromkeys(CASTS, blank), "studio": {"s": blank}}, links
    )
    graph.load(db)
    return graph


@pytest.mark.parametrize("small_hub", [0, 3, 32])
@pytest.mark.parametrize("path", ["acted_in|person|acted_in", "cites:out"])
@pytest.mark.parametrize(("attribute", "values"), [("colour", COLOURS), ("size", SIZES)])
def test_sampled_permutations_agree_with_all_of_them(db, graph, attribute, values, path, small_hub):
    pairs = [(int(x[1]), int(y[1])) for x, y in graph.ends("movie", path)[1] if "unlabelled" not in (x, y)]
    exact = np.array(
        [
            oracles.default_measure([(order[i], order[j]) for i, j in pairs], attribute, attribute)
            for order in permutations(values)
        ]
    )
    with mock.patch("relsql.store.measures.SMALL_HUB", small_hub):
        row = db.permutation_test(f"movie.{attribute}", path, permutations=4000).iloc[0]
    assert (row["pairs"], row["autocorrelation"]) == (len(pairs), pytest.approx(exact[0]))
    # Four standard errors, at most.
    assert row["p_value"] == pytest.approx(np.mean(np.abs(exact) >= abs(exact[0]) - 1e-9), abs=0.032)
    assert row["null_mean"] == pytest.approx(np.nanmean(exact), abs=4 * np.nanstd(exact) / 4000**0.5)


def test_a_path_with_no_pairs_has_no_p_value(db, graph):
    row = db.permutation_test("movie.colour", "made").iloc[0]
    assert row["pairs"] == 0
    assert row[["autocorrelation", "p_value"]].isna().all()


def test_the_label_is_autocorrelated_and_noise_is_not(movies):
    assert movies.permutation_test("movie.receipts")["p_value"].tolist() == [0.001] * 4
    assert movies.permutation_test("movie.genre = 'drama'")["p_value"].min() > 0.01
