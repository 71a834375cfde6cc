"""What is refused before Spark is started, so that these need no Java."""

import json
import shutil

import pytest

import relsql
from relsql import StorageError, UsageError
from relsql.store import folders
from relsql.store.catalog import Catalog


@pytest.fixture(scope="module")
def exported(movies_file, tmp_path_factory):
    with relsql.connect(movies_file, read_only=True) as db:
        return db.export(tmp_path_factory.mktemp("exported")).parent


def test_the_manifest_restores_the_catalog(db, movies, exported):
    folders.restore_catalog(db._store, folders.read(exported, must_exist=True))
    restored = Catalog.read(db._store)
    assert restored == movies.catalog
    assert restored.object_type("movie").attributes == movies.catalog.object_type("movie").attributes


@pytest.mark.parametrize("name", ["mapping.toml", "links_made.parquet"])
def test_a_folder_that_has_changed_is_refused(exported, tmp_path, name):
    folder = shutil.copytree(exported, tmp_path / "copy")
    assert folders.read(folder, must_exist=True)
    with (folder / name).open("ab") as file:
        file.write(b"#")
    with pytest.raises(StorageError, match=f"{name} has changed"):
        folders.read(folder, must_exist=True)


def test_a_folder_of_another_format_is_refused(exported, tmp_path):
    manifest = shutil.copytree(exported, tmp_path / "copy") / "catalog.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"format": "9999"}))
    with pytest.raises(StorageError, match="has format 9999"):
        folders.read(manifest.parent, must_exist=True)


def test_other_places_are_refused(movies_file, tmp_path):
    assert folders.read(tmp_path, must_exist=False) is None
    for place, message in [
        (tmp_path, "no database"),
        (movies_file, "is a file"),
        (movies_file.parent, "not written"),
    ]:
        with pytest.raises(StorageError, match=message):
            folders.read(place, must_exist=True)
    with pytest.raises(UsageError, match="is a URI"):
        relsql.connect(movies_file.as_uri())


def test_the_options_of_every_command_may_follow_it(cli, movies_file):
    run = cli("sql", movies_file, "SELECT current_setting('threads') AS n", "--threads", 1, "--format", "csv")
    assert run.out.split() == ["n", "1"]
