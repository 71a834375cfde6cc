"""Spark against DuckDB on a synthetic graph with one giant hub, and what its tasks and its driver hold.

Spark runs as two executor processes of one core each. RELSQL_BENCH_LINKS sets another large size.
"""

import json
import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from math import isclose
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb

import relsql
from benchmarks.figures import Figure, Step, alone, slower, timed

LINKS = int(os.environ.get("RELSQL_BENCH_LINKS", 20_000_000))
MASTER, EXECUTOR_MEMORY, DRIVER_MEMORY = "local-cluster[2,1,4096]", "4g", "512m"
# One account in this many is at the giant hub.
GIANT_SHARE = 5

MAPPING = """
[objects.account]
file = "account.parquet"
key = "id"

[objects.shop]
file = "shop.parquet"
key = "id"

[links.paid]
file = "paid.parquet"
source = { account = "account" }
target = { shop = "shop" }
"""
FEATURES = ["count(paid)", "mean(paid.size)", "mean(paid.mean(paid.age))"]
_OF_ACCOUNTS = "WHERE link = 'paid' AND x_type = 'account'"


def _features(db: relsql.Database, folder: Path) -> tuple:
    db.write_features(path := folder / "features.parquet", "account", FEATURES)
    return (path / "*.parquet" if path.is_dir() else path,)


OPERATIONS: dict[str, Callable[[relsql.Database, Path], tuple]] = {
    "The `linkage` view": lambda db, _: db.sql_rows(f"SELECT n_y, linkage FROM linkage {_OF_ACCOUNTS}")[1][0],
    "The `autocorrelation` view": lambda db, _: db.sql_rows(
        f"SELECT pairs, autocorrelation FROM autocorrelation {_OF_ACCOUNTS} AND attribute = 'late'"
    )[1][0],
    "`write_features`, depth 2": _features,
}


@dataclass(frozen=True)
class Run:
    """Each operation's step, the most rows out of one operator in one task, and the JVM's live gigabytes."""

    steps: dict[str, Step]
    task_rows: int = 0
    heap: float = 0


def write_graph(folder: Path, links: int) -> None:
    """Each account pays two shops: the giant one or one of 1,000 accounts, and one that has two."""
    n = links // 2
    large = f"CASE WHEN i % {GIANT_SHARE} = 0 THEN 0 ELSE 1 + hash(i) % {n // 1250} END"
    small, first_small = f"i * 7919 % {n} // 2", n // 1250 + 1
    tables = {
        "account": f"SELECT i AS id, hash(i, 1) % 100 < 20 + ({large}) % 60 AS late, "
        f"CAST(18 + hash(i, 2) % 70 AS BIGINT) AS age FROM range({n}) AS rows(i)",
        "shop": f"SELECT i AS id, hash(i, 3) % 999 / 10 AS size FROM range({first_small + n // 2}) AS t(i)",
        "paid": f"SELECT i AS account, CAST(unnest([{large}, {first_small} + {small}]) AS BIGINT) "
        f"AS shop FROM range({n}) AS rows(i)",
    }
    for name, sql in tables.items():
        duckdb.sql(sql).to_parquet(str(folder / f"{name}.parquet"))
    (folder / "graph.toml").write_text(MAPPING)
    with relsql.connect(folder / "graph.duckdb") as db:
        db.load(folder / "graph.toml")
        db.export(folder / "export")


def _steps(db: relsql.Database, scratch: Path) -> dict[str, Step]:
    return {name: timed(lambda ask=ask: ask(db, scratch), 1) for name, ask in OPERATIONS.items()}


def on_duckdb(folder: Path, scratch: Path) -> Run:
    with relsql.connect(folder / "graph.duckdb", read_only=True) as db:
        return Run(_steps(db, scratch))


def on_spark(folder: Path, scratch: Path) -> Run:
    from pyspark.sql import SparkSession

    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    (events := scratch / "events").mkdir()
    settings = {
        "spark.driver.memory": DRIVER_MEMORY,
        "spark.driver.extraJavaOptions": f"-Xlog:gc:file={scratch / 'gc.log'}",
        "spark.executor.memory": EXECUTOR_MEMORY,
        "spark.eventLog.enabled": "true",
        "spark.eventLog.dir": events.as_uri(),
        "spark.eventLog.compress": "false",
        "spark.eventLog.rolling.enabled": "false",
        "spark.log.level": "ERROR",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
    }
    with SparkSession.builder.master(MASTER).config(map=settings).getOrCreate() as spark:
        spark.range(2, numPartitions=2).count()
        with relsql.connect(folder / "export", spark=spark) as db:
            steps = _steps(db, scratch)
    heaps = re.findall(r"->(\d+)M\(", (scratch / "gc.log").read_text())
    return Run(steps, _most_rows(*events.glob("app-*")), max(map(int, heaps)) * 2**20 / 1e9)


def _most_rows(log: Path) -> int:
    tasks = (json.loads(line) for line in log.read_text().splitlines() if "SparkListenerTaskEnd" in line[:40])
    counts = (each for task in tasks for each in task["Task Info"]["Accumulables"])
    return max(int(each["Update"]) for each in counts if each.get("Name") == "number of output rows")


def _numbers(answer: tuple) -> tuple:
    if not isinstance(answer[0], Path):
        return answer
    weighted = "sum(COLUMNS(* EXCLUDE (key)) * (hash(key) % 97))"
    return duckdb.sql(
        f"SELECT count(*), {weighted} FROM read_parquet(?)", params=[str(answer[0])]
    ).fetchall()[0]


def _both(links: int) -> tuple[Step, Step]:
    with TemporaryDirectory(prefix="relsql-") as name:
        folder = Path(name)
        alone(write_graph, folder, links)
        runs = []
        for engine in (on_duckdb, on_spark):
            (scratch := folder / engine.__name__).mkdir()
            runs.append(alone(engine, folder, scratch, timeout=900))
        for operation in OPERATIONS:
            ours, theirs = (_numbers(run.result.steps[operation].result) for run in runs)
            assert all(isclose(a, b, rel_tol=1e-9) for a, b in zip(ours, theirs, strict=True)), operation
    return runs[0], runs[1]


def figures() -> Iterator[Figure]:
    drivers = []
    for links in (LINKS // 10, LINKS):
        single, cluster = _both(links)
        for name, step in cluster.result.steps.items():
            yield slower(f"{name} at {links:,} links: time over DuckDB's", step, single.result.steps[name])
        drivers.append(cluster.peak + cluster.result.heap)
    hub = LINKS // 2 // GIANT_SHARE
    yield Figure(
        "The most rows from any operator in one task, over the giant hub's members",
        cluster.result.task_rows / hub,
        at_most=GIANT_SHARE * 2,
        note=f"the hub has {hub:,} members and {hub * (hub - 1):.0e} pairs; the target is all the links",
    )
    yield Figure(
        f"Driver memory at {LINKS:,} links over that at a tenth",
        drivers[1] / drivers[0],
        at_most=1.25,
        peak=drivers[1],
        note=f"Python's peak plus the JVM's largest heap after a collection, of {DRIVER_MEMORY} allowed",
    )
