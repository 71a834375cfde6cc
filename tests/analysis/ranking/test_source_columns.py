"""Times, places and groups are found however their columns are named and typed. All data is synthetic."""

import numpy as np
import pandas as pd
import pytest

N = 400
RNG = np.random.default_rng(0)
DAY, GROUP = RNG.integers(800, size=N), RNG.integers(30, size=N)
DATES = pd.Series(pd.Timestamp("2020-01-01") + pd.to_timedelta(DAY, "D"))
GAPS = np.arange(N) % 20 == 0
Y = DAY / 200 + RNG.normal(size=30)[GROUP] + RNG.normal(size=N)


def add_rows(db, y=Y, **columns):
    db.add_objects("row", pd.DataFrame(columns).assign(id=range(N), y=y), key="id")


def kinds(db):
    found = db.diagnose("row.y", trials=20)
    return dict(found[found["kind"].isin(["time", "column", "place"])][["path", "kind"]].to_numpy())


def test_times_are_found_in_any_usual_form(db):
    times = {
        "written": DATES.astype(str).mask(GAPS, ""),
        "billed": DATES.dt.strftime("%Y-%m"),
        "ReleaseYear": DATES.dt.year.mask(GAPS),
        "yr": DATES.dt.year,
        "created_at": 1_577_836_800 + 86_400 * DAY,
        "WEEK": DAY // 7,
    }
    others = {"pay_per_year": DAY * 100, "lap_time": DAY / 7, "years_employed": DAY // 50}
    add_rows(db, **times, **others, league=[f"{1990 + each}-{91 + each}" for each in GROUP % 9])
    assert kinds(db) == dict.fromkeys(times, "time") | {"league": "column"}


def test_a_date_and_its_parts_do_not_explain_each_other_away(db):
    hour = np.arange(N) % 24
    add_rows(db, Y + hour / 6, at=DATES + pd.to_timedelta(hour, "h"), shipped=DATES, hour=hour)
    assert set(db.rank("row.y")["verdict"]) == {"holds"}


@pytest.mark.parametrize("name", ["userid", "ID_USER", "store_nbr", "store"])
def test_a_code_groups_the_rows_and_a_quantity_does_not(db, name):
    codes = pd.Series(GROUP).mask(GAPS)
    add_rows(db, **{name: codes}, floors=codes * 7 % 31, age=DAY // 20, citric_acid=DAY // 30 / 10)
    assert kinds(db) == {name: "column"}


def test_rows_take_their_place_from_their_hub(db):
    rng = np.random.default_rng(0)
    place, shop = rng.random((100, 2)), np.arange(N) % 100
    waves = np.sin(place @ rng.normal(size=(2, 20)) * 4 + rng.random(20) * 7)
    shops = pd.DataFrame(waves + rng.normal(size=waves.shape) / 2).add_prefix("noise")
    db.add_objects("shop", shops.assign(id=range(100), geolat=place[:, 0], geolng=place[:, 1]), key="id")
    add_rows(db, (4 * place[:, 0] + np.sin(6 * place[:, 1]))[shop] + rng.normal(size=N))
    db.add_links(
        "at", pd.DataFrame({"row": range(N), "s": shop}), source={"row": "row"}, target={"shop": "s"}
    )

    def holding(**options):
        result = db.rank("row.y", **options)
        return set(result["attribute"][result["verdict"] == "holds"])

    assert len(holding(ignore="place")) > 4
    assert "geolat" in holding() <= {"geolat", "geolng"}
