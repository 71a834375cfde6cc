"""A database file of every released format is kept in formats/, and must still open."""

import gzip

import pytest

import relsql
from relsql.store.migrate import formats
from tests.load.helpers import contents, rows
from tests.store.formats.keep import FOLDER, fill


@pytest.mark.parametrize("version", formats())
def test_a_kept_file_upgrades_to_what_a_new_load_gives(version, db, cli, tmp_path):
    path = tmp_path / "shop.duckdb"
    path.write_bytes(gzip.decompress((FOLDER / f"{version}.duckdb.gz").read_bytes()))
    run = cli("upgrade", path)
    assert (run.status, f"format {formats()[-1]}" in run.err) == (0, True)
    fill(db, tmp_path)
    with relsql.connect(path, read_only=True) as kept:
        assert contents(kept) == contents(db)
        assert rows(kept, "FROM rejects") == rows(db, "FROM rejects")
        query = "SELECT link, x_type, round(linkage, 9) FROM linkage ORDER BY ALL"
        assert kept.sql(query).equals(db.sql(query))
