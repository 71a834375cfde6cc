"""Refuse, before it runs, a query that would list too many pairs through `autocorrelation_pairs`."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import sqlglot
from sqlglot import exp
from sqlglot.optimizer.scope import Scope, build_scope

from relsql.errors import UsageError
from relsql.sql.expressions import conjuncts, with_names
from relsql.sql.text import Parameters, formula
from relsql.store.catalog import Catalog
from relsql.store.connection import Store
from relsql.store.paths import MAX_WALKS
from relsql.store.views import PAIRS, pair_members

_OF_BRANCH = {"x_type", "attribute", "link", "pair_path"}
_OF_END = ({"x_key", "value"}, {"other_key", "other_value"})
# What a row of text takes in a DataFrame or a list of tuples.
_ROW_BYTES = 200
_WAY_OUT = (
    "The views autocorrelation_counts and autocorrelation count pairs without listing them. "
    f"To see some, compare link, attribute or x_key of {PAIRS} with constants."
)


@dataclass(frozen=True)
class _Reading:
    """How a query reads the view: the conditions that reach it, and what becomes of the rows that pass."""

    conditions: tuple[exp.Expr, ...] = ()
    limited: bool = False
    fetched: bool = False


def check_listing(store: Store, query: str, parameters: Parameters) -> None:
    if query.lower().split()[0] == "explain":
        return
    try:
        query, named = with_names(query, parameters)
        readings = [each for tree in sqlglot.parse(query, "duckdb") if tree for each in _in_statement(tree)]
    except sqlglot.errors.SqlglotError:
        # DuckDB says what is wrong with it, or else runs it.
        return
    if not readings or not (members := pair_members(Catalog.read(store))):
        return
    for reading in readings:
        ends = [[each for each in reading.conditions if _is_about(each, end)] for end in _OF_END]
        streamed, others = _count(store, members, ends, named)
        if (walks := others + (0 if reading.limited else streamed)) > MAX_WALKS:
            raise UsageError(
                f"This query would list about {walks:.1e} pairs, and relsql lists at most {MAX_WALKS:.0e}. "
                f"{_WAY_OUT}"
            )
        all_counted = all(each in ends[0] + ends[1] for each in reading.conditions)
        if reading.fetched and all_counted and streamed > (fits := store.memory_budget // _ROW_BYTES):
            raise UsageError(
                f"This query would return {streamed:.1e} pairs or more, and {fits:.1e} fit in memory. "
                f"{_WAY_OUT} To keep them all, write COPY (...) TO 'pairs.parquet'."
            )


def _in_statement(tree: exp.Expr) -> Iterator[_Reading]:
    """A view's definition lists nothing until it is read."""
    query = tree.find(exp.Select, exp.SetOperation)
    defines = isinstance(tree, exp.Describe) or (isinstance(tree, exp.Create) and tree.kind != "TABLE")
    if isinstance(tree, exp.Copy | exp.Summarize) and isinstance(tree.this, exp.Table):
        query = exp.select("*").from_(tree.this.copy())
    if query and not defines and (scope := build_scope(query)):
        yield from _readings(scope, _Reading(fetched=isinstance(tree, exp.Query)))


def _readings(scope: Scope, outer: _Reading) -> Iterator[_Reading]:
    select = scope.expression
    for inner in scope.subquery_scopes:
        yield from _readings(inner, _Reading())
    if not isinstance(select, exp.Select):
        for inner in scope.set_operation_scopes:
            yield from _readings(inner, _Reading(fetched=outer.fetched))
        return
    blocks = any(select.args.get(clause) for clause in ("group", "distinct", "joins"))
    blocks = blocks or any(each.find(exp.AggFunc, exp.Window) for each in select.expressions)
    limit = bool(select.args.get("limit"))
    streams = not blocks and not select.args.get("order")
    renamed = {each.alias.lower() for each in select.expressions}
    conditions = [each for each in outer.conditions if not limit and not _columns(each) & renamed]
    where = select.args.get("where")
    own = list(conjuncts(where.this)) if where else []
    for alias, (_, source) in scope.selected_sources.items():
        mine = [c for c in own if all(n.table.lower() in ("", alias.lower()) for n in c.find_all(exp.Column))]
        reading = _Reading(
            (*conditions, *mine),
            streams and (limit or outer.limited),
            outer.fetched and not (blocks or limit),
        )
        if isinstance(source, Scope):
            yield from _readings(source, reading)
        elif source.name.lower() == PAIRS:
            yield reading


def _columns(condition: exp.Expr) -> set[str]:
    return {column.name.lower() for column in condition.find_all(exp.Column)}


def _is_about(condition: exp.Expr, end: set[str]) -> bool:
    """A condition saves work only if it is about one end of a pair, and reads no other table."""
    return _columns(condition) <= _OF_BRANCH | end and not condition.find(exp.Query)


def _count(
    store: Store, members: str, ends: list[list[exp.Expr]], named: Mapping[str, object]
) -> tuple[float, float]:
    """The walks that hub_pairs.sql streams, and those that it makes distinct, given each end's conditions."""
    shared = [each for each in ends[0] if _columns(each) <= _OF_BRANCH]
    both, x, other = map(_unqualified, (shared, *ends))
    marks = {mark.name.lower() for end in ends for each in end for mark in each.find_all(exp.Placeholder)}
    [counts] = store.rows(
        formula("listed_walks", members=members, both=both, x=x, other=other),
        {name: value for name, value in named.items() if name.lower() in marks} or None,
    )
    return counts


def _unqualified(conditions: list[exp.Expr]) -> str:
    whole = exp.and_(exp.true(), *conditions)
    for column in whole.find_all(exp.Column):
        column.set("table", None)
    return whole.sql("duckdb")
