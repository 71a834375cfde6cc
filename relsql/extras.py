"""Import an optional dependency, or say which extra installs it."""

from importlib import import_module
from types import ModuleType

from relsql.errors import UsageError


def optional(module: str, extra: str, purpose: str) -> ModuleType:
    """The imported `module`, which `relsql[extra]` installs. `purpose` starts the error: "Reading .xlsx"."""
    try:
        return import_module(module)
    except ImportError as error:
        raise UsageError(
            f"{purpose} needs {error.name or module}, which is not installed. Install the extra "
            f"relsql[{extra}]: in relsql's folder, run `pip install '.[{extra}]'`."
        ) from error
