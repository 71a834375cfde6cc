"""Scalar expressions on one row, as users write them in `derive`, `where` and labels."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import sqlglot
from sqlglot import exp
from sqlglot.tokens import TokenType

from relsql.errors import UsageError
from relsql.sql.text import Parameters

MAX_LENGTH = 100_000

_VOLATILE = ("gen_random_uuid", "nextval", "uuidv4", "uuidv7")
_NOT_SCALAR = {
    (exp.Query, exp.Table): "a subquery",
    (exp.Window, exp.AggFunc, exp.Explode, exp.Unnest): "a function over many rows",
    (exp.Star, exp.Columns, exp.PositionalColumn): "a wildcard",
    (exp.Placeholder, exp.Parameter): "a parameter",
    (exp.Alias, exp.Aliases): "a stray word",
}


@dataclass(frozen=True)
class Expression:
    """A checked expression. `sql` names its columns unqualified, and `reads` lists them."""

    text: str
    sql: str
    sql_type: str
    reads: tuple[str, ...]


def parse(text: str, *, aggregates: bool = False) -> exp.Expr:
    """The tree of one scalar expression. Anything that could reach past its row is refused.

    With `aggregates` it may sum up a group of rows.
    """
    if len(text) > MAX_LENGTH:
        raise UsageError(f"An expression can have at most {MAX_LENGTH:,} characters, not {len(text):,}.")
    try:
        trees = sqlglot.Dialect.get_or_raise("duckdb").parse_into(exp.Condition, text)
    except sqlglot.errors.SqlglotError as error:
        if isinstance(error.__cause__, RecursionError):
            raise UsageError(f"{text[:40]!r}... is nested too deeply. Derive it in steps.") from None
        tokens = [detail["highlight"] for detail in getattr(error, "errors", []) if detail["highlight"]]
        near = f" near {tokens[0]!r}" if tokens else ""
        raise UsageError(
            f"Cannot read {text!r} as an expression{near}. "
            "Text goes in 'single quotes', and a name with spaces in \"double quotes\"."
        ) from None
    if len(trees) != 1 or trees[0] is None:
        raise UsageError(f"{text!r} must be exactly one expression.")
    for node_types, what in _NOT_SCALAR.items():
        if trees[0].find(*(each for each in node_types if not (aggregates and each is exp.AggFunc))):
            scope = "group" if aggregates else "row"
            raise UsageError(f"{text!r} has {what}, but it must be an expression on one {scope}.")
    return trees[0]


def unbracketed(node: exp.Expr) -> exp.Expr:
    """An expression without the brackets around it. A subquery keeps its own."""
    return node.unnest() if isinstance(node, exp.Paren) else node


def conjuncts(condition: exp.Expr) -> Iterator[exp.Expr]:
    """The parts of a condition that must all hold."""
    condition = unbracketed(condition)
    if isinstance(condition, exp.And):
        for part in condition.flatten(unnest=False):
            yield from conjuncts(part)
    else:
        yield condition


def with_names(query: str, parameters: Parameters) -> tuple[str, Mapping[str, object]]:
    """Name each `?`, so that a part of the query can be run apart from the rest."""
    if parameters is None or isinstance(parameters, Mapping):
        return query, parameters or {}
    marks = [each for each in sqlglot.tokenize(query, "duckdb") if each.token_type == TokenType.PLACEHOLDER]
    for number, mark in reversed(list(enumerate(marks, 1))):
        query = f"{query[: mark.start]}${number} {query[mark.end + 1 :]}"
    return query, {str(number): value for number, value in enumerate(parameters, 1)}


def qualifiers(text: str) -> list[str]:
    """The distinct type names that stand before a dot: `movie`, in `movie.runtime > 90`."""
    return list(dict.fromkeys(column.table for column in parse(text).find_all(exp.Column) if column.table))


def repeatable(expression: Expression) -> Expression:
    """Refuse an expression that draws at random, where each of an analysis's queries must see it alike."""
    check_repeatable(parse(expression.sql), expression.text)
    return expression


def check_repeatable(tree: exp.Expr, text: str) -> None:
    for call in tree.find_all(exp.Func):
        if isinstance(call, exp.Rand | exp.Uuid) or (
            isinstance(call, exp.Anonymous) and call.name.lower() in _VOLATILE
        ):
            raise UsageError(
                f"{text!r} would change from one query to the next. For a sample, use "
                "hash(key) % 2 = 0; or store the draw with `derive`."
            )


def condition(expression: Expression) -> str:
    """The SQL of an expression that must be true or false."""
    if expression.sql_type != "BOOLEAN":
        raise UsageError(f"{expression.text!r} must be true or false, but it is {expression.sql_type}.")
    return expression.sql
