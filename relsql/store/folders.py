"""The manifest of an exported folder, by which it opens as a database without being loaded again."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from hashlib import sha256
from pathlib import Path

from relsql.errors import StorageError
from relsql.store import records
from relsql.store.catalog import named_rows
from relsql.store.connection import Store
from relsql.store.migrate import formats

MANIFEST_FILE = "catalog.json"
MAPPING_FILE = "mapping.toml"

_CATALOG_TABLES = ("object_types", "link_types", "attribute_catalog", "loads")


@dataclass(frozen=True)
class StoredTable:
    """For each of a table's `columns`: its name, its name in the `file`, and its type."""

    file: str
    columns: Sequence[Sequence[str]]


@dataclass(frozen=True)
class Manifest:
    folder: Path
    tables: Mapping[str, StoredTable]
    catalog: Mapping[str, list[dict]]


def write(store: Store, folder: Path, tables: Mapping[str, StoredTable]) -> None:
    """Describe a folder whose tables and mapping are in place."""
    content = {
        "format": formats()[-1],
        "files": _fingerprints(folder, tables),
        "tables": {name: asdict(table) for name, table in tables.items()},
        "catalog": {table: list(named_rows(store, f"FROM {table}")) for table in _CATALOG_TABLES},
    }
    (folder / MANIFEST_FILE).write_text(json.dumps(content, default=str), encoding="utf-8")


def read(folder: Path, *, must_exist: bool) -> Manifest | None:
    """A folder's manifest, or None where there is nothing yet."""
    anew = "Load it into a new folder: `relsql --spark MASTER load NEW SOURCE`."
    if folder.is_file():
        raise StorageError(
            f"Spark opens a folder, and {folder} is a file. `relsql export` writes one from it."
        )
    if not (folder.is_dir() and any(folder.iterdir())):
        if must_exist:
            raise StorageError(f"There is no database in {folder}. `relsql export` or `load` writes one.")
        return None
    try:
        content = json.loads((folder / MANIFEST_FILE).read_text(encoding="utf-8"))
        tables = {name: StoredTable(**table) for name, table in content["tables"].items()}
        stored, files, catalog = content["format"], content["files"], content["catalog"]
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise StorageError(
            f"{folder} was not written by relsql: it has no valid {MANIFEST_FILE}. {anew}"
        ) from error
    if stored not in formats():
        raise StorageError(
            f"{folder} has format {stored}, and this relsql opens those up to {formats()[-1]}. {anew}"
        )
    # The catalog's counts and outcomes would be wrong for other data, and so would the results.
    for name, fingerprint in _fingerprints(folder, tables).items():
        if fingerprint != files.get(name):
            raise StorageError(f"{folder / name} has changed since relsql wrote it. {anew}")
    return Manifest(folder, tables, catalog)


def restore_catalog(store: Store, manifest: Manifest) -> None:
    for table in _CATALOG_TABLES:
        records.insert(store, table, manifest.catalog[table])


def _fingerprints(folder: Path, tables: Mapping[str, StoredTable]) -> dict[str, int | str]:
    """The size of each table's file, or folder of parts, and a hash of the mapping."""

    def size(path: Path) -> int:
        return sum(part.stat().st_size for part in [path, *path.glob("*.parquet")] if part.is_file())

    mapping = folder / MAPPING_FILE
    text = mapping.read_bytes().replace(b"\r", b"") if mapping.is_file() else b""
    return {MAPPING_FILE: sha256(text).hexdigest()} | {
        each.file: size(folder / each.file) for each in tables.values()
    }
