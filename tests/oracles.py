"""Plain loops written from the definitions, and the random graphs that they are compared on.

Nothing here shares code with relsql.
"""

import math
from collections import Counter
from dataclasses import dataclass
from statistics import StatisticsError, correlation, fmean

import pyarrow as pa
from hypothesis import strategies as st

# Each link type with its source type and target type.
LINKS = {"made": ("studio", "movie"), "acted_in": ("person", "movie"), "cites": ("movie", "movie")}


@dataclass
class Graph:
    """`objects[type][key]` is a dict with `colour` and `size`; `links[name]` is a list of key pairs."""

    objects: dict
    links: dict

    def load(self, db):
        for name, objects in self.objects.items():
            columns = {
                "key": list(objects),
                "colour": pa.array([each["colour"] for each in objects.values()], pa.string()),
                "size": pa.array([each["size"] for each in objects.values()], pa.float64()),
            }
            db.add_objects(name, pa.table(columns), key="key")
        for name, pairs in self.links.items():
            ends = {end: pa.array([pair[i] for pair in pairs], pa.string()) for i, end in enumerate("st")}
            source, target = LINKS[name]
            db.add_links(name, pa.table(ends), source={source: "s"}, target={target: "t"})

    def step(self, start, hop):
        """The type that one hop leads to, and its set of (from, to)."""
        name, _, direction = hop.partition(":")
        source, target = LINKS[name]
        pairs = set()
        for a, b in self.links[name]:
            if start == source and direction != "in":
                pairs.add((a, b))
            if start == target and direction != "out":
                pairs.add((b, a))
        return target if start == source else source, {(a, b) for a, b in pairs if a != b}

    def ends(self, start, path):
        """The type that a path leads to, and its set of (x, y). Keys differ from type to type."""
        pairs = {(key, key) for key in self.objects[start]}
        for hop in path.split("|")[::2]:
            start, step = self.step(start, hop)
            pairs = {(x, c) for x, y in pairs for b, c in step if b == y}
        return start, {(x, y) for x, y in pairs if x != y}

    def value_pairs(self, start, x_attribute, path, y_attribute):
        end, pairs = self.ends(start, path)
        values = [(self.objects[start][x][x_attribute], self.objects[end][y][y_attribute]) for x, y in pairs]
        return [pair for pair in values if None not in pair]


@st.composite
def graphs(draw):
    """Small graphs with repeated links, self loops, isolated objects, missing values and ties."""
    rng = draw(st.randoms(use_true_random=True))
    objects = {
        name: {
            f"{name}{i}": {
                "colour": rng.choice(["red", "red", "blue", "blue", "", None]),
                "size": rng.choice([-2.5, 0.0, 1.0, 1.0, 7.25, None]),
            }
            for i in range(draw(st.integers(1, most)))
        }
        for name, most in (("movie", 14), ("person", 8), ("studio", 3))
    }
    links = {
        name: [
            (rng.choice(list(objects[source])), rng.choice(list(objects[target])))
            for _ in range(rng.choice([0, 3, 12, 25, 45]))
        ]
        for name, (source, target) in LINKS.items()
    }
    return Graph(objects, links)


def object_linkage(pairs, x):
    hubs = [y for other, y in pairs if other == x]
    degrees = [sum(1 for _, other in pairs if other == y) for y in hubs]
    return sum((degree - 1) / degree / len(hubs) ** 2 for degree in degrees)


def table_measures(values):
    """Chi-square, the corrected contingency coefficient and information gain of a list of value pairs."""
    n, cells = len(values), Counter(values)
    rows, columns = Counter(a for a, _ in values), Counter(b for _, b in values)
    k = min(len(rows), len(columns))
    if k < 2:
        return dict.fromkeys(["chi_square", "contingency", "information_gain"], math.nan)
    expected = {(a, b): rows[a] * columns[b] / n for a in rows for b in columns}
    chi_square = sum((cells[cell] - count) ** 2 / count for cell, count in expected.items())

    def entropy(counts):
        return -sum(count / n * math.log2(count / n) for count in counts.values())

    return {
        "chi_square": chi_square,
        "contingency": math.sqrt(chi_square / (chi_square + n)) / math.sqrt((k - 1) / k),
        "information_gain": entropy(rows) + entropy(columns) - entropy(cells),
    }


def pearson(values):
    try:
        return correlation([a for a, _ in values], [b for _, b in values])
    except StatisticsError:
        return math.nan


def correlation_ratio(values):
    """Of (category, number) pairs."""
    if len({a for a, _ in values}) < 2 or len({b for _, b in values}) < 2:
        return math.nan
    mean = fmean(b for _, b in values)
    means = {level: fmean(b for a, b in values if a == level) for level, _ in values}
    return math.sqrt(sum((means[a] - mean) ** 2 for a, _ in values) / sum((b - mean) ** 2 for _, b in values))


def default_measure(values, x_attribute, y_attribute):
    if x_attribute == y_attribute:
        return pearson(values) if x_attribute == "size" else table_measures(values)["contingency"]
    return correlation_ratio(values if x_attribute == "colour" else [(b, a) for a, b in values])
