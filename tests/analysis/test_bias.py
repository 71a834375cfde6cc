import pytest


def test_chi_square_prefers_the_noise_of_real_studios(boxoffice):
    result = boxoffice.selection_bias("movie.receipts", trials=1000).set_index("path")
    assert set(result.index) == {"made", "directed", "produced", "acted_in", "self"}
    assert 0.73 <= result.loc["made", "selected"] <= 0.83
    assert result["selected_shuffled"].between(0.15, 0.25).all()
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
