"""What `Database.extract` returns."""

from functools import cached_property
from html import escape
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_matrix

from relsql.features.languages.lexicon import Lexicon
from relsql.features.languages.naming import TEXT
from relsql.files import PathLike, written_whole

_SHOWN = 8
_ROWS_A_WRITE = 50_000


class Extraction:
    """Features as a sparse `matrix`, whose rows are `keys` and whose columns are `names`.

    `labels` is an array with one for each row, or None. `lexicon` gives other data the same columns.
    `reads_labels` says whether some features show other examples' labels, and `reads` names the other
    attributes of the examples' type that they show.
    """

    def __init__(
        self,
        matrix: csr_matrix,
        examples: pa.Table,
        lexicon: Lexicon,
        reads_labels: bool,
        reads: frozenset[str],
    ) -> None:
        self.matrix, self.lexicon, self._examples = matrix, lexicon, examples
        self.reads_labels, self.reads = reads_labels, reads

    @property
    def names(self) -> list[str]:
        return self.lexicon.names

    @cached_property
    def keys(self) -> list[Any]:
        """Each example's key as text or a tuple: of two for a pair, and with its cutoff for a task's row."""
        return example_keys(self._examples)

    @cached_property
    def labels(self) -> np.ndarray | None:
        if "label" not in self._examples.column_names:
            return None
        labels = self._examples["label"]
        return (labels.cast(pa.float64()) if pa.types.is_decimal(labels.type) else labels).to_numpy()

    @cached_property
    def frame(self) -> pd.DataFrame:
        """A row for each active feature of each example: `key`, `feature` and, unless binary, `value`."""
        entries = self.matrix.tocoo()
        columns = {
            "key": pd.Series(self.keys, dtype=None if self.keys else str).array.take(entries.row),
            "feature": self.lexicon.array.take(entries.col).to_pandas(),
        }
        binary = self.lexicon.values == "binary"
        return pd.DataFrame(columns if binary else columns | {"value": entries.data})

    def to_svmlight(self, path: PathLike) -> None:
        """Write a line an example: its label, `column:value` with columns from 1, and `# key`.

        A label that is no number is written as its place in `lexicon.classes`, from 1; one that is not
        there, or no label, as 0.
        """
        labels, keys = self._numeric_labels(), [self._examples[c] for c in _key_columns(self._examples)]
        comments = pc.replace_substring_regex(_join(" ", *keys), r"[\r\n]", " ")
        with written_whole(path) as draft, draft.open("w", encoding="utf-8", newline="\n") as file:
            for start in range(0, self.matrix.shape[0], _ROWS_A_WRITE):
                rows = slice(start, start + _ROWS_A_WRITE)
                part = self.matrix[rows]
                entries = _join("", " ", pa.array(part.indices + 1), ":", pa.array(part.data))
                features = pc.binary_join(pa.LargeListArray.from_arrays(part.indptr, entries), _text(""))
                file.writelines(_join("", labels[rows], features, " # ", comments[rows], "\n").to_numpy())

    def __repr__(self) -> str:
        return "\n".join([self._summary(), *(f"{count:>10,}  {name}" for name, count in self._commonest())])

    def _repr_html_(self) -> str:
        rows = "".join(
            f'<tr><td style="text-align: left"><code>{escape(name)}</code></td><td>{count:,}</td></tr>'
            for name, count in self._commonest()
        )
        return f"<p>{self._summary()}</p><table><tr><th>feature</th><th>examples</th></tr>{rows}</table>"

    def _summary(self) -> str:
        examples, features = self.matrix.shape
        commonest = " The commonest:" if features else ""
        return f"{examples:,} examples x {features:,} features, {self.matrix.nnz:,} active.{commonest}"

    def _commonest(self) -> list[tuple[str, int]]:
        counts = np.bincount(self.matrix.indices, minlength=len(self.lexicon))
        return [
            (self.lexicon.array[i].as_py(), counts[i]) for i in np.argsort(-counts, kind="stable")[:_SHOWN]
        ]

    def _numeric_labels(self) -> pa.ChunkedArray:
        if self.labels is None:
            return pa.chunked_array([np.zeros(self.matrix.shape[0], int)])
        labels = self._examples["label"]
        if _is_number(labels.type):
            return labels.cast(pa.float64(), safe=False).fill_null(0)
        places = pc.index_in(labels.cast(TEXT), pa.array(self.lexicon.classes, TEXT))
        return pc.add(places, 1).fill_null(0)


def example_keys(examples: pa.Table) -> list[Any]:
    columns = [
        examples[name].to_pylist() if name == "cutoff" else examples[name].to_numpy().tolist()
        for name in _key_columns(examples)
    ]
    return columns[0] if len(columns) == 1 else list(zip(*columns, strict=True))


def classes(examples: pa.Table) -> list[str]:
    """The distinct labels in order, if they are not numbers."""
    if "label" not in examples.column_names or _is_number(examples["label"].type):
        return []
    return pc.unique(examples["label"].cast(TEXT)).drop_null().sort().to_pylist()


def _key_columns(examples: pa.Table) -> list[str]:
    return [name for name in ("key", "other_key", "cutoff") if name in examples.column_names]


def _is_number(kind: pa.DataType) -> bool:
    tests = pa.types.is_boolean, pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal
    return any(test(kind) for test in tests)


def _text(value: Any) -> Any:
    return pa.scalar(value, TEXT) if isinstance(value, str) else value.cast(TEXT)


def _join(separator: str, *parts: Any) -> Any:
    return pc.binary_join_element_wise(*map(_text, parts), _text(separator))
