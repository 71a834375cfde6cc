"""ASOF JOIN, which Spark gets as one sort of both sides, down which the latest right row is carried."""

from sqlglot import exp

from relsql.sql.expressions import conjuncts
from relsql.store.spark.dialect import clause, duckdb_sql, unsupported
from relsql.store.spark.expressions import Expressions
from relsql.store.spark.terms import NotNativeError

# For `left OP right`: the direction of the sort, and whether a right row comes before an equal left one.
_ORDERS: dict[type, tuple[str, bool]] = {
    exp.GTE: ("ASC", True),
    exp.GT: ("ASC", False),
    exp.LTE: ("DESC", True),
    exp.LT: ("DESC", False),
}
_MIRRORED: dict[type, type] = {exp.GTE: exp.LTE, exp.GT: exp.LT, exp.LTE: exp.GTE, exp.LT: exp.GT}


def joined_as_of(join: exp.Join, expressions: Expressions, left: str, right: str, alias: str) -> str:
    """What follows FROM for the join of two sources. Rebinds the scope."""
    terms, scope = expressions.terms, expressions.scope
    if join.args.get("using") or join.kind or join.side not in ("", "LEFT"):
        raise unsupported("This ASOF JOIN", "Write an inner or LEFT one, with ON.")
    prefix = f"{right.rpartition(' ')[2]}."
    theirs = [term for term in scope.terms() if (term.spark or "").startswith(prefix)]
    ours = [term for term in scope.terms() if term not in theirs]
    on_right = frozenset[str]().union(*(term.inputs for term in theirs))
    keys, direction, right_first = list[list[str]](), "", True
    for test in conjuncts(join.args["on"]):
        refusal = unsupported(f"{duckdb_sql(test)} in an ASOF JOIN", "Compare one side with the other.")
        if not isinstance(test, (exp.EQ, *_ORDERS)):
            raise refusal
        pair, kind = [expressions.term(test.this), expressions.term(test.expression)], type(test)
        if pair[0].inputs & on_right:
            pair, kind = pair[::-1], _MIRRORED.get(kind, kind)
        if pair[0].inputs & on_right or not pair[1].inputs <= on_right:
            raise refusal
        try:
            values = [terms.spark(terms.cast(each, terms.common_type(pair))) for each in pair]
        except NotNativeError:
            raise refusal from None
        if kind in _ORDERS:
            direction, right_first = _ORDERS[kind]
        keys.insert(0 if kind in _ORDERS else len(keys), values)
    kept = [f"{terms.spark(term)} AS c{i}" for i, term in enumerate(ours)]
    kept += [f"{value} AS k{i}" for i, (value, _) in enumerate(keys)]
    fields = ", ".join(f"{terms.spark(term)} AS c{i}" for i, term in enumerate(theirs))
    offered = ["NULL"] * len(ours) + [value for _, value in keys]
    known = " AND ".join(f"{value} IS NOT NULL" for _, value in keys)
    both = (
        f"SELECT {', '.join(kept)}, 1 AS side, NULL AS found FROM {left} UNION ALL "
        f"SELECT {', '.join(offered)}, {0 if right_first else 2}, struct({fields}) FROM {right} WHERE {known}"
    )
    partition = clause("PARTITION BY", ", ".join(f"k{i}" for i in range(1, len(keys))))
    window = f"{partition} ORDER BY k0 {direction} NULLS FIRST, side ROWS UNBOUNDED PRECEDING"
    carried = f"SELECT *, last(found, TRUE) OVER ({window}) AS latest FROM ({both}) AS both_sides"
    scope.rebind(
        {term: terms.input(f"{alias}.c{i}", term.type) for i, term in enumerate(ours)}
        | {term: terms.input(f"{alias}.latest.c{i}", term.type) for i, term in enumerate(theirs)}
    )
    matched = "" if join.side else " AND latest IS NOT NULL"
    return f"(SELECT * FROM ({carried}) AS carried WHERE side = 1{matched}) AS {alias}"
