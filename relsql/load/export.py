"""Write a database as Parquet files, a mapping that loads them back, and a manifest that opens them."""

import re
from dataclasses import asdict
from pathlib import Path

from relsql.errors import UsageError
from relsql.files import PathLike, written_whole
from relsql.load.mapping import Document, to_toml
from relsql.progress import task
from relsql.sql.text import quote
from relsql.store import folders
from relsql.store.catalog import Attributed, Catalog, LinkType, ObjectType, find
from relsql.store.connection import Store
from relsql.store.declarations import declared_of
from relsql.store.folders import MAPPING_FILE, StoredTable
from relsql.store.paths import parse_path
from relsql.store.stored import key_text


def export(store: Store, folder: PathLike) -> Path:
    """Write the folder, whole or not at all, and return the path of its mapping."""
    target = Path(folder).expanduser().absolute()
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise UsageError(f"{folder} exists and is not an empty folder. Remove it, or name another.")
    catalog = Catalog.read(store)
    if not catalog.object_types:
        raise UsageError("The database is empty, so there is nothing to export.")
    owners = _in_order_of_loading(store, catalog)
    document: Document = {"objects": {}, "links": {}}
    with written_whole(target, make_folder=True) as draft, task("Exporting", total=len(owners)) as advance:
        draft.mkdir()
        tables = {}
        for owner in owners:
            entry, sql = _objects(store, owner) if isinstance(owner, ObjectType) else _links(catalog, owner)
            store.to_parquet(sql, path := _free_path(draft, owner))
            document[owner.family][owner.name] = _entry(owner, {"file": path.name, **entry})
            renamed = {} if "keep" in entry else {"__key": entry.get("key", "")}
            tables[f"{owner.family}_{owner.name}"] = _stored(store, owner.table, path, renamed)
            advance(1)
        if store.value("SELECT count(*) FROM rejects"):
            store.to_parquet("FROM rejects", path := draft / "rejects.parquet")
            tables["rejects"] = _stored(store, "rejects", path, {})
        (draft / MAPPING_FILE).write_text(to_toml(document), encoding="utf-8")
        folders.write(store, draft, tables)
    return target / MAPPING_FILE


def _in_order_of_loading(store: Store, catalog: Catalog) -> list[Attributed]:
    """Object types, then link types, each by its first id, and a derived link after those that it follows."""
    owners: list[Attributed] = [*catalog.object_types.values(), *catalog.link_types.values()]
    first = {owner: store.value(f"SELECT coalesce(min(__id), 0) FROM {owner.table}") for owner in owners}

    def depth(link: Attributed) -> int:
        if not isinstance(link, LinkType) or not link.path:
            return int(isinstance(link, LinkType))
        return 1 + max(
            depth(hop.link)
            for hop in parse_path(catalog, catalog.object_type(link.source_type), link.path).hops
        )

    return sorted(owners, key=lambda owner: (depth(owner), first[owner]))


def _stored(store: Store, table: str, path: Path, renamed: dict[str, str]) -> StoredTable:
    columns = store.columns(f"FROM {table}").items()
    return StoredTable(path.name, [(name, renamed.get(name, name), sql_type) for name, sql_type in columns])


def _entry(owner: Attributed, entry: Document) -> Document:
    declared = declared_of(owner)
    derive = declared.derive
    if isinstance(owner, LinkType) and owner.path:
        return {"type": owner.source_type, "path": owner.path} | ({"derive": derive} if derive else {})
    if isinstance(owner, LinkType) and owner.entity_column:
        return {"type": owner.source_type, "column": owner.entity_column, "target": owner.target_type}
    ids = ["__id", "__source", "__target"] if isinstance(owner, LinkType) else ["__id"]
    # Ids and derived values are in the file for its use in place; a load computes them again.
    options = asdict(declared) | {"drop": [*derive, *ids]}
    return entry | {option: value for option, value in options.items() if value or value is False}


def _objects(store: Store, owner: ObjectType) -> tuple[Document, str]:
    entry: Document = {"key": owner.key_column or "#key"} | ({"implied": True} if owner.implied else {})
    if kept := find(entry["key"], owner.attributes):
        differs = f"{key_text(kept.column, kept.sql_type)} IS DISTINCT FROM __key"
        if not kept.expression and not store.rows(f"SELECT 1 FROM {owner.table} WHERE {differs} LIMIT 1"):
            entry["keep"] = [a.name for a in owner.attributes.values() if not a.expression]
            return entry, f"SELECT * EXCLUDE (__id, __key), __id, __key FROM {owner.table} ORDER BY __id"
        entry["key"] = _free_name("#key", owner)
    columns = f"__key AS {quote(entry['key'])}, * EXCLUDE (__id, __key), __id"
    return entry, f"SELECT {columns} FROM {owner.table} ORDER BY __id"


def _links(catalog: Catalog, link: Attributed) -> tuple[Document, str]:
    assert isinstance(link, LinkType)
    source, target = _free_name("source", link), _free_name("target", link)
    return {"source": {link.source_type: source}, "target": {link.target_type: target}}, (
        f"SELECT source.__key AS {quote(source)}, target.__key AS {quote(target)}, "
        "link.* EXCLUDE (__id, __source, __target), link.__id, link.__source, link.__target "
        f"FROM {link.table} AS link "
        f"JOIN {catalog.object_types[link.source_type].table} AS source ON source.__id = link.__source "
        f"JOIN {catalog.object_types[link.target_type].table} AS target ON target.__id = link.__target "
        "ORDER BY link.__id"
    )


def _free_name(name: str, owner: Attributed) -> str:
    return _free_name(f"#{name}", owner) if find(name, owner.attributes) else name


def _free_path(folder: Path, owner: Attributed) -> Path:
    """A file name that any system takes, whatever the type is called."""
    stem = f"{owner.family}_{re.sub(r'[^a-z0-9_]', '_', owner.name.lower())[:80]}"
    while (folder / f"{stem}.parquet").exists():
        stem += "_"
    return folder / f"{stem}.parquet"
