"""Choose the engine."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from relsql.errors import UsageError
from relsql.extras import optional
from relsql.files import PathLike
from relsql.store.connection import Store
from relsql.store.duckdb_store import DuckDBStore
from relsql.store.folders import is_uri
from relsql.store.views import ensure_views


def open_store(
    place: PathLike | None, spark: Any, save: Callable[[Store, Path], None], read_only: bool, **limits: Any
) -> Store:
    """DuckDB on a file or in memory or, with `spark`, a cluster on a folder, which `save` can write."""
    path = None if place is None or place == ":memory:" else Path(place).expanduser()
    if spark is None and is_uri(place):
        raise UsageError(f"DuckDB opens a file, and {place} is a URI. Give its path, or `spark` (--spark).")
    if spark is None:
        store = DuckDBStore(path, read_only=read_only, **limits)
        if path:
            ensure_views(store)
        return store
    optional("pyspark", "spark", "Running on Spark")
    from relsql.store.spark.store import SparkStore

    return SparkStore(str(place) if is_uri(place) else path, spark, save, read_only=read_only, **limits)
