"""Dependence that is no link, track records, and the power that is left.

All data but the loans is synthetic.
"""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats

from benchmarks.scenarios.sources import BUILDS
from relsql.analysis.ranking import search
from relsql.analysis.ranking.records import past_means
from relsql.errors import UsageError


def add_table(db, time=None, **columns):
    frame = pd.DataFrame(columns)
    db.add_objects("row", frame.assign(id=range(len(frame))), key="id", time=time)


def add_hubs(db, hubs, name="in_hub", target="hub"):
    pairs = pd.DataFrame({"row": range(len(hubs)), "hub": hubs})
    db.add_links(name, pairs, source={"row": "row"}, target={target: "hub"})


def holding(result):
    return set(result["attribute"][result["verdict"] == "holds"])


@pytest.mark.parametrize(
    "name",
    [
        "undeclared date",
        "season",
        "hour",
        "panel",
        "id with no table",
        "space",
        "skewed given",
        "as of a large hub",
    ],
)
def test_noise_that_shares_the_labels_structure_does_not_hold(db, name):
    options = BUILDS[name](np.random.default_rng(0), db, 25) or {}
    noise = db.rank("row.y", **options).query("attribute.str.startswith('noise')")
    assert (noise["p_naive"] < 0.05).mean() > 0.25
    assert not holding(noise)
    assert (noise["p_value"] < 0.05).sum() <= stats.binom.isf(0.002, 25, 0.05)


def test_a_source_is_diagnosed_stays_testable_and_can_be_switched_off(db):
    BUILDS["plain column"](np.random.default_rng(1), db, 20)
    [row] = db.diagnose("row.y").itertuples()
    assert (row.path, row.kind) == ("company", "column")
    assert row.variance_share == pytest.approx(0.25, abs=0.1)
    assert row.effective_n < 400
    assert holding(db.rank("row.y")) == holding(
        db.rank("row.y", features=db.features("row"), include="company")
    )
    assert holding(db.rank("row.y")) == {"company"}
    assert len(holding(db.rank("row.y", ignore="company"))) > 3
    with pytest.raises(UsageError, match="Did you mean 'company'"):
        db.rank("row.y", ignore="compny")


def test_what_explains_twenty_hubs_holds_and_is_not_shrunk_away(db):
    rng = np.random.default_rng(0)
    hub, size = np.arange(600) % 20, rng.normal(size=20)
    add_table(db, y=size[hub] + 0.3 * rng.normal(size=600))
    hubs = pd.DataFrame(rng.normal(size=(20, 10))).add_prefix("noise").assign(id=range(20), size=size)
    db.add_objects("hub", hubs, key="id")
    add_hubs(db, hub)
    result = db.rank("row.y")
    assert holding(result) == {"size"}
    assert result["effect_shrunk"][0] > 0.8 * result["effect"][0]


def test_a_link_to_five_hubs_leaves_rare_features_their_guard(db):
    rng = np.random.default_rng(0)
    region, rare = np.arange(3000) % 5, np.zeros((3000, 300), bool)
    for number, column in enumerate(rare.T):
        column[5 * rng.choice(600, 10, replace=False) + number % 5] = True
    add_table(db, y=rng.random(3000) < 0.02)
    add_hubs(db, region)
    result = db.rank("row.y", features=pd.DataFrame(rare))
    assert result["p_naive"].min() < 1e-10
    assert not holding(result)


def test_a_family_whose_hubs_are_too_many_to_model_never_holds(db, monkeypatch):
    rng = np.random.default_rng(0)
    db.add_objects("guild", pd.DataFrame({"id": range(200), "fee": (fee := rng.normal(size=200))}), key="id")
    members = pd.DataFrame({"hub": np.arange(600) // 2, "guild": rng.integers(200, size=600)})
    add_table(db, y=fee[members["guild"]].reshape(300, 2).sum(axis=1) + rng.normal(size=300))
    add_hubs(db, range(300))
    db.add_links("member", members, source={"hub": "hub"}, target={"guild": "guild"})
    assert "fee" in holding(db.rank("row.y", depth=2))
    monkeypatch.setattr(search, "_MAX_HUB_WALKS", 10)
    assert db.rank("row.y", depth=2).set_index("attribute")["verdict"]["fee"] == "unmodelled"


@pytest.mark.parametrize("inclusive", [False, True])
def test_a_track_record_reads_only_what_was_known(inclusive):
    rng = np.random.default_rng(0)
    hubs, y, times = rng.random((40, 5)) < 0.3, rng.normal(size=40), rng.integers(8, size=40)
    known = times + rng.integers(1, 3, size=40)
    means, counts = past_means(sparse.csr_array(hubs), y, times, known, inclusive)
    for row in range(40):
        seen = [y[each & (known < times[row] + inclusive)] for each in hubs.T[hubs[row]]]
        expected = np.mean([each.mean() for each in seen if len(each)] or [np.nan])
        assert (means[row], counts[row]) == pytest.approx((expected, sum(map(len, seen))), nan_ok=True)


def test_the_track_record_of_a_hub_that_matters_holds_and_can_be_built(db):
    rng = np.random.default_rng(0)
    at, (director, agent) = rng.integers(100, size=800), rng.integers(80, size=(2, 800))
    add_table(
        db, "at", at=at, closed=at + 3, y=at / 50 + rng.normal(size=80)[director] + rng.normal(size=800)
    )
    add_hubs(db, director, "directed", "director")
    add_hubs(db, agent, "sold", "agent")
    assert "(track record)" not in set(db.rank("row.y")["attribute"])
    db.declare("row", known_at={"y": "closed"})
    records = db.rank("row.y").query("attribute == '(track record)'").set_index("path")
    assert (records["verdict"] == "holds").to_dict() == {"directed": True, "sold": False}
    built = (
        db.features("row", records["input"]["directed"], label="row.y", neighbor_labels=True)
        .iloc[:, 0]
        .dropna()
    )
    r = stats.pearsonr(built, db.labels("row.y")[built.index]).statistic
    assert records["chi_square"]["directed"] == pytest.approx(len(built) * r**2, rel=1e-3)


def test_a_forecast_finds_the_past_of_its_label_and_no_noise_that_follows_it(db):
    rng = np.random.default_rng(0)
    pace = rng.gamma(1, 1, (150, 1)) * rng.gamma(1, 1, (150, 4)).repeat(3, axis=1)
    buyer, month = np.divmod(np.repeat(np.arange(pace.size), rng.poisson(pace).ravel()), 12)
    sales = pd.DataFrame({"buyer": buyer, "shop": 0, "at": month + rng.random(len(month))})
    sales[["noise0", "noise1", "noise2"]] = rng.normal(10, 1, (len(sales), 3))
    db.add_links("bought", sales, source={"buyer": "buyer"}, target={"shop": "shop"}, time="at")
    result = db.rank(db.task("buyer.count(bought[next 1]) = 0", at=range(3, 11)))
    assert "(count)" in holding(result) <= {"(count)", "(timing)"}
    assert result.attrs["label_description"] == "no shops (bought) in the next 1"


def test_a_second_account_holder_holds(db, data):
    db.load(data / "pkdd99" / "loans.toml")
    result = db.rank("loan.bad", depth=2, exclude=["order", "trans"]).set_index(["path", "attribute"])
    row = result.loc["loan_account|account|disp_account", "(count)"]
    assert row[["verdict", "n_true", "mean_if_true", "n_false"]].tolist() == ["holds", 145, 0, 537]
