"""Check a user's expression against the columns that it may read, and find its type."""

from collections.abc import Mapping

from sqlglot import exp

from relsql.errors import UsageError, unknown_name
from relsql.sql.expressions import Expression, parse
from relsql.sql.text import quote
from relsql.store.catalog import Attributed, ObjectType, find, require
from relsql.store.connection import Store


def on_rows(
    store: Store, text: str, relation: str, columns: Mapping[str, str], owner: str, what: str = "column"
) -> Expression:
    """Check `text` against a table or a query in brackets, called `owner` in the text and in errors.

    `columns` maps each name that the text may use to its column in the relation.
    """
    reads: dict[str, None] = {}
    tree = parse(text)
    loop_names = {loop.expression.name for loop in tree.find_all(exp.Comprehension)}

    def resolve(node: exp.Expr) -> exp.Expr:
        if not isinstance(node, exp.Column) or (node.name in loop_names and not node.table):
            return node
        if node.table and (node.db or node.table.lower() != owner.lower()):
            raise UsageError(f"{text!r} reads {node.sql('duckdb')}, but it can only read {owner}.")
        if node.this.args.get("quoted") and not node.table and not find(node.name, columns):
            error = unknown_name(what, node.name, columns, f"of {owner}")
            raise UsageError(f"{error} If it is text, put it in 'single quotes'.")
        name = require(what, node.name, columns, f"of {owner}")
        reads[name] = None
        return exp.column(name, quoted=True)

    sql = f"({tree.transform(resolve).sql('duckdb', comments=False)})"
    try:
        # DuckDB allows no aggregate, window or unnest in WHERE, including those that sqlglot does not know.
        [sql_type] = store.columns(f"SELECT {sql} FROM {relation} WHERE {sql} IS NULL").values()
    except UsageError as error:
        raise UsageError(f"Cannot evaluate {text!r}: {str(error).splitlines()[0]}") from error
    return Expression(text, sql, sql_type, tuple(reads))


def on_type(store: Store, text: str, owner: Attributed) -> Expression:
    """Check `text` against a type's attributes. An object's key, which is text, reads as `key` too."""
    columns = {name: name for name in owner.attributes}
    if isinstance(owner, ObjectType):
        taken = {name.lower() for name in columns}
        columns |= {name: "__key" for name in ("key", owner.key_column) if name and name.lower() not in taken}
    # A bare name needs no quotes, whatever is in it.
    if text in owner.attributes:
        text = quote(text)
    return on_rows(store, text, owner.table, columns, owner.name, "attribute")
