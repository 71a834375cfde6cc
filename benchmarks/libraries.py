"""Importing this imports relsql's modules and their libraries, so that a step's clock need not run for it."""

import gc
import logging
from importlib import import_module
from pkgutil import walk_packages

import relsql

for package in ("analysis", "cli", "features", "load", "report"):
    for module in walk_packages([f"{relsql.__path__[0]}/{package}"], f"relsql.{package}."):
        import_module(module.name)
for library in (
    "relsql.database",
    "relsql.store.listings",
    "relsql.store.narrowing",
    "sqlglot.dialects.duckdb",
):
    import_module(library)
for library in ("alembic.command", "duckdb_sqlalchemy", "pyarrow.parquet", "rich.table"):
    import_module(library)
logging.getLogger("relsql").setLevel(logging.ERROR)
# Otherwise a fork's first collection of garbage copies every page.
gc.freeze()
