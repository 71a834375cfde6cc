"""The same aggregates under cutoffs in getML and featuretools, on the retail data and on 30 copies of it."""

import json
import os
import subprocess
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import relsql
from benchmarks import model_peers, peers
from benchmarks.figures import Figure, Step, faster, timed

NUMBERS = ["Quantity", "UnitPrice", "amount"]
FIVE = ("sum", "mean", "min", "max", "std")
NAMES = [f"{name}(bought@{each})" for name in FIVE for each in NUMBERS]
# getML cannot be kept from adding these.
OF_TIMES = [*(f"{name}(bought@time_since(sold))" for name in FIVE), "mean_gap(bought)"]


def tables(copies: int) -> dict[str, pd.DataFrame]:
    """Sales, and a row for each customer who was active in the 90 days before each of nine cutoffs."""
    sales = pd.read_parquet(Path(os.environ["RELSQL_TEST_DATA"], "retail", "online_retail.parquet"))
    sales = sales.dropna(subset="CustomerID").assign(amount=lambda each: each["Quantity"] * each["UnitPrice"])
    sales = sales.assign(
        key=sales["CustomerID"].astype(int), sold=sales["InvoiceDate"].astype("datetime64[ns]")
    )
    rows = pd.concat(
        sales.loc[sales["sold"].between(cutoff - pd.Timedelta(days=90), cutoff), ["key"]]
        .drop_duplicates()
        .assign(cutoff=cutoff)
        for cutoff in pd.date_range("2011-03-01", periods=9, freq="30D")
    ).astype({"cutoff": "datetime64[ns]"})
    parts = {"sales": sales[["key", "StockCode", "sold", *NUMBERS]], "rows": rows}
    return {
        name: pd.concat(
            (part.assign(key=part["key"] + 100_000 * i) for i in range(copies)), ignore_index=True
        )
        for name, part in parts.items()
    }


def run(peer: str, folder: str) -> Step:
    """The clock runs only once the tables are loaded and the features are chosen."""
    interpreter = model_peers.getml_python() if peer == "getML" else peers.python()
    command = [interpreter, "-P", Path(__file__).with_name("window_peers_worker.py"), peer]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode:
        raise RuntimeError(f"{peer} failed:\n{done.stderr[-3000:]}")
    return Step(json.loads(Path(folder, "seconds.json").read_text()), np.load(Path(folder, "features.npy")))


def figures(sizes: tuple[int, ...] = (1, 30)) -> Iterator[Figure]:
    for copies in sizes:
        frames = tables(copies)
        with relsql.connect() as db, TemporaryDirectory() as folder:
            ends = {"source": {"customer": "key"}, "target": {"product": "StockCode"}}
            db.add_links("bought", frames["sales"], **ends, time="sold")
            for name, frame in frames.items():
                frame.to_parquet(Path(folder, f"{name}.parquet"))
            for peer, names, target in [("getML", NAMES + OF_TIMES, 2), ("featuretools", NAMES, 10)]:
                ours = timed(partial(db.features, "customer", names, cutoff=frames["rows"]))
                theirs = run(peer, folder)
                # getML's std is that of the population, and its columns come in an order of its own.
                assert theirs.result.shape == ours.result.shape
                for name in (each for each in NAMES if not each.startswith("std")):
                    same = np.isclose(theirs.result, ours.result[[name]].to_numpy(float), 1e-5, 1e-5)
                    assert same.all(axis=0).any(), name
                sales, rows = map(len, frames.values())
                what = f"{len(names)} aggregates of {sales:,} sales at {rows:,} cutoffs"
                yield faster(f"{what}: times as fast as {peer}", ours, theirs, at_least=target)
