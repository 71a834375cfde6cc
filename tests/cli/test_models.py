import io
import shutil

import pandas as pd
import pytest

import relsql
from tests.models.worlds import items


def test_fit_and_then_predict_rows_that_are_not_stored(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame = items().rename(columns={"id": "item_id", "shop": "shop_id"})
    frame["item_id"] = "=" + frame["item_id"].astype(str)
    sold = frame.assign(good=frame["price"] + 3 * frame["rating"] > 0).drop(columns=["rating", "value"])
    for folder, rows in {"old": sold[:450], "new": sold[450:].drop(columns="good")}.items():
        (tmp_path / folder).mkdir()
        rows.to_csv(f"{folder}/item.csv", index=False)
    frame[["shop_id", "rating"]].drop_duplicates().to_csv("old/shop.csv", index=False)
    assert cli("load", "market.duckdb", "old").status == 0

    run = cli("fit", "market.duckdb", "--label", "item.good", "--depth", 1, "-o", "good.model")
    assert run.status == 0 and "own attributes" in run.out and "The links helped" in run.out
    assert "Every item has a label" in cli("predict", "market.duckdb", "good.model").err

    before = shutil.copy("market.duckdb", tmp_path / "before.duckdb")
    arguments = "predict", "market.duckdb", "good.model", "--with", "new", "--reasons", 1
    assert cli(*arguments, "-o", "scores.csv").status == cli(*arguments, "-o", "scores.parquet").status == 0
    assert (tmp_path / "market.duckdb").read_bytes() == before.read_bytes()
    written, exact = pd.read_csv("scores.csv"), pd.read_parquet("scores.parquet")
    assert exact["key"].tolist() == sold["item_id"][450:].tolist() and written["key"][0] == "'=450"
    assert ((written["prediction"] > 0.5) == sold["good"][450:].to_numpy()).mean() > 0.85

    with relsql.connect("market.duckdb") as db:
        db.load("new", append=True)
    stored = pd.read_csv(io.StringIO(cli("predict", "market.duckdb", "good.model", "--format", "csv").out))
    assert stored["prediction"].to_numpy() == pytest.approx(exact["prediction"].to_numpy())
