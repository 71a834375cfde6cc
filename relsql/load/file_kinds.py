"""Tell what kind of file a path is."""

from difflib import get_close_matches
from pathlib import Path

from relsql.errors import DataError
from relsql.files import is_duckdb_file


def database_kind(path: Path) -> str | None:
    """Whether a file is a "sqlite" or a "duckdb" database, by its first bytes."""
    try:
        with path.open("rb") as file:
            start = file.read(16)
    except OSError as error:
        raise DataError(f"Cannot read {path}: {error.strerror}.") from error
    return "sqlite" if start == b"SQLite format 3\0" else "duckdb" if is_duckdb_file(path) else None


def is_parquet(path: Path) -> bool:
    return path.suffix.lower() in (".parquet", ".pq")


def missing_file(path: Path) -> DataError:
    beside = [entry.name for entry in path.parent.iterdir()] if path.parent.is_dir() else []
    by_folded = {name.casefold(): name for name in beside}
    nearest = get_close_matches(path.name.casefold(), by_folded, n=1, cutoff=0.5)
    hint = f" Did you mean {by_folded[nearest[0]]!r}?" if nearest else ""
    return DataError(f"{path} does not exist.{hint}")
