import numpy as np
import pandas as pd
import pytest

import relsql
from relsql import synthetic


def load_bank(db, order):
    """Loans of accounts in districts. The label follows the district, and a loan names a branch."""
    loans = pd.DataFrame({"id": range(240), "account": np.arange(240) // 2, "branch": np.arange(240) % 7})
    loans["bad"] = loans["account"] % 20 < 9
    accounts = pd.DataFrame({"id": range(120), "district": np.arange(120) % 20})
    loans, accounts = loans.iloc[::order], accounts.iloc[::order]
    db.add_objects("loan", loans.drop(columns="account"), key="id")
    db.add_links("of", loans[["id", "account"]], source={"loan": "id"}, target={"account": "account"})
    db.add_links("in", accounts, source={"account": "id"}, target={"district": "district"})


def test_hub_paths_extend_along_to_one_links_and_take_attributes(db):
    load_bank(db, 1)
    result = db.diagnose("loan.bad", hubs=["branch"]).set_index("path")
    assert result["n_y"].to_dict() == {"of|account|in": 20, "of": 120, "branch": 7}
    assert result["pairs"].to_dict() == {
        "of|account|in": 240 * 11,
        "of": 240,
        "branch": 2 * 35 * 34 + 5 * 34 * 33,
    }
    assert result["effective_n"].tolist() == pytest.approx([20, 120, 240], rel=0.25)
    assert db.diagnose("loan.bad", paths=["of"])["path"].tolist() == ["of"]


@pytest.mark.parametrize("call", ["diagnose", "selection_bias"])
def test_a_seed_gives_one_result_whatever_the_row_order_and_threads(call):
    results = []
    for order, threads in ((1, 1), (-1, 2)):
        with relsql.connect(threads=threads) as db:
            load_bank(db, order)
            results.append(getattr(db, call)("loan.bad", hubs="branch", trials=200))
    pd.testing.assert_frame_equal(*results)


def test_the_synthetic_movies_are_shaped_like_the_papers(movies):
    result = movies.diagnose(synthetic.LABEL).set_index("path")
    paper = {
        "made": (0.91, 0.47),
        "directed": (0.23, 0.65),
        "produced": (0.08, 0.41),
        "acted_in": (0.01, 0.17),
    }
    for path, expected in paper.items():
        assert tuple(result.loc[path, ["linkage", "autocorrelation"]]) == pytest.approx(expected, abs=0.1)
    assert result.index[0] == "made"


def test_objects_without_a_label_are_not_studied(movies):
    result = movies.diagnose("CASE WHEN movie.genre = 'drama' THEN movie.receipts END", trials=10)
    assert set(result["n_x"]) == {len(movies.labels("movie.receipts", where="genre = 'drama'"))}


@pytest.mark.parametrize(
    ("label", "where", "message"),
    [("movie.runtime > 0", None, "is constant"), ("movie.receipts", "runtime < 0", "No movie")],
)
def test_a_label_without_two_values_is_refused(movies, label, where, message):
    with pytest.raises(relsql.DataError, match=message):
        movies.diagnose(label, where=where)


def test_a_type_with_no_links_has_no_rows(db):
    db.add_objects("row", pd.DataFrame({"id": [1, 2], "y": [0, 1]}), key="id")
    assert db.diagnose("row.y").empty


def test_the_box_office_movies_weigh_as_about_48(boxoffice):
    made = boxoffice.diagnose("movie.receipts").iloc[0]
    assert (made["path"], made["n_linked"], made["n_y"], made["pairs"]) == ("made", 1645, 128, 120_992)
    assert 40 <= made["effective_n"] <= 58


def test_pairs_that_are_too_costly_to_count_are_sampled(db, monkeypatch):
    load_bank(db, 1)
    exact = db.diagnose("loan.bad", paths="of|account|in", trials=10).iloc[0]
    for name, value in {"_STEPS": 0, "_STEPS_A_LINK": 0, "_SAMPLED_PAIRS": 1000}.items():
        monkeypatch.setattr(f"relsql.analysis.hub_measures.{name}", value)
    sampled = db.diagnose("loan.bad", paths="of|account|in", trials=10).iloc[0]
    assert pd.isna(sampled["pairs"])
    for name in ("linkage", "autocorrelation"):
        assert sampled[name] == pytest.approx(exact[name])
