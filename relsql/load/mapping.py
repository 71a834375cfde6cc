"""The mapping: which tables hold which objects, links and attributes.

A mapping is a document shaped like the TOML file. Every reader yields one, and `parse` checks it. In place
of `file`, a reader may give `data`, an Arrow table.
"""

import codecs
import json
import re
import tomllib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any

from relsql.errors import DataError, UsageError, one_of, unknown_name
from relsql.store.records import Declared, check_name

Document = dict[str, Any]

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


@dataclass(frozen=True)
class Origin:
    """Where rows are: in files, in a table or sheet of a file, in a table at a URL, or in memory."""

    folder: Path = Path()
    file: tuple[str, ...] = ()
    url: str | None = field(default=None, repr=False)
    table: str | None = None
    data: Any = field(default=None, compare=False, repr=False)
    data_id: int | None = None


@dataclass(frozen=True)
class End:
    """Columns that name objects of a type: by key, or else `by` the values of these attributes."""

    type: str
    columns: tuple[str, ...]
    by: tuple[str, ...] = ()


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
class Plan:
    """A checked mapping."""

    entries: tuple[Entry, ...]
    derived_links: tuple[DerivedLinks, ...] = ()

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
    entry = _entry("objects", "", _checked(options, _ANY_ENTRY, (), "of the source"), Path(), "")
    return entry.origin, entry.dialect


def parse(document: Document, folder: Path = Path()) -> Plan:
    """Check a mapping, whose file names are relative to `folder`."""
    entries, derived = [], []
    for section, name, options in _listed(document):
        place = f"in [{section}.{name}]"
        check_name("a type", name)
        if section == "links" and "path" in options:
            derived.append(DerivedLinks(name, **_checked(options, _DERIVED, ("type", "path"), place)))
        else:
            allowed, required = _SECTIONS[section]
            entries.append(_entry(section, name, _checked(options, allowed, required, place), folder, place))
    if not entries and not derived:
        raise UsageError("The mapping names nothing to load. Add an [objects.NAME] or [links.NAME] table.")
    # How a file is written need be said only once.
    dialects = {entry.origin: entry.dialect for entry in reversed(entries) if entry.dialect != Dialect()}
    entries = [
        replace(entry, dialect=dialects.get(entry.origin, entry.dialect))
        if entry.dialect == Dialect()
        else entry
        for entry in entries
    ]
    return Plan(tuple(entries), tuple(derived))


def _listed(document: Document) -> Iterator[tuple[str, str, Document]]:
    for section, content in document.items():
        one_of("section", section, _SECTIONS)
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
    if sum(option in options for option in ("file", "url", "data")) != 1:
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


def _checked(
    options: Document, allowed: Mapping[str, "Check"], required: tuple[str, ...], place: str
) -> Document:
    checked = {}
    for option, value in options.items():
        if option not in allowed:
            raise unknown_name("option", option, allowed, place)
        expected, read = allowed[option]
        if value is not None:
            checked[option] = read(value)
            if checked[option] is None:
                raise UsageError(f"`{option}` {place} must be {expected}, not {value!r}.")
    if missing := [option for option in required if not checked.get(option)]:
        raise UsageError(f"`{missing[0]}` is missing {place}. It must be {allowed[missing[0]][0]}.")
    return checked


def _texts(value: Any) -> tuple[str, ...] | None:
    items = tuple(value) if isinstance(value, list | tuple | set) else (value,)
    return items if all(isinstance(item, str) for item in items) else None


def _end(value: Any) -> End | None:
    if isinstance(value, dict) and len(value) == 1:
        [(name, columns)] = value.items()
        if isinstance(name, str) and (names := _texts(columns)):
            return End(name, names)
    return None


def _encoding(value: Any) -> str | None:
    try:
        "".encode(value)
    except (LookupError, TypeError):
        return None
    return "utf-8-sig" if codecs.lookup(value).name == "utf-8" else value


def _when(test: Callable[[Any], bool]) -> Callable[[Any], Any]:
    return lambda value: value if test(value) else None


# What an option must be, and a function that returns it in its one form, or None if it is not that.
Check = tuple[str, Callable[[Any], Any]]
_TEXT: Check = "text", _when(lambda value: isinstance(value, str))
_NAMES: Check = "a name or a list of names", _texts
_FLAG: Check = "true or false", _when(lambda value: isinstance(value, bool))
_MARK: Check = "one character, or empty", _when(lambda value: isinstance(value, str) and len(value) < 2)
_END: Check = 'one type and its column, as { movie = "movie_id" }', _end
_PAIRS: Check = (
    'a table of text, as { name = "..." }',
    _when(lambda value: isinstance(value, dict) and _texts([*value, *value.values()]) is not None),
)
_ANY_ENTRY: dict[str, Check] = {
    "trim": _FLAG,
    "encoding": ('the name of an encoding, such as "cp1252"', _encoding),
    **dict.fromkeys(("url", "table", "date_format", "where", "time"), _TEXT),
    **dict.fromkeys(("file", "columns", "null", "drop", "keep", "outcomes"), _NAMES),
    **dict.fromkeys(("rename", "split", "types", "compute", "known_at", "kinds", "derive"), _PAIRS),
    **dict.fromkeys(("quote", "escape"), _MARK),
    "delimiter": (
        "one character",
        lambda value: {"\\t": "\t", "tab": "\t"}.get(str(value)) or _MARK[1](value) or None,
    ),
    "decimal": ('"." or ","', _when(lambda value: value in (".", ","))),
    "skip": ("a number of lines", _when(lambda value: type(value) is int and value >= 0)),
    "header_rows": ("a number of lines, from 1", _when(lambda value: type(value) is int and value >= 1)),
    "data": ("an Arrow table", _when(lambda value: hasattr(value, "schema"))),
}
_KEYED = {**_ANY_ENTRY, "key": _NAMES, "prefer": _NAMES}
_SECTIONS = {
    "objects": ({**_KEYED, "implied": _FLAG}, ("key",)),
    "attributes": ({**_KEYED, "type": _TEXT}, ("key",)),
    "links": (
        {
            **_ANY_ENTRY,
            "source": _END,
            "target": _END,
            "source_by": _NAMES,
            "target_by": _NAMES,
            "distinct": _FLAG,
        },
        ("source", "target"),
    ),
}
_DERIVED = {"type": _TEXT, "path": _TEXT, "derive": _PAIRS}
