"""Which features timed rows get by default, and how far a depth reaches."""

from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

import relsql
from tests.features.aggregates.oracle import World

START = pd.Timestamp("2020-01-01")
AT = pd.date_range("2021-03-01", periods=12, freq="30D")
FORECAST = "driver.sum(result_driver[next 30 days].points) > 3"


def results(n_races=60):
    """Eight drivers race every two weeks, and change teams every ten races."""
    rng = np.random.default_rng(0)
    race, driver = (each.ravel() for each in np.indices((n_races, 8)))
    at, n = START + pd.to_timedelta(14 * race, unit="D"), len(race)
    points = rng.integers(0, 9, n) + rng.random(n)
    rows = {"id": range(n), "at": at, "driver": driver, "team": (driver + race // 10) % 3, "points": points}
    return pd.DataFrame(rows).assign(
        same_points=points,
        series="F1",
        year=at.year,
        statusId=rng.choice([1, 5, 11], n, p=[0.6, 0.3, 0.1]),
        place=np.where(rng.random(n) < 0.3, np.nan, rng.integers(1, 9, n)),
        home=np.array(["UK", "IT", "DE"])[driver % 3],
        audited=at + pd.Timedelta(days=40),
    )


def season(db, rows):
    born = pd.date_range("1990", periods=8, freq="200D")
    drivers = {
        "id": range(8),
        "born": born,
        "debutYear": range(2010, 2018),
        "retired": born + pd.Timedelta(days=12_000),
    }
    drivers |= {name: [f"{name} {i}" for i in range(8)] for name in ("surname", "phone")}
    db.add_objects("driver", pd.DataFrame(drivers), key="id", time=False)
    db.add_objects("result", rows.drop(columns="driver"), key="id", time="at", entities=["team"])
    db.add_links(
        "result_driver", rows[["id", "driver"]], source={"result": "id"}, target={"driver": "driver"}
    )
    return db


@pytest.fixture(scope="module")
def racing():
    with relsql.connect() as db:
        yield season(db, results())


@pytest.fixture(scope="module")
def X(racing):
    return racing.features(racing.task(FORECAST, at=AT))


def reading(names, word):
    return [name for name in names if word in name]


def test_timed_rows_get_recency_at_spans_of_the_horizon(X):
    assert {
        "time_since_last(result_driver)",
        "time_since_first(result_driver)",
        "mean_gap(result_driver)",
        "count(result_driver[last 30 days])",
        "count(result_driver[last 90 days])",
        "count(result_driver[last 360 days])",
        "last(result_driver.points)",
        "decayed_mean(result_driver.points, 90 days)",
        "share(result_driver.missing(place))",
    } <= set(X)


def test_a_forecast_gets_its_own_past_values(racing, X):
    month_before = racing.labels(racing.task(FORECAST, at=AT - pd.Timedelta(days=30)))
    assert X["sum(result_driver[last 30 days].points) > 3"].tolist() == month_before.tolist()
    assert "sum(result_driver[last 90 days].points)" in X


def test_the_past_of_a_label_obeys_exclude_and_outcomes(racing, db):
    assert not reading(racing.feature_names(racing.task(FORECAST, at=AT), exclude="points"), ".points")
    season(db, results().drop(columns="same_points")).declare("result", outcomes=["points"])
    assert not reading(db.feature_names(db.task(FORECAST, at=AT)), "points")


def test_the_latest_link_is_followed_to_a_hubs_form(X):
    rows, at = results(), AT[5]
    past = rows[rows["at"] < at]
    team = past[past.driver == 2].team.iloc[-1]
    recent = past[(past.team == team) & (past["at"] > at - pd.Timedelta(days=360))]
    name = "mean(result_driver[last 1 link].mean(result_team.mean(result_team[last 360 days].points)))"
    # A hop back leaves out the result that it came from.
    expected = recent.drop(past[past.driver == 2].index[-1]).points.mean()
    assert X.loc[("2", at), name] == pytest.approx(expected)


def test_a_code_is_a_category(racing, X):
    assert "share(result_driver.statusId = 1)" in X
    assert reading(X, "statusId") == reading(X, "statusId = ")
    untimed = racing.feature_names("driver", include="statusId")
    assert untimed == [f"share(result_driver.statusId = {level})" for level in (1, 5, 11)]


def test_past_dates_and_years_become_ages_and_later_dates_nothing(X):
    assert {"time_since(born)", "year(cutoff) - debutYear"} <= set(X)
    assert not reading(X, "retired") + reading(X, "audited") + reading(X, "year(born)")


def test_what_is_constant_or_repeats_is_left_out(racing, X):
    assert not reading(X, "same_points") + reading(X, "series") + reading(X, ".year") + reading(X, "phone")
    assert reading(X, "result_driver.home") == ["last(result_driver.home)"]
    assert "surname" in X
    assert racing.feature_names(racing.task(FORECAST, at=AT), include="same_points")


def test_later_data_changes_no_column_and_no_value(X, db):
    rows = results()
    later = rows["at"] > AT[-1]
    # Daily links, with new codes and with values that vary where they did not.
    other = results(200).assign(id=lambda f: f.id + 10_000, statusId=7, series="F2", same_points=0, home="US")
    other["at"] = AT[-1] + pd.to_timedelta(1 + other.index // 8, unit="D")
    season(db, pd.concat([rows[~later], other]))
    pd.testing.assert_frame_equal(db.features(db.task(FORECAST, at=AT)), X)


@pytest.mark.parametrize(
    ("times", "window"),
    [
        (pd.date_range("2020", periods=90, freq="20min"), "1 hour"),
        (pd.date_range("2020", periods=90, freq="25D"), "30 days"),
        (range(1900, 1990), "1"),
    ],
)
def test_with_no_horizon_spans_follow_the_gaps_between_links(db, times, window):
    rows = pd.DataFrame({"who": "a", "what": ["x", "y"] * 45, "at": times})
    db.add_links("saw", rows, source={"user": "who"}, target={"page": "what"}, time="at")
    assert f"n_links(saw[last {window}])" in db.feature_names("user", cutoff=times[-1])


def test_links_that_share_a_time_are_counted_as_times_too(db):
    rows = pd.DataFrame({"who": "a", "what": list("xyz") * 9, "at": np.repeat(range(9), 3), "n": range(27)})
    db.add_links("bought", rows, source={"user": "who"}, target={"item": "what"}, time="at")
    found = db.features("user", cutoff=8).iloc[0]
    assert found[["n_links(bought)", "n_times(bought)", "count(bought)"]].tolist() == [27, 9, 3]
    assert "last(bought@n)" not in found


def test_the_season_needs_two_cycles_of_data(racing, X):
    assert "month(cutoff)" in X
    assert "month(cutoff)" not in racing.feature_names(racing.task(FORECAST, at=AT[:3]))


def test_default_names_can_be_asked_for_again(racing, X):
    task = racing.task(FORECAST, at=AT)
    assert racing.feature_names(task, list(X)) == list(X)
    own = racing.feature_names(task, depth=0)
    assert own == [name for name in X if "result_driver" not in name]


def test_an_orders_lines_are_as_near_as_the_order(db):
    orders = pd.DataFrame({"id": range(12), "at": range(12), "buyer": ["a", "b"] * 6})
    db.add_objects("order", orders, key="id", time="at", entities=["buyer"])
    lines = pd.DataFrame({"id": range(36), "order": [*range(12)] * 3, "price": np.arange(36.0)})
    db.add_objects("line", lines[["id", "price"]], key="id")
    db.add_links("of", lines[["id", "order"]], source={"line": "id"}, target={"order": "order"})
    found = db.features("buyer", cutoff=20, include="price")
    assert found.loc["a", "mean(order_buyer.sum(of.price))"] == 51


def test_to_one_links_are_free_and_get_a_short_menu(movies):
    names = movies.feature_names("person", include="studio")
    assert "mean(acted_in.mean(made.founded))" in names
    assert "skew(acted_in.mean(made.founded))" not in names
    assert "skew(acted_in.mean(made.founded))" in movies.feature_names("person", depth=2, include="studio")
    assert not reading(movies.feature_names("movie"), "made.mean(made")


def test_from_a_loan_each_depth_reaches_further(db, data):
    db.load(data / "pkdd99" / "loans.toml")
    found = [set(db.feature_names("loan", label="loan.bad", depth=depth)) for depth in range(5)]
    assert all(near < far for near, far in pairwise(found))
    assert "mean(loan_account.min(trans_account.balance))" in found[1]
    assert reading(found[1], "disp_client.birth_number")
    assert reading(found[1], "card_disp.type")


@pytest.mark.parametrize("cutoff", [None, 4])
def test_on_any_shape_of_links_every_name_is_a_feature(cutoff):
    with World.random(0, ("acted",)).database() as db:
        options = {"cutoff": cutoff, "include": "c", "exclude": ["cites", "led"], "max_features": 150}
        names = db.feature_names("person", depth=2, **options)
        assert reading(names, "n_unique(made@c)")
        assert db.feature_names("person", names, cutoff=cutoff) == names
