from datetime import datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import relsql
from relsql import UsageError
from tests.load.helpers import contents, objects


def reloaded(folder):
    with relsql.connect() as copy:
        copy.load(folder)
        return contents(copy)


def test_an_export_loads_back_to_an_equal_database(shop, tmp_path):
    shop.derive_links("bought", "customer", "placed_by|order|contains")
    shop.derive_links("alike", "customer", "bought|product|bought")
    shop.derive("bought", recent="time > DATE '2020-01-10'")
    shop.derive("customer", initial="left(name, 1)", first="customer_id = '1'")
    late = pa.table({"id": [1], "zip": [7], "left": [2020], "key": ["k"]})
    shop.add_attributes("customer", late, key="id", kinds={"zip": "categorical"}, known_at={"zip": "left"})
    shop.add_objects("day", pa.table({"a": [1], "b": ["x|y"], "#key": [1]}), key=["a", "b"])
    shop.add_objects("year", pa.table({"year": [2020]}), key="year", time="year")
    shop.export(tmp_path / "out")
    assert reloaded(tmp_path / "out") == contents(shop)
    assert pq.read_table(tmp_path / "out" / "rejects.parquet")["source_key"].to_pylist() == ["99"]


def test_parquet_carries_every_value_unchanged(db, tmp_path):
    values = {
        "text": ["=1+1", " NA ", "", None],
        "number": [0.1, float("inf"), -1e-300, None],
        "exact": [Decimal("1.10"), None, None, None],
        "when": [datetime(2020, 1, 2), datetime(2020, 1, 2, 3, 4, 5, 6), None, None],
        "list": [["a", None], [], None, ["b"]],
        "nothing": [None] * 4,
    }
    db.add_objects("t", pa.table({"id": ["007", "NA", " 1.0", "1.0"], **values}), key="id")
    db.add_links("l", pa.table({"a": ["1.0"], "b": ["2.0"]}), source={"t": "a"}, target={"u": "b"})
    db.export(tmp_path)
    assert pq.read_table(tmp_path / "objects_t.parquet").drop(["id", "__id"]).to_pydict() == values
    assert reloaded(tmp_path) == contents(db)


NAMES = [
    "two words",
    'it\'s "so"',
    "a.b",
    "café/é",
    "select",
    "objects",
    "linkage",
    "rowid",
    "[bold]x",
    "%s?$1{}",
    "a|b",
]


@pytest.mark.parametrize("name", NAMES)
def test_awkward_names_work_everywhere(tmp_path, name):
    quoted = '"' + name.replace('"', '""') + '"'
    (tmp_path / "t.csv").write_text(f"id,{quoted}\n1,1\n2,1\n3,0\n", encoding="utf-8")
    with relsql.connect() as db:
        db.load(tmp_path / "t.csv")
        table = db._store.arrow("SELECT * EXCLUDE (__id) RENAME (__key AS source) FROM objects_t")
        db.add_objects(name, table, key="source", outcomes=[name], derive={f"{name}2": f"{quoted} + 1"})
        db.add_links(
            name,
            table,
            source={name: "source"},
            target={f"{name} hub": name},
            keep=[name],
            where=f"{quoted} >= 0",
        )
        db.add_attributes(name, table, key="source", replace=True)
        db.derive_links(f"{name}3", name, quoted)
        assert objects(db, name)["3"] == {name: 0, f"{name}2": 1}
        assert len(db.sql("SELECT * FROM linkage WHERE link = ?", [name])) == 2
        db.export(tmp_path / "out")
        assert reloaded(tmp_path / "out") == contents(db)
        assert db.drop(f"{name}.{name}2") == [f"{name}.{name}2"]
        assert name in db.drop(name, cascade=True)


def test_an_export_is_whole_or_absent(shop, tmp_path, monkeypatch):
    with pytest.raises(UsageError, match="not an empty folder"):
        shop.export(tmp_path)
    before = set(tmp_path.iterdir())

    def interrupt(document):
        raise KeyboardInterrupt

    monkeypatch.setattr("relsql.load.export.to_toml", interrupt)
    with pytest.raises(KeyboardInterrupt):
        shop.export(tmp_path / "out")
    assert set(tmp_path.iterdir()) == before
