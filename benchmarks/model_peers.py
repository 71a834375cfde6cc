"""Fit and predict the retail forecast with getML or featuretools, each in an environment of its own."""

import json
import os
import subprocess
import sys
import time
import venv
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir

import pandas as pd
from lightgbm import LGBMClassifier

from benchmarks import peers


@dataclass(frozen=True)
class Result:
    """The clock runs only once the tables are loaded."""

    fit_seconds: float
    predict_seconds: float
    n_features: int
    predictions: list[float]


def run(peer: str, sales: Path, rows: pd.DataFrame, test_from: str) -> Result:
    """`rows` has `key`, `cutoff` and `label`. getML has its own XGBoost, and featuretools gets LightGBM."""
    lines = pd.read_parquet(sales).dropna(subset="CustomerID")
    lines = lines.assign(key=lines["CustomerID"].astype(int), amount=lines["Quantity"] * lines["UnitPrice"])
    lines = lines[
        ["key", "InvoiceDate", "StockCode", "InvoiceNo", "Country", "Quantity", "UnitPrice", "amount"]
    ]
    rows = rows.astype({"key": float, "label": int}).astype({"key": int, "cutoff": "datetime64[ns]"})
    parts = {"train": rows[rows["cutoff"] < test_from], "test": rows[rows["cutoff"] >= test_from]}
    with TemporaryDirectory() as folder:
        for name, table in {"lines": lines.astype({"InvoiceDate": "datetime64[ns]"}), **parts}.items():
            table.to_parquet(Path(folder, f"{name}.parquet"), index=False)
        worker = Path(__file__).with_name("model_peers_worker.py")
        command = [getml_python() if peer == "getml" else peers.python(), "-P", worker, peer]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
        if done.returncode:
            raise RuntimeError(
                f"{peer} failed: {done.stderr.strip().splitlines()[-1]}\n{done.stderr[-3000:]}"
            )
        found = json.loads(Path(folder, "result.json").read_text())
        if peer == "getml":
            return Result(**found)
        train, test = (pd.read_parquet(Path(folder, f"{name}_features.parquet")).to_numpy() for name in parts)
    start = time.perf_counter()
    learner = LGBMClassifier(learning_rate=0.05, num_leaves=8, verbose=-1).fit(train, parts["train"]["label"])
    fitted = time.perf_counter()
    predictions = learner.predict_proba(test)[:, 1].tolist()
    seconds = found["train"] + fitted - start, found["test"] + time.perf_counter() - fitted
    return Result(*seconds, train.shape[1], predictions)


def getml_python() -> Path:
    """Its interpreter. The first call installs it."""
    folder = Path(os.environ.get("RELSQL_GETML", Path(gettempdir(), "relsql-getml")))
    if not any(folder.glob("lib/*/site-packages/getml")):
        print(f"Installing getML in {folder}", file=sys.stderr)
        venv.create(folder, with_pip=True)
        subprocess.run(
            [folder / "bin" / "python", "-m", "pip", "install", "--quiet", "getml==1.5.1"], check=True
        )
    return folder / "bin" / "python"
