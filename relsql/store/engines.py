"""Choose the engine."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from relsql.errors import UsageError
from relsql.extras import optional
from relsql.files import PathLike
from relsql.store.connection import Store
from relsql.store.duckdb_store import DuckDBStore
from relsql.store.views import ensure_views


def open_store(
    place: PathLike | None, spark: Any, save: Callable[[Store, Path], None], read_only: bool, **limits: Any
) -> Store:
    """DuckDB on a file or in memory or, with `spark`, a cluster on a folder, which `save` can write."""
    path = None if place is None or place == ":memory:" else Path(place).expanduser()
    if spark is None:
        store = DuckDBStore(path, read_only=read_only, **limits)
        if path:
            ensure_views(store)
        return store
    if path and path.parts[:1] and path.parts[0].endswith(":") and not path.drive:
        raise UsageError(
            f"A folder at a URL ({os.fspath(place or '')}) is not supported on Spark. "
            "Name a path that the driver and every executor have mounted."
        )
    optional("pyspark", "spark", "Running on Spark")
    from relsql.store.spark.store import SparkStore

    return SparkStore(path, spark, save, read_only=read_only, **limits)
