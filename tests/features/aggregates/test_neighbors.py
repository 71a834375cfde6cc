"""What is hidden, and how neighbours' labels are read."""

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.model_selection import KFold, cross_val_score

import relsql


def test_no_enumerated_feature_reads_what_is_hidden(shop):
    def reading(words, **options):
        names = shop.feature_names("customer", depth=2, **options)
        return {word for word in words for name in names if word in name}

    assert reading(["spent", "big", "tax", "age", "old"]) == {"age", "old"}
    assert reading(["spent", "big", "tax", "age", "old"], label="customer.old") == set()
    assert reading(["spent", "big", "tax"], allow="customer.spent") == {"spent", "big", "tax"}
    assert reading(["spent", "big", "tax"], label="customer.big", neighbor_labels="true") == {"big"}


@pytest.mark.parametrize(
    ("options", "problem"),
    [
        ({"features": "spent"}, r"is an outcome.*allow=\['customer.spent'\]"),
        ({"features": "missing(tax)"}, "is derived from an outcome"),
        ({"features": "sum(bought.count(bought[big]))"}, "is derived from an outcome"),
        ({"include": "spent"}, "is an outcome"),
        ({"features": "max(bought.max(bought.age))", "label": "customer.old"}, "neighbor_labels=True"),
        (
            {"features": "old", "label": "customer.age > 3", "neighbor_labels": "true"},
            "own value of it is never",
        ),
        (
            {"features": "label", "label": "customer.key = 'a'", "neighbor_labels": "true"},
            "own value of it is never",
        ),
        ({"label": "customer.big", "allow": "spent"}, "gives the label away"),
        ({"label": "customer.big", "neighbor_labels": True}, "Say whose labels may be read"),
        ({"neighbor_labels": True}, "say what the label is"),
        ({"label": "product.price"}, "is about product, not customer"),
        ({"label": "customer.big", "neighbor_labels": True, "folds": 1}, "from 2 to 20"),
        (
            {"label": "customer.big", "neighbor_labels": True, "cutoff": "2021-01-01", "depth": 2},
            "nothing says when customer.spent became known",
        ),
    ],
)
def test_asking_for_what_is_hidden_is_refused_with_the_way_to_get_it(shop, options, problem):
    with pytest.raises(relsql.UsageError, match=problem):
        shop.features("customer", **options)


def one_director(db, hit, **options):
    """Movies that one person both directed and produced. Movie i has the weight 2^i if it is labelled."""
    n = len(hit)
    frame = pd.DataFrame({"id": range(n), "hit": hit, "weight": 2.0 ** np.arange(n), "t": range(n)})
    db.add_objects("movie", frame.assign(told=frame["t"] + 2), key="id", **options)
    for link in ("directed", "produced"):
        db.add_links(link, frame[["id"]].assign(p="p"), source={"person": "p"}, target={"movie": "id"})
    return db


def labels_read(db, link, neighbor_labels=True, **options):
    """A matrix that says, for each movie, whose labels it reads."""
    n = db.catalog.object_types["movie"].n_objects
    name = f"sum(directed.sum({link}[missing(hit) = false].weight))"
    sums = db.features(
        "movie", name, keys=range(n), label="movie.hit", neighbor_labels=neighbor_labels, **options
    )[name].to_numpy(int)
    return (sums[:, None] >> np.arange(n)) & 1 == 1


@pytest.mark.parametrize("link", ["directed", "produced"])
def test_a_row_reads_exactly_the_labels_of_the_other_folds(db, link):
    one_director(db, [True, False] * 15 + [None])
    read = labels_read(db, link, "true", folds=3)
    folds, fold = np.unique(~read[:30, :30], axis=0, return_inverse=True)
    assert len(folds) == 3
    np.testing.assert_array_equal(read[:30, :30], fold[:, None] != fold)
    assert read[30].tolist() == [True] * 30 + [False]
    assert (labels_read(db, link, "true", folds=3, rng=1) != read).any()


def test_timed_rows_read_the_labels_known_by_then_and_never_their_own(db):
    one_director(db, [True, False] * 10, time="t", known_at={"hit": "told"})
    np.testing.assert_array_equal(labels_read(db, "produced"), np.tri(20, k=-3, dtype=bool))
    late = labels_read(db, "produced", cutoff=100)
    assert not late.diagonal().any() and (late == late.T).all() and 0.6 < late.mean() < 0.85


def auc(features, labels):
    model = HistGradientBoostingClassifier(max_iter=40, max_bins=64)
    folds = KFold(4, shuffle=True, random_state=0)
    return cross_val_score(model, features, labels, cv=folds, scoring="roc_auc").mean()


def test_on_real_data_a_noise_label_stays_noise_and_the_real_one_is_learned(data, db):
    db.load(data / "boxoffice" / "movies.toml")
    keys = db.labels("movie.receipts").index
    db.add_attributes(
        "movie", pd.DataFrame({"k": keys, "noise": np.random.default_rng(0).random(len(keys)) < 0.5}), key="k"
    )
    scores = {}
    for name in ("noise", "receipts"):
        label = f"movie.{name}"
        features = db.features("movie", depth=2, label=label, neighbor_labels="true", include=name)
        assert f"mean(directed.share(produced.{name}))" in features
        scores[name] = auc(features, db.labels(label))
    # The standard error of an AUC on these 1,648 movies is .014.
    assert 0.45 < scores["noise"] < 0.55 and scores["receipts"] > 0.85
