"""Find predictive features in linked data, with p-values that hold."""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from relsql.errors import DataError, RelsqlError, StorageError, UsageError

if TYPE_CHECKING:
    from relsql.database import Database, connect
    from relsql.database.model import Model, load_model

__all__ = [
    "DataError",
    "Database",
    "Model",
    "RelsqlError",
    "StorageError",
    "UsageError",
    "connect",
    "load_model",
]

# In a checkout, schema/, migrations/ and queries/ stand beside this package; a wheel has them inside it.
if not Path(__file__).with_name("queries").exists():
    __path__.append(str(Path(__file__).parent.parent))

# Imported on first use, so that `relsql --help` does not pay for DuckDB or pandas.
_LAZY = {"Database": "relsql.database", "connect": "relsql.database"}
_LAZY |= {"Model": "relsql.database.model", "load_model": "relsql.database.model"}
_MODULES = ("fdl", "learn", "plot", "rgf", "synthetic")


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("relsql")
    if name in _MODULES:
        return import_module(f"relsql.{name}")
    if name not in _LAZY:
        raise AttributeError(f"module 'relsql' has no attribute {name!r}")
    return getattr(import_module(_LAZY[name]), name)
