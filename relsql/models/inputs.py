"""Features' values as the numbers that learners read."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from relsql.errors import DataError
from relsql.models.response import is_number, plain

MAX_LEVELS = 250
_RAREST_LEVEL = 3
# Infinities, and numbers too large for 32 bits, stop here. Learners can still square it.
_LARGEST = 1e18
_MICROSECONDS_A_DAY = 86_400e6


@dataclass(frozen=True)
class Input:
    """A feature that a model reads. A category has `levels`, the commonest first."""

    name: str
    levels: tuple[Any, ...] | None = None

    @classmethod
    def of(cls, name: str, training: pa.ChunkedArray) -> "Input":
        """A category, with the levels that are common enough in the training rows."""
        if pa.types.is_boolean(training.type):
            return cls(name)
        counts = pa.Table.from_struct_array(pc.value_counts(plain(training).drop_null()))
        common = counts.filter(pc.field("counts") >= _RAREST_LEVEL)
        common = common.sort_by([("counts", "descending"), ("values", "ascending")])
        return cls(name, tuple(common["values"][:MAX_LEVELS].to_pylist()))

    def numbers(self, values: pa.ChunkedArray) -> np.ndarray:
        """A date is its days since 1970, a level its place, and a missing value NaN.

        Rare and new levels share the place after the last.
        """
        if values.null_count == len(values):
            return np.full(len(values), np.nan)
        if self.levels is not None:
            levels, values = pa.array(self.levels, None if self.levels else pa.string()), plain(values)
            # Another database may have read the same codes as text, or as numbers.
            if is_number(levels.type) != is_number(values.type):
                levels, values = levels.cast(pa.string()), values.cast(pa.string())
            places = pc.index_in(values, levels)
            return np.where(values.is_valid(), places.fill_null(len(levels)), np.nan)
        if pa.types.is_date(values.type) or pa.types.is_timestamp(values.type):
            ticks = values.cast(pa.timestamp("us"), safe=False).cast(pa.int64())
            return ticks.to_numpy() / _MICROSECONDS_A_DAY
        if not is_number(values.type):
            raise DataError(f"The model reads {self.name} as a number, but here it is {values.type}.")
        return np.clip(values.cast(pa.float64(), safe=False).to_numpy(), -_LARGEST, _LARGEST)


def matrix(inputs: Sequence[Input], table: pa.Table, n_rows: int) -> np.ndarray:
    """Rows by inputs. An input that is not in `table` is missing."""
    numbers = np.full((n_rows, len(inputs)), np.nan, np.float32, order="F")
    columns = dict(zip(table.column_names, table.columns, strict=True))
    for place, each in enumerate(inputs):
        if each.name in columns:
            numbers[:, place] = each.numbers(columns[each.name])
    return numbers


@dataclass(frozen=True)
class LabelledMatrix:
    """Rows to learn from. `n_levels` has 0 for each column that is a number."""

    X: np.ndarray
    y: np.ndarray
    n_levels: np.ndarray

    def __len__(self) -> int:
        return len(self.y)

    def rows(self, chosen: np.ndarray) -> "LabelledMatrix":
        # Taking from the transpose keeps each column in one piece.
        return LabelledMatrix(self.X.T.take(chosen, axis=1).T, self.y[chosen], self.n_levels)

    def columns(self, chosen: np.ndarray) -> "LabelledMatrix":
        whole = len(chosen) == len(self.n_levels)
        return self if whole else LabelledMatrix(self.X[:, chosen], self.y, self.n_levels[chosen])


# Rows to train on, and rows that judge the result.
Fold = tuple[LabelledMatrix, LabelledMatrix]


def informative(X: np.ndarray) -> np.ndarray:
    """The places of the columns that vary, and that repeat no earlier one."""
    first: dict[int, int] = {}
    for place, column in enumerate(X.T):
        bits = column.view(np.uint32)
        if (bits != bits[0]).any():
            first.setdefault(hash(bits.tobytes()), place)
    return np.array(list(first.values()), int)
