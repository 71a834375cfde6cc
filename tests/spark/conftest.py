"""The parity suite: each test asks DuckDB and Spark the same thing. It runs with `pytest --spark MASTER`."""

import os
from dataclasses import dataclass

import pandas as pd
import pytest

import relsql


@pytest.fixture(scope="session")
def spark(request, tmp_path_factory):
    master = request.config.getoption("--spark")
    if not master:
        pytest.skip("needs Java: give --spark MASTER, such as local[2]")
    from pyspark.sql import SparkSession

    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    # The data is tiny, so compiling each query, and optimising the JVM's code, costs more than it saves.
    quick = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:ReservedCodeCacheSize=256m"
    settings = {
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.memory": "2g",
        "spark.driver.extraJavaOptions": quick,
        "spark.executor.extraJavaOptions": quick,
        "spark.log.level": "ERROR",
        "spark.sql.codegen.wholeStage": "false",
        "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse")),
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
    }
    with SparkSession.builder.master(master).config(map=settings).getOrCreate() as session:
        yield session


def assert_same(found, expected):
    """Counts, texts and order are equal, and floats are within 1e-9."""
    if isinstance(expected, pd.DataFrame):
        pd.testing.assert_frame_equal(found, expected, rtol=1e-9, atol=1e-9)
    elif isinstance(expected, float):
        assert found == pytest.approx(expected, rel=1e-9, abs=1e-9, nan_ok=True)
    else:
        assert found == expected


@dataclass
class Engines:
    duckdb: relsql.Database
    spark: relsql.Database

    def agree(self, ask):
        expected = ask(self.duckdb)
        assert_same(ask(self.spark), expected)
        return expected

    def agree_on(self, query, parameters=None):
        return self.agree(lambda db: db.sql(query, parameters))


@pytest.fixture(scope="session")
def on_both(spark, tmp_path_factory):
    """Export a database, and open the folder on Spark."""

    def both(db):
        folder = db.export(tmp_path_factory.mktemp("export [1]")).parent
        return Engines(db, relsql.connect(folder, spark=spark))

    return both
