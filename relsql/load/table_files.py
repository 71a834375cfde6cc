"""Find the tables among some files and folders."""

import logging
import re
from collections.abc import Sequence
from pathlib import Path

from relsql.errors import DataError
from relsql.load.file_kinds import is_parquet
from relsql.load.mapping import Document, locate
from relsql.load.source_tables import SourceTable
from relsql.load.staging import Staging
from relsql.load.text import workbook
from relsql.load.text.layout import has_columns
from relsql.store.catalog import find

logger = logging.getLogger("relsql")

_TABLE = re.compile(r"(.*?)\.([ct]sv(\.gz|\.zip)?|tab|parquet|pq|xlsx|xlsm)", re.IGNORECASE | re.DOTALL)
# In a folder, such a file is a table only if its lines are split into columns.
_MAYBE_TABLE = re.compile(r"(.*?)\.((txt|asc|dat|psv|tbl)(\.gz)?)", re.IGNORECASE | re.DOTALL)
_NO_DATA = re.compile(r"^(readme|licen[cs]e)|\.(md|toml|py|pdf|duckdb|wal)$", re.IGNORECASE)


def is_named_table(path: Path) -> bool:
    return bool(_TABLE.fullmatch(path.name))


def tables_in(
    staging: Staging, sources: list[Path], options: Document, formats: Sequence[str]
) -> list[SourceTable]:
    """A table for each file, in a folder or not, and each sheet. An error offers the other `formats`."""
    found: dict[str, SourceTable] = {}
    for source in sources:
        if not (files := _files(source, options)):
            raise DataError(
                f"{source} {'holds' if source.is_dir() else 'is'} nothing that relsql reads: a .toml "
                "mapping, a SQLite or DuckDB database, IMDb dumps with title.basics, LINQS files, or tables "
                "(.csv, .tsv, .parquet, .xlsx, or .txt, .asc and .dat with a delimiter). For facts, CoNLL "
                "or TU files under other names, state the format with --as (in Python, format=): "
                f"{', '.join(formats)}."
            )
        for path in files:
            for name, entry in _entries(path, is_only_source=sources == [path]).items():
                if twin := find(name, found):
                    other = Path(twin.options["file"]).name
                    raise DataError(f"{other} and {path.name} both hold a table {name}. Remove one.")
                found[name] = SourceTable(name, {"file": str(path), **options, **entry}, read=staging.get)
    if not found:
        raise DataError(f"{sources[0]} has no sheet with anything in it.")
    return list(found.values())


def _stem(path: Path) -> str:
    match = _TABLE.fullmatch(path.name) or _MAYBE_TABLE.fullmatch(path.name)
    return match[1] if match else path.name


def _entries(path: Path, *, is_only_source: bool) -> dict[str, Document]:
    """The name of each table in a file, and the options that pick it."""
    if not path.suffix.lower().startswith(".xls"):
        return {_stem(path): {}}
    sheets = workbook.sheet_names(path)
    alone = len(sheets) == 1 and (not is_only_source or sheets[0] in ("Sheet", "Sheet1"))
    return {path.stem if alone else sheet: {"table": sheet} for sheet in sheets}


def _files(source: Path, options: Document) -> list[Path]:
    if not source.is_dir() or is_parquet(source):
        return [source] if _stem(source) != source.name else []
    # Names that start so are a spreadsheet's lock files and an operating system's own.
    paths = [path for path in sorted(source.iterdir()) if not path.name.startswith((".", "~$"))]
    named = {_stem(path).lower() for path in paths if is_named_table(path)}

    def is_table(path: Path) -> bool:
        if not _MAYBE_TABLE.fullmatch(path.name) or not path.is_file():
            return is_named_table(path)
        is_other = _NO_DATA.search(path.name) or _stem(path).lower() in named
        return not is_other and has_columns(path, locate({"file": str(path), **options})[1])

    files = list(filter(is_table, paths))
    others = [path.name for path in paths if path not in files and not _NO_DATA.search(path.name)]
    if files and others:
        logger.warning(f"Passed over, as not tables by their names: {', '.join(others)}.")
    return files
