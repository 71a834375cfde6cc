"""Noise that shares a label's time, place or grouping, though no link says so.

All but the flights is synthetic.
"""

from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd
from scipy.signal import lfilter

import relsql
from benchmarks.scenarios.study import Rate, Study, rate

LIMIT = 0.07
N = 2000
# Noise columns for each label. One label's rate is partly its own luck, so there must be many labels.
COLUMNS = 50

# Gives so many independent columns with one kind of structure.
Shape = Callable[[int], np.ndarray]
# Loads a label and so many noise columns, and returns the options for `rank`.
Build = Callable[[np.random.Generator, relsql.Database, int], dict | None]


def series(rng: np.random.Generator, steps: int, width: int, memory: float) -> np.ndarray:
    return lfilter([1], [1, -memory], rng.standard_normal((steps + 200, width)), axis=0)[200:]


def _table(rng: np.random.Generator, shape: Shape, count: int, **columns) -> pd.DataFrame:
    """The structure is 60% of each noise column's variance, and 25% of the label's."""

    def mixed(structure: np.ndarray, share: float) -> np.ndarray:
        unit = (structure - structure.mean(axis=0)) / structure.std(axis=0)
        return share**0.5 * unit + (1 - share) ** 0.5 * rng.standard_normal(unit.shape)

    frame = pd.DataFrame(mixed(shape(count), 0.6)).add_prefix("noise")
    return frame.assign(id=range(len(frame)), y=mixed(shape(1), 0.25)[:, 0], **columns)


def timed(name: str, *, declared: bool = True) -> Build:
    def build(rng: np.random.Generator, db: relsql.Database, count: int) -> None:
        hour = rng.integers(24_000, size=N)
        day = hour // 24
        shapes: dict[str, Shape] = {
            "random walk": lambda k: series(rng, 1000, k, 1)[day],
            "short memory": lambda k: series(rng, 1000, k, 0.9)[day],
            "trend": lambda k: np.outer(day, rng.normal(size=k)),
            "season": lambda k: np.sin(2 * np.pi * (day[:, None] / 365.25 + rng.random(k))),
            "weekday": lambda k: rng.standard_normal((7, k))[day % 7],
            "hour": lambda k: series(rng, 24, k, 0.9)[hour % 24],
        }
        frame = _table(rng, shapes[name], count, at=pd.Timestamp("2020-01-01") + pd.to_timedelta(hour, "h"))
        db.add_objects("row", frame, key="id", time="at" if declared else None)

    return build


def _link(db: relsql.Database, name: str, source: str, hubs: np.ndarray) -> None:
    pairs = pd.DataFrame({"id": range(len(hubs)), "hub": hubs})
    db.add_links(name, pairs, source={source: "id"}, target={"hub": "hub"})


def panel(rng: np.random.Generator, db: relsql.Database, count: int) -> None:
    firm, year = np.divmod(np.arange(N), 80)
    frame = _table(
        rng, lambda k: series(rng, 80, 25 * k, 0.9).reshape(80, 25, k)[year, firm], count, year=year
    )
    db.add_objects("row", frame, key="id", time="year")
    _link(db, "of", "row", firm)


def grouped(name: str, spell: Callable[[int], object]) -> Build:
    def build(rng: np.random.Generator, db: relsql.Database, count: int) -> None:
        group = (80 * rng.random(N) ** 2).astype(int)
        frame = _table(
            rng, lambda k: rng.standard_normal((80, k))[group], count, **{name: [*map(spell, group)]}
        )
        db.add_objects("row", frame, key="id")

    return build


def groupings(rng: np.random.Generator, db: relsql.Database, count: int) -> None:
    """Each noise column puts the companies at random into ten groups, and so is a source itself."""
    company = rng.integers(80, size=N)
    noise = {f"noise{i}": rng.choice(list("abcdefghij"), 80)[company] for i in range(count)}
    y = rng.normal(size=80)[company] / 2 + rng.normal(size=N)
    db.add_objects("row", pd.DataFrame({"id": range(N), "y": y, "company_id": company, **noise}), key="id")


def space(rng: np.random.Generator, db: relsql.Database, count: int) -> None:
    place = rng.random((N, 2))

    def field() -> np.ndarray:
        waves = rng.standard_normal((2, 40)) * 6 / abs(rng.standard_normal(40))
        return np.cos(place @ waves + 2 * np.pi * rng.random(40)).sum(axis=1)

    columns = {"lat": 40 + place[:, 0], "lon": place[:, 1] - 70}
    db.add_objects(
        "row", _table(rng, lambda k: np.array([field() for _ in range(k)]).T, count, **columns), key="id"
    )


def skewed_given(rng: np.random.Generator, db: relsql.Database, count: int) -> dict:
    size = rng.standard_normal((N, 1))
    db.add_objects(
        "row", _table(rng, lambda k: size.repeat(k, 1), count, budget=np.exp(1.5 * size[:, 0])), key="id"
    )
    return {"given": "budget"}


def as_of(rng: np.random.Generator, db: relsql.Database, count: int) -> dict:
    """Noise on readings, which trips see through one of three depots."""
    at, depot, hour = rng.uniform(0, 300, N), rng.integers(3, size=N), np.tile(np.arange(300.0), 3)
    late = series(rng, 300, 3, 0.95)[at.astype(int), depot] + 3 * rng.standard_normal(N) > 0
    readings = pd.DataFrame(rng.standard_normal((len(hour), count))).add_prefix("noise")
    db.add_objects("row", pd.DataFrame({"id": range(N), "at": at, "y": late}), key="id", time="at")
    db.add_objects("reading", readings.assign(id=range(len(hour)), at=hour), key="id", time="at")
    _link(db, "leaves", "row", depot)
    _link(db, "taken", "reading", np.repeat(range(3), 300))
    return {"depth": 2}


BUILDS: dict[str, Build] = {
    **{name: timed(name) for name in ("random walk", "short memory", "trend", "season", "weekday", "hour")},
    "undeclared date": timed("random walk", declared=False),
    "panel": panel,
    "plain column": grouped("company", "firm {}".format),
    "id with no table": grouped("user_id", int),
    "groupings of companies": groupings,
    "space": space,
    "skewed given": skewed_given,
    "as of a large hub": as_of,
}


def noise_rows(study: Study, build: Build) -> pd.DataFrame:
    """The rows of `rank` for the noise columns of as many data sets as the trials need."""
    found = []
    for start in range(0, study.trials, COLUMNS):
        with relsql.connect() as db:
            options = build(study.rng, db, min(COLUMNS, study.trials - start)) or {}
            rows = db.rank("row.y", rng=study.rng, **options)
        found.append(rows[rows["attribute"].str.startswith("noise")])
    return pd.concat(found)


def scenario(name: str) -> Callable[[Study], Iterator[Rate]]:
    return lambda study: iter([rate(name, noise_rows(study, BUILDS[name]), LIMIT)])


def track_records(study: Study) -> Iterator[Rate]:
    """The label drifts, and ten links to 5 to 500 hubs have nothing to do with it. Each gives one trial."""
    rng, found, sizes = study.rng, [], np.geomspace(5, 500, 10).astype(int)
    for _ in range(0, study.trials, len(sizes)):
        at = rng.integers(200, size=1000)
        y = series(rng, 200, 1, 0.95)[at, 0] / 6 + rng.normal(size=1000) > 0
        with relsql.connect() as db:
            frame = pd.DataFrame({"id": range(1000), "at": at, "closed": at + 5, "y": y})
            db.add_objects("row", frame, key="id", time="at", known_at={"y": "closed"})
            for size in sizes:
                pairs = pd.DataFrame({"id": range(1000), "hub": rng.integers(size, size=1000)})
                db.add_links(f"in{size}", pairs, source={"row": "id"}, target={f"hub{size}": "hub"})
            found.append(db.rank("row.y", rng=rng).query("attribute == '(track record)'"))
    yield rate("track records of hubs that do not matter", pd.concat(found), LIMIT)
