"""The ways that the loader takes for the sake of large inputs, tried on small ones."""

import tempfile

import pandas as pd
import pytest

import relsql
from relsql.store.duckdb_store import DuckDBStore
from tests.load.helpers import SHOP, contents, rows, write

FILES = SHOP | {
    "shop.toml": SHOP["shop.toml"].replace('"items.csv"', '["items.csv", "more.csv"]'),
    "items.csv": SHOP["items.csv"] + "Total,,8\n",
    "more.csv": "product,order_id,quantity\nrye,12,4\n",
}


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    (tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "scratch"))
    return tmp_path / "scratch"


def left_behind(db, scratch):
    attached = rows(db, "SELECT database_name FROM duckdb_databases() WHERE database_name LIKE '%packed%'")
    return [*attached, *scratch.iterdir()]


def test_large_tables_load_as_small_ones_do(db, tmp_path, scratch, monkeypatch):
    db.load(mapping := write(tmp_path / "shop", FILES))
    packed, real = [], DuckDBStore.packed
    monkeypatch.setattr(DuckDBStore, "memory_budget", 0)
    monkeypatch.setattr(DuckDBStore, "packed", lambda *arguments: packed.append(1) or real(*arguments))
    with relsql.connect(tmp_path / "large.duckdb") as large:
        large.load(mapping)
        assert packed
        assert contents(large) == contents(db)
        assert rows(large, "FROM rejects") == rows(db, "FROM rejects")
        assert not left_behind(large, scratch)
    with relsql.connect(tmp_path / "large.duckdb", read_only=True) as large:
        assert large.map(mapping.parent / "customers.csv") == db.map(mapping.parent / "customers.csv")


@pytest.mark.parametrize(
    ("row", "error"), [("1,Di", "line 5: duplicate key"), ("4", "line 5: the row is too short")]
)
def test_a_failed_load_leaves_no_scratch_file(db, tmp_path, scratch, monkeypatch, row, error):
    monkeypatch.setattr(DuckDBStore, "memory_budget", 0)
    with pytest.raises(relsql.DataError, match=error):
        db.load(write(tmp_path / "shop", FILES | {"customers.csv": f"{SHOP['customers.csv']}{row}\n"}))
    assert not left_behind(db, scratch)
    assert not db.catalog.object_types


def test_a_list_of_keys_makes_numbered_links_beside_a_column_called_rowid(db):
    tags = pd.DataFrame({"post": [1, 2], "tags": ["a;b;a", "b"], "rowid": [7, 7]})
    ends = {"source": {"post": "post"}, "target": {"tag": "tags"}}
    db.add_links("tagged", tags, **ends, split={"tags": ";"}, distinct=True)
    assert contents(db)["links"]["tagged"] == [("1", "a", 7), ("1", "b", 7), ("2", "b", 7)]
    assert rows(db, "SELECT id FROM links ORDER BY id") == [(1,), (2,), (4,)]


def test_link_types_that_share_a_lookup_keep_their_own_rows_and_rejects(db, tmp_path):
    links = {"a": "1,2,5\n1,9,6\n1,2,7\n", "b": "2,1,5\n8,1,6\n2,1,7\n8,1,8\n", "c": "1,1,x\n", "d": ""}
    mapping = '[objects.t]\nfile = "t.csv"\nkey = "id"\n' + "".join(
        f'[links.{name}]\nfile = "{name}.csv"\nsource = {{ t = "x" }}\ntarget = {{ t = "y" }}\n'
        + "distinct = true\n" * (name == "b")
        for name in links
    )
    files = {f"{name}.csv": f"x,y,v\n{text}" for name, text in links.items()}
    db.load(write(tmp_path, {"m.toml": mapping, "t.csv": "id\n1\n2\n", **files}))
    assert contents(db)["links"] == {
        "a": [("1", "2", 5), ("1", "2", 7)],
        "b": [("2", "1", 5)],
        "c": [("1", "1", "x")],
        "d": [],
    }
    assert rows(db, "SELECT type, source_key, target_key, attributes FROM rejects ORDER BY ALL") == [
        ("a", "1", "9", '{"v":6}'),
        ("b", "8", "1", '{"v":6}'),
    ]
    assert [name for name, link in db.catalog.link_types.items() if link.repeats] == ["a"]
