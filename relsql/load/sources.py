"""Tell what a source is, and get its mapping from the reader for that format."""

import logging
import os
from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from importlib import import_module
from pathlib import Path
from types import ModuleType

from relsql import arguments
from relsql.errors import DataError, UsageError, one_of
from relsql.files import PathLike
from relsql.load import mapping, table_files
from relsql.load.discover import to_mapping
from relsql.load.discover.doubts import Unsettled
from relsql.load.discover.inference import infer
from relsql.load.file_kinds import database_kind, missing_file
from relsql.load.formats import imdb, job, linqs
from relsql.load.mapping import Dialect, Document
from relsql.load.options import ANY_ENTRY, checked
from relsql.load.recall import Destination, Recalled, recall
from relsql.load.source_tables import SourceTable
from relsql.load.staging import Staging, staging
from relsql.load.urls import is_url, without_password
from relsql.store.connection import Store

logger = logging.getLogger("relsql")

Sources = PathLike | Sequence[PathLike]

# Modules of this package, each with `files(path, encoding)` and `read(paths, **options)`, for a mapping.
PARSERS: tuple[str, ...] = ("tu", "facts", "conll")


@dataclass(frozen=True)
class SourceMapping:
    """A source's mapping, the folder that its files are relative to, and any doubts about it."""

    document: Document
    folder: Path = Path()
    unsettled: Unsettled = field(default_factory=Unsettled)
    # For tables that came with no mapping, what the database knew of them.
    recalled: Recalled | None = None
    # The keys that were found, in words, by family and type.
    keys: dict[tuple[str, str], str] = field(default_factory=dict)


def mapping_text(store: Store, source: Sources, options: Document, folder: Path | None = None) -> str:
    """A source's mapping as TOML. Its paths are relative to `folder`, or else absolute."""
    with staging(store) as tables:
        found = read(tables, source, options, Destination())
    mapping.parse(found.document)

    def spelt(file: str) -> str:
        path = (found.folder / Path(file).expanduser()).absolute()
        return Path(os.path.relpath(path, folder) if folder else path).as_posix()

    for entry in mapping.entries_of(found.document):
        if "data" in entry:
            raise UsageError(f"{source} is read by a parser of its own, so it has no mapping to edit.")
        if "url" in entry:
            entry["url"] = without_password(entry["url"])
        elif "file" in entry:
            entry["file"] = (
                spelt(entry["file"]) if isinstance(entry["file"], str) else list(map(spelt, entry["file"]))
            )
    notes = [f"Not linked: {doubt}. {doubt.way_out(found.document)}" for doubt in found.unsettled.doubts]
    for note in notes:
        logger.warning(note)
    return mapping.to_toml(found.document, notes)


def read(tables: Staging, sources: Sources, options: Document, into: Destination) -> SourceMapping:
    options = {name: value for name, value in options.items() if value is not None}
    stated, type_name = options.pop("format", None), options.pop("type", None)
    table_name = options.pop("name", None)
    schemas = arguments.listed(options.pop("schema", None))
    for name in options:
        one_of("option", name, (item.name for item in fields(Dialect)))
    options = checked(options, ANY_ENTRY, (), "of the source")
    listed = listed_sources(sources)
    if any(map(is_url, listed)):
        if len(listed) > 1:
            raise UsageError("A database URL must be the only source.")
        return _database(tables, str(listed[0]), into, schemas)
    paths = [Path(source).expanduser() for source in listed]
    if absent := [path for path in paths if not path.exists()]:
        raise missing_file(absent[0])
    if schemas:
        if len(paths) > 1 or not (paths[0].is_file() and database_kind(paths[0])):
            raise UsageError("`schema` chooses among the tables of a database, and this source is none.")
        return _database(tables, paths[0], into, schemas)
    if (
        not (stated or type_name or table_name)
        and len(paths) == 1
        and (found := _whole_source(tables, paths[0], options, into))
    ):
        return found
    if parser := _parser(paths, stated, options.get("encoding")):
        return SourceMapping(parser.read(paths, **options, **({"type": type_name} if type_name else {})))
    if type_name:
        raise UsageError("`type` names the objects of a file of facts. For a single table, give `name`.")
    found_tables = table_files.tables_in(tables, paths, options, PARSERS)
    if table_name:
        if len(found_tables) > 1:
            raise UsageError("`name` is for a single table, and this source has several.")
        found_tables[0].name = table_name
    return _of_tables(tables, found_tables, into)


def listed_sources(sources: Sources) -> list[PathLike]:
    listed: list = list(sources) if isinstance(sources, list | tuple) else [sources]
    if not listed or not all(isinstance(source, str | os.PathLike) for source in listed):
        raise UsageError("A source is a path or a URL. For a DataFrame, use add_objects or add_links.")
    return listed


def _whole_source(tables: Staging, path: Path, options: Document, into: Destination) -> SourceMapping | None:
    """The mapping of a source that stands alone: a mapping, a database or a dump."""
    if file := _mapping_file(path):
        return SourceMapping(_tidied(mapping.read_document(file), options), file.parent)
    if path.is_file() and database_kind(path):
        return _database(tables, path, into)
    if path.is_dir() and (any(path.glob("*.parquet")) or (path / "db").is_dir()):
        from relsql.load.formats import relbench

        if declared := relbench.tables(path):
            return _of_tables(
                tables, [replace(each, read=tables.get) for each in declared], into, declared=True
            )
    if imdb.dump(path, "title.basics"):
        return SourceMapping(_tidied(imdb.mapping(tables, path, options), {}))
    if job.is_dump(path):
        return SourceMapping(_tidied(job.mapping(tables, path, options), {}))
    if files := linqs.files(path):
        return SourceMapping(_tidied(linqs.mapping(files, options.get("encoding")), options))
    return None


def _parser(paths: list[Path], stated: str | None, encoding: str | None) -> ModuleType | None:
    """The module for a stated format, or else the one that knows every path. A folder's tables come first."""
    if stated is not None:
        name = one_of("format", stated, ("tables", *PARSERS))
        return None if name == "tables" else import_module(f"relsql.load.formats.{name}")
    if any(table_files.is_named_table(file) for path in paths if path.is_dir() for file in path.iterdir()):
        return None
    parsers = (import_module(f"relsql.load.formats.{name}") for name in PARSERS)
    return next((parser for parser in parsers if all(parser.files(path, encoding) for path in paths)), None)


def _mapping_file(path: Path) -> Path | None:
    """The source, if it is a mapping; or the one mapping in a folder."""
    if not path.is_dir():
        return path if path.suffix.lower() == ".toml" else None
    files = [
        file
        for file in sorted(path.glob("*.toml"))
        if {"objects", "links"} & mapping.read_document(file).keys()
    ]
    if len(files) > 1:
        raise UsageError(f"{path} has several mappings ({', '.join(file.name for file in files)}). Name one.")
    if files:
        logger.info(f"Using the mapping {files[0]}.")
    return next(iter(files), None)


def _tidied(document: Document, options: Document) -> Document:
    """Give every entry the `options` that it lacks, and write a type's only entry as a table."""
    for entry in mapping.entries_of(document):
        entry.update(
            {name: value for name, value in options.items() if name not in entry and "file" in entry}
        )
    for section in document.keys() & {"objects", "links"}:
        document[section] = {
            name: value[0] if isinstance(value, list) and len(value) == 1 else value
            for name, value in document[section].items()
            if value != []
        }
    return document


def _database(
    tables: Staging, address: str | Path, into: Destination, schemas: Sequence[str] = ()
) -> SourceMapping:
    where = {"file": str(address)} if isinstance(address, Path) else {"url": address}
    found = tables.database(address).tables(schemas)
    for table in found:
        table.options, table.read = where | table.options, tables.get
    if not found:
        raise DataError(f"{without_password(str(address))} has no tables.")
    return _of_tables(tables, found, into)


def _of_tables(
    tables: Staging, found: list[SourceTable], into: Destination, *, declared: bool = False
) -> SourceMapping:
    """The mapping of some tables: as before for those that were loaded before, else discovered."""
    recalled, document, unsettled, keys = recall(found, into), {}, Unsettled(), {}
    if recalled.unknown:
        found = [*recalled.unknown, *recalled.known]
        unsettled = unsettled if declared else infer(tables, found, recalled.stored)
        document = to_mapping.mapping_of(found, recalled.stored)
        keys = to_mapping.describe(document)
    return SourceMapping(recalled.merged(document), unsettled=unsettled, recalled=recalled, keys=keys)
