import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score

import relsql
from relsql.learn import HubKFold


def folds_of(splitter, keys):
    folds = np.full(len(keys), -1)
    for fold, (train, test) in enumerate(splitter.split(keys)):
        assert sorted([*train, *test]) == list(range(len(keys))) and (folds[test] == -1).all()
        folds[test] = fold
    assert folds.min() == 0
    return pd.Series(folds, keys)


def test_objects_joined_through_any_hubs_stay_together(db, caplog):
    frame = pd.DataFrame({"id": range(24), "pair": np.arange(24) // 2, "branch": np.arange(24) // 4 + 0.5})
    db.add_objects("loan", frame[["id", "branch"]], key="id")
    db.add_links("owes", frame[["id", "pair"]], source={"loan": "id"}, target={"client": "pair"})
    db.add_links("backs", pd.DataFrame({"a": [3], "b": [4]}), source={"loan": "a"}, target={"loan": "b"})
    splitter = HubKFold(db, "loan", 3, hubs="branch")
    folds = folds_of(splitter, [*range(24), 0])
    assert folds.groupby(np.maximum(folds.index // 4, 1)).nunique().max() == 1
    assert folds[:24].value_counts().tolist() == [8, 8, 8]
    assert splitter.report_["kept_whole"].all() and not splitter.report_["shared"].any() and not caplog.text


def test_when_links_join_everything_it_keeps_the_worst_path_whole_and_says_so(movies, caplog):
    keys = movies.labels("movie.receipts").index
    splitter = HubKFold(movies, "movie")
    folds = folds_of(splitter, keys)
    made = movies.sql(
        "SELECT __source AS s, __key AS k FROM links_made JOIN objects_movie m ON m.__id = __target"
    )
    assert folds.groupby(made.set_index("k")["s"]).nunique().max() == 1
    report = splitter.report_.set_index("path")
    assert report["kept_whole"].to_dict() == {
        "acted_in": False,
        "directed": False,
        "made": True,
        "produced": False,
    }
    assert (
        "keep only made whole" in caplog.text
        and f"{report['shared']['directed']:.0%} through directed" in caplog.text
    )
    assert folds_of(splitter, keys[::-1]).sort_index().equals(folds.sort_index())


def test_one_component_is_cut_where_few_links_cross(db, caplog):
    rng = np.random.default_rng(0)
    paper = rng.permutation(200)
    source = rng.integers(200, size=1500)
    target = source // 100 * 100 + rng.integers(100, size=1500)
    links = pd.DataFrame({"a": paper[[*source, 0]], "b": paper[[*target, 199]]})
    db.add_links("cites", links, source={"paper": "a"}, target={"paper": "b"})
    folds = folds_of(HubKFold(db, "paper", 2), paper)
    assert folds[:100].nunique() == folds[100:].nunique() == 1
    assert "cut it where few links cross" in caplog.text


def test_it_splits_a_frame_of_features(movies_file, movies):
    X, y = movies.features("movie", ["runtime"]), movies.labels("movie.receipts")
    scores = cross_val_score(
        LogisticRegression(), X, y, cv=HubKFold(movies_file, "movie", 3, paths="made"), scoring="roc_auc"
    )
    assert len(scores) == 3 and scores.mean() > 0.53


def test_too_few_objects_and_unknown_keys_are_refused(movies):
    with pytest.raises(relsql.DataError, match="2 objects cannot be split into 5"):
        list(HubKFold(movies, "movie").split([1, 2]))
    with pytest.raises(relsql.DataError, match="No movie has the key 'x'"):
        list(HubKFold(movies, "movie").split(["x"]))
