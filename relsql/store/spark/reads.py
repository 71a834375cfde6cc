"""What a SELECT reads of its tables. Spark plans slowly, so it is shown no more than that."""

from sqlglot import exp

from relsql.store.spark.scope import folded


def columns_read(select: exp.Expr) -> set[str] | None:
    """Every name by which a SELECT, or one that takes its `*`, may read a column. None stands for all."""
    names = {folded(each.name) for each in select.find_all(exp.Identifier)}
    if not any(
        each.is_star and not isinstance(each, exp.Query) for each in select.expressions or [exp.Star()]
    ):
        return names
    brackets, by_place = select.parent, any(select.args.get(part) for part in ("distinct", "group", "order"))
    if by_place or not isinstance(brackets, exp.Subquery) or brackets.alias_column_names:
        return None
    if not isinstance(brackets.parent, exp.From | exp.Join) or brackets.arg_key != "this":
        return None
    outer = brackets.parent.parent
    return columns_read(outer) if isinstance(outer, exp.Select) and not brackets.args.get("order") else None


def reads_rowid(select: exp.Expr) -> bool:
    return any(folded(column.name) == "rowid" for column in select.find_all(exp.Column))


def takes_first(select: exp.Expr) -> bool:
    """Whether a query is just `FROM table LIMIT n`."""
    parts = {name for name, value in select.args.items() if value}
    limit = select.args.get("limit")
    plain = parts == {"from_", "expressions", "limit"} and all(each.is_star for each in select.expressions)
    return bool(plain and limit and limit.expression.is_int and not limit.args.get("limit_options"))
