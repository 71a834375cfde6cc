import json
import subprocess
import sys

import pytest
from rich.progress import Progress

import relsql
from relsql.progress import showing
from tests.load.helpers import SHOP, contents, objects, write


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(write(tmp_path, SHOP).parent)
    return tmp_path


def held(path):
    with relsql.connect(path, read_only=True) as db:
        return contents(db)


def test_load_export_and_drop(cli, folder):
    run = cli("load", "shop.duckdb", "shop.toml", "--format", "json")
    assert {"family": "links", "type": "contains", "loaded": 4, "rejected": 1} in json.loads(run.out)
    assert run.err.endswith("Loaded 9 objects and 7 links; rejected 1 row.\n")
    assert cli("export", "shop.duckdb", "backup").status == cli("load", "copy.duckdb", "backup").status == 0
    assert held("copy.duckdb") == held("shop.duckdb")
    refused = cli("drop", "shop.duckdb", "customer")
    assert (refused.status, "--cascade" in refused.err) == (2, True)
    assert cli("drop", "shop.duckdb", "customer", "--cascade").err == "Dropped customer, placed_by.\n"
    assert set(held("shop.duckdb")["objects"]) == {"order", "product"}


def test_reading_options_reach_the_printed_mapping_and_the_load(cli, tmp_path):
    source = write(tmp_path / "in", {"t.csv": "id;day;size\né;01/02/2020;1.500\n".encode("cp1252")}).parent
    options = ["--encoding", "cp1252", "--date-format", "%d/%m/%Y", "--decimal", ","]
    assert "--encoding" in cli("load", tmp_path / "t.duckdb", source).err
    assert cli("map", source, "-o", tmp_path / "m.toml", *options).status == 0
    assert 'file = "in/t.csv"' in (tmp_path / "m.toml").read_text()
    assert "may hold your edits" in cli("map", source, "-o", tmp_path / "m.toml").err
    assert cli("load", tmp_path / "t.duckdb", tmp_path / "m.toml", "--where", "size = 1500").status == 0
    with relsql.connect(tmp_path / "t.duckdb") as db:
        assert str(objects(db, "t")["é"]["day"]) == "2020-02-01"


def test_the_keys_that_were_found_are_in_the_table_of_the_load(cli, tmp_path):
    source = write(tmp_path / "in", {name: SHOP[name] for name in ("customers.csv", "orders.csv")}).parent
    run = cli("load", tmp_path / "t.duckdb", source)
    assert "orders.customer_id -> customers" in run.out
    assert run.err == "Loaded 6 objects and 3 links; rejected 0 rows.\n"


def test_the_objects_of_facts_take_the_type_that_is_given(cli, folder):
    write(folder, {"kin.txt": "father(a, b).\nfather(b, c).\n"})
    assert cli("load", "kin.duckdb", "kin.txt", "--as", "facts", "--type", "person").status == 0
    assert list(held("kin.duckdb")["objects"]) == ["person"]
    assert cli("load", "kin.duckdb", "customers.csv", "--type", "person").status == 2


def test_a_failed_load_leaves_no_file_behind(cli, folder):
    write(folder, {"customers.csv": "customer_id\n1\n1\n"})
    before = set(folder.iterdir())
    for arguments, message in [
        (("load", "new.duckdb", "shop.toml"), "line 3: duplicate key '1'"),
        (("load", "new.duckdb", "shp.toml"), "does not exist. Did you mean 'shop.toml'"),
        (("load", "no/new.duckdb", "shop.toml"), "Cannot write"),
        (("load", "items.csv", "shop.toml"), "is not a relsql database"),
        (("drop", "new.duckdb", "order"), "does not exist"),
        (("upgrade", "new.duckdb"), "does not exist"),
        (("export", "new.duckdb", "out"), "does not exist"),
    ]:
        run = cli(*arguments)
        assert (run.status, run.out, message in run.err) == (1, "", True), run.err
    assert set(folder.iterdir()) == before
    assert (folder / "items.csv").read_text() == SHOP["items.csv"]


def test_a_database_held_by_another_process_is_left_alone(cli, folder):
    cli("load", "shop.duckdb", "shop.toml")
    hold = "import duckdb; held = duckdb.connect('shop.duckdb'); print(flush=True); input()"
    with subprocess.Popen(
        [sys.executable, "-c", hold], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as holder:
        holder.stdout.readline()
        run = cli("load", "shop.duckdb", "shop.toml", "--replace")
        holder.communicate(b"\n")
    assert (run.status, "locked by another process" in run.err) == (1, True)


def test_a_load_shows_its_progress(db, folder):
    class Recording(Progress):
        def add_task(self, description, **options):
            steps.append(description)
            return super().add_task(description, **options)

    steps = []
    with showing(Recording(disable=True)):
        db.load("shop.toml")
    assert {"Reading orders.csv", "Writing order", "Writing contains"} <= set(steps)
