"""Features under many cutoffs: against hand-written SQL, and at ten times the links, cutoffs or hub."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

import relsql
from benchmarks.figures import Figure, slower, timed

CUSTOMERS, PURCHASES, CUTOFFS = 2_500, 1_500_000, 20
START, DAYS = pd.Timestamp("2020-01-01"), (7, 30, 90, 365)
SQL_NAMES = {"count": "count", "sum": "sum", "mean": "avg", "min": "min", "max": "max", "std": "stddev_samp"}

WINDOWED = [f"{name}(bought[last {days} days]@amount)" for days in DAYS for name in SQL_NAMES]
LAST_K = [f"{name}(bought[last 5 links]@amount)" for name in ("mean", "max")]
DECAYED = [f"decayed_sum(bought@amount, {days} days)" for days in DAYS[:2]]
DISTINCT = ["count(bought[last 30 days])", "n_unique(bought[last 30 days]@channel)", "n_times(bought)"]
HOP_BACK = [f"mean(at.{name}(at[last 30 days].amount))" for name in ("count", "mean", "std", "max")]
AT_HUB = [*HOP_BACK, "mean(at.decayed_mean(at.amount, 7 days))", "mean(at.last(at.amount))"]
AT_HUB += ["mean(at.n_unique(at[last 30 days].channel))"]

ROWS = """(SELECT c.__id AS id, customer, cutoff
    FROM objects_asked JOIN objects_customer AS c ON c.__key = customer) AS r"""
PAIRS = f"{ROWS} LEFT JOIN links_bought ON __source = r.id AND sold <= cutoff"
ORDER = "ORDER BY customer, cutoff"


def _in_windows(aggregates: list[str], time: str) -> str:
    return ", ".join(
        f"{each} FILTER ({time} > cutoff - INTERVAL {days} DAY)" for days in DAYS for each in aggregates
    )


def _decayed(value: str, time: str, days: int) -> str:
    return f"sum({value} * pow(0.5, (epoch(cutoff) - epoch({time})) / {days * 86_400}))"


RANGE_JOINS = {
    "windowed": f"""SELECT customer, cutoff,
        {_in_windows([f"{each}(amount)" for each in SQL_NAMES.values()], "sold")}
        FROM {PAIRS} AND sold > cutoff - INTERVAL {DAYS[-1]} DAY GROUP BY ALL {ORDER}""",
    "last-k": f"""SELECT customer, cutoff, list_avg(latest), list_max(latest)
        FROM (SELECT customer, cutoff, arg_max(amount, sold, 5) AS latest FROM {PAIRS} GROUP BY ALL)
        {ORDER}""",
    "decayed": f"""SELECT customer, cutoff, {", ".join(_decayed("amount", "sold", days) for days in DAYS[:2])}
        FROM {PAIRS} GROUP BY ALL {ORDER}""",
}


# A flight counts from when it has left until three hours after it was planned.
AIRPORT_SQL = """
    WITH flights AS MATERIALIZED (
        SELECT __key AS key, __target AS airport, planned, "left", late::INT AS late
        FROM objects_flight AS f JOIN links_origin ON __source = f.__id
    ), counted AS (FROM flights WHERE "left" < planned + INTERVAL 3 HOUR), changes AS (
        SELECT airport, planned AS t, 1 AS turn, key, 0 AS n, 0 AS late FROM flights
        UNION ALL SELECT airport, "left", 2, NULL, 1, late FROM counted
        UNION ALL SELECT airport, planned + INTERVAL 3 HOUR, 0, NULL, -1, -late FROM counted
    )
    SELECT key, sum(late) OVER so_far / nullif(sum(n) OVER so_far, 0) FROM changes
    WINDOW so_far AS (PARTITION BY airport ORDER BY t, turn ROWS UNBOUNDED PRECEDING)
    QUALIFY turn = 1 ORDER BY key
"""


def best_sql(kind: str, *, shared: bool) -> str:
    """The fastest that we could write. It sums each customer's links between window edges first."""
    if kind == "last-k":
        return f"""WITH latest AS (
            SELECT __source AS id, sold, avg(amount) OVER five AS mean, max(amount) OVER five AS most
            FROM links_bought WINDOW five AS (PARTITION BY __source ORDER BY sold ROWS 4 PRECEDING)
        ) SELECT customer, cutoff, mean, most FROM {ROWS}
        ASOF LEFT JOIN latest ON latest.id = r.id AND sold <= cutoff {ORDER}"""
    back = f"unnest({[0, *DAYS] if kind == 'windowed' else [0]})"
    # Shared cutoffs fall on midnights, so the day of a link says which edge it comes before.
    links = (
        f"""links_bought JOIN (
            SELECT day, min(edge) AS edge
            FROM range(TIMESTAMP '{START}', TIMESTAMP '2023-01-01', INTERVAL 1 DAY) AS d(day),
            (SELECT cutoff - to_days({back}) AS edge FROM (SELECT DISTINCT cutoff FROM objects_asked))
            WHERE edge > day GROUP BY day
        ) ON day = date_trunc('day', sold - INTERVAL 1 MICROSECOND)"""
        if shared
        else f"""links_bought ASOF JOIN (SELECT id, cutoff - to_days({back}) AS edge FROM {ROWS})
            ON id = __source AND sold <= edge"""
    )
    seen = f"{ROWS} LEFT JOIN slices ON __source = r.id AND edge <= cutoff"
    if kind == "decayed":
        sums = (
            f"{_decayed('amount', 'sold', days).replace('cutoff', 'edge')} AS s{days}" for days in DAYS[:2]
        )
        totals = (_decayed(f"s{days}", "edge", days) for days in DAYS[:2])
        return f"""WITH slices AS (SELECT __source, edge, {", ".join(sums)} FROM {links} GROUP BY ALL)
            SELECT customer, cutoff, {", ".join(totals)} FROM {seen} GROUP BY ALL {ORDER}"""
    windows = (
        f"""LEFT JOIN (SELECT customer, cutoff, sum(n), sum(s), sum(s) / sum(n), min(lo), max(hi),
            if(sum(n) > 1, sqrt(greatest(sum(ss) - sum(s) * sum(s) / sum(n), 0) / (sum(n) - 1)), NULL)
            FROM {seen} AND edge > cutoff - INTERVAL {days} DAY GROUP BY ALL) USING (customer, cutoff)"""
        for days in DAYS
    )
    return f"""WITH slices AS MATERIALIZED (
        SELECT __source, edge, count(*) AS n, sum(amount) AS s, sum(amount * amount) AS ss, min(amount) AS lo,
               max(amount) AS hi FROM {links} GROUP BY ALL
    ) SELECT * FROM (SELECT customer, cutoff FROM objects_asked) {" ".join(windows)} {ORDER}"""


def purchases(n: int, customers: int) -> pd.DataFrame:
    """Two years of synthetic purchases. No two share a time, so that the last five are the same for all."""
    rng = np.random.default_rng(0)
    columns = {
        "customer": rng.integers(customers, size=n).astype(str),
        "product": rng.integers(4_000, size=n),
        "amount": rng.gamma(2, 10, n).round(2),
        "channel": rng.integers(50, size=n),
        "sold": START + pd.to_timedelta(np.sort(rng.choice(730 * 86_400, n, replace=False)), "s"),
    }
    return pd.DataFrame(columns)


def shop(n: int, customers: int = CUSTOMERS) -> relsql.Database:
    db, ends = relsql.connect(), {"source": {"customer": "customer"}, "target": {"product": "product"}}
    db.add_links("bought", purchases(n, customers), **ends, time="sold")
    return db


def cutoffs(n: int, customers: int = CUSTOMERS, *, shared: bool) -> pd.DataFrame:
    """`n` for each customer, over the last 600 days: on one schedule, or each at a time of its own."""
    rows = pd.MultiIndex.from_product([sorted(map(str, range(customers))), range(n)]).to_frame(
        False, ["customer", "k"]
    )
    steps = rows.pop("k") + (0 if shared else np.random.default_rng(1).random(len(rows)))
    return rows.assign(cutoff=START + pd.to_timedelta((86_400 * (130 + steps * 600 / n)).round(), "s"))


def against_sql(db: relsql.Database, *, shared: bool) -> Iterator[Figure]:
    asked, when = cutoffs(CUTOFFS, shared=shared), "one schedule" if shared else "a cutoff for each row"
    db.add_objects("asked", asked.reset_index(), key="index", replace=True)
    for kind, names in {"windowed": WINDOWED, "last-k": LAST_K, "decayed": DECAYED}.items():
        ours = timed(partial(db.features, "customer", names, cutoff=asked))
        rivals = {
            "a range join": (RANGE_JOINS[kind], 0.5),
            "the best SQL": (best_sql(kind, shared=shared), 2),
        }
        for rival, (sql, limit) in rivals.items():
            theirs = timed(partial(db.sql, sql))
            expected = theirs.result.iloc[:, 2:].astype(float).fillna(0)
            np.testing.assert_allclose(ours.result.fillna(0), expected, 1e-6, 1e-5)
            yield slower(f"{len(names)} {kind} features, {when} / {rival}", ours, theirs, at_most=limit)


def growth() -> Iterator[Figure]:
    names, customers = [*WINDOWED[6:12], *LAST_K, *DECAYED, *DISTINCT], CUSTOMERS // 10
    sizes = {
        "links": [(150_000, customers, 20), (1_500_000, customers, 20)],
        "cutoffs": [(150_000, customers, 40), (150_000, customers, 400)],
        "links and cutoffs of one customer": [(20_000, 1, 10_000), (200_000, 1, 100_000)],
    }
    for what, pair in sizes.items():
        steps = []
        for n, n_customers, n_cutoffs in pair:
            with shop(n, n_customers) as db:
                asked = cutoffs(n_cutoffs, n_customers, shared=False)
                steps.append(timed(partial(db.features, "customer", names, cutoff=asked), 2, within=2))
        yield slower(f"{len(names)} timed features, ten times the {what}", steps[1], steps[0], at_most=12)
    steps = []
    for n in (20_000, 200_000):
        with relsql.connect() as db:
            sales = purchases(n, 1).drop(columns="product").reset_index()
            db.add_objects("sale", sales.drop(columns="customer"), key="index", time="sold")
            db.add_links(
                "at", sales[["index", "customer"]], source={"sale": "index"}, target={"store": "customer"}
            )
            work = partial(db.features, "sale", AT_HUB[:-1], cutoff="sold + INTERVAL 1 DAY")
            steps.append(timed(lambda work=work: (work(), db.features("sale", AT_HUB)), 2, within=2))
    yield slower(f"{len(AT_HUB)} timed hop-backs, ten times the hub", steps[1], steps[0], at_most=12)


def airport() -> Iterator[Figure]:
    """A synthetic year of flights from three airports. Whether one is late is known when it leaves."""
    rng, n = np.random.default_rng(0), 336_776
    planned = START + pd.to_timedelta(np.sort(rng.integers(365 * 288, size=n)) * 5, "min")
    delays = rng.exponential(20, n).round()
    flights = pd.DataFrame({"id": range(n), "planned": planned, "late": delays > 15})
    flights["left"] = planned + pd.to_timedelta(delays, "min")
    with relsql.connect() as db:
        db.add_objects("flight", flights, key="id", time="planned", known_at={"late": "left"})
        origins = flights[["id"]].assign(airport=rng.integers(3, size=n))
        db.add_links("origin", origins, source={"flight": "id"}, target={"airport": "airport"})
        ours = timed(partial(db.features, "flight", "mean(origin.share(origin[last 3 hours].late))"))
        theirs = timed(lambda: db.sql(AIRPORT_SQL).set_index("key"))
    np.testing.assert_allclose(ours.result, theirs.result)
    yield slower(
        "An airport's share of late flights in three hours / a window function", ours, theirs, at_most=3
    )


def figures() -> Iterator[Figure]:
    with shop(PURCHASES) as db:
        yield from against_sql(db, shared=True)
        yield from against_sql(db, shared=False)
    yield from airport()
    yield from growth()
