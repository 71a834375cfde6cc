import json

import pandas as pd
import pytest

import relsql
from relsql.models.file import VERSION
from tests.models.formats.keep import FOLDER


def test_a_saved_model_is_json_and_comes_back_the_same(store, churn, tmp_path):
    churn.save(tmp_path / "churn.model")
    assert json.loads((tmp_path / "churn.model").read_text())["model"]["question"]["label"] == churn.label
    loaded = relsql.load_model(tmp_path / "churn.model")
    assert loaded.predict(store, reasons=1).equals(churn.predict(store, reasons=1))
    for table in ("scores", "features", "gains", "scores_by_cutoff", "calibration", "leaks"):
        pd.testing.assert_frame_equal(getattr(loaded, table), getattr(churn, table), check_exact=True)
    assert loaded.summary() == churn.summary() and loaded.held_out is None


@pytest.mark.parametrize("version", range(1, VERSION + 1))
def test_a_kept_file_of_each_format_predicts_as_it_did(version, store):
    expected = pd.read_csv(FOLDER / f"{version}.csv")
    found = relsql.load_model(FOLDER / f"{version}.model").predict(store, rows=expected[["key", "cutoff"]])
    assert found["prediction"].to_numpy() == pytest.approx(expected["prediction"].to_numpy(), abs=1e-9)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text[: len(text) // 2], "is damaged"),
        (lambda text: text.replace("leaf_value=", "leaf_value=1", 1), "is damaged"),
        (lambda text: "key,label\n", "not a relsql model"),
        (lambda text: "", "not a relsql model"),
        (lambda text: text.replace('"version": 1', '"version": 99', 1), "format 99, which is newer"),
    ],
)
def test_a_damaged_or_newer_file_is_refused(change, message, tmp_path):
    (tmp_path / "odd.model").write_text(change((FOLDER / "1.model").read_text()))
    with pytest.raises(relsql.StorageError, match=message):
        relsql.load_model(tmp_path / "odd.model")
