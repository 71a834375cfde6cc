"""Read one file, or one column of text, by the loader's rules, without loading it into a database."""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import pyarrow as pa

from relsql.files import PathLike
from relsql.load import mapping
from relsql.load.entry_reader import EntryReader
from relsql.load.mapping import ROW_NUMBER, Document
from relsql.load.staging import staging
from relsql.store.catalog import Catalog
from relsql.store.duckdb_store import DuckDBStore
from relsql.store.frames import to_array


def read_table(path: PathLike, *, keyed: bool = True, **dialect: Any) -> pa.Table:
    """A CSV, TSV, Parquet or Excel file's rows in order, with the types that a load would give them.

    If it is `keyed`, its first column holds keys, which are text: `007` stays as it is.
    `dialect` takes a mapping's options for how a table is written, such as `date_format`.
    """
    return _typed({"file": str(Path(path).expanduser()), **dialect}, keyed=keyed)


def read_dates(values: Sequence[Any], name: str = "time", *, date_format: str | None = None) -> pa.Array:
    """Text as dates or timestamps. A value that is no date, or is ambiguous, is an error that names it.

    >>> [str(day) for day in read_dates(["13/07/2021", "01/08/2021"])]
    ['2021-07-13', '2021-08-01']
    """
    data = pa.table({name: to_array(values)})
    options = {"data": data, "types": {name: "date"}, "date_format": date_format}
    return _typed(options, keyed=False)[name].combine_chunks()


def _typed(options: Document, *, keyed: bool) -> pa.Table:
    with closing(DuckDBStore()) as store, staging(store) as tables:

        def reading(key: str) -> EntryReader:
            plan = mapping.parse({"objects": {"rows": {**options, "key": key}}})
            return EntryReader(tables, plan, plan.entries[0])

        names = list(reading(ROW_NUMBER).columns)
        rows = reading(names[0] if keyed else ROW_NUMBER).rows(Catalog({}, {}))
        unwanted = "__row" if keyed else "__row, __key"
        table = store.arrow(f"SELECT * EXCLUDE ({unwanted}) FROM ({rows.sql}) ORDER BY __row")
    return table.rename_columns(names)
