"""The methods of `Database` that build aggregate features."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from relsql.arguments import Names, Rng
from relsql.database.base import Base
from relsql.errors import UsageError
from relsql.files import PathLike

if TYPE_CHECKING:
    import pandas as pd

    from relsql.features.aggregates.request import Request


class Features(Base):
    def features(
        self,
        type: str,
        features: Names = None,
        *,
        depth: int | None = None,
        label: str | None = None,
        where: str | None = None,
        keys: Iterable[Any] | None = None,
        cutoff: Any = None,
        window: Any = None,
        include: Names = None,
        exclude: Names = None,
        aggregates: Names = None,
        allow: Names = None,
        neighbor_labels: bool = False,
        folds: int = 5,
        safe_names: bool = False,
        max_features: int = 5000,
        rng: Rng = 0,
    ) -> "pd.DataFrame":
        """A row for each object of a type, indexed by key as text, and a column for each feature.

        Name the `features`, as in `["mean(acted_in.age)", "max(acted_in.age) > 65"]`, or have all of them
        enumerated up to `depth` links away (by default 1), or both. `include` and `exclude` narrow the
        enumeration to attributes, links, types or paths, and `aggregates` to functions. Over no neighbours,
        count and sum are 0 and the rest are missing.

        No feature reads an outcome, unless `allow` names it, nor anything that gives `label` away. With
        `neighbor_labels`, other objects' labels are read, cross-fitted over `folds` drawn from `rng`.

        Rows come in order of key, or of `keys`; `where` keeps some. A row sees only what existed by its
        type's time, or by `cutoff`: a date or number, an expression on the type, a Series of times by key,
        or a frame of keys and times. `window`, such as "30 days" or a list of them, drops what is older.

        `safe_names` gives names that XGBoost and LightGBM accept, in place of ones that parse back.
        """
        from relsql.features.aggregates.output import to_frame

        options = {name: value for name, value in locals().items() if name not in ("self", "to_frame")}
        with request(**options).plan(self._store) as plan:
            return to_frame(plan)

    def feature_sql(self, type: str, features: Names = None, **options: Any) -> str:
        """The query behind `features`, with the same arguments. Any DuckDB client can run it on the file."""
        with request(type, features, **options).plan(self._store, inline=True) as plan:
            return plan.builder.sql(plan.features, plan.names)

    def feature_names(self, type: str, features: Names = None, **options: Any) -> list[str]:
        """The columns that `features` gives for the same arguments, without computing them."""
        with request(type, features, **options).plan(self._store) as plan:
            return plan.names[plan.n_labels :]

    def write_features(
        self, path: PathLike, type: str, features: Names = None, **options: Any
    ) -> tuple[int, int]:
        """Stream `features` to a `.parquet`, `.csv` or `.csv.gz` file, whose first column is `key`.

        Returns the number of rows and of features. In CSV, text that a spreadsheet would run as a formula
        gets an apostrophe before it.
        """
        from relsql.features.aggregates.output import write

        with request(type, features, **options).plan(self._store) as plan:
            return write(plan, path), len(plan.features)


def request(
    type: str, features: Names = None, *, keys: Any = None, cutoff: Any = None, **options: Any
) -> "Request":
    """The request that the arguments of `features` make, with any keys and their cutoffs as one table."""
    import pyarrow as pa

    from relsql.features.aggregates.request import Request
    from relsql.store.frames import to_array, to_arrow

    given, is_frame = None, hasattr(cutoff, "columns")
    if is_frame or hasattr(cutoff, "iloc") or isinstance(cutoff, Mapping):
        if keys is not None:
            raise UsageError("A cutoff for each key already names the rows, so leave out `keys`.")
        if is_frame:
            given = to_arrow(cutoff)
            if given.num_columns != 2:
                raise UsageError(
                    f"A frame of cutoffs has two columns, key and time, not {given.column_names}."
                )
            given = given.rename_columns(["key", "cutoff"])
        else:
            times = list(cutoff.values()) if isinstance(cutoff, Mapping) else cutoff
            index = list(cutoff) if isinstance(cutoff, Mapping) else cutoff.index
            given = pa.table({"key": to_array(index), "cutoff": to_array(times)})
        cutoff = None
    elif keys is not None:
        given = pa.table({"key": to_array([keys] if isinstance(keys, str | int) else keys)})
    return Request(
        type=type, features=features, given=given, index_by_cutoff=is_frame, cutoff=cutoff, **options
    )
