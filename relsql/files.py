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


class MadeMeanwhileError(StorageError):
    """Another process made a database under the name that this one was about to give its own."""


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
            if draft.is_file() and is_duckdb_file(draft):
                _claim(draft, target.resolve())
            else:
                draft.replace(target.resolve())
    except OSError as error:
        raise StorageError(f"Cannot write {target}: {error.strerror or error}.") from error


def _claim(draft: Path, target: Path) -> None:
    """Give a new database its name, unless another has taken it. A rename would overwrite that one."""
    try:
        try:
            os.link(draft, target)
        except OSError:
            # Some file systems have no hard links. If the name is taken, this fails as well.
            target.touch(exist_ok=False)
            draft.replace(target)
    except FileExistsError:
        raise MadeMeanwhileError(
            f"Another process made {target} meanwhile, so nothing was written. Run the command again."
        ) from None
