"""Small random graphs, and a plain recursive interpreter that shares no code with the SQL.

A description is a tuple: ("*",), ("sensor", name, value or None), ("role", text, body) or ("and", parts).
"""

import itertools
import math
import random
from collections import defaultdict
from dataclasses import dataclass, field

import pyarrow as pa

import relsql

ROLES = ["r", "r:in", "s", "s:both", "parent"]
VALUES = {"a": ["x", "y", "it's (odd)"], "tags": ["x", "y", "z"], "n": ["1", "2"], "@kind": ["x", "y"]}


@dataclass
class World:
    """`objects` maps a key to {attribute: values}. A link is (name, source, target, attributes)."""

    objects: dict
    links: list
    groups: dict = field(default_factory=dict)

    def database(self, timed=False):
        db, rows = relsql.connect(threads=1), self.objects.values()

        def single(rows, name, kind):
            return pa.array([next(iter(row.get(name, ())), None) for row in rows]).cast(kind)

        nodes = {
            "id": list(self.objects),
            "a": single(rows, "a", pa.string()),
            "n": single(rows, "n", pa.float64()),
        }
        nodes["tags"] = pa.array(
            [[*row.get("tags", ()), *row.get("tags", ())] for row in rows], pa.list_(pa.string())
        )
        nodes |= {name: single(rows, name, pa.int64()) for name in ("t", "seen")}
        options = {"time": "t", "known_at": {"a": "seen"}} if timed else {}
        db.add_objects("node", pa.table(nodes), key="id", **options)
        for name in ("r", "s", "parent"):
            found = [link for link in self.links if link[0] == name]
            links = {
                end: pa.array([link[i] for link in found], pa.string()) for i, end in [(1, "x"), (2, "y")]
            }
            for column, kind in [("kind", pa.string()), ("p", pa.float64()), ("t", pa.int64())]:
                links[column] = single([link[3] for link in found], column, kind)
            time = "t" if timed and name == "r" else None
            db.add_links(name, pa.table(links), source={"node": "x"}, target={"node": "y"}, time=time)
        if self.groups:
            db.add_objects("group", pa.table({"id": list(self.groups)}), key="id")
            members = [{"x": x, "y": group} for group, keys in self.groups.items() for x in keys]
            db.add_links("in", pa.Table.from_pylist(members), source={"node": "x"}, target={"group": "y"})
        return db


def random_world(seed, size=7):
    """With repeated links, loops, isolated objects, missing values and lists."""
    rng, keys = random.Random(seed), [f"k{i}" for i in range(size)]

    def maybe(values):
        return rng.sample(values, rng.random() < 0.8)

    objects = {
        key: {
            "a": maybe(VALUES["a"]),
            "n": maybe(VALUES["n"]),
            "tags": rng.sample(VALUES["tags"], rng.randint(0, 3)),
        }
        | {"t": maybe([1, 2, 3, 4]), "seen": maybe([1, 2, 3, 4])}
        for key in keys
    }
    ends = [(name, *rng.choices(keys[1:], k=2)) for name in "rs" for _ in range(size + 2)]
    ends += [("parent", key, rng.choice(keys)) for key in keys[2:]]
    links = [
        (*link, {"kind": maybe(VALUES["@kind"]), "p": [rng.choice([0, 0.25, 0.5, 1])], "t": maybe([1, 2, 3])})
        for link in [*ends, ends[0], ends[-1]]
    ]
    return World(objects, links, {"g0": keys[:3], "g1": keys[3:-1], "empty": []})


def random_description(rng, depth=3, names=("a", "tags", "n", "key"), roles=ROLES, in_role=False):
    kind = rng.choice(["sensor", "role", "role", "and", "and"]) if depth else "sensor"
    if kind == "role":
        return "role", rng.choice(roles), random_description(rng, depth - 1, names, roles, True)
    if kind == "and":
        return "and", tuple(random_description(rng, depth - 1, names, roles, in_role) for _ in range(2))
    if rng.random() < 0.1:
        return ("*",)
    name = rng.choice([*names, *["@kind"] * in_role])
    return "sensor", name, rng.choice(VALUES[name]) if name in VALUES and rng.random() < 0.4 else None


def flat(description):
    if description[0] == "and":
        return [part for each in description[1] for part in flat(each)]
    return [] if description == ("*",) else [description]


def text(description, merge=False):
    """Canonical text."""
    match description:
        case "sensor", name, value:
            odd = value is not None and not value.isalnum()
            return (
                name
                if value is None
                else "{}({})".format(name, "'" + value.replace("'", "''") + "'" if odd else value)
            )
        case "role", role, body:
            return f"({role} {text(body, merge)})"
    parts = [text(part, merge) for part in flat(description)]
    parts = sorted(set(parts) if merge else parts)
    return f"(AND {' '.join(parts)})" if len(parts) > 1 else parts[0] if parts else "*"


@dataclass
class Interpreter:
    """What one example sees: `hidden` is its label's attribute, and `target` the link of its pair."""

    world: World
    root: str
    roles: str = "some"
    values: str = "binary"
    weighted: tuple = ()
    other: str | None = None
    hidden: str | None = None
    target: str | None = None
    timed: bool = False

    def passed(self, times, depth):
        now = self.world.objects[self.root].get("t")
        return not self.timed or bool(
            now and times and (times[0] <= now[0] if depth <= 1 else times[0] < now[0])
        )

    def read(self, name, x, link, depth):
        if name.startswith("@"):
            return link[name[1:]]
        if (name, x) == (self.hidden, self.root):
            return []
        if name == "a" and not self.passed(self.world.objects[x].get("seen"), depth):
            return []
        return [x] if name == "key" else self.world.objects[x].get(name, [])

    def fillers(self, role, body, x, depth):
        """(filler, link attributes): a link each if its attributes matter, else a filler each."""
        name, _, way = role.partition(":")
        found = []
        for kind, source, target, link in self.world.links:
            ends = {target} if source == x and way != "in" else set()
            ends |= {source} if target == x and way else set()
            if kind != name or (kind == self.target and {source, target} == {self.root, self.other}):
                continue
            if kind != "r" or self.passed(link.get("t"), depth):
                found += [(y, link) for y in ends if self.passed(self.world.objects[y].get("t"), depth)]
        apart = name in self.weighted or any(p[0] == "sensor" and p[1][0] == "@" for p in flat(body))
        return found if apart else list(dict(found).items())

    def holds(self, description, x, link=None, depth=0):
        match description:
            case "sensor", "other", _:
                return x == self.other
            case "sensor", name, value:
                return any(value in (None, each) for each in self.read(name, x, link, depth))
            case "role", role, body:
                fillers = self.fillers(role, body, x, depth + 1)
                return (any if self.roles == "some" else all)(
                    self.holds(body, *f, depth + 1) for f in fillers
                )
        return all(self.holds(part, x, link, depth) for part in flat(description))

    def generate(self, description, x, link=None, depth=0):
        """{ground description: value}"""
        match description:
            case "sensor", "other", _:
                return {description: 1} if x == self.other else {}
            case "sensor", name, value:
                return {("sensor", name, v): 1 for v in self.read(name, x, link, depth) if value in (None, v)}
            case "role", role, body:
                fillers, ways = self.fillers(role, body, x, depth + 1), defaultdict(list)
                for y, link in fillers:
                    weight = link["p"][0] if role.partition(":")[0] in self.weighted else 1
                    for ground, value in self.generate(body, y, link, depth + 1).items():
                        ways["role", role, ground].append(weight * value)
                return {
                    g: self.combined(w)
                    for g, w in ways.items()
                    if self.roles == "some" or len(w) == len(fillers)
                }
        parts = [self.generate(part, x, link, depth).items() for part in flat(description)]
        return {
            ("and", tuple(ground for ground, _ in choice)): math.prod(value for _, value in choice)
            for choice in itertools.product(*parts)
        }

    def combined(self, ways):
        return sum(ways) if self.values == "count" else 1 - math.prod(1 - way for way in ways)

    def features(self, description, members=None):
        """{name: value} of the root, or of an instance."""
        ways = defaultdict(list)
        for x in [self.root] if members is None else members:
            for ground, value in self.generate(description, x).items():
                ways[ground].append(value)
        named = {text(ground, self.values == "binary"): self.combined(w) for ground, w in ways.items()}
        return {name: value for name, value in named.items() if value}


def found(result):
    """{key: {name: value}} of an extraction."""
    assert len(set(result.names)) == len(result.names)
    return {
        key: {result.names[column]: value for column, value in zip(row.indices, row.data, strict=True)}
        for key, row in zip(result.keys, result.matrix, strict=True)
    }
