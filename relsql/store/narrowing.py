"""Give a simple query only the part of a view that it asks for.

DuckDB drops the other parts too, but only after it has bound them all, which is slow with many link types.
"""

import sqlglot
from sqlglot import exp

from relsql.sql.expressions import conjuncts
from relsql.store.catalog import Catalog
from relsql.store.connection import Store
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
    tables = list(select.find_all(exp.Table))
    if len(tables) != 1 or tables[0].parent is not select.args.get("from_"):
        return query
    name = tables[0].name.lower()
    if name not in VIEW_NAMES or tables[0].db:
        return query
    allowed = allowed_texts(select, tables[0])
    # A user's temporary table or view hides the view of the same name.
    if not allowed or any(each.lower() == name for (each,) in store.rows("SHOW TABLES FROM temp.main")):
        return query
    return f"WITH {name} AS ({view_query(Catalog.read(store), name, allowed)})\n{query}"


def allowed_texts(select: exp.Expr, view: exp.Expr) -> dict[str, set[str]]:
    """The texts to which WHERE holds the columns of one of a SELECT's tables, by `=` or IN."""
    where, allowed = select.args.get("where"), {}
    qualifiers = {view.alias_or_name.lower()} | (set() if select.args.get("joins") else {""})
    for test in conjuncts(where.this) if where and not view.alias_column_names else ():
        if not isinstance(test, exp.EQ | exp.In) or not isinstance(test.this, exp.Column):
            continue
        values = test.expressions if isinstance(test, exp.In) else [test.expression]
        if values and all(each.is_string for each in values) and test.this.table.lower() in qualifiers:
            allowed[test.this.name.lower()] = {each.name for each in values}
    return allowed
