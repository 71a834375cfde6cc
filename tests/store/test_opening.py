import subprocess
import sys

import duckdb
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from relsql.schema import metadata
from sqlalchemy import NullPool, create_engine, inspect

import relsql


@pytest.fixture
def path(tmp_path):
    relsql.connect(tmp_path / "relsql.duckdb").close()
    return tmp_path / "relsql.duckdb"


def test_the_migrations_build_what_the_metadata_defines(path):
    with create_engine(f"duckdb:///{path}", poolclass=NullPool).connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []
        for table in metadata.tables.values():
            assert [
                column["name"] for column in inspect(connection).get_columns(table.name)
            ] == table.c.keys()


def test_the_file_stays_readable_by_older_clients(movies):
    [(tags,)] = movies.sql_rows("SELECT tags FROM duckdb_databases() WHERE path IS NOT NULL")[1]
    assert tags["storage_version"] == "v1.4.0+"


@pytest.mark.parametrize("content", [b"", b"a,b\n1,2\n", b"SQLite format 3\0" + bytes(100)])
def test_another_kind_of_file_is_refused_and_left_alone(tmp_path, content):
    file = tmp_path / "data.csv"
    file.write_bytes(content)
    with pytest.raises(relsql.StorageError, match="not a relsql database"):
        relsql.connect(file)
    assert file.read_bytes() == content


def test_someone_elses_duckdb_file_is_refused_and_left_alone(tmp_path):
    file = tmp_path / "theirs.duckdb"
    with duckdb.connect(file) as connection:
        connection.execute("CREATE TABLE alembic_version AS SELECT '0001' AS version_num")
    before = file.read_bytes()
    with pytest.raises(relsql.StorageError, match="not a relsql database"):
        relsql.connect(file)
    assert file.read_bytes() == before


def test_a_newer_format_is_refused_by_name(path):
    with duckdb.connect(path) as connection:
        connection.execute("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(relsql.StorageError, match="format 9999, from a newer relsql"):
        relsql.connect(path)


def test_reading_a_missing_file_does_not_create_it(tmp_path):
    with pytest.raises(relsql.StorageError, match="does not exist"):
        relsql.connect(tmp_path / "absent.duckdb", read_only=True)
    assert not list(tmp_path.iterdir())


def test_a_locked_database_names_the_process(path):
    holder = "import duckdb, sys; held = duckdb.connect(sys.argv[1]); print(flush=True); sys.stdin.read()"
    with subprocess.Popen([sys.executable, "-c", holder, path], stdin=-1, stdout=-1) as process:
        process.stdout.readline()
        with pytest.raises(relsql.StorageError, match=rf"locked by another process \(PID {process.pid}\)"):
            relsql.connect(path, read_only=True)


def test_a_closed_database_says_so(db):
    db.close()
    with pytest.raises(relsql.UsageError, match="closed"):
        db.sql("SELECT 1")


def test_upgrade_rebuilds_the_views_though_the_catalog_is_unchanged(movies_file, tmp_path):
    (path := tmp_path / "movies.duckdb").write_bytes(movies_file.read_bytes())
    with relsql.connect(path) as db:
        expected = db.sql_rows("SELECT link, x_type, n_y FROM linkage ORDER BY ALL")
        db.sql("DROP VIEW linkage")
        db.upgrade()
        assert db.sql_rows("SELECT link, x_type, n_y FROM linkage ORDER BY ALL") == expected
