"""What `model_peers` runs in a peer's environment, in a folder that holds the tables."""

import json
import sys
import time
from pathlib import Path

import pandas as pd

CATEGORIES, NUMBERS = ["StockCode", "InvoiceNo", "Country"], ["Quantity", "UnitPrice", "amount"]


def with_getml(lines: pd.DataFrame, train: pd.DataFrame, test: pd.DataFrame) -> dict:
    import getml

    if getml.engine.is_alive():
        sys.exit(
            "A getML engine is already running here. Stop it first: this run must start and end its own."
        )
    getml.engine.launch(allow_remote_ips=False, launch_browser=False, project_directory=Path.cwd())
    try:
        getml.engine.set_project("retail")
        roles = {"join_key": ["key"], "time_stamp": ["InvoiceDate"]}
        roles |= {"categorical": CATEGORIES, "numerical": NUMBERS}
        sales = getml.DataFrame.from_pandas(lines.astype({"key": str}), "lines", roles)
        roles = {"join_key": ["key"], "time_stamp": ["cutoff"], "target": ["label"]}
        training, tested = (
            getml.DataFrame.from_pandas(rows.astype({"key": str}), name, roles)
            for name, rows in {"train": train, "test": test}.items()
        )
        schema = getml.data.StarSchema(train=training, test=tested, alias="rows")
        schema.join(sales, on="key", time_stamps=("cutoff", "InvoiceDate"))
        pipeline = getml.Pipeline(
            data_model=schema.data_model,
            feature_learners=[getml.feature_learning.FastProp(loss_function="CrossEntropyLoss")],
            predictors=[getml.predictors.XGBoostClassifier(n_jobs=2)],
        )
        start = time.perf_counter()
        pipeline.fit(schema.train, check=False)
        fitted = time.perf_counter()
        predictions = pipeline.predict(schema.test)[:, 0].tolist()
        return {
            "fit_seconds": fitted - start,
            "predict_seconds": time.perf_counter() - fitted,
            "n_features": len(pipeline.features),
            "predictions": predictions,
        }
    finally:
        getml.engine.shutdown()


def with_featuretools(lines: pd.DataFrame, train: pd.DataFrame, test: pd.DataFrame) -> dict:
    import featuretools

    tables = featuretools.EntitySet("retail")
    kinds = dict.fromkeys(CATEGORIES, "Categorical")
    tables.add_dataframe(
        lines, "lines", "line", make_index=True, time_index="InvoiceDate", logical_types=kinds
    )
    tables.normalize_dataframe("lines", "customers", "key")
    features = featuretools.dfs(entityset=tables, target_dataframe_name="customers", features_only=True)
    seconds = {}
    for name, rows in {"train": train, "test": test}.items():
        cutoffs, start = rows[["key", "cutoff"]].rename(columns={"cutoff": "time"}), time.perf_counter()
        table = featuretools.calculate_feature_matrix(features, tables, cutoffs)
        seconds[name] = time.perf_counter() - start
        table.select_dtypes("number").astype(float).to_parquet(f"{name}_features.parquet")
    return seconds


if __name__ == "__main__":
    work = with_getml if sys.argv[1] == "getml" else with_featuretools
    found = work(*(pd.read_parquet(f"{name}.parquet") for name in ("lines", "train", "test")))
    Path("result.json").write_text(json.dumps(found))
