"""Read DuckDB's SQL into a tree that keeps every function call as it was written."""

from typing import Any, ClassVar

import sqlglot
from sqlglot import exp
from sqlglot.dialects.duckdb import DuckDB
from sqlglot.parsers.duckdb import DuckDBParser

from relsql.errors import UsageError
from relsql.sql.expressions import with_names
from relsql.sql.text import Parameters, literal
from relsql.store.connection import Store

_OWN_SYNTAX = ("CAST", "TRY_CAST", "EXTRACT", "POSITION", "SUBSTRING", "TRIM")


class _Verbatim(DuckDB):
    """sqlglot would otherwise shift list indexes, and map each function to its nearest kin."""

    INDEX_OFFSET = 0

    class Parser(DuckDBParser):
        FUNCTIONS: ClassVar[dict] = {}
        FUNCTION_PARSERS: ClassVar[dict] = {name: DuckDBParser.FUNCTION_PARSERS[name] for name in _OWN_SYNTAX}


def unsupported(what: str, way_out: str = "") -> UsageError:
    return UsageError(f"{what} is not supported on Spark.{f' {way_out}' if way_out else ''}")


def parse(sql: str) -> exp.Expr:
    """The tree of one statement."""
    try:
        trees = [
            tree for tree in sqlglot.parse(sql, _Verbatim) if tree and not isinstance(tree, exp.Semicolon)
        ]
    except (sqlglot.errors.SqlglotError, RecursionError) as error:
        near = [detail["highlight"] for detail in getattr(error, "errors", [])]
        raise unsupported(f"The syntax near {near[0]!r}" if near else "This syntax") from None
    if len(trees) != 1:
        raise unsupported("More than one statement in a call") if trees else UsageError("The query is empty.")
    # Where FROM comes first, sqlglot hangs the joins on the first table.
    for clause in trees[0].find_all(exp.From):
        if clause.parent and (joins := clause.this.args.pop("joins", None)):
            clause.parent.set("joins", joins)
    return trees[0]


def bound(sql: str, parameters: Parameters, local: Store) -> exp.Expr:
    """The tree of a valid statement, with the parameters' values in place of their marks."""
    sql, named = with_names(sql, parameters)
    tree, values = parse(sql), {name.lower(): value for name, value in named.items()}
    for mark in list(tree.find_all(exp.Placeholder)):
        mark.replace(parse(_constant(values[mark.name.lower()], local)))
    return tree


def _constant(value: Any, local: Store) -> str:
    if isinstance(value, list | tuple):
        return f"[{', '.join(_constant(item, local) for item in value)}]"
    if value is None or isinstance(value, str):
        return "NULL" if value is None else literal(value)
    [(text, sql_type)] = local.rows("SELECT CAST($1 AS VARCHAR), typeof($1)", [value])
    return f"CAST({'NULL' if text is None else literal(text)} AS {sql_type})"


def duckdb_sql(node: exp.Expr) -> str:
    return node.sql(_Verbatim, comments=False)


def spark_text(text: str) -> str:
    """`text` as a string in Spark's SQL."""
    return exp.Literal.string(text).sql("spark")


def clause(keyword: str, body: str) -> str:
    """A clause with a space before it, or nothing if it has no body."""
    return f" {keyword} {body}" if body else ""


def called(node: exp.Expr) -> str:
    """The name of the function that a node calls, or nothing."""
    return node.name.lower() if isinstance(node, exp.Anonymous) else ""


def only(node: exp.Expr, *parts: str) -> None:
    """Refuse a node that has any other part, which a translation would silently leave out."""
    for name, value in node.args.items():
        if value and name not in parts:
            first = value[0] if isinstance(value, list) else value
            part = name.strip("_").upper()
            words = duckdb_sql(first).strip()[:60] if isinstance(first, exp.Expr) else first
            raise unsupported(part if words is True else f"{words} ({part.lower()})")
