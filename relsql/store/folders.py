"""The manifest of an exported folder, by which it opens as a database without being loaded again."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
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

_ANEW = "Load it into a new folder: `relsql --spark MASTER load NEW SOURCE`."
_CATALOG_TABLES = ("object_types", "link_types", "attribute_catalog", "loads", "overwrites")


@dataclass(frozen=True)
class StoredTable:
    """For each of a table's `columns`: its name, its name in the `file`, and its type."""

    file: str
    columns: Sequence[Sequence[str]]


@dataclass(frozen=True)
class Manifest:
    folder: Path | str
    tables: Mapping[str, StoredTable]
    catalog: Mapping[str, list[dict]]


@dataclass(frozen=True)
class Listing:
    """The size of each file in a folder or one level down, by its path from there, and a way to read one."""

    sizes: Mapping[str, int]
    read: Callable[[str], bytes]

    @classmethod
    def of(cls, folder: Path) -> "Listing":
        files = filter(Path.is_file, [*folder.glob("*"), *folder.glob("*/*.parquet")])
        sizes = {file.relative_to(folder).as_posix(): file.stat().st_size for file in files}
        return cls(sizes, lambda name: (folder / name).read_bytes())


def is_uri(place: object) -> bool:
    """Whether it is text that starts with a scheme, as `hdfs:/` does and a Windows drive does not."""
    return isinstance(place, str) and re.match(r"[A-Za-z][\w+.-]+:/", place) is not None


def write(store: Store, folder: Path, tables: Mapping[str, StoredTable]) -> None:
    """Describe a folder whose tables and mapping are in place."""
    # A database or a folder of format 0001 has no `overwrites`.
    present = [table for table in _CATALOG_TABLES if (table,) in store.rows("SHOW TABLES")]
    content = {
        "format": formats()[-1],
        "files": _fingerprints(Listing.of(folder), tables),
        "tables": {name: asdict(table) for name, table in tables.items()},
        "catalog": {table: list(named_rows(store, f"FROM {table}")) for table in present},
    }
    (folder / MANIFEST_FILE).write_text(json.dumps(content, default=str), encoding="utf-8")


def read(folder: Path, *, must_exist: bool) -> Manifest | None:
    """A folder's manifest, or None where there is nothing yet."""
    if folder.is_file():
        raise StorageError(
            f"Spark opens a folder, and {folder} is a file. `relsql export` writes one from it."
        )
    if not (folder.is_dir() and any(folder.iterdir())):
        if must_exist:
            raise StorageError(f"There is no database in {folder}. `relsql export` or `load` writes one.")
        return None
    return checked(folder, Listing.of(folder))


def checked(folder: Path | str, listing: Listing) -> Manifest:
    """The manifest of a folder at a path or a URI, if relsql wrote the folder and it has not changed."""
    try:
        content = json.loads(listing.read(MANIFEST_FILE))
        tables = {name: StoredTable(**table) for name, table in content["tables"].items()}
        stored, files, catalog = content["format"], content["files"], content["catalog"]
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise StorageError(
            f"{folder} was not written by relsql: it has no valid {MANIFEST_FILE}. {_ANEW}"
        ) from error
    if stored not in formats():
        raise StorageError(
            f"{folder} has format {stored}, and this relsql opens those up to {formats()[-1]}. {_ANEW}"
        )
    # The catalog's counts and outcomes would be wrong for other data, and so would the results.
    for name, fingerprint in _fingerprints(listing, tables).items():
        if fingerprint != files.get(name):
            raise StorageError(f"{folder}/{name} has changed since relsql wrote it. {_ANEW}")
    return Manifest(folder, tables, catalog)


def restore_catalog(store: Store, manifest: Manifest) -> None:
    for table in _CATALOG_TABLES:
        records.insert(store, table, manifest.catalog.get(table, []))


def _fingerprints(listing: Listing, tables: Mapping[str, StoredTable]) -> dict[str, int | str]:
    """The size of each table's file, or folder of parts, and a hash of the mapping."""
    sizes = dict.fromkeys((each.file for each in tables.values()), 0)
    for name, size in listing.sizes.items():
        if (file := name.partition("/")[0]) in sizes and name.endswith(".parquet"):
            sizes[file] += size
    text = listing.read(MAPPING_FILE).replace(b"\r", b"") if MAPPING_FILE in listing.sizes else b""
    return {MAPPING_FILE: sha256(text).hexdigest(), **sizes}
