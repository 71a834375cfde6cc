"""Each way of computing a feature as of many times, against plain loops, and exact where rounding lurks."""

import re
from dataclasses import replace
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

import relsql
from relsql.features.aggregates import methods, workload
from relsql.features.aggregates.as_of import blocks
from relsql.features.aggregates.builder import Builder
from relsql.features.aggregates.traversal import looking_back, windows
from relsql.features.questions import posed
from relsql.store import paths
from relsql.tasks.question import Question
from relsql.tasks.visibility import Visibility
from tests.features.aggregates.oracle import Agg, World, assert_same
from tests.features.aggregates.test_oracle import ALL_TIMED, ROUNDS, Features, check

ENDS = {"source": {"customer": "who"}, "target": {"item": "what"}}


@pytest.fixture
def never_listed(monkeypatch):
    """Small graphs then take the ways that large ones do, with blocks of several sizes."""
    monkeypatch.setattr(methods, "FEW_TIMES", 0)
    monkeypatch.setattr(methods, "FEW_TIMES_FOR_SPELLS", 0)
    monkeypatch.setattr(blocks, "FAN", 2)


def purchases(db, times, amounts=1.0, items="pen", **options):
    frame = pd.DataFrame({"who": "ann", "what": items, "amount": amounts, "t": times})
    db.add_links("bought", frame, **ENDS, time="t", **options)
    return db


def at(times):
    return pd.DataFrame({"who": "ann", "at": times})


@pytest.mark.parametrize("shared", [True, False])
@pytest.mark.parametrize("round_", range(ROUNDS))
def test_merged_summaries_agree_with_plain_loops(never_listed, monkeypatch, shared, round_):
    monkeypatch.setattr(workload, "MOST_EDGES", 256 if shared else 0)

    def draw(features):
        out, back = features.hop("movie", "acted", plain=True), features.hop("person", "acted", plain=True)
        for window in (0, 3):
            own = features.every_aggregate(replace(out, window=window), shared)
            others = features.every_aggregate(replace(back, window=window), not shared)
            yield [*own, *(features.over(out, each) for each in others if each.function != "skew")]

    seed = [round_, shared]
    check(World.random(seed, ("acted", "person"), dated=shared), "several", seed, draw)


@pytest.mark.parametrize("round_", range(ROUNDS))
def test_beneath_a_forward_window_everything_is_seen_up_to_its_end(never_listed, round_):
    world, rng = World.random([round_, 5], ALL_TIMED[1:]), np.random.default_rng(round_)
    draw = Features(world, True, rng)
    out, back = draw.hop("movie", "acted", plain=True), draw.hop("person", "acted", plain=True)
    ahead, back_ahead = (replace(hop, window=n, forward=True) for hop, n in ((out, 2), (back, 3)))
    features = draw.every_aggregate(ahead, True)[::2] + draw.every_aggregate(ahead, False)[1::2]
    for outer, inner in [(ahead, back), (out, back_ahead), (ahead, back_ahead), (ahead, draw.hop("person"))]:
        features += [draw.over(outer, each) for each in draw.every_aggregate(inner, True)[round_ % 4 :: 4]]
    features.append(Agg("count", back, through=(ahead,)))
    with world.database() as db, posed(db._store, Question.of(type="movie", at=[0, 2, 3])) as task:
        builder = Builder(Visibility.for_labels(db._store, task))
        trees = [builder.parse(str(each)) for each in features]
        found = builder.indexed(trees)
    asked = list(zip(*(column.to_pylist() for column in found.columns[:2]), strict=True))
    for each, column in zip(features, found.columns[2:], strict=True):
        assert_same(column.to_pylist(), world.column(each, asked), each)
    assert len(asked) > 10 and all(any(each.forward for each in windows(tree)) for tree in trees)
    assert [str(looking_back(each)) for each in trees] == [
        str(each).replace("next", "last") for each in trees
    ]


@pytest.mark.parametrize("n_cutoffs", [1, 300])
def test_calendar_windows_are_those_of_pandas(db, n_cutoffs):
    rng = np.random.default_rng(0)
    times = pd.Timestamp("2019-01-25") + pd.to_timedelta(rng.integers(0, 1000, 900) * 12, "h")
    cutoffs = pd.date_range(end="2020-03-31", periods=n_cutoffs, freq="12h")
    items = rng.integers(400, size=900)
    names = [
        "n_links(bought[last 1 month])",
        "count(bought[last 1 month])",
        "sum(bought[last 1 year]@amount)",
    ]
    found = purchases(db, times, items=items).features("customer", names, cutoff=at(cutoffs))
    for row, now in zip(found.to_numpy().tolist(), cutoffs, strict=True):
        month, year = ((times <= now) & (times > now - pd.DateOffset(months=n)) for n in (1, 12))
        assert row == [month.sum(), len(set(items[month])), year.sum()]


def test_windows_over_fractional_times_keep_their_edges(db, never_listed):
    times = np.arange(300) * 0.1
    items = np.arange(300) // 2
    names = [f"{name}(bought[last 0.3])" for name in ("n_links", "count")] + ["median(bought[last 0.3]@t)"]
    found = purchases(db, times, items=items).features("customer", names, cutoff=at(times))
    inside = [(times > now - 0.3) & (times <= now) for now in times]
    expected = [[each.sum(), len(set(items[each])), np.median(times[each])] for each in inside]
    np.testing.assert_allclose(found, expected)


def test_a_fractional_window_does_not_round_large_whole_times(db, never_listed):
    times = 2**60 + np.arange(6)
    names = ["n_links(bought)", "n_links(bought[last 2.5])"]
    found = purchases(db, times).features("customer", names, cutoff=at(times))
    assert found.to_numpy().tolist() == [[n, min(n, 3)] for n in range(1, 7)]


def test_an_outlier_that_has_left_the_window_costs_no_digit(db):
    amounts = np.array([1e18, *(1e6 + np.random.default_rng(0).random(99))])
    names = [f"{name}(bought[last 40]@amount)" for name in ("sum", "std")]
    found = purchases(db, range(100), amounts).features("customer", names, cutoff=at(range(40, 100)))
    expected = [[each.sum(), each.std(ddof=1)] for each in (amounts[t - 39 : t + 1] for t in range(40, 100))]
    np.testing.assert_allclose(found, expected, rtol=1e-8)


def test_the_spread_of_the_others_survives_an_outlier(db):
    values = [10.5, 11.25, 12.1, 10.9, 11.7, 999_999_999]
    db.add_objects("film", pd.DataFrame({"id": range(6), "v": values}), key="id")
    links = pd.DataFrame({"s": "s", "f": range(6), "t": range(6)})
    db.add_links("made", links, source={"studio": "s"}, target={"film": "f"}, time="t")
    found = db.features("film", "mean(made.std(made.v))", cutoff=10).iloc[:, 0]
    np.testing.assert_allclose(found, [np.delete(values, i).std(ddof=1) for i in range(6)], rtol=1e-12)


@pytest.mark.parametrize("cutoffs", [[9000], [9000, 9001, 9002]])
def test_a_decayed_mean_outlives_its_weights(db, cutoffs):
    names = ["decayed_mean(bought@amount, 1)", "decayed_count(bought, 1)"]
    found = purchases(db, [0, 1], [3.0, 6.0]).features("customer", names, cutoff=at(cutoffs))
    assert found.to_numpy().tolist() == [[5, 0]] * len(cutoffs)


@pytest.mark.parametrize("cutoffs", [[2], [2, 3, 4]])
def test_decimals_are_exact(db, cutoffs):
    cards = [Decimal(10**18 + i) for i in range(3)]
    money = [Decimal("0.10"), Decimal("0.20"), Decimal("-0.30")]
    links = pd.DataFrame({"who": "ann", "what": "pen", "money": money, "card": cards, "t": range(3)})
    db.add_links("paid", links, **ENDS, time="t")
    expected = {
        "sum(paid@money)": 0,
        "mean(paid@money) = 0": True,
        "n_unique(paid@card)": 3,
        f"count(paid[@card = {cards[1]}]@card)": 1,
        "max(paid@money + 0.1) = 0.3": True,
        "max(paid@money)": 0.2,
    }
    found = db.features("customer", list(expected), cutoff=at(cutoffs))
    assert found.iloc[-1].to_dict() == expected and found["max(paid@money)"].dtype == float


def test_the_last_links_do_not_depend_on_the_order_of_loading():
    links = pd.DataFrame({"what": [9, 10, 10, 2], "amount": [1, 2, 4, 8], "t": [5, 5, 5, 4]})
    for order in ([0, 1, 2, 3], [3, 2, 1, 0]):
        with relsql.connect() as db:
            db.add_links("bought", links.iloc[order].assign(who="ann"), **ENDS, time="t")
            names = [f"sum(bought[last {k} links]@amount)" for k in (1, 2, 3, 9)]
            assert db.features("customer", names, cutoff=5).to_numpy().tolist() == [[4, 6, 7, 15]]


def test_ages_and_the_parts_of_the_cutoff(db):
    people = pd.DataFrame({"id": ["ann", "bob"], "born": pd.to_datetime(["2020-01-01", None])})
    db.add_objects("customer", people, key="id")
    purchases(db, pd.to_datetime(["2020-02-01", "2020-03-01"]))
    names = ["time_since(born)", "month(cutoff)", "cutoff > born", "mean(bought@time_since(t))"]
    found = db.features("customer", names, cutoff="2020-03-02 12:00")
    assert_same(found.iloc[0], [61.5, 3, True, 16], "ann")
    assert_same(found.iloc[1], [None, 3, None, None], "bob")
    numpy_window = db.features(
        "customer", "n_links(bought)", cutoff="2020-03-02", window=np.timedelta64(5, "D")
    )
    assert numpy_window["n_links(bought[last 5 days])"].tolist() == [1, 0]


def test_the_present_team_and_its_form_in_two_windows(db):
    days = pd.to_datetime(
        ["2019-10-01", "2020-01-02", "2020-01-03", "2020-01-04", "2020-01-05", "2020-01-06"]
    )
    rows = pd.DataFrame({"id": range(6), "driver": list("cababa"), "team": list("yxxyyz"), "date": days})
    db.add_objects("result", rows[["id", "date"]].assign(grid=[9, 0, 1, 2, 3, 4]), key="id", time="date")
    db.add_links("by", rows[["id", "driver"]], source={"result": "id"}, target={"driver": "driver"})
    db.add_links("in_team", rows[["id", "team"]], source={"result": "id"}, target={"team": "team"})
    names = [f"last(by.mean(in_team.mean(in_team[last {days} days].grid)))" for days in (60, 240)]
    found = db.features("driver", [*names, "last(by.mode(in_team.key))"], cutoff="2020-02-01")
    # Nobody else drove for a's latest team, so its last known form is that of the team before.
    assert found.to_numpy().tolist() == [[3, 6, "z"], [2, 5.5, "y"], [2.5, 2.5, "y"]]


def test_the_pairs_that_are_refused_are_those_in_the_window(db, monkeypatch):
    n = 2000
    monkeypatch.setattr(paths, "MAX_WALKS", 50 * n)
    cutoffs = at(range(n))
    found = purchases(db, range(n)).features("customer", "median(bought[last 5]@t)", cutoff=cutoffs)
    assert found.iloc[4:, 0].tolist() == list(range(2, n - 2))
    assert db.features("customer", "std(bought[last 1000]@t)", cutoff=cutoffs).shape == (n, 1)
    for name in ("median(bought@t)", "median(bought[last 1000]@t)"):
        with pytest.raises(relsql.UsageError, match=r"the path bought has .* walks.*shorter window"):
            db.features("customer", name, cutoff=cutoffs)


def test_rows_are_never_joined_to_their_neighbours_by_time_alone(db):
    """That would pair each customer with every sale of the window, whoever made it."""
    rng = np.random.default_rng(0)
    sold = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(300 * 1440, size=20_000), unit="min")
    sales = pd.DataFrame({"id": range(len(sold)), "who": rng.integers(200, size=len(sold)), "sold": sold})
    db.add_objects("sale", sales, key="id", time="sold", entities={"who": "customer"})
    sql = db.feature_sql("customer", "count(sale_customer[last 90 days])", cutoff="2020-10-01")
    plan = db.sql_rows(f"EXPLAIN (FORMAT JSON) {sql}")[1][0][1]
    by_period = [
        each for each in re.findall(r'"Conditions": (\[.*?\]|".*?")', plan, re.S) if "period" in each
    ]
    assert by_period
    assert all("x_id" in each for each in by_period)
