import pytest


def test_chi_square_prefers_the_noise_of_real_studios(boxoffice):
    result = boxoffice.selection_bias("movie.receipts", trials=1000).set_index("path")
    assert set(result.index) == {"made", "directed", "produced", "acted_in", "self"}
    assert 0.73 <= result.loc["made", "selected"] <= 0.83
    assert result["selected_shuffled"].between(0.15, 0.25).all()
    assert result["selected_adjusted"].max() <= 1.3 / 5
    assert 40 <= result.loc["made", "effective_n"] <= 58


@pytest.mark.parametrize(
    "label",
    ["movie.receipts", "ln(movie.opening_weekend + 1)", "concat(movie.receipts, movie.runtime > 100)"],
)
def test_shuffling_the_label_removes_the_bias(movies, label):
    result = movies.selection_bias(label, trials=1000).set_index("path")
    assert result["selected"].sum() == pytest.approx(1)
    assert result.loc["made", "selected"] > 0.5
    # Four standard errors of a share of one fifth.
    assert result["selected_shuffled"].tolist() == pytest.approx([0.2] * 5, abs=0.051)
    assert result["selected_adjusted"].max() <= 1.3 / 5


def test_the_other_columns_do_not_depend_on_the_model(movies, caplog):
    with_model, without = (
        movies.selection_bias("movie.receipts", trials=50, adjusted=each) for each in (True, False)
    )
    assert with_model.drop(columns="selected_adjusted").equals(without)
    few = movies.selection_bias("movie.receipts", where="length(key) = 1", trials=50)
    assert few["selected_adjusted"].isna().all()
    assert "Too few labelled objects" in caplog.text
