"""Leave one out by subtraction: the steps that the formulas of `leave_one_out` read."""

from collections.abc import Callable, Collection

from relsql.features.aggregates import quantiles
from relsql.features.aggregates.leave_one_out import Joined, Others
from relsql.features.aggregates.measures import Lookup, Measure, left_join
from relsql.sql.query import Query, select


def subtracted(
    query: Query,
    items: str,
    measures: Collection[Measure],
    members: Callable[[], str] | None,
    *,
    many: bool,
    large: bool,
) -> Lookup:
    """Measures of the hub `here.y_id` without its member `here.x_id`, who has `many` items or at most one.

    `members` gives a relation of each member's values by `y_id`, if they are the same at all hubs.
    """
    totals, spares = Joined(f"{items}_hub", "t"), Joined(f"{items}_hub", "s")
    own, values = Joined(f"{items}_own", "o"), {}
    for each in dict.fromkeys(measures):
        centre = each.sql("median({x})")
        if each.function.centre and large:
            middles = quantiles.around(query, items, "x_id", each, "0.5")
            source = f"{items} AS item LEFT JOIN {middles} USING (x_id)"
            items = query.select("centred", ["item.*", each.sql("second AS {centre}")], source)
            centre = each.sql("max({centre})")
        assert each.function.without_one
        others = Others(each.column, each.exact, each.decimal, many, totals, own, spares, centre)
        values[each] = each.function.without_one(others)
    hubs = query.select("hubs", ["x_id", *totals.terms()], items, "GROUP BY x_id")
    if spares:
        second = select(["x_id", *spares.terms()], f"{items} JOIN {hubs} USING (x_id)", "GROUP BY x_id")
        hubs = query.select("hubs", ["*"], f"{hubs} JOIN {query.add('spares', second)} USING (x_id)")
    joins = [left_join(hubs, {"x_id": "y_id"}, alias=totals.alias)]
    if own:
        keys = {"y_id": "x_id"} if members else {"x_id": "y_id", "y_id": "x_id"}
        source, by = members() if members else items, "GROUP BY x_id, y_id" if many else ""
        shares = query.select("own", [*keys, *own.terms()], source, by)
        joins.insert(0, left_join(shares, keys, alias=own.alias))
    return Lookup(joins, values)
