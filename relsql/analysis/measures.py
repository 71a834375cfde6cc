"""Linkage, correlation and autocorrelation along a path of any length."""

import math

from relsql.errors import DataError, UsageError, one_of
from relsql.store import measures
from relsql.store.catalog import MAX_LEVELS, default_kind
from relsql.store.connection import Store
from relsql.store.hubs import HubPath
from relsql.store.measures import Side
from relsql.store.paths import Path
from relsql.tasks.labels import Label

# The column of default_measure.sql that holds each measure.
_COLUMNS = {
    "contingency": "correlation",
    "chi_square": "chi_square",
    "information_gain": "information_gain",
    "pearson": "correlation",
}


def linkage(store: Store, hub: HubPath, xs: str) -> dict[str, float]:
    """The row of linkage.sql for the objects in `xs`."""
    hub.path.check_size(store, xs)
    return record(store, measures.linkage(hub.ends(xs), xs))


def correlation(store: Store, x: Label, path: Path, y: Label, measure: str | None) -> float:
    """The association of `x` at the start of a path with `y` at its end."""
    if path.end != y.type:
        raise UsageError(f"The path {path} ends at {path.end.name}, but {y.text} is about {y.type.name}.")
    if not path.hops:
        raise UsageError("The path must have a link: an object is never paired with itself.")
    if measure is not None:
        one_of("measure", measure, _COLUMNS)
    left, right = path_sides(
        store, path, (x, _is_categorical(store, x, measure)), (y, _is_categorical(store, y, measure))
    )
    return record(store, measures.association(left, right, same_attribute=True))[
        _COLUMNS[measure or "contingency"]
    ]


def path_sides(store: Store, path: Path, *ends: tuple[Label, bool]) -> list[Side]:
    halves = path_halves(store, path, *(None if label.covers_type else label.rows for label, _ in ends))
    return [label.side(walks, categorical) for walks, (label, categorical) in zip(halves, ends, strict=True)]


def path_halves(store: Store, path: Path, *ends: str | None) -> list[str]:
    """SQL for the walks to a path's middle from each end: from the objects of a query, or from all."""
    halves = list(zip(measures.cheapest_halves(store, path), ends, strict=True))
    for half, xs in halves:
        half.check_size(store, xs)
    return [half.walks(xs) for half, xs in halves]


def _is_categorical(store: Store, label: Label, measure: str | None) -> bool:
    categorical = label.kind in ("categorical", "text") if measure is None else measure != "pearson"
    sql_type = label.expression.sql_type
    if sql_type == "BOOLEAN":
        return categorical
    if not categorical and default_kind(sql_type) not in ("numeric", "time"):
        raise UsageError(f"Pearson's r needs numbers, and {label.text} is {sql_type}. Use 'contingency'.")
    if (
        categorical
        and (levels := store.value(f"SELECT count(DISTINCT value) FROM ({label.rows})")) > MAX_LEVELS
    ):
        raise DataError(
            f"{label.text} has {levels:,} different values, and a table of counts takes at most "
            f"{MAX_LEVELS:,}. Group them with an expression or, for numbers, use measure='pearson'."
        )
    return categorical


def record(store: Store, sql: str) -> dict[str, float]:
    """A query's only row, with NaN for NULL."""
    names, [row] = store.table(sql)
    return {name: math.nan if value is None else value for name, value in zip(names, row, strict=True)}
