"""A text file as an Arrow array of lines, for the formats that are not tables."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from relsql.errors import DataError, UsageError
from relsql.load.text.layout import opened

_START = 20_000
# Endings that say nothing of the format.
_PLAIN = ("", ".txt", ".data", ".train", ".dev", ".test", ".testa", ".testb")


@dataclass(frozen=True)
class Lines:
    """`text` has no spaces at its ends, and `numbers` says which line of the file each item is."""

    name: str
    text: pa.Array
    numbers: np.ndarray

    @classmethod
    def read(cls, path: Path, encoding: str | None) -> "Lines":
        lines = pc.split_pattern(pa.array([whole_text(path, encoding)], pa.large_string()), "\n").values
        return cls(path.name, pc.utf8_trim(lines, " \t"), np.arange(1, len(lines) + 1))

    def __len__(self) -> int:
        return len(self.text)

    def matching(self, pattern: str) -> np.ndarray:
        return pc.match_substring_regex(self.text, pattern).to_numpy(zero_copy_only=False)

    def where(self, kept: np.ndarray) -> "Lines":
        return Lines(self.name, self.text.filter(kept), self.numbers[kept])

    def refuse(self, wrong: np.ndarray, problem: str) -> None:
        """Raise the error for the first line that is `wrong`, if any is."""
        for i in np.flatnonzero(wrong)[:1]:
            raise DataError(f"{self.name}, line {self.numbers[i]}: {problem}: {self.text[i].as_py()[:80]!r}")

    def columns(self, separator: str, width: int | None = None) -> list[pa.Array]:
        """Each line split at a pattern, into `width` fields or as many as most lines have."""
        fields = pc.split_pattern_regex(self.text, separator)
        widths = pc.list_value_length(fields).to_numpy()
        width = width or int(np.bincount(widths, minlength=1).argmax())
        self.refuse(widths != width, f"expected {width} {'column' if width == 1 else 'columns'}")
        return [pc.list_element(fields, i) for i in range(width)]


def whole_text(path: Path, encoding: str | None) -> str:
    with opened(path, encoding, path.name) as file:
        return file.read().replace("\r\n", "\n").replace("\r", "\n")


def files_in(
    path: Path, encoding: str | None, endings: Collection[str], fits: Callable[[list[str]], bool]
) -> list[Path]:
    """The file, or a folder's files, of one format: known by their ending, or else by their first lines."""
    files = (
        [f for f in sorted(path.iterdir()) if f.is_file() and f.name[0] != "."] if path.is_dir() else [path]
    )
    named = [file for file in files if ending(file) in endings]
    return named or [file for file in files if ending(file) in _PLAIN and fits(_first_lines(file, encoding))]


def expanded(
    paths: Sequence[Path], encoding: str | None, find: Callable[[Path, str | None], list[Path]], what: str
) -> list[Path]:
    """The files, and what `find` finds in the folders."""
    found = {path: find(path, encoding) if path.is_dir() else [path] for path in paths}
    for folder in (path for path, files in found.items() if not files):
        raise DataError(f"{folder} holds no {what} files.")
    return list(dict.fromkeys(file for files in found.values() for file in files))


def refuse_options(options: Mapping[str, object], what: str) -> None:
    for name in options:
        raise UsageError(f"The option `{name}` does not apply to {what} files.")


def ending(path: Path) -> str:
    """The file's extension in lower case, whether or not it is gzipped."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def _first_lines(path: Path, encoding: str | None) -> list[str]:
    with opened(path, encoding, path.name) as file:
        return [line.strip(" \t\r\n") for line in file.readlines(_START)]
