"""Medians from a sort, which spills to disk where DuckDB's own `median` runs out of memory."""

from relsql.features.aggregates.measures import Measure
from relsql.sql.query import Query, select

# Of the columns of `middles`.
MEDIAN = "CASE WHEN n % 2 = 0 THEN (below + middle) / 2 ELSE middle END"


def middles(query: Query, items: str, by: str, measure: Measure) -> str:
    """Each group's count `n` of known values, its value of rank n // 2 + 1, and those on either side."""
    ranks = [
        f"{measure.number} AS value",
        f"row_number() OVER (PARTITION BY {by} ORDER BY {measure.column}) AS place",
        f"count(*) OVER (PARTITION BY {by}) AS n",
    ]
    ranked = query.add("ranked", select([by, *ranks], items, f"WHERE {measure.column} IS NOT NULL"))
    picks = [
        f"max(CASE WHEN place = n // 2 + {offset} THEN value END) AS {name}"
        for offset, name in enumerate(["below", "middle", "above"])
    ]
    near = "WHERE place BETWEEN n // 2 AND n // 2 + 2"
    return query.add("middles", select([by, "max(n) AS n", *picks], ranked, near, f"GROUP BY {by}"))


def without(own: str) -> str:
    """From the columns of `middles`, the median of a group less its value `own`, if that is known."""
    lower = f"CASE WHEN {own} <= below THEN middle ELSE below END"
    upper = f"CASE WHEN {own} <= middle THEN above ELSE middle END"
    return (
        f"CASE WHEN {own} IS NULL THEN {MEDIAN} WHEN n % 2 = 0 THEN {lower} ELSE ({lower} + {upper}) / 2 END"
    )
