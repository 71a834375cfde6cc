"""Memory, threads and time change how an analysis runs, or refuse it, and never what it finds."""

import numpy as np
import pandas as pd
import pytest

from relsql import synthetic
from relsql.analysis import bias
from relsql.errors import UsageError
from relsql.stats import workspace
from relsql.store.connection import Store

LABEL = synthetic.LABEL


@pytest.mark.parametrize(
    ("call", "options"),
    [("rank", {"given": "genre"}), ("selection_bias", {"trials": 60}), ("split_scores", {"splits": 3})],
)
def test_little_memory_and_threads_give_the_same_result(movies, monkeypatch, call, options):
    roomy, mapped, memmap = getattr(movies, call)(LABEL, **options), [], np.memmap
    monkeypatch.setattr(Store, "memory_budget", 3_000_000)
    monkeypatch.setattr(Store, "threads", 2)
    monkeypatch.setattr(workspace, "_THREADED_ROWS", 1)
    monkeypatch.setattr(np, "memmap", lambda *args, **named: mapped.append(1) or memmap(*args, **named))
    pd.testing.assert_frame_equal(getattr(movies, call)(LABEL, **options), roomy, rtol=2e-3, atol=1e-4)
    assert mapped or call == "split_scores"


def test_what_cannot_fit_is_refused_before_it_is_fetched(movies, monkeypatch):
    monkeypatch.setattr(Store, "memory_budget", 500_000)
    monkeypatch.setattr(Store, "arrays", None)
    with pytest.raises(
        UsageError, match=r"1,383 labelled .* MB of memory, .* 0.5 MB .*--memory-limit.*--sample"
    ):
        movies.diagnose(LABEL)


@pytest.mark.parametrize(
    ("call", "name", "options"),
    [
        ("diagnose", "trials", {}),
        ("selection_bias", "trials", {}),
        ("permutation_test", "permutations", {}),
        ("split_scores", "splits", {}),
        ("check_pseudosamples", "samples", {}),
        ("bootstrap", "samples", {"features": ["runtime"]}),
        ("bootstrap", "samples", {"features": ["count(made)"], "method": "links"}),
        ("attribute_permutation", "permutations", {"features": "runtime"}),
    ],
)
def test_hours_of_repeats_are_refused_with_the_estimate(movies, call, name, options):
    with pytest.raises(UsageError, match=rf"would take about [\d,]+ hours .* fewer `{name}`"):
        getattr(movies, call)(LABEL, **{name: 10**11}, **options)


def test_too_long_a_search_is_refused(movies, monkeypatch):
    monkeypatch.setattr(workspace, "MAX_SECONDS", 1e-3)
    with pytest.raises(UsageError, match=r"families on 1,383 objects .*`exclude`"):
        movies.rank(LABEL)


def test_too_many_pairs_to_permute_are_not_fetched(movies):
    movies._store.max_fetched = 2 * 1383
    with pytest.raises(UsageError, match="pairs and groups through made are more than"):
        movies.permutation_test(LABEL, "made")


@pytest.mark.parametrize("label", [LABEL, "concat(movie.receipts, movie.runtime > 100)"])
def test_bias_picks_the_same_winners_as_when_every_feature_is_tested(movies, monkeypatch, label):
    pruned = movies.selection_bias(label, trials=100)
    monkeypatch.setattr(bias, "_SLACK", 1e6)
    pd.testing.assert_frame_equal(pruned, movies.selection_bias(label, trials=100))


def test_the_statements_of_an_analysis_do_not_grow_with_its_hub_paths(movies, monkeypatch):
    seen, arrays = [], Store.arrays
    monkeypatch.setattr(Store, "arrays", lambda store, sql: seen.append(sql) or arrays(store, sql))
    movies.selection_bias(LABEL, trials=10, paths="acted_in")
    one = len(seen)
    movies.selection_bias(LABEL, trials=10, paths=["acted_in", "directed", "produced"])
    assert len(seen) == 2 * one
