"""The public object. Its methods document and delegate, one module to a group of them.

A method imports what it delegates to when it is called, so that opening a database loads neither pandas
nor SciPy.
"""

from pathlib import Path
from types import TracebackType
from typing import TYPE_CHECKING, Self

from relsql.database.extracting import Extracting
from relsql.database.features import Features
from relsql.database.fitting import Fitting
from relsql.database.inspecting import Inspecting
from relsql.database.loading import Loading
from relsql.database.measuring import Measuring
from relsql.database.paper import Paper
from relsql.database.ranking import Ranking
from relsql.database.reporting import Reporting
from relsql.files import PathLike
from relsql.store.connection import Store
from relsql.store.engines import open_store

if TYPE_CHECKING:
    from pyspark.sql import SparkSession


class Database(Reporting, Inspecting, Measuring, Ranking, Fitting, Paper, Loading, Features, Extracting):
    """Objects, links and attributes in one DuckDB file. Open one with `relsql.connect`."""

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
        place = self._store.place
        if self._store.closed:
            return f"<relsql.Database {place}, closed>"
        catalog = self.catalog
        objects = ", ".join(f"{each.name} ({each.n_objects:,})" for each in catalog.object_types.values())
        links = ", ".join(f"{each.name} ({each.n_links:,})" for each in catalog.link_types.values())
        return f"<relsql.Database {place}; objects: {objects or 'none'}; links: {links or 'none'}>"

    def _repr_html_(self) -> str | None:
        from relsql.report.schema_picture import schema_picture

        catalog = None if self._store.closed else self.catalog
        return f"<div>{schema_picture(catalog)}</div>" if catalog and catalog.object_types else None

    def close(self) -> None:
        """Release the file, so that other processes can open it.

        Examples
        --------
        >>> scratch = relsql.connect()
        >>> scratch.close()
        >>> scratch
        <relsql.Database in memory, closed>
        """
        self._store.close()


def connect(
    path: PathLike | None = None,
    *,
    read_only: bool = False,
    memory_limit: str | None = None,
    threads: int | None = None,
    spark: "SparkSession | str | None" = None,
) -> Database:
    """Open a database, and create it if need be. A file in an older format is upgraded.

    Parameters
    ----------
    path : str or Path, optional
        The file. With none, the database lives in memory.
    read_only : bool
        Many processes can read one file at once; a writer holds it alone.
    memory_limit : str, optional
        DuckDB's limit, such as ``"4GB"``. relsql's own arrays take up to a third as much again.
    threads : int, optional
        How many cores to use. By default, all.
    spark : SparkSession or str, optional
        A session or a master, on which the work then runs. `path` is then the path or URI of a folder that
        `export` wrote, or of a new one for `load` to fill.

    Returns
    -------
    Database
        Close it, or use it in a ``with`` block.

    Examples
    --------
    >>> with relsql.connect("shop.duckdb") as shop:
    ...     print(shop)
    <relsql.Database shop.duckdb; objects: none; links: none>
    """
    return Database(open_store(path, spark, _save, read_only, memory_limit=memory_limit, threads=threads))


def _save(store: Store, folder: Path) -> None:
    from relsql.load.export import export

    export(store, folder)
