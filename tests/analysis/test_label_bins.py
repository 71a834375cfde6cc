import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from relsql.analysis.label_bins import has_values, label_bins, two_sides


@given(st.lists(st.none() | st.integers(0, 30), min_size=2, max_size=80), st.integers(0, 30))
def test_each_bin_has_the_rows_that_its_name_says(numbers, threshold):
    values = pd.Series([0, 31, *numbers], dtype="Int64")
    labels = pd.Series(np.random.default_rng(0).normal(size=len(values)))
    bins = label_bins(
        pd.Series({"label_class": None, "n_false": (values <= threshold).sum()}), values, labels
    )
    assert sum(each.n for each in bins) == len(values)
    assert len(bins) <= 8
    for each in bins:
        ends = [int(end) for end in each.name.split(" to ")] if each.name != "missing" else []
        rows = values.between(ends[0], ends[-1]).fillna(False) if ends else values.isna()
        assert (each.n, each.mean) == (rows.sum(), pytest.approx(labels[rows].mean()))
        assert all((end > threshold) == each.meets for end in ends)


def test_a_rare_category_is_shown_where_it_is_the_finding():
    values = pd.Series([*"aaabbbccddeeffgghh", "it's", None], dtype="category")
    row = pd.Series({"label_class": "yes", "input": "x", "condition": "x = 'it''s'"})
    bins = label_bins(row, values, pd.Series(["no"] * 18 + ["yes", "no"]))
    assert [(each.name, each.n, each.mean) for each in bins if each.meets] == [("it's", 1, 1)]
    assert [(each.name, each.n) for each in bins[-2:]] == [("all others", 6), ("missing", 1)]


def test_a_track_record_is_shown_by_its_two_sides(db):
    rng = np.random.default_rng(0)
    who, day = rng.integers(30, size=400), rng.permutation(400)
    films = pd.DataFrame({"id": range(400), "director": who, "day": day, "seen": day + 1})
    films["hit"] = rng.random(400) < rng.beta(1, 1, 30)[who]
    db.add_objects("film", films, key="id", time="day", known_at={"hit": "seen"}, entities=["director"])
    ranking = db.rank("film.hit")
    row = ranking[ranking["attribute"] == "(track record)"].iloc[0]
    assert not has_values(row)
    others, above = two_sides(row)
    assert (above.name.startswith("above 0."), above.n, others.mean) == (
        True,
        row["n_true"],
        row["mean_if_false"],
    )


def test_dates_and_truths_are_named_plainly():
    row, labels = pd.Series({"label_class": True, "n_false": 1}), pd.Series([True, False])
    for values, names in [
        ([False, True], ["false", "true"]),
        (pd.to_datetime(["2020-01-01", "2021-05-06"]), ["2020-01-01", "2021-05-06"]),
    ]:
        assert [each.name for each in label_bins(row, pd.Series(values), labels)] == names
