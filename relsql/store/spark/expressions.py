"""Turn the expressions of one SELECT into terms."""

import re
from collections.abc import Callable, Iterator, Sequence

from sqlglot import exp

from relsql.errors import UsageError
from relsql.sql.expressions import conjuncts
from relsql.store.spark import aggregates, scalars
from relsql.store.spark.dialect import called, duckdb_sql, spark_text, unsupported
from relsql.store.spark.scope import Relation, Scope, folded
from relsql.store.spark.terms import NotNativeError, SqlTerm, Terms, refusal

_MARK = re.compile(r"\0(\d+)\0")
# These are written inside an expression, but have no value of their own.
_SYNTAX = (exp.PropertyEQ, exp.Kwarg, exp.Slice, exp.Tuple)
_REFUSED: dict[type, str] = {
    exp.IgnoreNulls: "IGNORE NULLS",
    exp.Any: "ANY",
    exp.All: "ALL",
    exp.Collate: "COLLATE",
    exp.PositionalColumn: "A column by #number",
}


class Expressions:
    """`subquery` translates a query that may read the `scope`."""

    def __init__(
        self, terms: Terms, scope: Scope, select: exp.Expr, subquery: Callable[[exp.Expr], Relation]
    ) -> None:
        self.terms, self.scope, self._subquery = terms, scope, subquery
        self._aliases = {
            folded(each.alias): each.this
            for each in select.args.get("expressions") or ()
            if isinstance(each, exp.Alias)
        }
        self._windows = {folded(each.name): each for each in select.args.get("windows") or ()}
        # Once rows are grouped: the keys, by their SQL in DuckDB. Spark must see each just as it grouped it.
        self.keys: dict[str, SqlTerm] | None = None
        # Terms for the nodes that the SELECT provides itself: unnest(...), and a numbering of all rows.
        self.provided: dict[int, SqlTerm] = {}
        self._in_aggregate = False

    def condition(self, node: exp.Expr) -> str:
        """Spark's conjuncts stay apart, for it to filter and join on. DuckDB's run as one, in order."""
        tests, delegated = [], []
        for part in conjuncts(node):
            term = self.terms.cast(self.term(part), "BOOLEAN")
            if term.spark is not None or not term.inputs:
                tests.append(self.terms.spark(term))
                continue
            sides = [self.term(part.this), self.term(part.expression)] if isinstance(part, exp.EQ) else []
            if sides and all(each.inputs and each.type == sides[0].type for each in sides):
                tests.append("({} = {})".format(*map(self.terms.spark, sides)))
            else:
                delegated.append(term)
        if delegated:
            inputs = frozenset[str]().union(*(each.inputs for each in delegated))
            arms = " ".join(f"WHEN {each.duck} IS NOT TRUE THEN FALSE" for each in delegated)
            tests.append(self.terms.spark(SqlTerm("BOOLEAN", f"CASE {arms} ELSE TRUE END", inputs)))
        return " AND ".join(tests)

    def term(self, node: exp.Expr) -> SqlTerm:
        term = self._term(node)
        return (self.keys or {}).get(term.duck, term)

    def is_aggregate(self, node: exp.Expr) -> bool:
        return isinstance(node, exp.Filter) or called(node) in self.terms.binder.aggregates

    def has_aggregate(self, node: exp.Expr) -> bool:
        """Whether an expression groups rows, as opposed to looking through a window or in a subquery."""
        if self.is_aggregate(node) and not isinstance(node.parent, exp.Window):
            return not (isinstance(node.parent, exp.Filter) and isinstance(node.parent.parent, exp.Window))
        return not isinstance(node, exp.Query) and any(map(self.has_aggregate, node.iter_expressions()))

    def _term(self, node: exp.Expr) -> SqlTerm:
        if id(node) in self.provided:
            return self.provided[id(node)]
        if node.is_string:
            return SqlTerm("VARCHAR", duckdb_sql(node), spark=spark_text(node.name))
        if what := _REFUSED.get(type(node)) or {"columns": "COLUMNS(...)", "unnest": "unnest() here"}.get(
            called(node)
        ):
            raise unsupported(what)
        match node:
            case exp.Paren() | exp.Alias():
                return self.term(node.this)
            case exp.Column():
                return self._column(node)
            case exp.Window():
                return aggregates.window(self.terms, node, self._definition(node), self.term)
            case exp.Subquery():
                rows = self._subquery(node)
                return self.terms.input(rows.query, rows.types[0])
            case exp.Exists():
                return self.terms.input(f"EXISTS {self._subquery(node.this).query}", "BOOLEAN")
            case exp.In() if node.args.get("query"):
                return self._among(node)
        if self.is_aggregate(node):
            outside, self._in_aggregate = self._in_aggregate, True
            call = aggregates.Call.of(node, self.term)
            self._in_aggregate = outside
            return aggregates.aggregate(self.terms, call)
        return self._scalar(node)

    def _column(self, node: exp.Column) -> SqlTerm:
        found, name = self.scope.find(node.name, node.table), folded(node.name)
        ungrouped = found and self.keys is not None and not self._in_aggregate and found.duck not in self.keys
        if (not found or ungrouped) and not node.table and (aliased := self._aliases.pop(name, None)):
            found, self._aliases[name] = self.term(aliased), aliased
        if found := found or self.scope.find_outside(node.name, node.table):
            return found
        raise unsupported(f"Reading {duckdb_sql(node)} here (a lateral join, or a field of a struct)")

    def _definition(self, node: exp.Expr) -> exp.Expr:
        """A window, with what it takes from the one that it names."""
        if not node.alias:
            return node
        parts = {**self._definition(self._windows[folded(node.alias)]).args}
        parts |= {name: value for name, value in node.args.items() if value}
        return exp.Window(**{name: parts.get(name) for name in ("partition_by", "order", "spec")})

    def _among(self, node: exp.Expr) -> SqlTerm:
        if isinstance(node.this, exp.Tuple):
            raise unsupported("IN on several columns", "Use a SEMI JOIN.")
        value, rows = self.term(node.this), self._subquery(node.args["query"])
        item = self.terms.input("c0", rows.types[0])
        try:
            common = self.terms.common_type([value, item])
        except NotNativeError:
            raise unsupported(f"IN, of a {value.type} among {item.type}", "Cast one side.") from None
        left, right = (self.terms.spark(self.terms.cast(each, common)) for each in (value, item))
        sql = f"({left} IN (SELECT {right} FROM {rows.sql} AS items))"
        test = node.parent if isinstance(node.parent, exp.Not) else node
        while isinstance(test.parent, exp.Paren | exp.And):
            test = test.parent
        if not isinstance(test.parent, exp.Where):
            # Anywhere else Spark answers false where the answer is unknown.
            total, known = (f"(SELECT count({each}) FROM {rows.sql} AS items)" for each in ("1", "c0"))
            unknown = f"{total} > if({left} IS NULL, 0, {known})"
            sql = f"CASE WHEN {sql} THEN TRUE WHEN {unknown} THEN NULL ELSE FALSE END"
        return self.terms.input(sql, "BOOLEAN")

    def _scalar(self, node: exp.Expr) -> SqlTerm:
        if isinstance(node, exp.BitwiseNot) and isinstance(node.parent, exp.Binary):
            # sqlglot applies it before arithmetic, and DuckDB after.
            raise unsupported("~ beside another operator", "Put it in brackets.")
        children = list(_operands(node))
        operands = [self.term(child) for child in children]
        shape = _shape(node, children)

        def write(values: Sequence[str]) -> str:
            return _MARK.sub(lambda mark: values[int(mark[1])], shape)

        try:
            sql_type = self.terms.type_of(write, operands)
        except UsageError as error:
            raise refusal(duckdb_sql(node), error) from error
        duck = write([each.duck for each in operands])
        duck = duck if isinstance(node, exp.Null | exp.Boolean | exp.Literal) else f"({duck})"
        inputs = frozenset[str]().union(*(each.inputs for each in operands))
        if called(node) in self.terms.binder.volatile:
            return SqlTerm(sql_type, duck, inputs or self.terms.input("rand()", "DOUBLE").inputs)
        if not inputs:
            return SqlTerm(sql_type, duck)
        by_child = dict(zip(map(id, children), operands, strict=True))

        def of(child: exp.Expr) -> SqlTerm:
            if id(child) not in by_child:
                raise NotNativeError
            return by_child[id(child)]

        try:
            return SqlTerm(sql_type, duck, inputs, scalars.native(self.terms, node, sql_type, of))
        except NotNativeError:
            return SqlTerm(sql_type, duck, inputs)


def _operands(node: exp.Expr) -> Iterator[exp.Expr]:
    """The values that an operator or a call is applied to."""
    for child in node.iter_expressions():
        if isinstance(child, exp.Lambda | exp.Comprehension):
            bound = {loop.expression.name for loop in child.find_all(exp.Comprehension)}
            yield from (each for each in child.find_all(exp.Column) if each.table or each.name not in bound)
        elif isinstance(child, exp.Select | exp.SetOperation):
            raise unsupported(f"{duckdb_sql(node)[:60]}")
        elif isinstance(child, exp.DataType) or (
            isinstance(node, exp.Interval) and not child.find(exp.Column)
        ):
            continue
        elif isinstance(child, _SYNTAX) or child.arg_key == "ifs" or isinstance(node, exp.Escape | exp.Dot):
            yield from _operands(child)
        elif isinstance(child, exp.Condition | exp.Subquery | exp.Filter | exp.Interval):
            yield child
        else:
            yield from _operands(child)


def _shape(node: exp.Expr, children: Sequence[exp.Expr]) -> str:
    """A node's SQL, with a numbered mark in the place of each of these descendants."""
    marks = [child.replace(exp.Var(this=f"\0{i}\0")) for i, child in enumerate(children)]
    try:
        return duckdb_sql(node)
    finally:
        for mark, child in zip(marks, children, strict=True):
            mark.replace(child)
