"""Aggregates that users define as a SQL expression. Each lasts as long as its connection."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from weakref import WeakKeyDictionary

from sqlglot import exp

from relsql.errors import UsageError
from relsql.features import syntax
from relsql.features.aggregates.functions import AGGREGATES, ROW_FUNCTIONS, Function, Sort
from relsql.features.aggregates.grammar import KEYWORDS
from relsql.sql import expressions
from relsql.store.catalog import default_kind
from relsql.store.connection import Store

# Each sort of value, with the types in which it is offered to the expression, in order, and their SQL.
_OFFERS: dict[Sort, dict[str, str]] = {
    "number": {"DOUBLE": "{x}"},
    "boolean": {"BOOLEAN": "{v}", "DOUBLE": "{x}"},
    "text": {"VARCHAR": "{v}"},
    "date": {"TIMESTAMP": "CAST({v} AS TIMESTAMP)"},
}
_REGISTERED: "WeakKeyDictionary[Store, dict[str, Definition]]" = WeakKeyDictionary()


@dataclass(frozen=True)
class Definition:
    """The `sql` as it was given, and the aggregate that it makes for each sort of value that it takes."""

    sql: str
    functions: Mapping[Sort, Function]

    def function(self, sort: Sort | None) -> Function:
        """For a sort that it does not take, one that says what it does take."""
        return self.functions.get(sort or "number") or next(iter(self.functions.values()))


def registered(store: Store) -> dict[str, Definition]:
    return _REGISTERED.setdefault(store, {})


def register(store: Store, name: str, sql: str) -> None:
    if not isinstance(name, str) or not name or syntax.spell(name, KEYWORDS) != name:
        raise UsageError(
            f"An aggregate's `name` is one word of letters, digits and underscores, not {name!r}."
        )
    if name.lower() in AGGREGATES or name.lower() in ROW_FUNCTIONS:
        raise UsageError(f"{name} is a function of relsql's own. Give yours another name.")
    if not isinstance(sql, str):
        raise UsageError(f"An aggregate's `sql` is text, such as 'max(value) - min(value)', not {sql!r}.")
    registered(store)[name.lower()] = _defined(store, sql)


@contextmanager
def as_saved(store: Store, saved: Mapping[str, str]) -> Iterator[None]:
    """Within the block, these names have the SQL that was saved for them, whatever they mean outside it."""
    before = dict(registered(store))
    try:
        for name, sql in saved.items():
            if name not in before or before[name].sql != sql:
                register(store, name, sql)
        yield
    finally:
        _REGISTERED[store] = before


def _defined(store: Store, sql: str) -> Definition:
    tree = expressions.parse(sql, aggregates=True)
    expressions.check_repeatable(tree, sql)
    names = {column.sql("duckdb").strip('"').lower() for column in tree.find_all(exp.Column)}
    if "value" not in names or names - {"value", "time"}:
        raise UsageError(f"{sql!r} must read `value`, and besides it can read only `time`.")
    marked = tree.transform(
        lambda node: exp.var(f"\0{node.name.lower()}\0") if isinstance(node, exp.Column) else node
    )
    template = marked.sql("duckdb", comments=False).replace("{", "{{").replace("}", "}}")
    template = template.replace("\0time\0", "({last} / {day})")
    found, problems = dict[Sort, Function](), []
    for sort, offers in _OFFERS.items():
        for sql_type, value in offers.items():
            try:
                function = _typed(store, template.replace("\0value\0", value), sql_type)
            except UsageError as error:
                problems.append(str(error).splitlines()[0])
            else:
                found.setdefault(sort, replace(function, takes=(sort,), by_time="time" in names))
    if not found:
        raise UsageError(f"Cannot use {sql!r} as an aggregate: {problems[0]}")
    return Definition(sql, found)


def _typed(store: Store, template: str, value_type: str) -> Function:
    """The aggregate, with the sort that the engine gives it on values of this type."""
    items = f"(SELECT 1 AS hub, CAST(NULL AS {value_type}) AS value, CAST(NULL AS DOUBLE) AS time) AS items"
    sql = template.format(v="value", x="value", last="time", day=1)
    [result] = store.columns(f"SELECT {sql} FROM {items} GROUP BY hub").values()
    function, kind = Function(template, holds_values=True, known_only=True), default_kind(result)
    if result.endswith("]") or kind == "text":
        raise UsageError(f"it gives {result}, and a feature is a number, a truth value, text or a date.")
    if kind == "numeric":
        finite = "CASE WHEN isfinite({0}) THEN {0} END"
        return replace(function, sql=f"CAST({template} AS DOUBLE)", finish=finite)
    return replace(function, gives="boolean" if result == "BOOLEAN" else "date" if kind == "time" else "text")
