"""Families from columns that were built elsewhere: a DataFrame indexed by key, or a sparse extraction."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse

from relsql.analysis.ranking.family import Family, known_control
from relsql.analysis.ranking.members import members, unknown
from relsql.errors import DataError, UsageError, unknown_name
from relsql.store.catalog import ObjectType
from relsql.store.connection import Store
from relsql.store.paths import Path
from relsql.store.stored import composite_key, key_text

# What pandas infers of a column of Python objects that are numbers or truth values.
_NUMBERS = ("integer", "floating", "mixed-integer-float", "decimal", "boolean")


@dataclass(frozen=True)
class OutsideColumns:
    """A row for each of `keys`, which are text, and a column for each of `names`."""

    keys: pd.Index
    names: list[str]
    data: "pd.DataFrame | sparse.csr_array"
    # The attributes of the objects' type that the columns are known to show.
    reads: frozenset[str] = frozenset()

    @classmethod
    def of(cls, store: Store, features: Any, owner: ObjectType) -> "OutsideColumns":
        if isinstance(features, pd.Series):
            features = features.to_frame()
        if isinstance(features, pd.DataFrame):
            frame = _indexed(features, owner)
            columns = cls(key_texts(store, frame.index), [str(name) for name in frame.columns], frame)
        elif getattr(features, "reads_labels", False):
            raise UsageError(
                "Some of these features show other objects' labels, which the test cannot judge. Extract "
                "without them, and measure their strength with `autocorrelation`."
            )
        elif all(hasattr(features, name) for name in ("matrix", "keys", "names")):
            keys = key_texts(store, pd.Index(features.keys))
            columns = cls(
                keys,
                list(features.names),
                sparse.csr_array(features.matrix),
                frozenset(getattr(features, "reads", ())),
            )
        else:
            raise UsageError(
                "`features` must be a DataFrame indexed by key, as `db.features` gives, or the result of "
                f"`db.extract`, not {type(features).__name__}."
            )
        if columns.keys.empty:
            raise DataError("`features` has no rows.")
        for what, index in {"key": columns.keys, "column": pd.Index(columns.names)}.items():
            if index.has_duplicates:
                repeated = index[index.duplicated()][0]
                raise DataError(f"`features` has the {what} {repeated!r} more than once. Keep one of each.")
        return columns

    def families(
        self, keys: pd.Index, paths: Mapping[str, Path | None], unmodelled: set[Path]
    ) -> Iterator[Family]:
        """A family for each column that `paths` names, with a row for each of `keys`."""
        rows = self.keys.get_indexer(keys)
        data = self.data.iloc[rows] if isinstance(self.data, pd.DataFrame) else self.data[rows].tocsc()
        for position, name in enumerate(self.names):
            if name in paths:
                column = _typed(name, _column(data, position))
                controls = known_control(unknown(column))
                yield Family(
                    paths[name],
                    name,
                    members(name, column, truth=True),
                    controls,
                    outside=True,
                    modelled=paths[name] not in unmodelled,
                )

    def origins(self, feature_paths: str | Mapping[str, str] | None) -> dict[str, str | None]:
        """Each column's path as the user gave it: one for all, one for each of some, or none."""
        if not isinstance(feature_paths, Mapping):
            return dict.fromkeys(self.names, feature_paths)
        origins: dict[str, str | None] = dict.fromkeys(self.names)
        for name, path in feature_paths.items():
            if str(name) not in origins:
                raise unknown_name("column", str(name), self.names, "in `feature_paths`")
            origins[str(name)] = path
        return origins


def key_texts(store: Store, index: pd.Index) -> pd.Index:
    """Keys as the loader spells them, so that 1.0 finds the key `1`, and a MultiIndex a composite key."""
    parts = {f"part_{level}": index.get_level_values(level) for level in range(index.nlevels)}
    try:
        table = pa.Table.from_pandas(pd.DataFrame(parts), preserve_index=False)
    except pa.ArrowException as error:
        raise DataError(f"The keys of `features` must be all text or all numbers: {error.args[0]}") from error
    with store.registered(table) as name:
        key = composite_key([key_text(*part) for part in store.columns(f"FROM {name}").items()])
        keys = pd.Index(store.arrow(f"SELECT {key} AS key FROM {name}")["key"].to_pandas())
    if keys.hasnans:
        raise DataError("`features` has a row with no key.")
    return keys


def _indexed(frame: pd.DataFrame, owner: ObjectType) -> pd.DataFrame:
    """A frame read from a file still has its key as a column."""
    held = [name for name in (owner.key_column, "key") if name in frame.columns]
    return frame.set_index(held[0]) if held and frame.index.name in (None, held[0]) else frame


def _column(data: "pd.DataFrame | sparse.csc_array", position: int) -> pd.Series:
    if isinstance(data, pd.DataFrame):
        return data.iloc[:, position]
    values, cells = np.zeros(data.shape[0]), slice(*data.indptr[position : position + 2])
    values[data.indices[cells]] = data.data[cells]
    return pd.Series(values, copy=False)


def _typed(name: str, column: pd.Series) -> pd.Series:
    if column.dtype.kind != "O" or isinstance(column.dtype, pd.CategoricalDtype):
        return column
    inferred = pd.api.types.infer_dtype(column)
    if inferred in _NUMBERS:
        return column.astype("Float64")
    if inferred in ("date", "datetime"):
        return pd.to_datetime(column, utc=True)
    if inferred != "string" and not column.dropna().map(pd.api.types.is_scalar).all():
        raise UsageError(f"The column {name!r} of `features` holds lists. Give each element a column.")
    return column.astype("str")
