"""`[last 3 links]`: the links that each start sees last, found by one sort and without listing the rest."""

from relsql.sql.query import Query, select, where
from relsql.tasks.hops import TimedHop


def ranked(query: Query, links: TimedHop, ties: list[str], starts: str) -> str:
    """Each timed `link` from the `id` of a start, with its `moment` and its rank `n` in time, from 1.

    `ties` is SQL that orders the links of one moment. With none, they share a rank.
    """
    order = ", ".join(f"{each} NULLS FIRST" for each in [links.moment, *ties])
    rank = f"dense_rank() OVER (PARTITION BY link.x_id ORDER BY {order}) AS n"
    columns = [
        "link.x_id",
        f"{links.column(links.hop.link, '__id')} AS link",
        f"{links.moment} AS moment",
        rank,
    ]
    kept = where([f"{links.moment} IS NOT NULL", f"link.x_id IN (SELECT id FROM {starts})"])
    return query.select("ranked", columns, links.source, kept)


def last_links(query: Query, links: str, starts: str, limit: str, k: int) -> str:
    """The rows of `starts`, each once for every `link` of the last `k` ranks up to the time `limit`."""
    moments = query.select("moments", ["x_id", "moment", "max(n) AS n"], links, "GROUP BY x_id, moment")
    source = f"{starts} AS start ASOF JOIN {moments} AS m ON m.x_id = start.id AND {limit} >= m.moment"
    seen = query.select("seen", ["start.*", "m.n"], source)
    # The last k lie in at most two runs of k, which an equality can join.
    both = (select(["*", f"n // {k} - {back} AS run"], seen) for back in range(min(k, 2)))
    runs = query.add("runs", "\nUNION ALL\n".join(both))
    source = f"{runs} AS start JOIN {links} AS past ON past.x_id = start.id AND past.n // {k} = start.run"
    return query.select(
        "chosen", ["start.*", "past.link"], source, f"WHERE past.n BETWEEN start.n - {k - 1} AND start.n"
    )


def first_links(query: Query, links: str, starts: str) -> str:
    """The rows of `starts`, each once for every `link` of the first rank."""
    source = f"{starts} AS start JOIN {links} AS past ON past.x_id = start.id"
    return query.select("chosen", ["start.*", "past.link"], source, "WHERE past.n = 1")
