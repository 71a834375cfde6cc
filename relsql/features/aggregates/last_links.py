"""`[last 3 links]`: the links that each start sees last, found by one sort and without listing the rest."""

from relsql.features.aggregates.places import Place
from relsql.sql.query import Query, select
from relsql.tasks.hops import TimedHop


def last_links(query: Query, links: TimedHop, ties: list[str], starts: str, place: Place, k: int) -> str:
    """The rows of `starts`, each once for every `link` among the last `k` that it sees at its time `now`.

    `ties` is SQL on `links` that orders those of one moment.
    """
    ends = [window.edge("now") for window in place.ahead]
    limit = "now" if not ends else ends[0] if len(ends) == 1 else f"least({', '.join(ends)})"
    columns = [
        "link.x_id",
        f"{links.moment} AS moment",
        "FALSE AS asks",
        f"{links.column(links.hop.link, '__id')} AS link",
    ]
    columns += ["NULL AS now", *(f"{each} AS tie{i}" for i, each in enumerate(ties))]
    happened = select(
        columns, links.source, f"WHERE {links.moment} IS NOT NULL AND link.x_id IN (SELECT id FROM {starts})"
    )
    asked = select(["DISTINCT id", limit, "TRUE", "NULL", "now", *["NULL"] * len(ties)], starts)
    timeline = query.add("timeline", f"{happened}\nUNION ALL\n{asked}")
    first = "asks" if place.ahead or place.depth <= 1 else "asks DESC"
    order = ", ".join(["moment", first, *(f"tie{i} NULLS FIRST" for i in range(len(ties)))])
    count = f"count(link) OVER (PARTITION BY x_id ORDER BY {order} ROWS UNBOUNDED PRECEDING) AS n"
    counted = query.select("counted", ["x_id", "asks", "link", "now", count], timeline)
    # The last k lie in at most two runs of k, which an equality can join.
    runs = [
        f"SELECT x_id, now, n, n // {k} - {back} AS run FROM {counted} WHERE asks"
        for back in range(min(k, 2))
    ]
    seen = query.add("runs", "\nUNION ALL\n".join(runs))
    source = (
        f"{starts} AS start\n"
        f"JOIN {seen} AS seen ON seen.x_id = start.id AND seen.now = start.now\n"
        f"JOIN {counted} AS past ON past.x_id = seen.x_id AND past.n // {k} = seen.run"
    )
    near = f"WHERE NOT past.asks AND past.n <= seen.n AND past.n > seen.n - {k}"
    return query.select("last_links", ["start.*", "past.link"], source, near)
