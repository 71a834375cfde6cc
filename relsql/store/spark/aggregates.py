"""Aggregates and window functions."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlglot import exp

from relsql.store.spark.dialect import called, clause, duckdb_sql, only, unsupported
from relsql.store.spark.scalars import Operand
from relsql.store.spark.sql_types import INTEGERS, held_as, is_number
from relsql.store.spark.terms import SqlTerm, Terms

# Each passes over NULLs on both engines. By name and number of operands.
_AS_GIVEN = {
    ("count", 1): "count({})",
    ("approx_count_distinct", 1): "approx_count_distinct({})",
    ("min", 1): "min({})",
    ("max", 1): "max({})",
    ("bool_and", 1): "bool_and({})",
    ("bool_or", 1): "bool_or({})",
    ("arg_min", 2): "min_by({0}, if({0} IS NULL, NULL, {1}))",
    ("arg_max", 2): "max_by({0}, if({0} IS NULL, NULL, {1}))",
}
_ON_DOUBLES = (
    "avg",
    "mean",
    "median",
    "stddev",
    "stddev_samp",
    "stddev_pop",
    "variance",
    "var_samp",
    "var_pop",
)
# The third field is the filter and the window.
_OF_TWO_DOUBLES = {
    "quantile_cont": "percentile({0}, {1}){2}",
    "covar_pop": "covar_pop({0}, {1}){2}",
    "regr_slope": "if(regr_count({0}, {1}){2} > 0, coalesce(regr_slope({0}, {1}){2}, double('nan')), NULL)",
}
_RANKS = ("row_number", "rank", "dense_rank", "percent_rank", "cume_dist", "ntile")
_SHIFTS = ("lag", "lead", "first_value", "last_value")


@dataclass(frozen=True)
class Key:
    """One key of an ORDER BY."""

    term: SqlTerm
    descending: bool
    nulls_first: bool

    @classmethod
    def of(cls, ordered: exp.Expr, term: SqlTerm) -> "Key":
        return cls(term, bool(ordered.args.get("desc")), bool(ordered.args.get("nulls_first")))

    def value(self, terms: Terms) -> str:
        """What Spark sorts by. Within a list it would put NULLs first, and DuckDB puts them last."""

        def sortable(value: str, depth: int) -> str:
            item = f"item{depth}"
            return (
                f"transform({value}, {item} -> struct({item} IS NULL, {sortable(item, depth - 1)}))"
                if depth
                else value
            )

        return sortable(terms.spark(self.term), self.term.type.count("[]"))

    def sql(self, value: str) -> str:
        return (
            f"{value} {'DESC' if self.descending else 'ASC'} NULLS {'FIRST' if self.nulls_first else 'LAST'}"
        )


@dataclass(frozen=True)
class Call:
    """A function of many rows, without its window."""

    name: str
    operands: Sequence[SqlTerm]
    distinct: bool
    order: Sequence[Key]
    condition: SqlTerm | None

    @classmethod
    def of(cls, node: exp.Expr, of: Operand) -> "Call":
        condition = of(node.expression.this) if isinstance(node, exp.Filter) else None
        node = node.this if isinstance(node, exp.Filter) else node
        if not called(node):
            raise unsupported(duckdb_sql(node)[:80])
        given, order = [each for each in node.expressions if not isinstance(each, exp.Star)], []
        if given and isinstance(given[-1], exp.Order):
            order = [Key.of(each, of(each.this)) for each in given[-1].expressions]
            given[-1] = given[-1].this
        if distinct := bool(given) and isinstance(given[0], exp.Distinct):
            given = [*given[0].expressions, *given[1:]]
        return cls(called(node), [of(each) for each in given], distinct, order, condition)

    @property
    def terms(self) -> list[SqlTerm]:
        return [*self.operands, *(key.term for key in self.order)]

    def duck(self, values: Sequence[str]) -> str:
        """The call in DuckDB's SQL, on these `values` of its `terms`."""
        count = len(self.operands)
        keys = ", ".join(key.sql(value) for key, value in zip(self.order, values[count:], strict=True))
        operands = ("DISTINCT " if self.distinct else "") + ", ".join(values[:count])
        return f"{self.name}({operands}{clause('ORDER BY', keys)})"


def aggregate(terms: Terms, call: Call) -> SqlTerm:
    sql_type = terms.type_of(call.duck, call.terms)
    if sql := _native(terms, call, sql_type, ""):
        return terms.input(sql, sql_type)
    # Any other aggregate is DuckDB's own, run on each group's rows where Spark has gathered them.
    given = [(f"f{i}", term) for i, term in enumerate(call.terms) if term.inputs]
    fields = ", ".join(f"'{name}', {terms.spark(term)}" for name, term in given) or "'f', 0"
    types = ", ".join(f"{name} {term.type}" for name, term in given) or "f INTEGER"
    rows = terms.input(f"collect_list(named_struct({fields})){_filter(terms, call)}", f"STRUCT({types})[]")
    values = [f"__row.f{i}" if term.inputs else term.duck for i, term in enumerate(call.terms)]
    return SqlTerm(
        sql_type, f"(SELECT {call.duck(values)} FROM unnest({rows.duck}) AS __rows(__row))", rows.inputs
    )


def window(terms: Terms, node: exp.Expr, definition: exp.Expr, of: Operand) -> SqlTerm:
    """`definition` has the partition, the order and the frame: the node's own, or a named window's."""
    call = Call.of(node.this, of)
    sql_type = terms.type_of(lambda values: f"{call.duck(values)} OVER ()", call.terms)
    keys = [Key.of(each, of(each.this)) for each in (definition.args.get("order") or exp.Order()).expressions]
    partition = ", ".join(terms.spark(of(each)) for each in definition.args.get("partition_by") or ())
    order = ", ".join(key.sql(key.value(terms)) for key in keys)
    frame = _frame(definition.args["spec"]) if definition.args.get("spec") else ""
    if call.name in (*_RANKS, "lag", "lead") or frame.startswith("ROWS"):
        # Spark insists on an order for these, and on no frame for all but aggregates.
        order, frame = order or "int(0)", "" if call.name in (*_RANKS, "lag", "lead") else frame
    over = f" OVER ({clause('PARTITION BY', partition)}{clause('ORDER BY', order)} {frame})"
    plain = not (call.distinct or call.order or call.condition)
    if plain and call.name in (*_RANKS, *_SHIFTS):
        types = ["INTEGER"] if call.name == "ntile" else [sql_type, "INTEGER", sql_type]
        operands = [terms.spark(terms.cast(*each)) for each in zip(call.operands, types, strict=False)]
        return terms.input(f"CAST({call.name}({', '.join(operands)}){over} AS {held_as(sql_type)})", sql_type)
    if sql := _native(terms, call, sql_type, over):
        return terms.input(sql, sql_type)
    raise unsupported(f"The window function {duckdb_sql(node.this)[:80]}")


def _frame(spec: exp.Expr) -> str:
    if excluded := spec.args.get("exclude"):
        raise unsupported(f"A window with EXCLUDE {excluded.name}")
    only(spec, "kind", "start", "start_side", "end", "end_side")
    bounds = []
    for end in ("start", "end"):
        value = spec.args.get(end) or "CURRENT ROW"
        if isinstance(value, exp.Expr) and not value.is_number:
            raise unsupported(f"A window that reaches {duckdb_sql(value)}")
        bounds.append(f"{value} {spec.text(f'{end}_side')}")
    return f"{spec.text('kind').upper()} BETWEEN {' AND '.join(bounds)}"


def _filter(terms: Terms, call: Call) -> str:
    return f" FILTER (WHERE {terms.spark(terms.cast(call.condition, 'BOOLEAN'))})" if call.condition else ""


def _native(terms: Terms, call: Call, sql_type: str, over: str) -> str | None:
    """Spark's own aggregate, if one is known to agree with DuckDB's."""
    name, operands, rest = call.name, call.operands, _filter(terms, call) + over
    if name in ("count", "count_star") and not operands:
        return f"count(1){rest}"
    if any(term.type.endswith("]") for term in call.terms) and name != "count":
        return None
    distinct = "DISTINCT " if call.distinct else ""
    if (
        len(operands) == 1
        and not call.order
        and (is_number(operands[0].type) or operands[0].type == "BOOLEAN")
    ):
        # Spark's median of a DECIMAL is not exact, and its sum has DuckDB's digits only if the values do.
        on_doubles = name in _ON_DOUBLES and sql_type == "DOUBLE"
        if on_doubles or (name == "sum" and sql_type in (*INTEGERS, "DOUBLE")):
            return f"{name}({distinct}{terms.spark(terms.cast(operands[0], sql_type))}){rest}"
        if name == "sum" and sql_type.startswith("DECIMAL"):
            return f"sum({distinct}{terms.spark(terms.cast(operands[0], sql_type))}){rest}"
    pair = len(operands) == 2 and all(is_number(each.type) for each in operands) and sql_type == "DOUBLE"
    if pair and name in _OF_TWO_DOUBLES and not (distinct or call.order):
        numbers = (terms.spark(terms.cast(each, sql_type)) for each in operands)
        return _OF_TWO_DOUBLES[name].format(*numbers, rest)
    values = [terms.spark(each) for each in operands]
    if distinct:
        return f"count(DISTINCT {values[0]}){rest}" if name == "count" else None
    if not call.order:
        if template := _AS_GIVEN.get((name, len(values))):
            return template.format(*values) + rest
        if name in ("min", "max"):
            count = terms.spark(terms.cast(operands[1], "INTEGER"))
            return f"{name}_by({values[0]}, {values[0]}, {count}){rest}"
        if name == "list" and not over:
            # collect_list drops NULLs, and gives an empty list for no rows.
            listed = f"transform(collect_list(named_struct('v', {values[0]})){rest}, item -> item.v)"
            return f"if(count(1){rest} > 0, {listed}, NULL)"
        return None
    if name == "mode" and call.order == [Key(operands[0], False, False)] and not over:
        return f"mode({values[0]}, TRUE){rest}"
    if name == "first" and all(
        key.term.type in (*INTEGERS, "DOUBLE") for key in call.order if key.descending
    ):
        keys = [part for key in call.order for part in _ascending(key, terms.spark(key.term))]
        fields = ", ".join(f"'k{i}', {key}" for i, key in enumerate(keys))
        return f"(min(named_struct({fields}, 'v', {values[0]})){rest}).v"
    return None


def _ascending(key: Key, value: str) -> list[str]:
    """Values whose plain ascending order is the key's. NaN is the greatest number, negated or not."""
    nulls = f"({value} IS NOT NULL)" if key.nulls_first else f"({value} IS NULL)"
    return [nulls, f"NOT isnan({value})", f"- {value}"] if key.descending else [nulls, value]
