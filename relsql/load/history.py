"""What a database remembers of its loads, in the table `load_entries`, so that later ones read alike."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from relsql.errors import DataError
from relsql.load.mapping import Document, Entry, Origin
from relsql.load.staged import Staged
from relsql.store import records
from relsql.store.catalog import named_rows
from relsql.store.connection import Store

# Where a table is, and how its bytes spell text, belong to one file and not to the next.
_OF_THE_FILE = ("file", "url", "table", "data", "encoding")
# Among the stored options, this marks an entry that nobody wrote.
_DISCOVERED = "#discovered"
# A file with another delimiter was saved under other settings, so its numbers may be written otherwise too.
_DELIMITER = "#delimiter"
_CURRENCIES = "#currencies"
_CURRENCY_CODES = {"$": "USD", "US$": "USD", "€": "EUR", "£": "GBP", "₹": "INR", "¥": "JPY"}
_PRIME = 2_147_483_647


@dataclass(frozen=True)
class PastEntry:
    """A mapping's entry as one load used it. With no `source_table`, it is not used again."""

    load_id: int
    section: str
    type: str
    source_table: str | None
    options: Document
    discovered: bool
    delimiter: str | None
    currencies: Mapping[str, str]
    header: Sequence[str]
    written_as: Mapping[str, str | dict[str, bool]]
    digest: str | None


def read(store: Store) -> list[PastEntry]:
    """The entries that made the types as they now are, oldest first."""
    past = []
    for row in named_rows(store, "FROM load_entries ORDER BY load_id, rowid"):
        row |= {name: json.loads(row[name]) for name in ("options", "header", "written_as")}
        discovered, delimiter = row["options"].pop(_DISCOVERED, False), row["options"].pop(_DELIMITER, None)
        currencies = row["options"].pop(_CURRENCIES, {})
        past.append(PastEntry(**row, discovered=discovered, delimiter=delimiter, currencies=currencies))
    return past


def of_type(past: Sequence[PastEntry], entry: Entry) -> list[PastEntry]:
    """The earlier entries for the same part of the same type."""
    return [each for each in past if (each.section, each.type.lower()) == (entry.section, entry.name.lower())]


def row(entry: Entry, staged: Staged, *, discovered: bool) -> Document:
    """What is remembered of an entry that has been read, but for its load, type, table and digest."""
    options = {name: value for name, value in entry.options.items() if name not in _OF_THE_FILE}
    options[_CURRENCIES] = {each.name.lower(): each.currency for each in staged.columns if each.currency}
    return {
        "section": entry.section,
        "options": json.dumps(
            options | {_DISCOVERED: discovered, _DELIMITER: staged.delimiter}, default=list
        ),
        "header": json.dumps([column.name for column in staged.columns]),
        "written_as": json.dumps(
            {c.name: how for c in staged.columns if (how := c.written_as or c.is_missing)}
        ),
    }


def prepare(staged: Staged, past: Sequence[PastEntry]) -> None:
    """Tell each column how earlier loads read it. One that showed no side takes those of the others."""
    shown = [
        (name.lower(), how)
        for each in past
        for name, how in each.written_as.items()
        if each.delimiter == staged.delimiter or how not in (".", ",")
    ]
    sides = {name: how for name, how in shown if isinstance(how, str)}
    for column in staged.columns:
        name = column.name.lower()
        column.written_before |= {sides[name]} if name in sides else set(sides.values())
        for markers in (how for other, how in shown if other == name and isinstance(how, dict)):
            column.missing_before |= markers


def check_currencies(staged: Staged, past: Sequence[PastEntry]) -> None:
    """Refuse amounts that would lie beside those of another currency, with nothing to tell them apart."""
    for column in (column for column in staged.columns if column.currency):
        for mark in filter(None, (each.currencies.get(column.name.lower()) for each in past)):
            if len({_CURRENCY_CODES.get(each, each) for each in (mark, column.currency)}) > 1:
                raise DataError(
                    f"{staged.label} has {column.name} in {column.currency}, but the stored rows had it in "
                    f"{mark}. Convert those amounts, or take the marks off if they mean the same."
                )


def write(store: Store, rows: Sequence[Document]) -> None:
    records.insert(store, "load_entries", rows)


def table_name(origin: Origin) -> str | None:
    """What tells a table from the others of a source, wherever that source lies and whatever its format."""
    if not origin.file:
        return origin.table
    name = Path(origin.file[0]).name.removesuffix(".gz").removesuffix(".zip")
    return "/".join(filter(None, [Path(name).stem, origin.table]))


def digests(staged: Staged) -> dict[str, str]:
    """For each file with rows, a hash of them in any order. Another release of DuckDB may hash otherwise."""
    columns = sorted(staged.columns, key=lambda column: column.name.lower())
    row_hash = f"hash({', '.join(column.sql for column in columns)})"
    starts = staged.starts or {staged.label: 0}
    total = f"SELECT sum({row_hash} % {_PRIME}) FROM {staged.table} WHERE rowid"
    return {
        label: f"{end - start}:{staged.store.value(f'{total} >= {start} AND rowid < {end}')}"
        for label, (start, end) in zip(starts, pairwise([*starts.values(), staged.n_rows]), strict=True)
        if start < end
    }
