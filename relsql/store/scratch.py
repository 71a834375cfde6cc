"""A copy of a database that can be changed and thrown away."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import uuid4

from relsql.errors import UsageError
from relsql.sql.text import literal, quote
from relsql.store.connection import Store
from relsql.store.duckdb_store import DuckDBStore

_TABLES = (
    "SELECT table_name FROM duckdb_tables() WHERE database_name = current_database() AND schema_name = 'main'"
)


@contextmanager
def scratch_copy(store: Store) -> Iterator[Store]:
    """A store with the same tables and limits, in the current format, in a temporary folder."""
    if not isinstance(store, DuckDBStore):
        raise UsageError("A database on Spark has no scratch copy. Load all the tables into a new folder.")
    with TemporaryDirectory(prefix="relsql-") as folder:
        # Copying the file would miss what is only in its log, and closing it would drop this process's lock.
        path, name = Path(folder, "scratch.duckdb"), f"scratch_{uuid4().hex}"
        store.execute(f"ATTACH {literal(str(path))} AS {name} (READ_WRITE)")
        try:
            for (table,) in store.rows(_TABLES):
                store.execute(f"CREATE TABLE {name}.main.{quote(table)} AS FROM main.{quote(table)}")
        finally:
            store.execute(f"DETACH {name}")
        [(memory, threads)] = store.rows("SELECT current_setting('memory_limit'), current_setting('threads')")
        with closing(DuckDBStore(path, memory_limit=memory, threads=threads)) as copy:
            copy.is_shared = False
            yield copy
