"""Rules for output files: each is written whole or not at all, and its text stays text."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from relsql.errors import StorageError, UsageError

PathLike = str | os.PathLike[str]

# A spreadsheet runs a CSV cell that starts like this as a formula, unless an apostrophe is put before it.
FORMULA_START = r"^[=+\-@\t\r]"


def is_duckdb_file(path: Path) -> bool:
    """Whether the file has DuckDB's header. Handed a CSV file, DuckDB itself opens a database in memory."""
    with path.open("rb") as file:
        return file.read(12)[8:] == b"DUCK"


@contextmanager
def written_whole(path: PathLike, *, make_folder: bool = False) -> Iterator[Path]:
    """Yield a draft path of the same name, and move the draft to `path` once the block succeeds."""
    target = Path(path).expanduser()
    try:
        if target.exists() and not (target.is_file() or target.is_dir()):
            raise UsageError(f"{target} is not a regular file. Name one.")
        if target.is_file() and is_duckdb_file(target):
            raise UsageError(f"{target} is a database, and would be overwritten. Name another file.")
        if make_folder:
            target.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".relsql-", dir=target.resolve().parent) as folder:
            draft = Path(folder, target.name)
            yield draft
            if target.exists() and target.is_dir() == draft.is_dir():
                shutil.copymode(target, draft)
            # What Spark writes as one file is a folder of parts, with this mark. A rename replaces no folder.
            if (draft / "_SUCCESS").exists() and (target.is_file() or (target / "_SUCCESS").exists()):
                target.resolve().replace(Path(folder, f"old {target.name}"))
            draft.replace(target.resolve())
    except OSError as error:
        raise StorageError(f"Cannot write {target}: {error.strerror or error}.") from error
