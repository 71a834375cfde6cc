from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from relsql.analysis.ranking import family
from relsql.errors import DataError, UsageError

LABEL = "movie.receipts"
NAMES = ["runtime", "genre", "mean(made.founded)", "mean(directed.awards)"]


@pytest.fixture
def frame(movies):
    return movies.features("movie", NAMES)


def by_column(result):
    return result.set_index("attribute")["p_value"].sort_index()


def test_a_column_gets_the_p_value_of_its_family(movies, frame):
    inside = by_column(movies.rank(LABEL, include=["runtime", "genre", "founded"]))
    for paths in (None, {"mean(made.founded)": "made"}):
        outside = by_column(movies.rank(LABEL, features=frame, feature_paths=paths))
        np.testing.assert_allclose(outside[NAMES[:3]], inside[["runtime", "genre", "founded"]], rtol=0.05)


def test_keys_and_values_may_come_in_any_usual_form(movies, frame):
    expected = by_column(movies.rank(LABEL, features=frame))
    forms = [
        frame.sample(frac=1, random_state=0).set_axis(
            frame.sample(frac=1, random_state=0).index.astype(float)
        ),
        frame.rename_axis("movie_id").reset_index().astype({"genre": "category", "runtime": object}),
    ]
    for form in forms:
        pd.testing.assert_series_equal(by_column(movies.rank(LABEL, features=form)), expected, rtol=1e-3)


def test_only_objects_with_a_row_are_studied(movies, frame):
    part = movies.rank(LABEL, features=frame[frame["genre"] != "drama"])
    pd.testing.assert_frame_equal(part, movies.rank(LABEL, features=frame, where="genre <> 'drama'"))


def test_odd_columns_are_ranked_or_untestable(movies, frame):
    odd = pd.DataFrame(
        {
            "huge": frame["runtime"] * 1e300,
            "infinite": frame["runtime"].where(frame["runtime"] > 60, np.inf),
            "date": pd.Timestamp("2000-01-01", tz="UTC") + pd.to_timedelta(frame["runtime"], "D"),
            "nullable": (frame["runtime"] > 104).astype("boolean").where(frame["genre"] != "drama"),
            "empty": None,
            "constant": "x",
        }
    )
    verdicts = movies.rank(LABEL, features=odd).set_index("attribute")["verdict"]
    assert verdicts[list(odd)].tolist() == ["holds"] * 4 + ["untestable"] * 2


def test_the_label_and_outcomes_are_left_out(movies, frame, caplog):
    result = movies.rank(LABEL, features=frame.assign(receipts=movies.labels(LABEL)), exclude="genre")
    assert set(result["attribute"]) == set(NAMES) - {"genre"}
    assert "receipts is the label" in caplog.text


def test_a_sparse_matrix_is_tested_in_blocks_with_the_same_result(movies, monkeypatch):
    label = movies.labels(LABEL)
    dense = np.random.default_rng(0).random((len(label), 40)) < 0.02
    dense[:, 7] |= label.to_numpy(bool) & (np.arange(len(label)) % 9 == 0)
    names = [f"f{i}" for i in range(40)]
    whole = movies.rank(LABEL, features=pd.DataFrame(dense, label.index, names))
    monkeypatch.setattr(family, "_MAX_BLOCK_MEMBERS", 7)
    extraction = SimpleNamespace(matrix=sparse.csr_matrix(dense), keys=list(label.index), names=names)
    pd.testing.assert_frame_equal(movies.rank(LABEL, features=extraction), whole, rtol=1e-2, atol=1e-4)
    assert whole["feature"][whole["verdict"] == "holds"].tolist() == ["f7"]


def test_the_result_of_extract_can_be_ranked(movies):
    extraction = movies.extract("movie", "(AND genre (made location))")
    result = movies.rank(LABEL, features=extraction)
    assert set(result["feature"]) == set(extraction.names)
    assert (result["p_naive"] < 0.05).sum() > 3 * result["verdict"].eq("holds").sum()


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        (lambda f: f.rename(index={"7": "seven"}), DataError, "such as 'seven'"),
        (lambda f: f.rename(index={"7": "8"}), DataError, "key '8' more than once"),
        (lambda f: f[["genre", "genre"]], DataError, "column 'genre' more than once"),
        (lambda f: f.assign(v=[[1, 2]] * len(f)), UsageError, "holds lists"),
        (lambda f: f.to_numpy(), UsageError, "indexed by key"),
        (lambda f: f.iloc[:0], DataError, "no rows"),
    ],
)
def test_a_frame_that_cannot_be_matched_is_refused(movies, frame, change, error, message):
    with pytest.raises(error, match=message):
        movies.rank(LABEL, features=change(frame))


def test_an_extraction_that_was_not_told_the_label_may_not_show_it(movies):
    label = "movie.genre = 'drama'"
    with pytest.raises(UsageError, match="read genre"):
        movies.rank(label, features=movies.extract("movie", ["genre", "(made location)"]))
    told = movies.extract("movie", ["genre", "(made location)"], label=label)
    assert not movies.rank(label, features=told)["feature"].str.contains("genre").any()
