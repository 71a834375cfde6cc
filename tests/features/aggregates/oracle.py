"""Small random graphs, and their features by plain loops and pandas. It shares no code with the SQL.

A feature is described by `Agg`, `Attr`, `Cmp`, `Missing` and `Hop`, which also spell its name.
"""

import operator
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy.stats import entropy

import relsql

NO_TIME = -np.inf
FRACTION, HALF_LIFE = 0.7, 2
LINKS = {"acted": ("person", "movie"), "led": ("person", "movie"), "made": ("studio", "movie")}
LINKS["cites"] = ("movie", "movie")
_OPERATORS = {">": operator.gt, "=": operator.eq, "<=": operator.le, "!=": operator.ne}


@dataclass
class Attr:
    name: str
    on_link: bool = False

    def __str__(self):
        return self.name


@dataclass
class Missing:
    of: object

    on_link = property(lambda self: self.of.on_link)

    def __str__(self):
        return f"missing({self.of})"


@dataclass
class Cmp:
    of: object
    operator: str
    constant: object

    on_link = property(lambda self: self.of.on_link)

    def __str__(self):
        return f"{self.of} {self.operator} {self.constant!r}"


@dataclass
class Hop:
    link: str
    way: str = ""
    filters: tuple = ()
    window: int = 0
    reaches: str = ""
    last: int = 0
    forward: bool = False

    def spelt(self, unit):
        inside = [f"{'next' if self.forward else 'last'} {self.window}{unit}"] * bool(self.window)
        inside += [f"last {self.last} links"] * bool(self.last)
        inside += [f"{'@' * each.on_link}{each}" for each in self.filters]
        return self.link + f":{self.way}" * bool(self.way) + f"[{' and '.join(inside)}]" * bool(inside)


@dataclass
class Agg:
    function: str
    hop: Hop
    of: object = None
    through: tuple = ()
    unit: str = ""

    on_link = False

    def __str__(self):
        route = "".join(f"{hop.spelt(self.unit)}|{hop.reaches}|" for hop in self.through)
        operand = "" if self.of is None else f"{'@' if self.of.on_link else '.'}{self.of}"
        operand += {"quantile": f", {FRACTION}", "decayed": f", {HALF_LIFE}{self.unit}"}.get(
            self.function.split("_")[0], ""
        )
        return f"{self.function}({route}{self.hop.spelt(self.unit)}{operand})"


@dataclass
class World:
    """`timed` names the types and links whose attribute `t` is their time. `late` is known at `stamp`."""

    frames: dict
    timed: tuple = ()
    dated: bool = False
    rows: dict = field(init=False)

    def __post_init__(self):
        self.rows = {
            name: frame.astype(object).where(frame.notna(), None).to_dict("records")
            for name, frame in self.frames.items()
        }

    @classmethod
    def random(cls, seed, timed=(), *, dated=False, repeats=True):
        """With repeated links, loops, isolated objects, missing values and ties."""
        rng = np.random.default_rng(seed)

        def values(n):
            columns = {
                "x": rng.integers(-2, 5, n) / 2,
                "c": rng.choice(["a", "b", "B"], n),
                "t": rng.integers(0, 7, n),
                "late": rng.integers(0, 4, n),
                "stamp": rng.integers(0, 7, n),
            }
            return pd.DataFrame(columns).convert_dtypes().mask(rng.random((n, len(columns))) < 0.15)

        sizes = {"movie": 9, "person": 5, "studio": 2}
        frames = {name: values(n).assign(id=[f"{name}{i}" for i in range(n)]) for name, n in sizes.items()}
        for name, (source, target) in LINKS.items():
            n = {"acted": 26, "led": 8, "made": 9, "cites": 16}[name]
            ends = {
                "source": rng.choice(frames[source]["id"], n),
                "target": rng.choice(frames[target]["id"], n),
            }
            links = values(n).assign(**ends)
            if name == "made":
                links["source"] = links.groupby("target")["source"].transform("first")
            frames[name] = links if repeats else links.drop_duplicates(["source", "target"])
        return cls(frames, timed, dated)

    def time(self, days):
        return pd.Timestamp("2001-01-01") + pd.to_timedelta(days.astype(float), "D") if self.dated else days

    def database(self):
        db = relsql.connect(threads=1)
        for name, frame in self.frames.items():
            frame = frame.assign(t=self.time(frame["t"]), stamp=self.time(frame["stamp"]))
            options = {"known_at": {"late": "stamp"}, "time": "t" if name in self.timed else False}
            if name in LINKS:
                source, target = LINKS[name]
                db.add_links(name, frame, source={source: "source"}, target={target: "target"}, **options)
            else:
                db.add_objects(name, frame, key="id", **options)
        return db

    def column(self, feature, asked):
        """The feature for each `(key, time)` of a movie. The time is None where rows have none."""
        return [self.value(feature, self.as_of(key, now), None, now, 0, None) for key, now in asked]

    def as_of(self, key, now):
        """Before a movie exists it has no attributes and no links."""
        row = self.object(key)
        unborn = "movie" in self.timed and row["t"] is not None and row["t"] > now
        return dict.fromkeys(row) if unborn else row

    def own_times(self):
        movies = sorted(self.rows["movie"], key=lambda row: row["id"])
        times = [NO_TIME if row["t"] is None else row["t"] for row in movies]
        return [
            (row["id"], t if "movie" in self.timed else None) for row, t in zip(movies, times, strict=True)
        ]

    def object(self, key):
        return next(row for row in self.rows[key.rstrip("0123456789")] if row["id"] == key)

    def value(self, feature, end, link, now, depth, came, until=None):
        """`until` is the end of the forward window that the walk has passed through, if any."""
        match feature:
            case Attr(name, on_link):
                row = link if on_link else end
                waits = name in ("late", "stamp") and not visible(row["stamp"], now, depth, until)
                return None if waits else row[name]
            case Missing(of):
                return self.value(of, end, link, now, depth, came, until) is None
            case Cmp(of, sign, constant):
                value = self.value(of, end, link, now, depth, came, until)
                return None if value is None else _OPERATORS[sign](value, constant)
        return self.aggregate(feature, end, now, depth, came, until)

    def steps(self, hop, start, now, depth, came, until):
        """Each visible link that passes the filters: the link, its end, their time, and how one came."""
        back = (
            came
            and came[1].link == hop.link
            and (hop.link != "cites" or not hop.way or came[1].way != hop.way)
        )
        found = []
        for link in self.rows[hop.link]:
            for way, near, far in (("out", "source", "target"), ("in", "target", "source")):
                if link[near] != start["id"] or link[far] == start["id"] or hop.way not in ("", way):
                    continue
                end = self.object(link[far])
                owners = ((hop.link, link), (end["id"].rstrip("0123456789"), end))
                times = [row["t"] for name, row in owners if name in self.timed]
                if (back and end["id"] == came[0]) or not all(visible(t, now, depth, until) for t in times):
                    continue
                moment = max(times) if times and None not in times else None
                if not hop.window or (moment > now if hop.forward else now - hop.window < moment <= now):
                    found.append((link, end, moment, (start["id"], hop)))
        if hop.last:
            timed = [each for each in found if each[2] is not None]
            found = sorted(timed, key=lambda each: self.order(hop, now, *each))[-hop.last :]
        for link, end, moment, step in found:
            if all(self.value(each, end, link, now, depth, step, until) for each in hop.filters):
                yield link, end, moment, step

    def order(self, hop, now, link, end, moment, _):
        names = ["c", *["late", "stamp"] * (now is None), *["t"] * (hop.link not in self.timed), "x"]
        return moment, end["id"], *((link[name] is not None, link[name]) for name in names)

    def aggregate(self, feature, start, now, depth, came, until):
        reached = [start]
        for hop in feature.through:
            depth, until = depth + 1, ahead(hop, now, until)
            ends = {
                end["id"]: end
                for at in reached
                for _, end, *_ in self.steps(hop, at, now, depth, came, until)
            }
            reached, came = list(ends.values()), None
        items, until = [], ahead(feature.hop, now, until)
        for at in reached:
            for link, end, moment, step in self.steps(feature.hop, at, now, depth + 1, came, until):
                step = None if feature.through else step
                value = self.value(feature.of, end, link, now, depth + 1, step, until) if feature.of else 1
                if value is not None and end is not start:
                    items.append((end["id"], value, moment))
        if feature.of.on_link if feature.of else feature.function != "count":
            items = [(number, value, moment) for number, (_, value, moment) in enumerate(items)]
        return summarise(feature.function, items, now)


def ahead(hop, now, until):
    return min(now + hop.window, np.inf if until is None else until) if hop.forward else until


def visible(time, now, depth, until):
    if until is not None:
        return time is not None and time <= until
    return now is None or (time is not None and (time <= now if depth <= 1 else time < now))


def summarise(function, items, now):
    by_item = {item: value for item, value, _ in items}
    values = pd.Series(list(by_item.values()))
    if function in ("count", "n_links", "sum"):
        return float(values.sum()) if function == "sum" else len(values)
    if function in ("n_times", "mean_gap"):
        times = sorted({moment for *_, moment in items if moment is not None})
        return len(times) if function == "n_times" else np.diff(times).mean() if times[1:] else None
    if function.startswith("decayed"):
        return _decayed(function, [each for each in items if each[2] is not None], now)
    if values.empty:
        return None
    if function in ("first", "last", "trend") or function.startswith("time_since"):
        return _by_time(function, [each for each in items if each[2] is not None], now)
    special = {
        "mode": lambda: values.mode().min(),
        "n_unique": values.nunique,
        "entropy": lambda: entropy(values.value_counts()),
        "share": values.mean,
        "quantile": lambda: values.astype(float).quantile(FRACTION),
    }
    result = special[function]() if function in special else getattr(values, function)()
    return None if pd.isna(result) else result


def _decayed(function, items, now):
    latest = {item: (moment, value) for item, value, moment in sorted(items, key=lambda each: each[2])}
    weights = [0.5 ** (((now or 0) - moment) / HALF_LIFE) for moment, _ in latest.values()]
    if function == "decayed_count":
        return sum(weights)
    total = sum(weight * value for weight, (_, value) in zip(weights, latest.values(), strict=True))
    return total if function == "decayed_sum" else total / sum(weights) if weights else None


def _by_time(function, items, now):
    if not items:
        return None
    if function == "first":
        return min((moment, value) for _, value, moment in items)[1]
    if function == "last":
        return min((-moment, value) for _, value, moment in items)[1]
    if function != "trend":
        return now - (min if function.endswith("first") else max)(moment for *_, moment in items)
    earliest = {item: (moment, value) for item, value, moment in sorted(items, key=lambda each: -each[2])}
    times, values = np.array(list(earliest.values()), float).T
    return np.polyfit(times, values, 1)[0] if np.ptp(times) else None


def assert_same(found, expected, name):
    found = [None if pd.isna(value) else value for value in found]
    same = [
        a == b if a is None or b is None or isinstance(b, str) else np.isclose(float(a), float(b), 1e-9, 1e-7)
        for a, b in zip(found, expected, strict=True)
    ]
    assert all(same), f"{name}\nfound    {found}\nexpected {expected}"
