"""Operations on a shape, each beside the SQL that an expert would write for it, and featuretools."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

import relsql
from benchmarks import peers
from benchmarks.features import FAST, FIVE, against_peer
from benchmarks.figures import Step, timed

# The self-join is left out past this many rows.
MOST_PAIRS = 60_000_000


@dataclass(frozen=True)
class Subject:
    """A shape's database. `source` is the type at the far end of `link`."""

    db: relsql.Database

    @property
    def source(self) -> str:
        return self.db.catalog.link_type("link").source_type

    @property
    def hop(self) -> str:
        return "link" if self.source == "hub" else "link:in"

    @property
    def ends(self) -> str:
        """The distinct neighbours `y` of each item `x`, as the views see them."""
        back = " UNION SELECT __source, __target FROM links_link" * (self.source == "item")
        return f"ends AS (SELECT __target AS x, __source AS y FROM links_link{back})"

    def view(self, columns: str, name: str, more: str = "") -> Callable[[], pd.DataFrame]:
        return self.sql(f"SELECT {columns} FROM {name} WHERE link = 'link' AND x_type = 'item' {more}")

    def sql(self, query: str) -> Callable[[], pd.DataFrame]:
        return lambda: self.db.sql(query)


Rivals = tuple[Callable[[], object], Callable[[], object] | None]


def degrees(on: Subject) -> Rivals:
    return on.view("degree, count(*)", "degree_xy", "GROUP BY 1 ORDER BY 1"), on.sql(
        f"WITH {on.ends} SELECT coalesce(n, 0), count(*) FROM objects_item "
        "LEFT JOIN (SELECT x, count(*) AS n FROM ends GROUP BY x) ON x = __id GROUP BY 1 ORDER BY 1"
    )


def linkage(on: Subject) -> Rivals:
    return on.view("linkage", "linkage"), on.sql(
        f"WITH {on.ends} SELECT sum(l) / (SELECT count(*) FROM objects_item) FROM ("
        "SELECT sum(1 - 1 / n) / count(*) ** 2 AS l "
        "FROM ends JOIN (SELECT y, count(*) AS n FROM ends GROUP BY y) USING (y) GROUP BY x)"
    )


def pair_counts(on: Subject) -> Rivals:
    ours = on.view("pairs", "autocorrelation_counts", "AND attribute = 'label' ORDER BY value, other_value")
    pairs = "FROM ends"
    if on.source == "hub":
        pairs = "SELECT DISTINCT a.x, b.x AS y FROM ends AS a JOIN ends AS b ON a.y = b.y AND a.x <> b.x"
        walks = on.db.sql("SELECT sum(n * n) FROM (SELECT count(*) AS n FROM links_link GROUP BY __source)")
        if walks.iloc[0, 0] > MOST_PAIRS:
            return ours, None
    return ours, on.sql(
        f"WITH {on.ends} SELECT count(*) FROM ({pairs}) JOIN objects_item AS a ON a.__id = x "
        "JOIN objects_item AS b ON b.__id = y GROUP BY a.label, b.label ORDER BY a.label, b.label"
    )


def correlation(on: Subject) -> Rivals:
    return on.view("correlation", "correlation", "AND x_attribute = 'size' AND y_attribute = 'size'"), on.sql(
        f"WITH {on.ends} SELECT corr(a.size, b.size) FROM ends JOIN objects_item AS a ON a.__id = x "
        f"JOIN objects_{on.source} AS b ON b.__id = y"
    )


def _by_item(columns: str, totals: str) -> str:
    return (
        f"SELECT __key AS key, {columns} FROM objects_item LEFT JOIN ({totals}) AS totals ON id = __id "
        "ORDER BY key"
    )


def one_link_out(on: Subject) -> Rivals:
    names = [f"count({on.hop})", *(f"{name}({on.hop}.size)" for name in FIVE), f"median({on.hop}.size)"]
    sql = _by_item(
        "coalesce(n, 0), coalesce(s, 0), totals.* EXCLUDE (id, n, s)",
        "SELECT __target AS id, count(*) AS n, sum(size) AS s, avg(size), min(size), max(size), "
        f"stddev_samp(size), median(size) FROM links_link JOIN objects_{on.source} AS y ON y.__id = __source "
        "GROUP BY id",
    )
    return lambda: on.db.features("item", names), lambda: on.db.sql(sql).set_index("key")


def there_and_back(on: Subject) -> Rivals:
    back = on.hop.replace(":in", ":out")
    names = [f"mean({on.hop}.count({back}))", f"mean({on.hop}.mean({back}.size))"]
    sql = (
        "WITH members AS MATERIALIZED (SELECT __source AS hub, __target AS id, size FROM links_link "
        "JOIN objects_item AS y ON y.__id = __target) "
    ) + _by_item(
        "totals.* EXCLUDE (id)",
        "SELECT id, avg(n), avg((s - size) / nullif(n, 0)) FROM members JOIN "
        "(SELECT hub, count(*) - 1 AS n, sum(size) AS s FROM members GROUP BY hub) USING (hub) GROUP BY id",
    )
    return lambda: on.db.features("item", names), lambda: on.db.sql(sql).set_index("key")


def extraction(on: Subject) -> Rivals:
    """By hand, as far as each item's key with its features' names. Both sides give the features' counts."""
    description = f"(AND kind ({on.hop} kind))"
    sql = (
        "SELECT DISTINCT x.__key, x.kind || ' ' || y.kind AS name FROM links_link "
        f"JOIN objects_item AS x ON x.__id = __target JOIN objects_{on.source} AS y ON y.__id = __source"
    )
    return (
        lambda: np.sort(on.db.extract("item", description).matrix.getnnz(axis=0)),
        lambda: np.sort(on.db.sql(sql)["name"].value_counts()),
    )


RIVALS: dict[str, Callable[[Subject], Rivals]] = {
    "`degree_xy` view": degrees,
    "`linkage` view": linkage,
    "`autocorrelation_counts` view": pair_counts,
    "`correlation` view": correlation,
    "`features`, one link out": one_link_out,
    "`features`, there and back": there_and_back,
    "`extract`": extraction,
}


def race(name: str, path: Path) -> Step:
    """Our step. Its result is that of the hand-written SQL, which must agree, or None if there is none."""
    with relsql.connect(path, read_only=True) as db:
        ours, theirs = (work and timed(work, within=0.5) for work in RIVALS[name](Subject(db)))
    if theirs:
        found, expected = (
            pd.DataFrame(step.result).to_numpy(float, na_value=np.nan) for step in (ours, theirs)
        )
        np.testing.assert_allclose(found, expected, 1e-6, 1e-9)
    return Step(ours.seconds, theirs and Step(theirs.seconds))


def race_featuretools(path: Path) -> Step:
    """As `race`. featuretools has no many-to-many links, so it gets them joined to their far ends."""
    with relsql.connect(path, read_only=True) as db:
        on = Subject(db)
        members = db.sql(
            "SELECT l.__id AS member, x.__key AS item, y.size FROM links_link AS l "
            f"JOIN objects_item AS x ON x.__id = __target JOIN objects_{on.source} AS y ON y.__id = __source"
        )
        tables = {"item": db.sql("SELECT __key AS item FROM objects_item"), "member": members}
        schema = peers.Schema("item", tables, [("member", "item", "item", on.hop)])
        ours, theirs = against_peer(db, "featuretools", schema, 1, FAST)
    return Step(ours.seconds, theirs)
