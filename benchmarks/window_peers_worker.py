"""What `window_peers` runs in a peer's environment, in a folder that holds the tables."""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

NUMBERS = ["Quantity", "UnitPrice", "amount"]


def measure(work: Callable[[], np.ndarray]) -> None:
    seconds: list[float] = []
    while len(seconds) < 3 and sum(seconds) < 3:
        start = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - start)
    np.save("features.npy", result)
    Path("seconds.json").write_text(json.dumps(min(seconds)))


def with_getml(sales: pd.DataFrame, rows: pd.DataFrame) -> None:
    import getml

    if getml.engine.is_alive():
        sys.exit("A getML engine is already running here. Stop it: this run must start and end its own.")
    getml.engine.launch(allow_remote_ips=False, launch_browser=False, project_directory=Path.cwd())
    try:
        getml.engine.set_project("retail")
        roles = {"join_key": ["key"], "time_stamp": ["sold"], "numerical": NUMBERS}
        lines = getml.DataFrame.from_pandas(sales.astype({"key": str}), "sales", roles)
        roles = {"join_key": ["key"], "time_stamp": ["cutoff"], "target": ["label"]}
        asked = getml.DataFrame.from_pandas(
            rows.astype({"key": str}).assign(label=rows.index % 2), "rows", roles
        )
        schema = getml.data.StarSchema(train=asked, alias="rows")
        schema.join(lines, on="key", time_stamps=("cutoff", "sold"))
        learner = getml.feature_learning.FastProp(
            aggregation=["SUM", "AVG", "MIN", "MAX", "STDDEV"], loss_function="SquareLoss", num_threads=2
        )
        pipeline = getml.Pipeline(data_model=schema.data_model, feature_learners=[learner])
        pipeline.fit(schema.train, check=False)
        measure(lambda: pipeline.transform(schema.train))
    finally:
        getml.engine.shutdown()


def with_featuretools(sales: pd.DataFrame, rows: pd.DataFrame) -> None:
    import featuretools

    tables = featuretools.EntitySet("retail")
    tables.add_dataframe(sales, "sales", "line", make_index=True, time_index="sold")
    tables.normalize_dataframe("sales", "customers", "key")
    features = featuretools.dfs(
        entityset=tables,
        target_dataframe_name="customers",
        agg_primitives=["sum", "mean", "min", "max", "std"],
        trans_primitives=[],
        features_only=True,
    )
    cutoffs = rows.rename(columns={"cutoff": "time"})
    measure(lambda: featuretools.calculate_feature_matrix(features, tables, cutoffs).to_numpy(float))


if __name__ == "__main__":
    sales, rows = pd.read_parquet("sales.parquet").drop(columns="StockCode"), pd.read_parquet("rows.parquet")
    (with_getml if sys.argv[1] == "getML" else with_featuretools)(sales, rows)
