import re
import subprocess
import sys

import duckdb
import pandas as pd
import pyarrow.parquet as pq
import pytest

import relsql
from relsql.errors import OutOfMemory
from relsql.features.aggregates import builder
from relsql.store import output

NAMES = ["Home town", "mode(bought.kind) = 'the'", "mode(bought.kind) = 'The'", "count(bought)", "tags"]


def test_columns_have_the_types_that_learners_expect(shop):
    found = shop.features("customer", [*NAMES[:4], "missing(age)", "max(bought@on)", "mean(bought.price)"])
    assert [dtype.name for dtype in found.dtypes] == [
        *("category", "boolean", "boolean", "int64", "bool", "datetime64[us]", "float64")
    ]
    assert found.index.name == "key"
    found.iloc[0, 3] = 5


def test_parquet_keeps_every_name_and_value_however_it_is_cut_up(shop, tmp_path, monkeypatch):
    monkeypatch.setattr(output, "_CELLS", 12)
    monkeypatch.setattr(builder, "_WIDEST", 2)
    assert shop.write_features(tmp_path / "f.parquet", "customer", NAMES) == (3, 5)
    assert pq.ParquetFile(tmp_path / "f.parquet").num_row_groups == 2
    assert pq.read_table(tmp_path / "f.parquet").to_pydict() == {
        "key": ["ann", "bob", "cy"],
        "Home town": ["=Oslo", "it's", None],
        NAMES[1]: [False, True, None],
        NAMES[2]: [True, False, None],
        "count(bought)": [2, 2, 0],
        "tags": [["new", "vip"], ["new"], None],
    }


@pytest.mark.parametrize("name", ["f.csv", "f.CSV", "f.csv.gz"])
def test_csv_keeps_a_formula_as_text_and_a_negative_number_as_a_number(shop, tmp_path, name):
    shop.write_features(tmp_path / name, "customer", [*NAMES, "skew(bought@amount)"])
    found = pd.read_csv(tmp_path / name, index_col="key")
    assert list(found)[:5] == NAMES
    assert found.loc["ann", ["Home town", "count(bought)", "tags"]].tolist() == ["'=Oslo", 2, "[new, vip]"]


def test_a_failed_write_leaves_the_old_file(shop, tmp_path):
    (tmp_path / "f.csv").write_text("old")
    with pytest.raises(relsql.UsageError):
        shop.write_features(tmp_path / "f.csv", "customer", "agee")
    with pytest.raises(relsql.UsageError, match=r"End its name in \.parquet"):
        shop.write_features(tmp_path / "f.xlsx", "customer")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("f.csv", "old")]


def test_writing_a_file_does_not_import_pandas(movies_file, tmp_path):
    code = (
        "import sys, relsql; db = relsql.connect(sys.argv[1], read_only=True); "
        "db.write_features(sys.argv[2], 'movie'); sys.exit('pandas' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code, movies_file, tmp_path / "f.parquet"], check=True)


def test_safe_names_are_distinct_words(shop):
    names = [*NAMES[:3], "count(bought[@amount <= -1.5])"]
    safe = list(shop.features("customer", names, safe_names=True))
    assert safe[1:] == [
        "mode_bought_kind_eq_the",
        "mode_bought_kind_eq_The_2",
        "count_bought_where_amount_le_minus_1_5",
    ]
    assert all(
        re.fullmatch(r"\w+", name) for name in shop.feature_names("customer", depth=2, safe_names=True)
    )


def test_standalone_sql_gives_the_same_result_in_plain_duckdb(movies, movies_file, tmp_path):
    copy = tmp_path / "copy.duckdb"
    copy.write_bytes(movies_file.read_bytes())
    options = {
        "depth": 2,
        "label": "movie.receipts",
        "neighbor_labels": "runtime > 90",
        "exclude": ["acted_in", "produced"],
    }
    with duckdb.connect(copy) as plain:
        found = plain.execute(movies.feature_sql("movie", **options)).df().set_index("key")
    expected = movies.features("movie", **options)
    pd.testing.assert_frame_equal(found.astype(expected.dtypes), expected, check_index_type=False)


def test_standalone_sql_carries_its_cutoffs_and_its_text(shop):
    cutoffs = pd.DataFrame({"key": ["bob", "ann"], "at": pd.to_datetime(["2020-01-06", "2020-01-11"])})
    sql = shop.feature_sql(
        "customer", ["sum(bought@amount)", "count(bought[kind != 'a''\n b'])"], cutoff=cutoffs
    )
    assert "<> 'a''\n b'" in sql.replace("!=", "<>")
    assert shop.sql(sql).drop(columns="cutoff").to_numpy().tolist() == [["bob", 2, 1], ["ann", 4, 1]]


def test_a_link_is_scanned_once_for_all_aggregates_of_a_hop(movies):
    names = ["count(acted_in[age > 65])", "mode(acted_in[awards = 0].gender)"]
    sql = movies.feature_sql("movie", names, depth=1, include="acted_in")
    plan = "".join(row[1] for row in movies.sql_rows(f"EXPLAIN (FORMAT json) {sql}")[1])
    assert plan.count("links_acted_in") == 1


def test_a_query_that_runs_out_of_memory_is_halved(movies, monkeypatch):
    names = ["runtime", "count(acted_in)", "mean(acted_in.age)", "mode(made.location)", "count(made)"]
    expected, arrow = movies.features("movie", names), movies._store.arrow

    def of_two_at_most(sql):
        if 'AS "f2"' in sql:
            raise OutOfMemory("Out of memory")
        return arrow(sql)

    monkeypatch.setattr(movies._store, "arrow", of_two_at_most)
    pd.testing.assert_frame_equal(movies.features("movie", names), expected)


def test_a_frame_that_would_not_fit_is_refused_and_can_be_written(movies, tmp_path, monkeypatch):
    monkeypatch.setattr(type(movies._store), "memory_budget", 10_000)
    with pytest.raises(relsql.UsageError, match=r"1,383 rows of 2 features.*write_features"):
        movies.features("movie", ["runtime", "median(acted_in.age)"])
    assert movies.write_features(tmp_path / "x.parquet", "movie", ["runtime", "median(acted_in.age)"]) == (
        1383,
        2,
    )
