"""Translate one SELECT, once its tables are known."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from sqlglot import exp

from relsql.sql.expressions import unbracketed
from relsql.store.spark.aggregates import Key
from relsql.store.spark.dialect import called, clause, duckdb_sql, only, unsupported
from relsql.store.spark.expressions import Expressions
from relsql.store.spark.scope import Named, Relation, folded
from relsql.store.spark.terms import SqlTerm

PARTS = ("with_", "from_", "joins", "where", "expressions", "group", "having", "windows", "qualify")
MODIFIERS = ("order", "limit", "offset")


@dataclass
class Select:
    """`source` is the SQL after FROM. `numbered` keeps a query's rows, and adds a last column from 0."""

    node: exp.Expr
    expressions: Expressions
    source: str
    numbered: Callable[[str], str]

    def relation(self) -> Relation:
        node, terms = self.node, self.expressions.terms
        where = f" WHERE {self._condition('where')}" if node.args.get("where") else ""
        rows = self._numbering(f"{self.source}{where}") or f"{self.source}{self._unnesting()}{where}"
        rows += self._grouping()
        shown = [
            named for each in node.args.get("expressions") or [exp.Star()] for named in self._named(each)
        ]
        if node.args.get("having"):
            rows += f" HAVING {self._condition('having')}"
        # Keys and tests that are not shown are computed beside the columns, and dropped by an outer query.
        values = [terms.spark(term) for _, term in shown]

        def column(value: str) -> str:
            if value not in values:
                values.append(value)
            return f"c{values.index(value)}"

        order = ", ".join(key.sql(column(key.value(terms))) for key in self._order(shown))
        rest = f" WHERE {column(self._condition('qualify'))}" if node.args.get("qualify") else ""
        rest += clause("ORDER BY", order) + self._limits()
        if distinct := node.args.get("distinct"):
            only(distinct)
        listed = ", ".join(f"{value} AS c{i}" for i, value in enumerate(values))
        sql = f"(SELECT {listed} FROM {rows})"
        if rest or distinct:
            kept = ", ".join(f"c{i}" for i in range(len(shown)))
            sql = f"(SELECT {'DISTINCT ' if distinct else ''}{kept} FROM {sql} AS shown{rest})"
        return Relation(sql, [name for name, _ in shown], [term.type for _, term in shown])

    def _condition(self, part: str) -> str:
        return self.expressions.condition(self.node.args[part].this)

    def _named(self, node: exp.Expr) -> list[Named]:
        """The columns that one item of the SELECT list gives."""
        star = node.this if isinstance(node, exp.Column) else node
        if not isinstance(star, exp.Star):
            named = node.alias or (node.unnest().name if isinstance(node.unnest(), exp.Column) else "")
            return [(folded(named or duckdb_sql(node)), self.expressions.term(node))]
        only(star, "except_", "replace", "rename")
        scope = self.expressions.scope
        left_out = [(folded(each.name), each.table) for each in star.args.get("except_") or ()]
        replaced = {folded(each.alias): each for each in star.args.get("replace") or ()}
        renamed = {folded(each.this.name): folded(each.alias) for each in star.args.get("rename") or ()}
        return [
            (renamed.get(name, name), self.expressions.term(replaced[name]) if name in replaced else term)
            for name, term in (scope.shown if star is node else scope.tables[folded(node.text("table"))])
            if not any(
                name == own and (not table or scope.find(own, table) == term) for own, table in left_out
            )
        ]

    def _grouping(self) -> str:
        node, expressions = self.node, self.expressions
        group, items = node.args.get("group"), node.args.get("expressions") or []
        if not group:
            expressions.keys = {} if any(map(expressions.has_aggregate, items)) else None
            return ""
        only(group, "expressions", "all")
        if special := group.find(exp.Rollup, exp.Cube, exp.GroupingSets):
            raise unsupported(duckdb_sql(special))
        if group.args.get("all"):
            plain = [each for each in items if not expressions.has_aggregate(each)]
            keys = [term for each in plain for _, term in self._named(each) if term.inputs]
        else:
            keys = [
                self._item(int(each.name)) if each.is_int else expressions.term(each)
                for each in map(unbracketed, group.expressions)
            ]
        values = [expressions.terms.spark(key) for key in keys]
        expressions.keys = {
            key.duck: expressions.terms.input(value, key.type)
            for key, value in zip(keys, values, strict=True)
            if key.inputs
        }
        return f" GROUP BY {', '.join(values)}" if values else ""

    def _item(self, position: int) -> SqlTerm:
        shown = (term for each in self.node.expressions for _, term in self._named(each))
        return next(term for place, term in enumerate(shown, 1) if place == position)

    def _order(self, shown: Sequence[Named]) -> Iterator[Key]:
        for ordered in (self.node.args.get("order") or exp.Order()).expressions:
            key = unbracketed(ordered.this)
            if isinstance(key, exp.Var) and key.name.upper() == "ALL":
                yield from (Key.of(ordered, term) for _, term in shown)
            elif key.is_int:
                yield Key.of(ordered, shown[int(key.name) - 1][1])
            else:
                bare = isinstance(key, exp.Column) and not key.table
                yield Key.of(
                    ordered, (bare and dict(shown).get(folded(key.name))) or self.expressions.term(key)
                )

    def _limits(self) -> str:
        sql = ""
        for part in ("limit", "offset"):
            if given := self.node.args.get(part):
                only(given, "expression")
                count = self.expressions.terms.cast(self.expressions.term(given.expression), "INTEGER")
                sql += f" {part.upper()} {self.expressions.terms.spark(count)}"
        return sql

    def _own(self, wanted: Callable[[exp.Expr], bool]) -> list[exp.Expr]:
        """Such nodes in the SELECT list, but not in its subqueries."""
        items = self.node.args.get("expressions") or ()
        nodes = (each for item in items for each in item.walk(prune=lambda n: isinstance(n, exp.Query)))
        return list(filter(wanted, nodes))

    def _is_row_by_row(self, but: Sequence[exp.Expr] = ()) -> bool:
        many = self._own(lambda each: isinstance(each, exp.Window) or self.expressions.is_aggregate(each))
        return not (self.node.args.get("group") or self.node.args.get("qualify") or len(many) > len(but))

    def _unnesting(self) -> str:
        """Several lists are unnested side by side, the shorter ones padded with NULLs."""
        calls = self._own(lambda each: called(each) == "unnest" and len(each.expressions) == 1)
        if not calls or not self._is_row_by_row():
            return ""
        terms, lists = self.expressions.terms, [self.expressions.term(call.expressions[0]) for call in calls]
        for i, (call, items) in enumerate(zip(calls, lists, strict=True)):
            self.expressions.provided[id(call)] = terms.input(f"unnested.u{i}", items.type.removesuffix("[]"))
        zipped = ", ".join(f"coalesce({terms.spark(items)}, array())" for items in lists)
        names = ", ".join(f"u{i}" for i in range(len(lists)))
        return f" LATERAL VIEW inline(arrays_zip({zipped})) unnested AS {names}"

    def _numbering(self, rows: str) -> str | None:
        """Spark would number all rows in one task. They are sorted and numbered on the cluster instead."""
        found = self._own(lambda each: isinstance(each, exp.Window) and called(each.this) == "row_number")
        scope, terms = self.expressions.scope, self.expressions.terms
        if len(found) != 1 or found[0].args.get("partition_by") or found[0].alias or scope.outer:
            return None
        if not self._is_row_by_row(but=found) or self._own(lambda each: called(each) == "unnest"):
            return None
        keys = [Key.of(each, self.expressions.term(each.this)) for each in found[0].find_all(exp.Ordered)]
        order = ", ".join(key.sql(key.value(terms)) for key in keys)
        old = scope.terms()
        listed = ", ".join(f"{terms.spark(term)} AS c{i}" for i, term in enumerate(old))
        table = self.numbered(f"SELECT {listed} FROM {rows}{clause('ORDER BY', order)}")
        scope.rebind({term: terms.input(f"{table}.c{i}", term.type) for i, term in enumerate(old)})
        self.expressions.provided[id(found[0])] = terms.input(f"({table}.c{len(old)} + 1)", "BIGINT")
        return table
