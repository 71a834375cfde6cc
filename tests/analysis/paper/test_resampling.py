from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats

import relsql
from relsql import synthetic
from relsql.report.dependence import fair_share
from relsql.stats.resampling import equivalence_classes, hub_copies, link_pseudosample, weighted_scores
from tests.analysis.paper.conftest import HITS, LINKS, SIZES


def signed(feature, label):
    """n r^2 with the sign of r, where the feature is known."""
    pairs = [(f, y) for f, y in zip(feature, label, strict=True) if not pd.isna(f)]
    if min(len(set(column)) for column in zip(*pairs, strict=True)) < 2:
        return np.nan
    r = np.corrcoef(np.array(pairs, float).T)[0, 1]
    return len(pairs) * r * abs(r)


@pytest.mark.parametrize("n_classes", [2, 4, None])
def test_a_weight_counts_as_so_many_copies(n_classes):
    rng = np.random.default_rng(0)
    y = rng.integers(n_classes, size=60) if n_classes else rng.normal(size=60)
    feature, weights = rng.choice([0, 1, np.nan], 60), rng.poisson(1, (5, 60))
    for found, copies in zip(weighted_scores(weights, feature[:, None], y, n_classes), weights, strict=True):
        copies = copies * ~np.isnan(feature)
        f, labels = np.repeat(feature, copies), np.repeat(y, copies)
        table = stats.contingency.crosstab(f, labels).count
        expected = stats.chi2_contingency(table, correction=False)[0] if n_classes == 4 else signed(f, labels)
        assert found == pytest.approx(expected)


def test_objects_are_copied_with_their_hub_a_poisson_number_of_times():
    incidence = sparse.csr_array([[1, 0], [1, 0], [0, 1], [1, 1], [0, 0], [0, 0]])
    copies = hub_copies(incidence, 20_000, np.random.default_rng(0))
    assert (copies[:, 0] == copies[:, 1]).all()
    for each in copies.T:
        assert np.bincount(each)[:4] / 20_000 == pytest.approx(stats.poisson.pmf(range(4), 1), abs=0.014)
    together = np.corrcoef(copies.T)
    assert together[0, 3] > 0.5
    assert [together[0, 2], together[4, 5]] == pytest.approx([0, 0], abs=0.03)


def test_no_degree_in_a_link_pseudosample_passes_the_greatest_and_no_version_is_spare():
    rng = np.random.default_rng(0)
    ends = np.arange(200), rng.integers(40, size=200)
    drawn, *versions = link_pseudosample(ends, rng)
    assert len(drawn) == 200
    for end, version in zip(ends, versions, strict=True):
        greatest, degrees = (
            np.bincount(end).max(),
            pd.Series(1, [end[drawn], version]).groupby(level=[0, 1]).sum(),
        )
        assert degrees.max() <= greatest
        assert (degrees.groupby(level=0).size() == np.ceil(degrees.groupby(level=0).sum() / greatest)).all()


def test_features_share_a_class_until_a_member_clearly_beats_one():
    scores = np.array([1.0, 10, 9, 4, 3.5])
    draws = scores + np.random.default_rng(0).normal(size=(2000, 5)) * [0.1, 20, 1, 1, 1]
    assert equivalence_classes(scores, draws).tolist() == [3, 1, 1, 2, 2]


@pytest.mark.parametrize("feature", ["mean(made.size)", "mean(made@fee)", "runtime"])
def test_the_link_bootstrap_agrees_with_drawing_rows(small, feature):
    rows = LINKS.assign(size=LINKS["studio"].map(SIZES), hit=HITS[:12])
    values, labels = {
        "mean(made.size)": (rows["size"], rows["hit"]),
        "mean(made@fee)": (rows["fee"], rows["hit"]),
        "runtime": (np.arange(13) % 5, HITS),
    }[feature]
    values, labels = np.array(values, float), np.array(labels)
    drawn = np.random.default_rng(1).integers(len(values), size=(3000, len(values)))
    expected = np.array([signed(values[each], labels[each]) for each in drawn])
    row = small.bootstrap("movie.hit", feature, method="links", samples=3000, confidence=0.5).iloc[0]
    assert row["score"] == pytest.approx(signed(values, labels))
    assert row["variance"] == pytest.approx(np.nanvar(expected), rel=0.2)
    assert np.nanquantile(expected, 0.2) <= row["score_low"] <= np.nanquantile(expected, 0.3)
    assert np.nanquantile(expected, 0.7) <= row["score_high"] <= np.nanquantile(expected, 0.8)


def test_the_link_bootstrap_follows_a_link_within_one_type(db):
    rng = np.random.default_rng(0)
    size = rng.normal(size=300)
    db.add_objects(
        "paper", pd.DataFrame({"id": range(300), "size": size, "y": np.roll(size, -1) > 0}), key="id"
    )
    db.add_links(
        "cites",
        pd.DataFrame({"a": range(299), "b": range(1, 300)}),
        source={"paper": "a"},
        target={"paper": "b"},
    )
    found = db.bootstrap(
        "paper.y", ["mean(cites:out.size)", "mean(cites:in.size)"], method="links", samples=100
    )
    assert found["score"].between(found["score_low"], found["score_high"]).all()
    assert found["score_low"][0] > 100 > 30 > found["score_high"][1]
    with pytest.raises(relsql.UsageError, match="twice"):
        db.bootstrap("paper.y", "mean(cites.mean(cites.size))", method="links")


def coverage(db, hub_type, link, count, **options):
    """The share of random attributes whose interval holds the true score, 0."""
    keys = db.sql("SELECT key FROM objects WHERE type = ? ORDER BY key", [hub_type])
    noise = pd.DataFrame(np.random.default_rng(0).random((len(keys), count)) < 0.5).add_prefix("noise")
    db.add_attributes(hub_type, keys.join(noise), key="key", replace=True)
    found = db.bootstrap(
        "movie.receipts", [f"share({link}.{name})" for name in noise], samples=200, **options
    )
    return ((found["score_low"] <= 0) & (found["score_high"] >= 0)).mean()


def test_whole_hubs_cover_the_truth_and_single_links_do_not(db):
    synthetic.load_movies(db)
    assert coverage(db, "studio", "made", 300) >= 0.9
    assert coverage(db, "studio", "made", 40, method="links") < 0.6


def test_columns_from_elsewhere_get_the_interval_of_the_same_feature(movies):
    names = ["runtime", "mean(made.founded) > 1950"]
    by_name = movies.bootstrap("movie.receipts", names, samples=50)
    from_frame = movies.bootstrap("movie.receipts", movies.features("movie", names), samples=50)
    pd.testing.assert_frame_equal(by_name, from_frame, rtol=1e-4)
    assert by_name["resampled"][1] == "made"


def test_hub_pseudosamples_keep_autocorrelation_and_link_ones_inflate_it(db):
    frame = synthetic.linked_data(0.75, 0.05)
    db.add_objects("x", frame[["x_key", "label"]], key="x_key")
    db.add_objects("y", frame[["y_key", "attribute"]].drop_duplicates(), key="y_key")
    db.add_links("to", frame[["x_key", "y_key"]], source={"x": "x_key"}, target={"y": "y_key"})
    hubs, links = (
        db.check_pseudosamples("x.label", method=m, samples=8).set_index("quantity")
        for m in ("hubs", "links")
    )
    assert hubs.loc["autocorrelation", "original"] == pytest.approx(db.autocorrelation("x.label", "to"))
    assert hubs.loc["linkage_linked", ["original", "low", "high"]].tolist() == pytest.approx([0.75] * 3)
    shares = hubs.index.str.startswith("share") | (hubs.index == "autocorrelation")
    assert shares.sum() == 3
    assert hubs["mean"][shares].tolist() == pytest.approx(hubs["original"][shares].tolist(), abs=0.04)
    assert links.loc["autocorrelation", "mean"] > 0.2


def test_permuting_an_attribute_agrees_with_every_way_to_deal_it(small):
    def score(sizes):
        return signed(LINKS["studio"].map(dict(zip("abcd", sizes, strict=True))), HITS[:12])

    exact = np.abs([score(sizes) for sizes in permutations([9, 1, 6, 2])])
    row = small.attribute_permutation("movie.hit", "mean(made.size)", permutations=600).iloc[0]
    assert (row["n_known"], row["score"]) == (11, pytest.approx(exact[0]))
    assert row["p_value"] == pytest.approx(np.mean(exact >= exact[0] - 1e-9), abs=0.035)
    assert row["null_95"] <= exact.max() + 1e-9


def test_a_links_attribute_is_permuted_among_the_links(small):
    rng = np.random.default_rng(0)
    null = np.abs([signed(rng.permutation(LINKS["fee"]), HITS[:12]) for _ in range(3000)])
    row = small.attribute_permutation(
        "movie.hit", "sum(made@fee)", permutations=400, where="key <> '12'"
    ).iloc[0]
    assert row["p_value"] == pytest.approx(np.mean(null >= abs(row["score"]) - 1e-9), abs=0.1)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda db: db.attribute_permutation("movie.receipts", "count(made)"), "no attribute"),
        (lambda db: db.bootstrap("movie.receipts", "genre"), "is a category"),
        (lambda db: db.bootstrap("movie.receipts", "opening_weekend"), "source of the label"),
        (lambda db: db.bootstrap("movie.receipts", "runtime", method="link"), "Did you mean 'links'"),
        (lambda db: db.local_search("movie.receipts", dept=1), "Did you mean 'depth'"),
        (lambda db: db.split_scores("movie.receipts", by="acted_in"), "one hub to an object"),
    ],
)
def test_a_wrong_call_says_why(movies, call, message):
    with pytest.raises(relsql.UsageError, match=message):
        call(movies)


def test_a_hub_that_every_object_shares_changes_no_interval(small):
    before = small.bootstrap("movie.hit", "runtime", samples=2000).iloc[0]
    everything = pd.DataFrame({"movie": range(13), "world": "earth"})
    small.add_links("set_on", everything, source={"movie": "movie"}, target={"world": "world"})
    pd.testing.assert_series_equal(small.bootstrap("movie.hit", "runtime", samples=2000).iloc[0], before)
    assert fair_share(small.selection_bias("movie.hit", adjusted=False)) == 1 / 2
