"""A database file of every released format is kept in formats/, and must still open."""

import gzip

import duckdb
import pytest

import relsql
from relsql.store.migrate import formats
from tests.load.helpers import contents, links, objects, rows, write
from tests.store.formats.keep import FOLDER, fill


def kept_file(version, folder):
    path = folder / "shop.duckdb"
    path.write_bytes(gzip.decompress((FOLDER / f"{version}.duckdb.gz").read_bytes()))
    return path


@pytest.mark.parametrize("version", formats())
def test_a_kept_file_upgrades_to_what_a_new_load_gives(version, db, cli, tmp_path):
    path = kept_file(version, tmp_path)
    run = cli("upgrade", path)
    assert (run.status, f"format {formats()[-1]}" in run.err) == (0, True)
    fill(db, tmp_path)
    with relsql.connect(path, read_only=True) as kept:
        assert contents(kept) == contents(db)
        assert rows(kept, "FROM rejects") == rows(db, "FROM rejects")
        query = "SELECT link, x_type, round(linkage, 9) FROM linkage ORDER BY ALL"
        assert kept.sql(query).equals(db.sql(query))


def test_the_first_format_is_read_as_it_is(db, cli, tmp_path):
    path = kept_file("0001", tmp_path)
    before = path.read_bytes()
    fill(db, tmp_path)
    with relsql.connect(path, read_only=True) as kept:
        assert kept.catalog == db.catalog
        assert kept.features("customer").equals(db.features("customer"))
        with kept.scratch_copy() as copy:
            copy.load(write(tmp_path / "new", {"customer.csv": "customer_id,name\n4,Di\n"}), append=True)
            assert (len(objects(copy, "customer")), len(copy.sql("FROM linkage"))) == (4, 6)
        assert len(objects(kept, "customer")) == 3
    assert cli("export", path, tmp_path / "backup").status == 0
    assert path.read_bytes() == before


@pytest.mark.parametrize("version", formats())
def test_a_writer_gives_a_file_this_releases_views(version, db, tmp_path):
    with duckdb.connect(path := kept_file(version, tmp_path)) as other:
        other.execute("CREATE OR REPLACE VIEW linkage AS SELECT 1 AS outdated")
    relsql.connect(path).close()
    fill(db, tmp_path)
    views = "SELECT view_name, comment, column_count FROM duckdb_views() WHERE NOT internal ORDER BY 1"
    with relsql.connect(path, read_only=True) as kept:
        assert kept.sql_rows(views) == db.sql_rows(views)
        assert links(kept, "bought") == links(db, "bought")
