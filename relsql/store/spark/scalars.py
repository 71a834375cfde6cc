"""The operators and functions that Spark computes as DuckDB does, given operands of the right types."""

from collections.abc import Callable, Sequence

from sqlglot import exp

from relsql.store.spark.dialect import called
from relsql.store.spark.sql_types import INTEGERS, is_number
from relsql.store.spark.terms import NotNativeError, SqlTerm, Terms

Operand = Callable[[exp.Expr], SqlTerm]

_COMPARISONS: dict[type, str] = {
    exp.EQ: "({} = {})",
    exp.NEQ: "({} <> {})",
    exp.LT: "({} < {})",
    exp.LTE: "({} <= {})",
    exp.GT: "({} > {})",
    exp.GTE: "({} >= {})",
    exp.NullSafeEQ: "({} <=> {})",
    exp.NullSafeNEQ: "(NOT ({} <=> {}))",
}
# Operands take the type of the result, which must be one of those listed.
_WHOLE_OR_DOUBLE = (*INTEGERS, "DOUBLE")
_OPERATORS: dict[type, tuple[str, Sequence[str]]] = {
    exp.And: ("({} AND {})", ["BOOLEAN"]),
    exp.Or: ("({} OR {})", ["BOOLEAN"]),
    exp.Not: ("(NOT {})", ["BOOLEAN"]),
    exp.Add: ("({} + {})", _WHOLE_OR_DOUBLE),
    exp.Sub: ("({} - {})", _WHOLE_OR_DOUBLE),
    exp.Mul: ("({} * {})", _WHOLE_OR_DOUBLE),
    exp.Neg: ("(- {})", _WHOLE_OR_DOUBLE),
    exp.Mod: ("({} % {})", list(INTEGERS)),
    exp.IntDiv: ("({} DIV {})", ["BIGINT", "HUGEINT"]),
    # Dividing by zero gives an infinity or NaN in DuckDB, and an error in Spark.
    exp.Div: ("if({1} = 0, {0} * pow({1}, -1), {0} / {1})", ["DOUBLE"]),
    exp.DPipe: ("({} || {})", ["VARCHAR"]),
}
_LOGARITHM = "CASE WHEN {{0}} = 0 THEN double('-inf') WHEN {{0}} < 0 THEN double('nan') ELSE {}({{0}}) END"
# Where Java's power is NaN, C's is 1.
_POWER = "pow({0}, if(abs({0}) = 1 AND abs({1}) = double('inf') OR {0} = 1 AND isnan({1}), 0, {1}))"
_MICROSECONDS = "unix_micros(CAST({} AS TIMESTAMP))"
_UNITS = ("YEAR", "MONTH", "WEEK", "DAY", "HOUR", "MINUTE", "SECOND")
_DATE_PARTS = ("year", "quarter", "month", "day", "weekofyear", "hour", "minute")
# By name, number of operands, and the kind of the first.
_FUNCTIONS = {
    ("sqrt", 1, "DOUBLE"): "sqrt({})",
    ("pow", 2, "DOUBLE"): _POWER,
    ("ln", 1, "DOUBLE"): _LOGARITHM.format("ln"),
    ("log2", 1, "DOUBLE"): _LOGARITHM.format("log2"),
    ("exp", 1, "DOUBLE"): "exp({})",
    ("round", 1, "DOUBLE"): "round({})",
    # Spark's give a BIGINT. A number too large for that is whole already.
    **{
        (name, 1, "DOUBLE"): f"if(abs({{0}}) < 1e18, double({name}({{0}})), {{0}})"
        for name in ("floor", "ceil")
    },
    ("make_timestamp", 1, "BIGINT"): "timestamp_micros({})",
    **{("abs", 1, number): "abs({})" for number in _WHOLE_OR_DOUBLE},
    ("isfinite", 1, "DOUBLE"): "(abs({}) < double('inf'))",
    ("epoch_us", 1, "TIMESTAMP"): _MICROSECONDS,
    ("epoch", 1, "TIMESTAMP"): f"({_MICROSECONDS} / 1e6)",
    ("isodow", 1, "TIMESTAMP"): "bigint(weekday({}) + 1)",
    **{(part, 1, "TIMESTAMP"): f"bigint({part}({{}}))" for part in _DATE_PARTS},
    ("len", 1, "VARCHAR"): "bigint(length({}))",
    ("len", 1, "[]"): "bigint(size({}))",
    ("list_sort", 1, "[]"): "array_sort({})",
    ("list_has_any", 2, "[]"): "arrays_overlap(array_compact({}), array_compact({}))",
}


def native(terms: Terms, node: exp.Expr, sql_type: str, of: Operand) -> str:
    """Spark's SQL for one operator or call, whose result has `sql_type`. `of` gives a child's term."""

    def alike(*nodes: exp.Expr) -> list[str]:
        operands = [of(each) for each in nodes]
        common = terms.common_type(operands)
        if common.endswith("]"):
            raise NotNativeError
        return [terms.native(each, common) for each in operands]

    def results(*nodes: exp.Expr) -> list[str]:
        return [terms.native(of(each), sql_type) for each in nodes]

    if comparison := _COMPARISONS.get(type(node)):
        return comparison.format(*alike(node.this, node.expression))
    template, types = _OPERATORS.get(type(node), ("", ()))
    if sql_type in types:
        operands = [node.this] if isinstance(node, exp.Unary) else [node.this, node.expression]
        if all(of(each).type == "DATE" for each in operands):
            return "bigint(datediff({}, {}))".format(*alike(*operands))
        return template.format(*results(*operands))
    match node:
        case exp.IntDiv() if sql_type == "INTEGER":
            return "int({} DIV {})".format(*results(node.this, node.expression))
        case exp.Add() | exp.Sub() if sql_type == "TIMESTAMP" and (shift := _shift(node)):
            return f"timestampadd({shift}, {terms.native(of(node.this), sql_type)})"
        case exp.Cast():
            function = "TRY_CAST" if isinstance(node, exp.TryCast) else "CAST"
            return terms.native(terms.cast(of(node.this), sql_type, function))
        case exp.Is() if isinstance(node.expression, exp.Null):
            return f"({terms.native(of(node.this))} IS {'NOT ' if node.args.get('negate') else ''}NULL)"
        case exp.Between() if not node.args.get("symmetric"):
            return "({} BETWEEN {} AND {})".format(*alike(node.this, node.args["low"], node.args["high"]))
        case exp.In() if node.expressions:
            value, *listed = alike(node.this, *node.expressions)
            return f"({value} IN ({', '.join(listed)}))"
        case exp.Case() | exp.If():
            arms = node.args.get("ifs", [node])
            tests = [
                "({} = {})".format(*alike(node.this, arm.this))
                if arm is not node and node.this
                else terms.native(of(arm.this), "BOOLEAN")
                for arm in arms
            ]
            values = results(*(arm.args["true"] for arm in arms))
            otherwise = results(*filter(None, [node.args.get("default") or node.args.get("false")]))
            cases = " ".join(f"WHEN {test} THEN {value}" for test, value in zip(tests, values, strict=True))
            return f"CASE {cases} ELSE {otherwise[0] if otherwise else 'NULL'} END"
        case exp.Array():
            return f"array({', '.join(terms.native(of(each), sql_type[:-2]) for each in node.expressions)})"
        case exp.Bracket() if of(node.this).type.endswith("[]") and not node.find(exp.Slice):
            index = terms.native(of(node.expressions[0]), "INTEGER")
            return f"try_element_at({terms.native(of(node.this))}, nullif({index}, 0))"
    name = called(node)
    if name in ("coalesce", "greatest", "least") and len(node.expressions) > 1 and "[" not in sql_type:
        return f"{name}({', '.join(results(*node.expressions))})"
    if name == "nullif" and terms.common_type([of(each) for each in node.expressions]) == sql_type:
        return "nullif({}, {})".format(*alike(*node.expressions))
    if name and node.expressions:
        return _call(terms, name, [of(each) for each in node.expressions], sql_type)
    raise NotNativeError


def _shift(node: exp.Expr) -> str | None:
    """The unit and the signed count of a constant interval that is added or taken away."""
    interval = node.expression
    if not isinstance(interval, exp.Interval) or not isinstance(interval.this, exp.Literal):
        return None
    unit, count = interval.text("unit").upper().removesuffix("S"), interval.this.name
    sign = "-" if isinstance(node, exp.Sub) else ""
    return f"{unit}, {sign}{count}" if unit in _UNITS and count.isdecimal() else None


def _call(terms: Terms, name: str, operands: list[SqlTerm], sql_type: str) -> str:
    given = operands[0].type
    if is_number(given) and sql_type in ("DOUBLE", "BOOLEAN"):
        given = "DOUBLE"
    elif given == "DATE":
        given = "TIMESTAMP"
    kind = "[]" if given.endswith("[]") and all(each.type == given for each in operands) else given
    if template := _FUNCTIONS.get((name, len(operands), kind)):
        return template.format(*(terms.native(each, given) for each in operands))
    raise NotNativeError
