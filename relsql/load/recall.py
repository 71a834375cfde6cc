"""Read a table that the database has seen before by the entries that read it then.

A week's new rows show too little for keys and links to be discovered again, and the first load may have had
a mapping that no discovery would give.
"""

import logging
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from itertools import chain

from relsql.errors import DataError
from relsql.load import history
from relsql.load.history import PastEntry
from relsql.load.mapping import ROW_NUMBER, Dialect, Document, Origin, locate
from relsql.load.options import as_names
from relsql.load.source_tables import SourceTable
from relsql.store.catalog import Catalog
from relsql.store.declarations import Declared
from relsql.store.writes import IfExists

logger = logging.getLogger("relsql")

_DIALECT = [item.name for item in fields(Dialect)]
# The catalog has what is declared now, which may be more or less than the entry said.
_DECLARED = [item.name for item in fields(Declared)]
_BATCH = re.compile(r"\d|new|next|late|more|day|week|month|batch|update|export", re.IGNORECASE)
_BY_COLUMN = ("rename", "types", "split", "drop", "keep")


@dataclass(frozen=True)
class Destination:
    """The database that a source is loaded into, and how. By default it is empty."""

    catalog: Catalog = field(default_factory=lambda: Catalog({}, {}))
    past: Sequence[PastEntry] = ()
    if_exists: IfExists = IfExists.REFUSE


@dataclass(eq=False)
class KnownTable:
    """A table of earlier loads, with the latest entry for each part of a type that it gave."""

    name: str
    entries: list[PastEntry]

    @cached_property
    def main(self) -> PastEntry:
        """The entry that holds its rows."""
        return min(self.entries, key=lambda entry: ("objects", "attributes", "links").index(entry.section))


@dataclass
class Recalled:
    """The mapping for a source's known tables, and what is left to discover beside the `stored` types."""

    stored: Catalog
    unknown: list[SourceTable]
    known: list[SourceTable] = field(default_factory=list)
    document: Document = field(default_factory=dict)
    # The name that each known table had before, by the name that it has now.
    aliases: dict[str | None, str] = field(default_factory=dict)
    # The link types that discovery made before, and that go unless it makes them again.
    superseded: list[str] = field(default_factory=list)

    def merged(self, discovered: Document) -> Document:
        """The whole mapping, given one for the `unknown` tables and the `known` ones that they refer to."""
        places = [locate(table.options)[0] for table in self.known]
        document = dict(self.document)
        for section, entries in discovered.items():
            new = {name: entry for name, entry in entries.items() if _origin(entry) not in places}
            document[section] = new | document.get(section, {})
        return document


def recall(tables: list[SourceTable], destination: Destination) -> Recalled:
    """Tell the tables that were loaded before from those that are new."""
    catalog, if_exists, nothing = destination.catalog, destination.if_exists, Catalog({}, {})
    if if_exists is IfExists.REFUSE:
        return Recalled(nothing, tables)
    known = _known_tables(destination.past)
    if if_exists is IfExists.REPLACE and _loads_all_anew(tables, catalog, known):
        links = [entry.type for table in known for entry in table.entries if entry.section == "links"]
        return Recalled(nothing, tables, superseded=links)
    recalled = Recalled(catalog, [])
    alike: dict[KnownTable, list[SourceTable]] = {}
    for table in tables:
        match = _by_name(table, known) or (_by_columns(table, known, len(tables)) if if_exists.adds else None)
        if match and if_exists is IfExists.REPLACE and _lacks_key(table, match):
            match = None
        (alike.setdefault(match, []) if match else recalled.unknown).append(table)
    if if_exists is IfExists.REPLACE:
        _refuse_part_of_a_type(list(alike), known)
    for match, parts in alike.items():
        _add(recalled, _united(parts, match), match, if_exists)
    return recalled


def _origin(entry: Document) -> Origin:
    return locate({name: entry[name] for name in ("file", "url", "table") if name in entry})[0]


def _known_tables(past: Sequence[PastEntry]) -> list[KnownTable]:
    """The most recently loaded come first."""
    tables: dict[str, list[PastEntry]] = {}
    for entry in reversed(past):
        if entry.source_table is not None:
            entries = tables.setdefault(entry.source_table, [])
            same = (each for each in entries if (each.section, each.type) == (entry.section, entry.type))
            if all(each.load_id == entry.load_id for each in same):
                entries.insert(0, entry)
    return [KnownTable(name, entries) for name, entries in tables.items()]


def _loads_all_anew(tables: list[SourceTable], catalog: Catalog, known: list[KnownTable]) -> bool:
    """Whether the source has every table, and nobody has said how to read any of them."""
    given = {table.name.lower() for table in tables}
    needed = [each.main.type for each in known]
    needed += [each.name for each in catalog.object_types.values() if not each.implied]
    return all(name.lower() in given for name in needed) and all(each.main.discovered for each in known)


def _by_name(table: SourceTable, known: list[KnownTable]) -> KnownTable | None:
    name = history.table_name(locate(table.options)[0]) or ""
    fitting = [each for each in known if each.name.lower() == name.lower()]
    fitting += [each for each in known if each.name.rpartition("/")[2].lower() == table.name.lower()]
    # A type that came from quite another table, such as an export's, is left to discovery.
    of_its_type = (
        each
        for each in known
        if each.main.type.lower() == table.name.lower()
        and _folded(column.name for column in table.staged.columns) <= _folded(each.main.header)
    )
    return next(chain(fitting, of_its_type), None)


def _by_columns(table: SourceTable, known: list[KnownTable], n_tables: int) -> KnownTable | None:
    """The one table that has these very columns, unless their names tell them apart."""

    def letters(name: str) -> str:
        return re.sub(r"[\W\d_]", "", name.lower())

    header, own = _folded(column.name for column in table.staged.columns), letters(table.name)
    same = [each for each in known if _folded(each.main.header) == header]
    related = [
        each
        for each in same
        if any(
            own.startswith(name) or name.startswith(own) or own.endswith(name)
            for name in map(letters, (each.name, each.main.type))
            if name or not own
        )
    ]
    # A name such as week_9 or latest says nothing, while returns may be another table than orders.
    is_alone = n_tables == 1 and len(header) > 2 and (len(known) == 1 or _BATCH.search(table.name))
    fitting = related or (same if is_alone else [])
    if same and not fitting:
        logger.warning(
            f"{table.staged.label} has the columns of {same[0].main.type}, but is loaded under its own name. "
            f"To add its rows there, load it alone with --name {same[0].main.type}."
        )
    types = list(dict.fromkeys(each.main.type for each in fitting))
    if len(types) > 1:
        raise DataError(
            f"{table.staged.label} has the columns of {' and of '.join(types)}. Load it alone, and say "
            "which it belongs to with --name (in Python, name=)."
        )
    if fitting:
        logger.info(f"Reading {table.staged.label} as rows of {types[0]}, which has the same columns.")
    return next(iter(fitting), None)


def _lacks_key(table: SourceTable, known: KnownTable) -> bool:
    key = _folded(as_names(known.main.options.get("key", ())) or ()) & _folded(known.main.header)
    return known.main.discovered and not key <= _folded(column.name for column in table.staged.columns)


def _refuse_part_of_a_type(given: list[KnownTable], known: list[KnownTable]) -> None:
    loaded = {(entry.load_id, entry.section, entry.type) for table in given for entry in table.entries}
    for table in (table for table in known if table not in given):
        for entry in table.entries:
            if entry.section != "attributes" and (entry.load_id, entry.section, entry.type) in loaded:
                raise DataError(
                    f"{entry.type} has rows from {table.name} too, which replacing it would lose. "
                    "Give that table as well."
                )


def _united(parts: list[SourceTable], known: KnownTable) -> SourceTable:
    """One table from the files that hold its new rows, to be read as the earlier ones were."""
    first, options = parts[0], parts[0].options
    if len(parts) > 1:
        if any("table" in part.options for part in parts):
            raise DataError(
                f"{parts[0].name} and {parts[1].name} both hold {known.name}. Load one at a time."
            )
        options = options | {"file": [part.options["file"] for part in parts]}
    dialect = {
        name: each.options[name] for each in known.entries for name in _DIALECT if name in each.options
    }
    return SourceTable(known.main.type, dialect | options, read=first.read)


def _add(recalled: Recalled, table: SourceTable, known: KnownTable, if_exists: IfExists) -> None:
    header = _folded(column.name for column in table.staged.columns)
    key = as_names(known.main.options.get("key", ())) or ()
    for entry in known.entries:
        lacking = _folded(entry.header) - header
        lacking |= {
            new.lower() for old, new in entry.options.get("rename", {}).items() if old.lower() in lacking
        }
        ends = [names for end in ("source", "target") for names in entry.options.get(end, {}).values()]
        absent = [name for names in ends for name in as_names(names) or () if name.lower() in lacking]
        # Without its key the table cannot be read at all, and the reader says so.
        if absent and entry is not known.main and not _folded(key) & lacking:
            problem = (
                f"{table.staged.label} has no column {absent[0]}, from which the links {entry.type} come"
            )
            if if_exists is IfExists.REPLACE:
                raise DataError(f"{problem}. Add the column, or drop those links first.")
            if if_exists is IfExists.APPEND:
                logger.warning(f"{problem}, so its rows have none.")
            continue
        options = _without_columns(entry.options, lacking) | table.options
        if entry.section == "attributes":
            recalled.document.setdefault("attributes", []).append(options | {"type": entry.type})
        else:
            recalled.document.setdefault(entry.section, {}).setdefault(entry.type, []).append(options)
    recalled.aliases[history.table_name(locate(table.options)[0])] = known.name
    if known.main.section != "links" and key != (ROW_NUMBER,) and _folded(key) <= header:
        table.key = key
        recalled.known.append(table)


def _without_columns(options: Document, lacking: set[str]) -> Document:
    """An entry's options, less what it declared and what it says of columns that are not there."""
    kept = {name: value for name, value in options.items() if name not in _DECLARED and value is not None}
    for option in kept.keys() & set(_BY_COLUMN):
        value = kept[option]
        names = value if isinstance(value, dict) else as_names(value) or ()
        present = [name for name in names if name.lower() not in lacking]
        kept[option] = {name: value[name] for name in present} if isinstance(value, dict) else present
    return kept


def _folded(names: Iterable[str]) -> set[str]:
    return {name.lower() for name in names if name}
