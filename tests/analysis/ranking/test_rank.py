import numpy as np
import pandas as pd
import pytest
from scipy import stats

import relsql
from relsql import synthetic
from relsql.analysis.ranking.members import members
from relsql.errors import DataError, UsageError
from relsql.stats.mixed import solver

LABEL = "movie.receipts"


def row_of(result, path, attribute):
    return result.set_index(["path", "attribute"]).loc[path, attribute]


def add_table(db, **columns):
    frame = pd.DataFrame(columns)
    db.add_objects("row", frame.assign(id=range(len(frame))), key="id")


def add_hubs(db, hubs, name="in_hub"):
    pairs = pd.DataFrame({"row": range(len(hubs)), "hub": hubs})
    db.add_links(name, pairs, source={"row": "row"}, target={"hub": "hub"})


@pytest.fixture(scope="module")
def deep(movies_file):
    with relsql.connect(movies_file, read_only=True) as db:
        return db.rank(LABEL, depth=2, exclude=["produced", "acted_in"])


def test_the_planted_signals_come_first_and_chi_square_prefers_noise(movies):
    honest, naive = movies.rank(LABEL), movies.rank(LABEL, method="chi_square")
    holding = honest[honest["verdict"] == "holds"]
    assert set(zip(holding["path"], holding["attribute"], strict=True)) == {
        ("self", "runtime"),
        ("directed", "awards"),
    }
    assert holding.index.tolist() == [0, 1]
    assert (holding["effect_low"] > 0).all()
    assert naive["path"][0] == "made"
    assert naive["chi_square"].dropna().is_monotonic_decreasing
    assert row_of(naive, "made", "location")["verdict"] == "shared_hubs"
    families = [each.set_index(["path", "attribute"])["p_value"].sort_index() for each in (honest, naive)]
    pd.testing.assert_series_equal(*families)


def test_the_result_is_consistent(deep):
    assert not deep.duplicated(["path", "attribute"]).any()
    assert not {"receipts", "opening_weekend"} & set(deep["attribute"])
    assert deep["p_value"].is_monotonic_increasing
    assert (deep["p_adjusted"] >= deep["p_value"]).all()
    tested = deep.dropna(subset="z")
    np.testing.assert_allclose(
        (tested["effect_high"] - tested["effect"]) * tested["z"], 1.96 * tested["effect"], 1e-3
    )
    assert (tested["effect_shrunk"].abs() <= tested["effect"].abs()).all()
    assert row_of(deep, "made|studio|made", "runtime")["n_hubs"] == 128
    assert (
        row_of(deep, "made", "founded")["effective_n"]
        < 1383 / 4
        < 1200
        < row_of(deep, "self", "runtime")["effective_n"]
    )
    assert (deep.attrs["label"], deep.attrs["label_type"]) == (LABEL, "binary")


def test_each_printed_feature_parses_back_to_its_chi_square(movies, deep):
    rows = deep.dropna(subset="chi_square")
    features, label = movies.features("movie", rows["feature"].tolist()), movies.labels(LABEL)
    for row in rows.itertuples():
        column = features[row.feature].dropna().astype(float)
        r = stats.pearsonr(column, label[column.index].astype(float)).statistic
        assert (row.n_known, row.chi_square) == pytest.approx(
            (len(column), len(column) * r**2), rel=2e-3, abs=1e-4
        )
        assert row.binary == (column.nunique() == 2)


def test_one_seed_gives_one_result_whatever_the_order_of_rows():
    results = []
    for seed in (0, 1):
        tables = {k: v.sample(frac=1, random_state=seed) for k, v in synthetic.movies(300).items()}
        with relsql.connect(threads=1 + seed) as db:
            db.add_objects("movie", tables["movies"], key="movie_id")
            db.add_objects("person", tables["people"], key="person_id")
            db.add_links(
                "cast", tables["acted_in"], source={"person": "person_id"}, target={"movie": "movie_id"}
            )
            results.append(db.rank("movie.opening_weekend", depth=2))
    pd.testing.assert_frame_equal(*results, rtol=1e-3)


def test_given_removes_a_confounder_that_acts_through_a_curve(db):
    rng = np.random.default_rng(0)
    cause, kind = rng.normal(size=1500), rng.choice(list("abc"), 1500)
    shift = (cause > 0) + (kind == "a").astype(int)
    add_table(db, cause=cause, kind=kind, echo=shift + rng.normal(size=1500), y=shift + rng.normal(size=1500))
    assert row_of(db.rank("row.y"), "self", "echo")["verdict"] == "holds"
    [row] = db.rank("row.y", given=["cause", "kind"]).itertuples()
    assert (row.attribute, row.verdict) == ("echo", "explained")


def test_thresholds_values_and_missingness_are_searched(db):
    rng = np.random.default_rng(1)
    size, colour, absent = (
        rng.uniform(0, 100, 3000),
        rng.choice(["it's", "b", "c"], 3000),
        rng.random(3000) < 0.3,
    )
    y = 2 * (size > 90) + (colour == "it's") + absent + rng.normal(size=3000)
    add_table(db, size=size, colour=colour, gap=np.where(absent, np.nan, rng.random(3000)), flat=1, y=y)
    result = db.rank("row.y").set_index("attribute")
    assert result["feature"].to_dict() == {
        "size": "size > 90",
        "colour": "colour = 'it''s'",
        "gap": "gap",
        "missing(gap)": "missing(gap)",
        "flat": "flat",
    }
    assert result.loc["flat", ["verdict", "p_value"]].tolist() == ["untestable", 1]


def test_a_numeric_label_counts_by_its_order_alone(movies):
    raw, logged = (
        movies.rank(label, include="runtime")
        for label in ("movie.opening_weekend", "ln(movie.opening_weekend)")
    )
    assert raw["p_value"][0] == pytest.approx(logged["p_value"][0])
    assert raw.attrs["label_type"] == "numeric"


def test_a_feature_of_one_class_among_many_is_found(db, caplog):
    rng = np.random.default_rng(2)
    y = np.append(rng.choice(list("abcd"), 800), ["lone"])
    add_table(db, y=y, mark=(y == "c") + rng.normal(size=801), noise=rng.normal(size=801))
    result = db.rank("row.y")
    assert result["verdict"].eq("holds").tolist() == [True, False]
    assert result["label_class"][0] == "c"
    assert "the 4 largest" in caplog.text


def test_a_count_holds_and_the_sums_that_follow_it_do_not(db):
    rng = np.random.default_rng(3)
    sizes = rng.integers(1, 9, 800)
    add_table(db, y=sizes / 3 + rng.normal(size=800))
    db.add_objects(
        "part", pd.DataFrame({"id": range(sizes.sum()), "mass": rng.normal(9, 1, sizes.sum())}), key="id"
    )
    pairs = pd.DataFrame({"row": np.repeat(range(800), sizes), "part": range(sizes.sum())})
    db.add_links("has", pairs, source={"row": "row"}, target={"part": "part"})
    naive = db.rank("row.y", method="chi_square")
    assert dict(zip(naive["feature"], naive["verdict"], strict=True)) == {
        "count(has)": "holds",
        "sum(has.mass)": "explained",
    }
    outside = db.rank("row.y", features=db.features("row", ["count(has)", "sum(has.mass)"]))
    assert outside["attribute"][outside["verdict"] == "holds"].tolist() == ["count(has)"]


def test_links_made_after_an_object_do_not_make_noise_look_real(db):
    """Both the label and `fame` draw later links, so among objects with equal links they look opposed."""
    rng = np.random.default_rng(4)
    y, fame = rng.random(1000) < 0.5, rng.integers(4, size=1000)
    db.add_objects(
        "row", pd.DataFrame({"id": range(1000), "at": 0, "y": y, "fame": fame}), key="id", time="at"
    )
    rows = np.repeat(range(1000), 3 * y + fame + rng.integers(2, size=1000))
    later = pd.DataFrame({"row": rows, "note": range(len(rows)), "at": 1})
    db.add_links("about", later, source={"note": "note"}, target={"row": "row"}, time="at")
    assert not db.rank("row.y")["verdict"].eq("holds").any()


def test_hubs_and_paths_add_to_the_default_ones(db):
    rng = np.random.default_rng(5)
    branch, hub = rng.integers(30, size=(2, 900))
    noise = {
        f"{name}_{i}": rng.normal(size=30)[by] for name, by in (("b", branch), ("h", hub)) for i in range(20)
    }
    add_table(
        db,
        branch=branch,
        y=rng.normal(size=30)[branch] + rng.normal(size=30)[hub] + rng.normal(size=900),
        **noise,
    )
    add_hubs(db, hub)
    assert db.rank("row.y", ignore="branch")["verdict"].eq("holds").sum() >= 5
    result = db.rank("row.y", hubs="branch", paths="self")
    assert result["attribute"][result["verdict"] == "holds"].tolist() == ["branch"]


def test_a_label_that_its_hubs_determine_is_ranked(db):
    rng = np.random.default_rng(6)
    hub, level = np.repeat(range(60), 15), rng.normal(size=60)
    add_table(
        db, y=level[hub] > 0, signal=(level + rng.normal(size=60) / 3)[hub], noise=rng.normal(size=60)[hub]
    )
    add_hubs(db, hub)
    add_hubs(db, hub, "again")
    result = db.rank("row.y")
    assert result["attribute"][result["verdict"] == "holds"].tolist() == ["signal"]


def test_where_narrows_the_objects_and_the_correction_can_be_chosen(movies):
    result = movies.rank(LABEL, where="genre = 'drama'", correction="benjamini_hochberg").dropna(subset="z")
    assert result.attrs["x_type"] == "movie"
    assert result["n_known"].max() == result.attrs["n_x"] < 400
    np.testing.assert_allclose(result["p_adjusted"], stats.false_discovery_control(result["p_value"]))


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"where": "receipts"}, DataError, "is constant"),
        ({"where": "key IN ('1', '2', '3', '4', '5', '6', '7', '8')"}, DataError, "Too few labelled objects"),
        ({"label": "movie.key = '7'"}, DataError, "second largest has 1"),
        ({"label": "movie.runtime > 100", "given": "runtime"}, UsageError, "source of the label"),
        ({"given": "runtim"}, UsageError, "Did you mean 'runtime'"),
        ({"include": "opening_weekend"}, UsageError, "source of the label"),
        ({"depth": 0, "exclude": "self"}, UsageError, "no feature of movie"),
        ({"method": "chi"}, UsageError, "Unknown method"),
        ({"correction": "none"}, UsageError, "Unknown correction"),
        ({"alpha": 5}, UsageError, "between 0 and 1"),
        ({"feature_paths": "made"}, UsageError, "Give both"),
    ],
)
def test_what_cannot_be_answered_is_an_error(movies, options, error, message):
    with pytest.raises(error, match=message):
        movies.rank(**{"label": LABEL, **options})


def test_a_label_that_given_determines_is_an_error(db):
    left, right = np.random.default_rng(0).integers(2, size=(2, 100))
    add_table(db, y=left != right, left=left, both=left & right, right=right, other=range(100))
    with pytest.raises(DataError, match="Nothing is left to explain"):
        db.rank("row.y", given=["left", "right", "both"])


def test_a_solver_that_does_not_converge_gives_no_number(movies, monkeypatch):
    monkeypatch.setattr(solver, "MAX_ITERATIONS", 2)
    with pytest.raises(DataError, match="did not converge"):
        movies.rank(LABEL)


def test_a_copy_of_the_label_is_named_as_one_however_few_hubs_prove_it(db):
    hubs = np.arange(120) % 4
    add_table(db, price=1.0 + hubs**2, key=0)
    add_hubs(db, hubs)
    db.add_attributes("hub", pd.DataFrame({"id": range(4), "list_price": 1.0 + np.arange(4) ** 2}), key="id")
    for result in (
        db.rank("row.price"),
        db.rank("row.price", features=db.features("row", "mean(in_hub.list_price)")),
    ):
        assert result.set_index("feature").loc["mean(in_hub.list_price)", "verdict"] == "restates_label"


def test_rounding_error_in_a_column_moves_no_threshold():
    spreads = np.sqrt(np.random.default_rng(0).integers(5, size=400) / 3)
    found = []
    for seed in range(3):
        noisy = spreads + 1e-13 * np.random.default_rng(seed).integers(-seed, seed + 1, size=400)
        found.append({each.name: each.values().tolist() for each in members("std", pd.Series(noisy))[1:]})
    assert found[0] == found[1] == found[2]
    assert list(found[0]) == ["std > 0.29", "std > 0.58", "std > 0.82", "std > 1.1"]
