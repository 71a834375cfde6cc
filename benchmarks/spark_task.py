"""A forecast's labels and features on Spark, against the Spark SQL that an expert would write.

Spark runs as `local[2]`, on synthetic purchases. RELSQL_BENCH_PURCHASES sets another size.
"""

import os
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import relsql
from benchmarks.figures import Figure, Step, alone, slower, timed

PURCHASES = int(os.environ.get("RELSQL_BENCH_PURCHASES", 5_000_000))
CUTOFFS = pd.date_range("2020-04-01", periods=8, freq="30D")
DAYS = (7, 30, 90)
# Each aggregate as relsql and as Spark write it, given a window and its condition.
AGGREGATES = {
    "n_links(bought{})": "count(b.at) FILTER (WHERE {})",
    "sum(bought{}@amount)": "coalesce(sum(amount) FILTER (WHERE {}), 0)",
    "mean(bought{}@amount)": "avg(amount) FILTER (WHERE {})",
    "max(bought{}@amount)": "max(amount) FILTER (WHERE {})",
}


def write_purchases(folder: Path) -> None:
    rng = np.random.default_rng(0)
    customers = (rng.random(PURCHASES) ** 2 * (PURCHASES // 50)).astype(int)
    bought = {"customer": customers, "product": rng.integers(1000, size=PURCHASES)}
    bought["at"] = np.datetime64("2020-01-01", "us") + rng.integers(365 * 86_400, size=PURCHASES) * 1_000_000
    bought["amount"] = rng.integers(1, 10_000, PURCHASES) / 4
    ends = {"source": {"customer": "customer"}, "target": {"product": "product"}}
    with relsql.connect() as db:
        db.add_links("bought", pd.DataFrame(bought), time="at", **ends)
        db.export(folder / "shop")


def with_relsql(spark: object, folder: Path) -> pd.Series:
    names = [name.format(f"[last {days} days]") for days in DAYS for name in AGGREGATES]
    with relsql.connect(folder / "shop", spark=spark) as db:
        task = db.task(
            "customer.n_links(bought[next 30 days]) = 0",
            where="n_links(bought[last 90 days]) > 0",
            at=CUTOFFS,
        )
        db.write_features(folder / "ours.parquet", task, names)
        return db.labels(task)


def by_hand(spark: object, folder: Path) -> None:
    """One range join gives the features, the condition and the label."""
    spark.read.parquet(str(folder / "shop" / "links_bought.parquet")).createOrReplaceTempView("bought")
    past = "b.at <= cutoff AND b.at > cutoff - INTERVAL {} DAYS"
    columns = [sql.format(past.format(days)) for days in DAYS for sql in AGGREGATES.values()]
    cutoffs = ", ".join(f"(TIMESTAMP_NTZ '{each}')" for each in CUTOFFS)
    spark.sql(
        f"SELECT source AS key, cutoff, {', '.join(f'{sql} AS f{i}' for i, sql in enumerate(columns))}, "
        f"max(b.at) <= cutoff AS label FROM bought AS b JOIN (VALUES {cutoffs} AS cutoffs (cutoff)) "
        "ON b.at > cutoff - INTERVAL 90 DAYS AND b.at <= cutoff + INTERVAL 30 DAYS "
        "GROUP BY source, cutoff HAVING min(b.at) <= cutoff ORDER BY key, cutoff"
    ).write.mode("overwrite").parquet(str(folder / "theirs.parquet"))


def race(folder: Path) -> tuple[Step, Step]:
    from pyspark.sql import SparkSession

    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    settings = {"spark.driver.memory": "4g", "spark.sql.shuffle.partitions": "4", "spark.ui.enabled": "false"}
    settings |= {"spark.log.level": "ERROR", "spark.ui.showConsoleProgress": "false"}
    with SparkSession.builder.master("local[2]").config(map=settings).getOrCreate() as spark:
        theirs, ours = (
            timed(lambda run=run: run(spark, folder), 2, within=600) for run in (by_hand, with_relsql)
        )
    found, expected = (pd.read_parquet(folder / f"{name}.parquet") for name in ("ours", "theirs"))
    assert (ours.result.to_numpy() == expected.pop("label")).all()
    np.testing.assert_allclose(*(each.iloc[:, 2:].to_numpy(float) for each in (found, expected)), 1e-9)
    return Step(ours.seconds), theirs


def figures() -> Iterator[Figure]:
    with TemporaryDirectory(prefix="relsql-") as folder:
        alone(write_purchases, Path(folder))
        ours, theirs = alone(race, Path(folder), timeout=900).result
    what = f"Labels and 12 windowed features, {PURCHASES:,} purchases / hand-written Spark SQL"
    yield slower(what, ours, theirs, at_most=3)
