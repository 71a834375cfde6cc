"""Give a simple query only the part of a view that it asks for.

DuckDB drops the other parts too, but only after it has bound them all, which is slow with many link types.
"""

import sqlglot
from sqlglot import exp

from relsql.store.catalog import Catalog
from relsql.store.connection import Store
from relsql.store.expressions import conjuncts
from relsql.store.views import VIEW_NAMES, view_query


def narrowed(store: Store, query: str) -> str:
    """A SELECT from one view, behind a CTE of the view's name. Any other query comes back as it is."""
    if query.split()[0].upper() not in ("SELECT", "FROM"):
        return query
    try:
        select, *more = sqlglot.parse(query, "duckdb")
    except sqlglot.errors.SqlglotError:
        return query
    if more or not isinstance(select, exp.Select) or select.find(exp.Join, exp.TableSample, exp.Pivot):
        return query
    tables, where = list(select.find_all(exp.Table)), select.args.get("where")
    if not where or len(tables) != 1 or tables[0].parent is not select.args.get("from_"):
        return query
    name = tables[0].name.lower()
    if name not in VIEW_NAMES or tables[0].db or tables[0].alias_column_names:
        return query
    allowed = dict(filter(None, map(_constants, conjuncts(where.this))))
    return f"WITH {name} AS ({view_query(Catalog.read(store), name, allowed)})\n{query}" if allowed else query


def _constants(condition: exp.Expr) -> tuple[str, set[str]] | None:
    """The column and the texts of `column = 'a'` or `column IN ('a', 'b')`."""
    if not isinstance(condition, exp.EQ | exp.In) or not isinstance(condition.this, exp.Column):
        return None
    values = condition.expressions if isinstance(condition, exp.In) else [condition.expression]
    known = values and all(each.is_string for each in values)
    return (condition.this.name.lower(), {each.name for each in values}) if known else None
