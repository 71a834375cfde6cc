"""Which rows there are, as of when, and that nothing later reaches them."""

from datetime import date

import numpy as np
import pandas as pd
import pytest

import relsql
from tests.features.aggregates.oracle import LINKS, World


@pytest.mark.parametrize(
    "cutoff",
    [
        "2020-01-11",
        date(2020, 1, 11),
        np.datetime64("2020-01-11"),
        pd.Timestamp("2020-01-11 02:00+02:00"),
        "DATE '2020-01-11'",
    ],
)
def test_one_cutoff_for_all_rows(shop, cutoff):
    found = shop.features("customer", ["sum(bought@amount)", "sum(bought.n_links(bought))"], cutoff=cutoff)
    assert found.to_numpy().tolist() == [[4, 1], [2, 1], [0, 0]]


def test_a_cutoff_for_each_row(shop):
    frame = pd.DataFrame({"who": ["bob", "ann", "ann"], "at": ["2020-01-01", "2020-01-21", "2020-01-01"]})
    found = shop.features("customer", "sum(bought@amount)", cutoff=frame)
    assert found.iloc[:, 0].tolist() == [0, 12, 1]
    assert found.index[1] == ("ann", pd.Timestamp("2020-01-21"))
    by_key = shop.features(
        "customer", "sum(bought@amount)", cutoff={"ann": date(2020, 1, 11)}, window="10 days"
    )
    assert by_key.to_dict() == {"sum(bought[last 10 days]@amount)": {"ann": 3}}


def test_keys_and_where_choose_rows_but_not_what_they_see(movies):
    names = ["mean(made.count(made))", "max(acted_in.mean(directed.runtime))"]
    whole = movies.features("movie", names)
    assert list(whole.index) == list(movies.labels("movie.receipts").index)
    pd.testing.assert_frame_equal(
        movies.features("movie", names, keys=[7.0, 10.0, 7.0]), whole.loc[["7", "10", "7"]]
    )
    some = movies.features("movie", names, where="genre = 'drama'")
    assert 0 < len(some) < len(whole)
    pd.testing.assert_frame_equal(some, whole.loc[some.index])
    assert movies.features("movie", names, keys=[]).shape == (0, 2)


@pytest.mark.parametrize(
    ("options", "problem"),
    [
        ({"keys": ["ann", "dee", "eve"]}, r"No customer has the key 'dee' \(1 more"),
        ({"cutoff": {"ann": "soon"}}, "cutoff for the key 'ann' is missing"),
        ({"cutoff": "12/31/2020"}, "Write a date as 2001-12-31"),
        ({"cutoff": 2020}, "bought.on is a date but the cutoff is a plain number"),
        ({"cutoff": "old"}, "must be a date, a timestamp or a number"),
        (
            {"cutoff": "DATE '2020-01-01' + CAST(tax AS INT)"},
            "customer.tax, which is derived from an outcome",
        ),
        ({"cutoff": [1, 2, 3]}, "A cutoff is a date"),
        ({"cutoff": {"ann": "2020-01-01"}, "keys": ["ann"]}, "leave out `keys`"),
        ({"window": "30 days"}, "Give a cutoff"),
        ({"window": 30, "cutoff": "2020-01-01"}, "needs a unit"),
        ({"window": "0 days", "cutoff": "2020-01-01"}, "longer than 0"),
    ],
)
def test_rows_that_make_no_sense_are_refused(shop, options, problem):
    with pytest.raises(relsql.RelsqlError, match=problem):
        shop.features("customer", **options)


def with_another_future(world, now):
    """All that lies after `now` is changed or removed, and more of it is added."""
    frames = {}
    for name, frame in world.frames.items():
        unknown, later = (frame["stamp"] > now).fillna(False), (frame["t"] > now).fillna(False)
        frame = frame.assign(late=frame["late"] + 2 * unknown, stamp=frame["stamp"] + 2 * unknown)
        if name in world.timed:
            frame = frame.assign(**{column: frame[column] + 1000 * later for column in ("x", "late", "t")})
            if name in LINKS:
                more = frame.sample(6, random_state=0).assign(t=now + 1)
                frame = pd.concat([frame[~later], frame[later][::2], more])
        frames[name] = frame
    return World(frames, world.timed, world.dated)


@pytest.mark.parametrize("cutoff", [None, 3])
def test_changing_the_future_changes_no_feature(cutoff):
    world = World.random(5, ("movie", "person", "acted", "cites", "made"))
    keys = [key for key, time in world.own_times() if 0 <= time <= 3]
    options = {"keys": keys, "cutoff": cutoff, "label": "movie.late > 1", "neighbor_labels": True, "folds": 2}
    named = ["median(acted.last(acted.x))", "count(cites|movie|cites[missing(label)])", "max(led.stamp)"]
    with world.database() as db:
        names = (
            db.feature_names("movie", named, depth=2, exclude=["c", "t", "cites:in"], **options)[::5] + named
        )
        before, unlimited = db.features("movie", names, **options), db.features("movie", named[2], cutoff=99)
    with with_another_future(world, 3).database() as db:
        pd.testing.assert_frame_equal(db.features("movie", names, **options), before, atol=1e-7)
        assert not db.features("movie", named[2], cutoff=99).equals(unlimited)
    assert before.filter(like="label").astype(float).fillna(0).to_numpy().any()
