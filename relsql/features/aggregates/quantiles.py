"""Quantiles from a sort, which spills to disk where DuckDB's own run out of memory."""

from relsql.features.aggregates.measures import Measure
from relsql.sql.query import Query


def around(query: Query, items: str, by: str, measure: Measure, fraction: str) -> str:
    """Each group's count `n`, and the three values in a row that hold its quantile whichever value leaves.

    They are `lowest`, `second` and `third`, and `place` is the rank of the lowest, from 0.
    """
    ranks = [
        measure.sql("{x} AS value"),
        f"row_number() OVER (PARTITION BY {by} ORDER BY {measure.column}) - 1 AS place",
        f"count(*) OVER (PARTITION BY {by}) AS n",
    ]
    ranked = query.select("ranked", [by, *ranks], items, f"WHERE {measure.column} IS NOT NULL")
    start = f"floor({fraction} * greatest(n - 2, 0))"
    picks = [
        f"max(CASE WHEN place = {start} + {offset} THEN value END) AS {name}"
        for offset, name in enumerate(["lowest", "second", "third"])
    ]
    near = f"WHERE place BETWEEN {start} AND {start} + 2"
    return query.select(
        "around", [by, "max(n) AS n", "min(place) AS place", *picks], ranked, near, f"GROUP BY {by}"
    )


def of_all(fraction: str) -> str:
    """From the columns of `around`, the group's quantile."""
    offset = f"({fraction} * (n - 1) - place)"
    lower, upper = _between("lowest", "second", offset), _between("second", "third", f"({offset} - 1)")
    return f"CASE WHEN {offset} < 1 THEN {lower} ELSE {upper} END"


def without(own: str, fraction: str) -> str:
    """From the columns of `around`, the quantile of a group less its value `own`, if that is known."""
    lower = f"CASE WHEN {own} <= lowest THEN second ELSE lowest END"
    upper = f"CASE WHEN {own} <= second THEN third ELSE second END"
    others = _between(lower, upper, f"({fraction} * (n - 2) - place)")
    return f"CASE WHEN {own} IS NULL THEN {of_all(fraction)} WHEN n > 1 THEN {others} END"


def _between(lower: str, upper: str, share: str) -> str:
    return f"CASE WHEN {share} = 0 THEN {lower} ELSE {lower} + ({upper} - {lower}) * {share} END"
