"""The few links that a start needs for `[last 3 links]`, `first` or `last`, found without listing all."""

from dataclasses import dataclass

from relsql.features.aggregates.workload import placed
from relsql.sql.query import Query, select
from relsql.tasks.hops import TimedHop

# Up to so many last links, it pays to drop those that no cutoff can need before sorting.
_MOST_PRUNED = 100


@dataclass(frozen=True)
class LinkPicker:
    """Picks among `links` for `starts`, which have an `id` and a `now`, and see up to the time `limit`."""

    query: Query
    links: TimedHop
    starts: str
    limit: str

    def last(self, k: int, ties: list[str], edges: list[str] | None) -> str:
        """The starts, each once for every `link` of its last `k`.

        `ties` is SQL that orders the links of one moment. With `edges`, the starts are few beside the links;
        it holds their limits, if those are shared.
        """
        names, link = [f"tie{i}" for i in range(len(ties))], self.links.column(self.links.hop.link, "__id")
        tied = (f"{sql} AS {name}" for sql, name in zip(ties, names, strict=True))
        links = self._timed(f"{link} AS link", *tied)
        if edges is not None and k <= _MOST_PRUNED:
            needed = self._needed(self._timed(f"{link} AS link"), k, edges)
            links = self.query.select("needed", ["*"], f"{links} SEMI JOIN {needed} USING (x_id, link)")
        happened = select(["x_id", "moment", "NULL AS now", "link", *names], links)
        asked = select(["DISTINCT id", self.limit, "now", "NULL", *["NULL"] * len(ties)], self.starts)
        timeline = self.query.add("timeline", f"{happened}\nUNION ALL\n{asked}")
        order = ", ".join(f"{each} NULLS FIRST" for each in ["moment", "now", *names])
        count = f"count(link) OVER (PARTITION BY x_id ORDER BY {order} ROWS UNBOUNDED PRECEDING) AS n"
        counted = self.query.select("counted", ["x_id", "now", "link", count], timeline)
        # DISTINCT drops nothing here. It keeps DuckDB from joining starts to links by their object alone.
        source = f"{self.starts} AS start JOIN {counted} AS c ON c.x_id = start.id AND c.now = start.now"
        seen = self.query.select("seen", ["DISTINCT start.*", "c.n"], source)
        # The last k lie in at most two runs of k, which an equality can join.
        both = (select(["*", f"n // {k} - {back} AS run"], seen) for back in range(min(k, 2)))
        runs = self.query.add("runs", "\nUNION ALL\n".join(both))
        return self.query.select(
            "picked",
            ["DISTINCT start.*", "past.link"],
            f"{runs} AS start JOIN {counted} AS past ON past.x_id = start.id AND past.n // {k} = start.run",
            f"WHERE past.now IS NULL AND past.n BETWEEN start.n - {k - 1} AND start.n",
        )

    def latest(self) -> str:
        """The starts, each with the last `moment` at which it sees a link."""
        moments = self.query.select("moments", ["DISTINCT x_id", "moment"], self._timed())
        source = (
            f"{self.starts} AS start ASOF JOIN {moments} AS m ON m.x_id = id AND {self.limit} >= m.moment"
        )
        return self.query.select("picked", ["start.*", "m.moment"], source)

    def earliest(self) -> str:
        """The starts, each with the first `moment` at which it has a link."""
        moments = self.query.select(
            "moments", ["x_id", "min(moment) AS moment"], self._timed(), "GROUP BY x_id"
        )
        source = f"{self.starts} AS start JOIN {moments} AS m ON m.x_id = id"
        return self.query.select("picked", ["start.*", "m.moment"], source)

    def _timed(self, *columns: str) -> str:
        moment, source = self.links.moment, self.links.source
        kept = f"WHERE {moment} IS NOT NULL AND link.x_id IN (SELECT id FROM {self.starts})"
        return self.query.select("timed", ["link.x_id", f"{moment} AS moment", *columns], source, kept)

    def _needed(self, links: str, k: int, edges: list[str]) -> str:
        """The links that are no older than the k-th last before some limit."""
        if edges:
            stretch, source = placed("moment", edges, range(len(edges))), f"{links} AS link"
        else:
            limits = self.query.select("limits", ["DISTINCT id", f"{self.limit} AS edge"], self.starts)
            stretch, source = "edge", f"{links} AS link ASOF JOIN {limits} ON id = x_id AND moment <= edge"
        links = self.query.select("stretches", ["link.*", f"{stretch} AS stretch"], source)
        oldest = self.query.select(
            "oldest", ["x_id", "stretch", f"max(moment, {k})[{k}] AS kth"], links, "GROUP BY 1, 2"
        )
        source = f"{links} JOIN {oldest} USING (x_id, stretch)"
        return self.query.select("needed", ["x_id", "link"], source, "WHERE moment >= coalesce(kth, moment)")
