"""Translate a query: its steps, set operations, tables and joins."""

from collections import ChainMap
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import count
from typing import Protocol

from sqlglot import exp

from relsql.store.narrowing import allowed_texts
from relsql.store.spark.as_of import joined_as_of
from relsql.store.spark.dialect import duckdb_sql, only, unsupported
from relsql.store.spark.expressions import Expressions
from relsql.store.spark.reads import columns_read, reads_rowid, takes_first
from relsql.store.spark.scope import Named, Relation, Scope, folded
from relsql.store.spark.selects import MODIFIERS, PARTS, Select
from relsql.store.spark.terms import NotNativeError, Terms

# The steps of the WITH clauses in force, each translated when it is first read.
Steps = ChainMap[str, Callable[[], Relation]]

_JOINS = {"": "INNER", "INNER": "INNER", "CROSS": "INNER", "SEMI": "LEFT SEMI", "ANTI": "LEFT ANTI"}
_WORK = (exp.Join, exp.Group, exp.Window, exp.Distinct, exp.Limit, exp.Anonymous)


class Sources(Protocol):
    """Where a statement finds its tables, and keeps what it computes on the way."""

    def view(self, name: str, allowed: Mapping[str, set[str]]) -> exp.Expr | None: ...

    def table(self, node: exp.Expr, wanted: set[str] | None = None, *, rowid: bool = False) -> Relation:
        """At least the columns `wanted`. With `rowid`, ordered rows have their numbers in one more."""

    def kept(self, sql: str, *, numbered: bool = False) -> str: ...


class Translator:
    def __init__(self, terms: Terms, sources: Sources) -> None:
        self.terms, self._sources, self._serial = terms, sources, count()

    def query(self, node: exp.Expr, steps: Steps | None = None, outer: Scope | None = None) -> Relation:
        steps = self._with_steps(node, ChainMap() if steps is None else steps)
        if isinstance(node, exp.Select):
            only(node, *PARTS, "distinct", *MODIFIERS)
            scope = Scope(outer)
            return self._select(node, scope, self._from(node, scope, steps), steps)
        if isinstance(node, exp.Subquery):
            only(node, "this", "alias", "with_", *MODIFIERS)
            rows = self.query(node.this, steps, outer)
        elif isinstance(node, exp.SetOperation):
            rows = self._combined(node, steps, outer)
        elif isinstance(node, exp.Values):
            rows = self._sources.table(node)
        else:
            raise unsupported(f"{duckdb_sql(node)[:60]} in brackets")
        if not any(node.args.get(part) for part in MODIFIERS):
            return rows
        source, columns = self._aliased(rows)
        modifiers = exp.Select(**{part: node.args.get(part) for part in MODIFIERS})
        return self._select(modifiers, Scope(outer, columns), source, steps)

    def converted(self, rows: Relation, columns: Sequence[tuple[int | None, str]]) -> str:
        """A query with the column at each position, or else NULL, as the type that is given with it."""
        if columns == list(enumerate(rows.types)):
            return rows.query
        source, named = self._aliased(rows)
        null = self.terms.input("NULL", '"NULL"')
        values = (self.terms.cast(null if at is None else named[at][1], to) for at, to in columns)
        listed = ", ".join(f"{self.terms.spark(value)} AS c{i}" for i, value in enumerate(values))
        return f"(SELECT {listed} FROM {source})"

    def _expressions(self, node: exp.Expr, scope: Scope, steps: Steps) -> Expressions:
        return Expressions(self.terms, scope, node, partial(self.query, steps=steps, outer=scope))

    def _select(self, node: exp.Expr, scope: Scope, source: str, steps: Steps) -> Relation:
        numbered = partial(self._sources.kept, numbered=True)
        return Select(node, self._expressions(node, scope, steps), source, numbered).relation()

    def _with_steps(self, node: exp.Expr, steps: Steps) -> Steps:
        if clause := node.args.get("with_"):
            only(clause, "expressions")
            read = [folded(table.name) for table in node.find_all(exp.Table)]
            for step in clause.expressions:
                name, kept = folded(step.alias), step.args.get("materialized")
                # As in DuckDB, a step that is read twice is computed once, unless it is a mere scan.
                kept = read.count(name) > 1 and step.find(*_WORK) is not None if kept is None else kept
                steps = steps.new_child({name: cache(partial(self._step, step, steps, kept))})
        return steps

    def _step(self, step: exp.Expr, steps: Steps, kept: bool) -> Relation:
        rows = _renamed(self.query(step.this, steps), step)
        return replace(rows, sql=self._sources.kept(rows.query)) if kept else rows

    def _combined(self, node: exp.Expr, steps: Steps, outer: Scope | None) -> Relation:
        only(node, "this", "expression", "distinct", "by_name", "with_", *MODIFIERS)
        if isinstance(node, exp.Intersect) and isinstance(node.this, exp.Union | exp.Except):
            raise unsupported("INTERSECT after UNION or EXCEPT", "Put one in brackets.")
        parts = [self.query(branch, steps, outer) for branch in _branches(node)]
        by_name = node.args.get("by_name")
        names = list(dict.fromkeys(n for part in parts for n in part.names)) if by_name else parts[0].names
        places = [
            [
                (part.names.index(name) if name in part.names else None) if by_name else i
                for i, name in enumerate(names)
            ]
            for part in parts
        ]
        types = [
            self.terms.binder.united(
                p.types[at] for p, at in zip(parts, column, strict=True) if at is not None
            )
            for column in zip(*places, strict=True)
        ]
        branches = [
            self.converted(part, list(zip(at, types, strict=True)))
            for part, at in zip(parts, places, strict=True)
        ]
        operator = f" {node.key.upper()} {'DISTINCT' if node.args.get('distinct') else 'ALL'} "
        return Relation(f"({operator.join(branches)})", names, types)

    def _from(self, select: exp.Expr, scope: Scope, steps: Steps) -> str:
        if not select.args.get("from_"):
            return "range(1)"
        sql, scope.shown = self._source(select.args["from_"].this, select, scope, steps)
        joins = select.args.get("joins") or []
        # Without its own condition a join may be a comma, which binds less tightly than the joins after it.
        if any(
            not _has_condition(a) and b.side in ("RIGHT", "FULL")
            for i, a in enumerate(joins)
            for b in joins[i:]
        ):
            raise unsupported("A RIGHT or FULL JOIN after a comma", "Put it in a subquery.")
        for join in joins:
            only(join, "this", "on", "using", "side", "kind", "method" if join.method == "ASOF" else "")
            right, columns = self._source(join.this, select, scope, steps)
            left, tests = scope.shown, self._using(join, scope, columns)
            if join.method:
                expressions = self._expressions(exp.Select(), scope, steps)
                sql = joined_as_of(join, expressions, sql, right, f"t{next(self._serial)}")
                continue
            if condition := join.args.get("on"):
                tests.append(self._expressions(exp.Select(), scope, steps).condition(condition))
            kind = _JOINS[join.kind] if join.kind in ("SEMI", "ANTI") or not join.side else join.side
            scope.shown = left if join.kind in ("SEMI", "ANTI") else scope.shown
            sql += f" {kind} JOIN {right} ON {' AND '.join(tests) or 'TRUE'}"
        return sql

    def _using(self, join: exp.Expr, scope: Scope, columns: list[Named]) -> list[str]:
        """Show a joined table's columns, and give the tests of USING, whose columns are shown once."""
        terms, shown, tests = self.terms, list(scope.shown), []
        names = [folded(each.name) for each in join.args.get("using") or ()]
        for name in names:
            [place, *others] = [i for i, (each, _) in enumerate(shown) if each == name]
            if others:
                raise unsupported(f"USING ({name}), where two earlier tables have that column,", "Use ON.")
            pair = [shown[place][1], dict(columns)[name]]
            try:
                common = terms.common_type(pair)
            except NotNativeError:
                raise unsupported(f"USING ({name}), of a {pair[0].type} and a {pair[1].type},") from None
            left, right = (terms.spark(terms.cast(each, common)) for each in pair)
            tests.append(f"{left} = {right}")
            if join.text("side").upper() == "FULL":
                shown[place] = name, terms.input(f"coalesce({left}, {right})", common)
            elif join.text("side").upper() == "RIGHT":
                shown[place] = name, pair[1]
        scope.shown = shown + [named for named in columns if named[0] not in names]
        return tests

    def _source(
        self, node: exp.Expr, select: exp.Expr, scope: Scope, steps: Steps
    ) -> tuple[str, list[Named]]:
        name = folded(node.name) if isinstance(node.this, exp.Identifier) else ""
        if isinstance(node, exp.Table):
            only(node, "this", "alias", "db" if folded(node.db) == "main" else "")
        if name in steps and not node.args.get("db"):
            rows = steps[name]()
        elif view := self._sources.view(name, allowed_texts(select, node)):
            rows = self.query(view)
        elif isinstance(node, exp.Table):
            wanted = None if node.alias_column_names else columns_read(select)
            rows = self._sources.table(node, wanted, rowid=takes_first(select) or reads_rowid(select))
        elif isinstance(node, exp.Subquery | exp.Values):
            rows = self.query(node, steps, scope.outer)
        else:
            raise unsupported(f"{duckdb_sql(node)[:60]} as a table")
        numbered = len(rows.types) > len(rows.names)
        if numbered and takes_first(select):
            # DuckDB's LIMIT takes the first rows of a table, and Spark's takes any.
            first = f"c{len(rows.names)} < {int(select.args['limit'].expression.name)}"
            rows = replace(rows, sql=f"(SELECT * FROM {rows.sql} WHERE {first})")
        sql, columns = self._aliased(_renamed(rows, node))
        alias = folded(node.alias_or_name) or sql
        if numbered:
            scope.rowids[alias] = columns.pop()[1]
        scope.tables[alias] = list(columns)
        return sql, columns

    def _aliased(self, rows: Relation) -> tuple[str, list[Named]]:
        alias = f"t{next(self._serial)}"
        names = [*rows.names, "rowid"]
        columns = [(names[i], self.terms.input(f"{alias}.c{i}", each)) for i, each in enumerate(rows.types)]
        return f"{rows.sql} AS {alias}", columns


def _renamed(rows: Relation, node: exp.Expr) -> Relation:
    names = [folded(name) for name in node.alias_column_names]
    return replace(rows, names=[*names, *rows.names[len(names) :]][: len(rows.names)])


def _has_condition(join: exp.Expr) -> bool:
    return bool(join.args.get("on") or join.args.get("using"))


def _branches(node: exp.Expr) -> list[exp.Expr]:
    """The operands of a run of the same set operation."""
    branches, kind = [], (type(node), node.args.get("distinct"), node.args.get("by_name"))
    while (type(node), node.args.get("distinct"), node.args.get("by_name")) == kind:
        branches.append(node.expression)
        node = node.this
    return [node, *reversed(branches)]
