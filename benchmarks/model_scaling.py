"""How a fit's time grows with its rows, and that a large one keeps to its memory limit.

`python -m benchmarks.model_scaling 10` takes ten times the sizes: 5M rows over 50M links, under 8 GB.
"""

import logging
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import relsql
from benchmarks import table
from benchmarks.figures import Figure, Step, alone, memory, slower, timed

CUTOFFS = pd.date_range("2020-09-01", periods=10, freq="30D")
LINKS_A_CUSTOMER = 100


def write_shop(path: Path, n_rows: int) -> None:
    """Synthetic customers, each of whom buys at a rate of their own."""
    rng, n = np.random.default_rng(0), n_rows // len(CUTOFFS)
    rates = rng.lognormal(size=n)
    who = np.repeat(np.arange(n, dtype=np.int32), rng.poisson(LINKS_A_CUSTOMER * rates / rates.mean()))
    links = {
        "who": who,
        "what": rng.integers(1000, size=len(who), dtype=np.int32),
        "time": np.datetime64("2020-01-01", "s") + rng.integers(600 * 86_400, size=len(who)),
        "amount": rng.lognormal(size=len(who)).round(2),
    }
    with relsql.connect(path) as db:
        ends = {"source": {"customer": "who"}, "target": {"product": "what"}}
        db.add_links("bought", pd.DataFrame(links), **ends, time="time")


def fit(path: Path, memory_limit: str | None = None) -> Step:
    """Its result is the number of rows that were fitted."""
    import lightgbm  # noqa: F401
    import sklearn.linear_model  # noqa: F401

    logging.getLogger("relsql").setLevel(logging.ERROR)
    with relsql.connect(path, read_only=True, memory_limit=memory_limit) as db:
        task = db.task("customer.count(bought[next 30 days]) = 0", at=CUTOFFS)
        return timed(lambda: db.fit(task).evaluation.n_fitted, 1)


def figures(scale: int = 1) -> Iterator[Figure]:
    with TemporaryDirectory() as folder:
        paths = {n: Path(folder, f"{n}.duckdb") for n in (10_000, 100_000, 500_000 * scale)}
        for n, path in paths.items():
            alone(write_shop, path, n)
        small, medium, large = paths.values()
        yield slower("Fit: 100,000 rows over 10,000", alone(fit, medium), alone(fit, small), at_most=12)
        limited = alone(fit, large, f"{800 * scale}MB", timeout=600 * scale)
        what = f"Fit {500_000 * scale:,} rows over {5 * scale}M links, with a limit of {0.8 * scale:g} GB"
        yield memory(what, limited, note=f"{limited.result:,} rows were sampled")


if __name__ == "__main__":
    for figure in figures(*map(int, sys.argv[1:])):
        print(table.row(figure), flush=True)
