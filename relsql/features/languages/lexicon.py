"""The columns of a training matrix, kept so that other data can be given the same ones."""

import json
import os
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_matrix

from relsql.errors import DataError, StorageError, UsageError
from relsql.features.languages.naming import TEXT
from relsql.files import PathLike, written_whole


class Lexicon:
    """Feature names in column order, with the `roles` and `values` that they were made under.

    `classes` are the training labels as text, in the order that svmlight output numbers them.
    """

    def __init__(
        self,
        names: "Iterable[str] | pa.ChunkedArray",
        *,
        roles: str | None = None,
        values: str | None = None,
        classes: Sequence[str] = (),
    ) -> None:
        self.array = names if isinstance(names, pa.ChunkedArray) else pa.chunked_array([list(names)], TEXT)
        self.roles, self.values, self.classes = roles, values, list(classes)

    @cached_property
    def names(self) -> list[str]:
        return self.array.to_numpy().tolist()

    def __len__(self) -> int:
        return len(self.array)

    def __iter__(self) -> Iterator[str]:
        return iter(self.names)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Lexicon) and self._document() == other._document()

    def __repr__(self) -> str:
        return f"<Lexicon of {len(self):,} features>"

    def save(self, path: PathLike) -> None:
        """Write it as JSON, a name to a line."""
        with written_whole(path) as draft:
            draft.write_text(json.dumps(self._document(), ensure_ascii=False, indent=0), encoding="utf-8")

    @classmethod
    def load(cls, path: PathLike) -> "Lexicon":
        try:
            return cls._checked(**json.loads(Path(path).expanduser().read_text(encoding="utf-8-sig")))
        except OSError as error:
            raise StorageError(f"Cannot read {path}: {error.strerror}.") from None
        except (ValueError, TypeError, RecursionError):
            raise DataError(f"{path} is not a lexicon that relsql saved.") from None

    @classmethod
    def of(cls, given: "Lexicon | PathLike | Iterable[str]", roles: str, values: str) -> "Lexicon":
        """The lexicon in an argument: itself, its file, or names. It must mean the same by its names."""
        if not isinstance(given, Lexicon):
            given = cls.load(given) if isinstance(given, str | os.PathLike) else cls._checked(given)
        for option, saved, asked in [("roles", given.roles, roles), ("values", given.values, values)]:
            if saved not in (None, asked):
                raise UsageError(f"The lexicon was made with {option}={saved!r}, not {option}={asked!r}.")
        return given

    def arrange(self, matrix: csr_matrix, names: pa.ChunkedArray) -> csr_matrix:
        """A matrix whose columns have these names, with this lexicon's columns instead."""
        places = pc.index_in(names, self.array.combine_chunks()).fill_null(-1).to_numpy()
        known = np.flatnonzero(places >= 0)
        kept = matrix[:, known]
        arranged = csr_matrix(
            (kept.data, places[known][kept.indices], kept.indptr), (kept.shape[0], len(self))
        )
        arranged.sort_indices()
        return arranged

    @classmethod
    def _checked(cls, names: Iterable[str], **settings: Any) -> "Lexicon":
        names = list(names)
        if not all(isinstance(name, str) for name in names) or len(set(names)) < len(names):
            raise DataError("A lexicon's names must be text, and all different.")
        return cls(names, **settings)

    def _document(self) -> dict[str, Any]:
        return {"roles": self.roles, "values": self.values, "classes": self.classes, "names": self.names}
