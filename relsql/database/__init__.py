"""The public object. Its methods document and delegate, one module to a group of them.

A method imports what it delegates to when it is called, so that opening a database loads neither pandas
nor SciPy.
"""

from pathlib import Path
from types import TracebackType
from typing import TYPE_CHECKING, Self

from relsql.database.extracting import Extracting
from relsql.database.features import Features
from relsql.database.loading import Loading
from relsql.database.measuring import Measuring
from relsql.database.paper import Paper
from relsql.database.ranking import Ranking
from relsql.database.reporting import Reporting
from relsql.files import PathLike
from relsql.store.connection import Parameters, Store
from relsql.store.engines import open_store
from relsql.store.summary import summary
from relsql.store.views import before_query

if TYPE_CHECKING:
    import pandas as pd
    from pyspark.sql import SparkSession


class Database(Loading, Measuring, Features, Ranking, Paper, Extracting, Reporting):
    """Objects, links and attributes in one DuckDB file. Open one with `relsql.connect`."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        self.close()

    def __deepcopy__(self, memo: dict) -> Self:
        """A copy shares the connection, so scikit-learn can clone an estimator that holds a database."""
        return self

    def __repr__(self) -> str:
        place = self._store.path or "in memory"
        if self._store.closed:
            return f"<relsql.Database {place}, closed>"
        catalog = self.catalog
        objects = ", ".join(f"{each.name} ({each.n_objects:,})" for each in catalog.object_types.values())
        links = ", ".join(f"{each.name} ({each.n_links:,})" for each in catalog.link_types.values())
        return f"<relsql.Database {place}; objects: {objects or 'none'}; links: {links or 'none'}>"

    def _repr_html_(self) -> str | None:
        return None if self._store.closed else self.info().fillna("").to_html(index=False)

    def close(self) -> None:
        """Release the file, so that other processes can open it."""
        self._store.close()

    def sql(self, query: str, parameters: Parameters = None) -> "pd.DataFrame":
        """Run SQL on the tables and views, with `parameters` bound to its `?` or `$name` marks."""
        return self._store.frame(before_query(self._store, query, parameters), parameters)

    def sql_rows(self, query: str, parameters: Parameters = None) -> tuple[list[str], list[tuple]]:
        """As `sql`, but as column names and rows of plain Python values."""
        return self._store.table(before_query(self._store, query, parameters), parameters)

    def info(self, type: str | None = None) -> "pd.DataFrame":
        """A row for each object type and link type or, given the name of one, for each of its attributes."""
        import pandas as pd

        names, rows = summary(self.catalog, type)
        return pd.DataFrame(rows, columns=names)


def connect(
    path: PathLike | None = None,
    *,
    read_only: bool = False,
    memory_limit: str | None = None,
    threads: int | None = None,
    spark: "SparkSession | str | None" = None,
) -> Database:
    """Open the database at `path`, creating it if need be. With no path it lives in memory.

    A file in an older format is upgraded. Many processes can hold one file with `read_only=True`; a writer
    holds it alone. `memory_limit` (such as "4GB") and `threads` are DuckDB's settings.

    With `spark`, a session or a master, the work runs on that cluster, and `path` is a folder that `export`
    wrote, or a new one for `load` to fill.
    """
    return Database(open_store(path, spark, _save, read_only, memory_limit=memory_limit, threads=threads))


def _save(store: Store, folder: Path) -> None:
    from relsql.load.export import export

    export(store, folder)
