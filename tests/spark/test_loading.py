"""Loading on the cluster, and the folders that Spark opens."""

import gzip
import shutil

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import relsql
from relsql import DataError, StorageError, UsageError
from tests.spark.conftest import Engines
from tests.test_docs import ROOT, run_blocks

MAPPING = """
[objects.account]
file = "accounts.csv"
key = "id"
time = "opened"
derive = { rich = "balance > 1000" }
outcomes = ["balance"]

[links.paid]
file = "payments.parquet"
source = { account = "payer" }
target = { account = "payee" }

[links.at]
%s
source = { account = "account" }
target = { branch = "branches" }
split = { branches = "|" }
"""
ACCOUNTS = 'Accounts\n\nid;opened;balance;note\n007;31.01.2020;1.234,5;"a;\n""b"""\n' + "".join(
    f"{n};01.02.2020;{n},25;N/A\n" for n in range(8, 40)
)


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sources")
    (folder / "accounts.csv").write_text(ACCOUNTS)
    (folder / "payments.parquet").mkdir()
    for part, payers in enumerate([["007", "8", "nobody"], ["9", "9", "10", "11", "12"]]):
        at = pa.array([1_600_000_000_000_000_000 + 1499 * n for n in range(len(payers))], pa.timestamp("ns"))
        rows = pa.table(
            {"payer": payers, "payee": ["8"] * len(payers), "when": at, "none": [None] * len(payers)}
        )
        pq.write_table(rows, folder / "payments.parquet" / f"part-{part}.parquet")
    (folder / "at.csv.gz").write_bytes(gzip.compress(b"account,branches\n8,north|east\n9,east\n"))
    (folder / "files.toml").write_text(MAPPING % 'file = "at.csv.gz"')
    (folder / "catalog.toml").write_text(MAPPING % 'table = "held_at"')
    return folder


@pytest.fixture(scope="module")
def loaded(spark, sources, tmp_path_factory):
    """The folder that Spark loads the sources into, reading each file in several stretches."""
    folder = tmp_path_factory.mktemp("loaded") / "bank"
    spark.createDataFrame(pd.read_csv(sources / "at.csv.gz")).createOrReplaceTempView("held_at")
    with pytest.MonkeyPatch.context() as patch, relsql.connect(folder, spark=spark) as db:
        patch.setattr("relsql.store.spark.readers.TEXT_BYTES", 400)
        patch.setattr("relsql.store.spark.readers.PARQUET_ROWS", 3)
        counts = db.load(sources / "catalog.toml")
    spark.catalog.dropTempView("held_at")
    assert (counts.n_objects, counts.n_links, counts.n_rejected) == (35, 10, 1)
    return folder


def test_a_load_on_the_cluster_equals_one_in_duckdb(db, spark, sources, loaded):
    db.load(sources / "files.toml")
    both = Engines(db, relsql.connect(loaded, spark=spark))
    tables = ["objects_account", "objects_branch", "links_paid", "links_at", "objects", "links", "rejects"]
    for table in [*tables, "attribute_catalog", "object_types", "link_types"]:
        assert len(both.agree_on(f"FROM {table} ORDER BY ALL"))
    assert db.sql("SELECT note, balance FROM objects_account WHERE __key = '007'").values.tolist() == [
        ['a;\n"b"', 1234.5]
    ]


def test_duckdb_loads_the_folder_that_spark_wrote(db, sources, loaded):
    db.load(loaded)
    with relsql.connect() as expected:
        expected.load(sources / "files.toml")
        pd.testing.assert_frame_equal(db.features("account"), expected.features("account"))


@pytest.mark.parametrize("size", [13, 19, 22])
def test_a_file_may_be_cut_anywhere(spark, tmp_path, monkeypatch, size):
    """Even within a quoted value whose lines would pass for rows."""
    monkeypatch.setattr("relsql.store.spark.readers.TEXT_BYTES", size)
    (tmp_path / "t.csv").write_bytes(b'id,note\r\na,"x\r\nb,y\r\nc,z"\r\nd,w\r\n')
    (tmp_path / "t.toml").write_text('[objects.t]\nfile = "t.csv"\nkey = "id"')
    with relsql.connect(spark=spark) as db:
        db.load(tmp_path / "t.toml")
        assert db.sql_rows("FROM objects_t ORDER BY __id")[1] == [(1, "a", "x\r\nb,y\r\nc,z"), (2, "d", "w")]


@pytest.mark.parametrize(
    ("rows", "message"),
    [("a,1\nb,2\na,3\n", "line 4: duplicate key 'a'"), ("a,1\nb\n", "line 3: the row is too")],
)
def test_a_load_that_fails_leaves_no_folder(spark, tmp_path, rows, message):
    (tmp_path / "t.csv").write_text("id,n\n" + rows)
    (tmp_path / "t.toml").write_text('[objects.t]\nfile = "t.csv"\nkey = "id"')
    with relsql.connect(tmp_path / "new", spark=spark) as db:
        with pytest.raises(DataError, match=message):
            db.load(tmp_path / "t.toml")
        assert db.info().empty
    assert sorted(path.name for path in tmp_path.iterdir()) == ["t.csv", "t.toml"]


def test_an_unknown_catalog_table_is_named(spark, tmp_path):
    (tmp_path / "t.toml").write_text('[objects.t]\ntable = "sales.nowhere"\nkey = "id"')
    with pytest.raises(DataError, match=r"Cannot read the table sales\.nowhere"):
        relsql.connect(spark=spark).load(tmp_path / "t.toml")


def test_a_folder_is_written_once(spark, loaded):
    with relsql.connect(loaded, spark=spark) as db:
        with pytest.raises(UsageError, match="written once, is not supported on Spark"):
            db.derive("account", poor="balance < 10")
        assert "poor" not in db.catalog.object_type("account").attributes


def test_a_folder_opens_at_a_uri(cli, spark, loaded, tmp_path):
    folder = shutil.copytree(loaded, tmp_path / "a copy [1]")
    with relsql.connect(f"file://{folder}/", spark=spark) as db:
        assert db.sql_rows("SELECT count(*) FROM links_paid")[1] == [(7,)]
        assert f"file://{folder}" in repr(db)
        with pytest.raises(UsageError, match="written once"):
            db.derive("account", poor="balance < 10")
    assert "account" in cli("info", f"file://{folder}", "--spark", spark.sparkContext.master).out
    next(folder.glob("links_paid.parquet/*.parquet")).unlink()
    (tmp_path / "empty").mkdir()
    for name, message in [(folder.name, "has changed"), ("empty", "not written"), ("none", "Cannot open")]:
        with pytest.raises(StorageError, match=message):
            relsql.connect(f"file://{tmp_path}/{name}", spark=spark)


def test_a_column_that_spark_cannot_hold_is_refused_when_it_is_read(db, spark, tmp_path):
    db.add_objects("t", pa.table({"id": [1], "nested": [{"a": 1}]}), key="id")
    with (
        relsql.connect(db.export(tmp_path).parent, spark=spark) as opened,
        pytest.raises(UsageError, match=r"STRUCT.* not supported on Spark"),
    ):
        opened.sql("SELECT nested FROM objects_t")


def test_commands_take_a_master(cli, spark, loaded, tmp_path):
    master = spark.sparkContext.master
    query = "SELECT n_linked FROM linkage WHERE link = 'at' AND x_type = 'account'"
    assert cli("sql", loaded, query, "--format", "csv", "--spark", master).out.split() == ["n_linked", "2"]
    assert cli("--spark", master, "features", loaded, "account", "-o", tmp_path / "f.parquet").status == 0
    assert len(pd.read_parquet(tmp_path / "f.parquet")) == 33
    (tmp_path / "shops").mkdir()
    (tmp_path / "shops" / "shop.csv").write_text("shop_id,size\n1,10\n2,20\n")
    assert cli("load", tmp_path / "new", tmp_path / "shops", f"--spark={master}").status == 0
    assert "shop" in cli("info", tmp_path / "new", "--spark", master).out


def test_the_manual_runs(cli, spark, movies_file, tmp_path, monkeypatch):
    shutil.copy(movies_file, tmp_path)
    monkeypatch.chdir(tmp_path)
    page = (ROOT / "docs" / "spark.md").read_text(encoding="utf-8").replace("<!-- needs Spark -->", "")
    run_blocks(page.replace("local[2]", spark.sparkContext.master), cli)
    assert len(pd.read_parquet("features.parquet")) > 1000


def test_entities_and_columns_that_spark_has_no_use_for(db, spark, tmp_path):
    films = {"id": [1, 2, 3], "by": ["a", "a", None], "n": [4, 5, 6], "poster": [b"\xff", None, b"x"]}
    pq.write_table(pa.table(films), source := tmp_path / "film.parquet")
    db.load(source, entities=["by"])
    db.derive("film", length="to_minutes(n)")
    db.export(tmp_path / "exported")
    with relsql.connect(tmp_path / "loaded", spark=spark) as loading:
        loading.load(source, entities=["by"])
    for folder in ("exported", "loaded"):
        with relsql.connect(tmp_path / folder, spark=spark) as other:
            assert other.features("by", ["sum(film_by.n)"]).iloc[:, 0].tolist() == [9]
            assert other.sql_rows("SELECT poster FROM objects_film WHERE n = 4")[1] == [(b"\xff",)]
