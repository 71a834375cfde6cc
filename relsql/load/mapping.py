"""The mapping: which tables hold which objects, links and attributes.

A mapping is a document shaped like the TOML file. Every reader yields one, and `parse` checks it. In place
of `file`, a reader may give `data`, an Arrow table.
"""

import json
import re
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any

from relsql.errors import DataError, UsageError, one_of
from relsql.load.options import ANY_ENTRY, DERIVED, ENTITY_LINKS, SECTIONS, Document, End, checked
from relsql.store.declarations import Declared
from relsql.store.records import check_name

# As a key or a link's end, the number of the row, for a table that has no key of its own.
ROW_NUMBER = "#row"


@dataclass(frozen=True)
class Dialect:
    """How a table is written. What is None is found from the file."""

    delimiter: str | None = None
    quote: str = '"'
    escape: str | None = None
    columns: tuple[str, ...] | None = None
    skip: int | None = None
    header_rows: int | None = None
    trim: bool = True
    null: tuple[str, ...] | None = None
    encoding: str | None = None
    decimal: str | None = None
    date_format: str | None = None
    drop_repeats: bool = False


@dataclass(frozen=True)
class Origin:
    """Where rows are: in files, in a table or sheet of a file, in a table at a URL, or in memory.

    A `table` alone is one of the engine's own catalog.
    """

    folder: Path = Path()
    file: tuple[str, ...] = ()
    url: str | None = field(default=None, repr=False)
    table: str | None = None
    data: Any = field(default=None, compare=False, repr=False)
    data_id: int | None = None


@dataclass(frozen=True, eq=False)
class Entry:
    """One table's part in a mapping. `name` is the type that it makes or, for attributes, adds to."""

    section: str
    name: str
    origin: Origin
    dialect: Dialect
    declared: Declared
    key: tuple[str, ...] = ()
    source: End | None = None
    target: End | None = None
    where: str | None = None
    rename: Mapping[str, str] = field(default_factory=dict)
    drop: tuple[str, ...] = ()
    keep: tuple[str, ...] | None = None
    split: Mapping[str, str] = field(default_factory=dict)
    types: Mapping[str, str] = field(default_factory=dict)
    compute: Mapping[str, str] = field(default_factory=dict)
    prefer: tuple[str, ...] = ()
    distinct: bool = False
    implied: bool = False
    # The options as they were written.
    options: Document = field(default_factory=dict, repr=False)

    @property
    def ends(self) -> dict[str, End]:
        """The columns that name objects, under the name that they are written as."""
        if self.source and self.target:
            return {"__source": self.source, "__target": self.target}
        return {"__key": End(self.name, self.key)}


@dataclass(frozen=True)
class DerivedLinks:
    name: str
    type: str
    path: str
    derive: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class EntityLinks:
    """Links from each object of `type` to the object of `target` whose key is in its attribute `column`."""

    name: str
    type: str
    column: str
    target: str


@dataclass(frozen=True)
class CheckedMapping:
    """A mapping's entries, with every option in its one form."""

    entries: tuple[Entry, ...]
    derived_links: tuple[DerivedLinks, ...] = ()
    entity_links: tuple[EntityLinks, ...] = ()

    def sharing(self, entry: Entry) -> list[Entry]:
        """The entries that read the same table as `entry`, itself included."""
        return [other for other in self.entries if other.origin == entry.origin]

    def section(self, section: str) -> dict[str, list[Entry]]:
        """A section's entries, by the type that they are for."""
        found: dict[str, list[Entry]] = {}
        for entry in self.entries:
            if entry.section == section:
                name = next((name for name in found if name.lower() == entry.name.lower()), entry.name)
                found.setdefault(name, []).append(entry)
        return found


def read_document(path: Path) -> Document:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError, RecursionError) as error:
        raise DataError(f"{path} is not valid TOML in UTF-8: {error}") from None


def entries_of(document: Document) -> list[Document]:
    """The options of each entry, to be changed in place."""
    return [options for _, _, options in _listed(document)]


def to_toml(document: Document, notes: Sequence[str] = ()) -> str:
    """A mapping as people write it: a table an entry, and a line an option."""

    def spelt(value: Any) -> str:
        if isinstance(value, dict):
            return f"{{ {', '.join(f'{key(name)} = {spelt(item)}' for name, item in value.items())} }}"
        if isinstance(value, list):
            return f"[{', '.join(map(spelt, value))}]"
        # JSON's strings, numbers and truth values are TOML's too, but for this one character.
        return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")

    def key(name: str) -> str:
        return name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else spelt(name)

    blocks = ["\n".join(f"# {' '.join(note.split())}" for note in notes)] if notes else []
    for section, name, options in _listed(document):
        header = section if section == "attributes" else f"{section}.{key(name)}"
        alone = section != "attributes" and isinstance(document[section][name], dict)
        lines = (f"{key(option)} = {spelt(value)}" for option, value in options.items())
        blocks.append("\n".join([f"[{header}]" if alone else f"[[{header}]]", *lines]))
    return "\n\n".join(blocks) + "\n"


def locate(options: Document) -> tuple[Origin, Dialect]:
    """Where an entry's rows are and how they are written, from those of its options alone."""
    entry = _entry("objects", "", checked(options, ANY_ENTRY, (), "of the source"), Path(), "")
    return entry.origin, entry.dialect


def parse(document: Document, folder: Path = Path()) -> CheckedMapping:
    """Check a mapping, whose file names are relative to `folder`."""
    entries, derived, entities = [], [], []
    for section, name, options in _listed(document):
        place = f"in [{section}.{name}]"
        check_name("a type", name)
        if section == "links" and "path" in options:
            derived.append(DerivedLinks(name, **checked(options, DERIVED, ("type", "path"), place)))
        elif section == "links" and "column" in options:
            entities.append(EntityLinks(name, **checked(options, ENTITY_LINKS, tuple(ENTITY_LINKS), place)))
        else:
            allowed, required = SECTIONS[section]
            entry = _entry(section, name, checked(options, allowed, required, place), folder, place)
            entries.append(replace(entry, options=options))
    if not (entries or derived or entities):
        raise UsageError("The mapping names nothing to load. Add an [objects.NAME] or [links.NAME] table.")
    # How a file is written need be said only once.
    dialects = {entry.origin: entry.dialect for entry in reversed(entries) if entry.dialect != Dialect()}
    entries = [
        replace(entry, dialect=dialects.get(entry.origin, entry.dialect))
        if entry.dialect == Dialect()
        else entry
        for entry in entries
    ]
    return CheckedMapping(tuple(entries), tuple(derived), tuple(entities))


def _listed(document: Document) -> Iterator[tuple[str, str, Document]]:
    for section, content in document.items():
        one_of("section", section, SECTIONS)
        if section == "attributes":
            for options in _tables(content, "[[attributes]]"):
                if "type" not in options:
                    raise UsageError("Each [[attributes]] needs `type`, the type that it adds to.")
                yield section, options["type"], options
        elif isinstance(content, dict):
            for name, value in content.items():
                yield from ((section, name, options) for options in _tables(value, f"[{section}.NAME]"))
        else:
            raise UsageError(f"Write {section} as tables: [{section}.NAME].")


def _tables(value: Any, form: str) -> list[Document]:
    tables = value if isinstance(value, list) else [value]
    if not all(isinstance(table, dict) for table in tables):
        raise UsageError(f"The mapping has {value!r} where a table of options, {form}, belongs.")
    return tables


def _entry(section: str, name: str, options: Document, folder: Path, place: str) -> Entry:
    given = sum(options.get(option, ()) != () for option in ("file", "url")) + ("data" in options)
    if given > 1 or not (given or options.get("table")):
        raise UsageError(f"Give either `file` or `url` {place}.")

    options.pop("type", None)

    def taken(part: type) -> Document:
        return {item.name: options.pop(item.name) for item in fields(part) if item.name in options}

    origin = Origin(folder, data_id=id(options.get("data")), **taken(Origin))
    origin = replace(origin, file=tuple(str(Path(file)) for file in origin.file))
    for end in ("source", "target"):
        if f"{end}_by" in options:
            options[end] = replace(options[end], by=options.pop(f"{end}_by"))
    return Entry(section, name, origin, Dialect(**taken(Dialect)), Declared(**taken(Declared)), **options)
