"""Turn a bound tree into SQL.

Each node becomes a step with a row for each object and each way to bind the node's free sensors, whose values
are small integer codes. Steps run from the leaves up, so a hub is summarised once, however many reach it.
Only where a node varies with the example (time, a hidden target, `other`) are its rows kept for each example.
"""

from collections.abc import Sequence
from functools import singledispatchmethod

from relsql.features.languages import tree
from relsql.features.languages.earliest import PASSED, Earliest, dates_suffice
from relsql.features.languages.examples import Examples
from relsql.features.languages.matches import Matches, joined, numbered
from relsql.features.languages.resolved import SensorColumn
from relsql.features.languages.roles import Reached, RoleWalker, by_link, is_single, reads_link, varies
from relsql.features.languages.tree import Node, Role, Sensor
from relsql.sql.query import Query
from relsql.sql.text import literal, union_all
from relsql.store.paths import Hop
from relsql.tasks.clock import seen

# How the values of several ways to one feature combine. Ways are taken to be independent.
_COMBINED = {"count": "sum({})", "probability": "1 - product(1 - {})"}
_ONE = "CAST(1 AS DOUBLE)"


class TreeCompiler:
    """`roles` is "some", "all" (at least one filler, to generate) or "all or none" (Definition 5.2)."""

    def __init__(self, examples: Examples, roles: str, measure: str, members: Hop | None = None) -> None:
        self.steps = Query()
        self.examples, self.roles, self.measure, self.members = examples, roles, measure, members
        self.walker = RoleWalker(self.steps, examples)

    def query(self, node: Node) -> str:
        """A query on steps for `(e, c0, c1, ...[, w])`: each example's active features."""
        rows, first = self.rows(node, self.walker.root), self.examples.first_id
        columns = "".join(f", {c}" for c in rows.codes("r") + ([] if self.measure == "binary" else ["r.w"]))
        number, source = "ex.e", f" JOIN {self.walker.table} AS ex ON ex.id = r.id"
        if rows.varies:
            # A role or an AND has joined the frame already.
            number, source = "r.e", "" if isinstance(node, Role | tree.And) else f"{source} AND ex.e = r.e"
        elif first is not None:
            last = first + self.examples.count - 1
            number, source = f"r.id - {first}", f" WHERE r.id BETWEEN {first} AND {last}"
        return f"SELECT CAST({number} AS INTEGER) AS e{columns} FROM {rows.step} AS r{source}"

    def statement(self, node: Node) -> str:
        """As `query`, but standing alone, with keys and values in place of numbers and codes."""
        levels = [self.levels(sensor.column) for sensor in tree.free_sensors(node) if sensor.column]
        keys = [f"ex.{name}" for name in self.examples.shown if name != "label"]
        columns = [*keys, *(f"v{i}.value AS v{i}" for i in range(len(levels)))]
        columns += [] if self.measure == "binary" else ["r.w AS value"]
        joins = "".join(f" JOIN {step} AS v{i} ON v{i}.code = r.c{i}" for i, step in enumerate(levels))
        return self.steps.ending_in(
            f"SELECT {', '.join(columns)} FROM ({self.query(node)}) AS r "
            f"JOIN {self.walker.table} AS ex ON ex.e = r.e{joins}"
        )

    def levels(self, column: SensorColumn) -> str:
        """The step with a column's distinct `value`s, and their `code`s in order from 0."""
        return self.steps.add(
            "__levels",
            "SELECT CAST(row_number() OVER (ORDER BY value) - 1 AS INTEGER) AS code, value "
            f"FROM (SELECT DISTINCT value FROM ({column.values}) AS known) AS levels",
        )

    @singledispatchmethod
    def rows(self, node: Node, place: Reached) -> Matches:
        """The rows of `*`. The other nodes follow."""
        return self._step(f"FROM {place.owner.table} AS f", "f.__id")

    @rows.register
    def _other(self, node: tree.Other, place: Reached) -> Matches:
        # Whether the example reaches it is left to the parent's join.
        return self._step(f"FROM {self.walker.table} AS ex", "ex.other", e="ex.e")

    @rows.register
    def _sensor(self, node: Sensor, place: Reached) -> Matches:
        assert node.column
        column, rows = node.column, self._values(node)
        if not varies(node):
            return rows
        conditions, own = ["f.id <> ex.id"] if column.masked else [], ""
        if column.times:
            conditions.append(seen(column.known, "ex.now", place.depth))
            own = f" JOIN {column.owner.table} AS own ON own.__id = f.id"
        return self._seen(rows, place, conditions, own)

    @rows.register
    def _and(self, node: tree.And, place: Reached) -> Matches:
        parts = [self.rows(part, place) for part in node.parts]
        base, e = (place.frame, "f.e") if varies(node) else (place.ids, None)
        if base:
            joins, codes, weights = joined([(part, "f.id") for part in parts], e)
            return self._step(f"FROM {base} AS f{joins}", "f.id", codes, weights, e)
        first, (joins, codes, weights) = parts[0], joined([(part, "f.id") for part in parts[1:]], None)
        return self._step(
            f"FROM {first.step} AS f{joins}", "f.id", first.codes("f") + codes, ["f.w", *weights]
        )

    @rows.register
    def _role(self, node: Role, place: Reached) -> Matches:
        if (self.roles, self.measure) == ("some", "binary") and dates_suffice(
            node, place.depth, self.examples
        ):
            return self._seen(Earliest(self.steps, self._values).rows(node), place, [PASSED])
        followed, ends, links = self.walker.follow(node, place)
        e, parts = "m.e" if varies(node) else None, tree.conjuncts(node.body)
        # A body that reads no link is one step, which other trees can share.
        parts = parts if any(map(reads_link, parts)) or not parts else (node.body,)
        keyed = (
            (self.rows(p, links), "m.link") if reads_link(p) else (self.rows(p, ends), "m.y_id")
            for p in parts
        )
        joins, codes, weights = joined(keyed, e)
        weights += ["m.w"] if by_link(node) else []
        every, having = self.roles != "some" and not isinstance(node, tree.SomeMember), None
        if every and not is_single(node):
            keys = "e, x_id AS id" if e else "x_id AS id"
            degrees = self.steps.add(
                "__degrees", f"SELECT {keys}, count(*) AS n FROM {followed} GROUP BY ALL"
            )
            joins += f" JOIN {Matches(degrees, varies=bool(e)).join('degree', 'm.x_id', e)}"
            having = "count(*) = max(degree.n)"
        source = f"FROM {followed} AS m{joins}"
        rows = self._step(source, "m.x_id", codes, weights, e, combine=not is_single(node), having=having)
        if not every or self.roles == "all":
            return rows
        unfilled = self._complement(self._step(f"FROM {followed} AS m", "m.x_id", e=e, distinct=True), place)
        return self._union([rows, unfilled], place)

    @rows.register
    def _each(self, node: tree.Each, place: Reached) -> Matches:
        assert node.route
        followed, _, _ = self.walker.follow(node, place)
        if self.members is None or self.members.end != node.route.end:
            having = f"count(*) = {node.route.end.n_objects}"
            return self._step(f"FROM {followed} AS m", "m.x_id", e="m.e", distinct=True, having=having)
        instance = self.steps.add("__members", self.walker.instance(self.members))
        source = f"FROM {followed} AS m JOIN {instance} AS inside ON inside.e = m.e AND inside.id = m.y_id"
        return self._step(source, "m.x_id", e="m.e", distinct=True, having="count(*) = max(inside.n)")

    @rows.register
    def _not(self, node: tree.Not, place: Reached) -> Matches:
        return self._complement(self.rows(node.body, place), place)

    @rows.register
    def _or(self, node: tree.Or, place: Reached) -> Matches:
        return self.rows(tree.Not(tree.And(tuple(map(tree.Not, node.parts)))), place)

    @rows.register
    def _pool(self, node: tree.Pool, place: Reached) -> Matches:
        return self._union([self.rows(way, place) for way in node.ways], place)

    def _values(self, node: Sensor) -> Matches:
        """A sensor's rows, whoever asks."""
        assert node.column
        column, wanted = node.column, node.among if node.value is None else (node.value,)
        source = f"FROM ({column.values}) AS v"
        if node.is_free:
            source += f" JOIN {self.levels(column)} AS levels ON levels.value = v.value"
        source += f" WHERE v.value IN ({', '.join(map(literal, wanted))})" if wanted else ""
        codes = ["levels.code"] if node.is_free else []
        return self._step(source, "v.id", codes, distinct=node.exists and column.is_list)

    def _seen(self, rows: Matches, place: Reached, conditions: Sequence[str], joins: str = "") -> Matches:
        """The rows `r` that each example `ex` reaches and may see."""
        source = (
            f"FROM {place.frame} AS f JOIN {rows.step} AS r ON r.id = f.id "
            f"JOIN {self.walker.table} AS ex ON ex.e = f.e{joins} WHERE {' AND '.join(conditions)}"
        )
        return self._step(source, "f.id", rows.codes("r"), e="f.e")

    def _complement(self, rows: Matches, place: Reached) -> Matches:
        base, key, e = (place.frame, "f.id", "f.e") if rows.varies else (place.owner.table, "f.__id", None)
        source = f"FROM {base} AS f LEFT JOIN {rows.join('r', key, e)}"
        if self.measure == "probability":
            return self._step(
                f"{source} WHERE coalesce(r.w, 0) < 1", key, weights=["(1 - coalesce(r.w, 0))"], e=e
            )
        return self._step(f"{source} WHERE r.id IS NULL", key, e=e)

    def _union(self, ways: Sequence[Matches], place: Reached) -> Matches:
        varying = any(way.varies for way in ways)
        selects = [
            f"SELECT * FROM {way.step}"
            if way.varies == varying
            else f"SELECT f.e, r.* FROM {place.frame} AS f JOIN {way.step} AS r ON r.id = f.id"
            for way in ways
        ]
        source = f"FROM ({union_all(selects)}) AS r"
        return self._step(
            source, "r.id", ways[0].codes("r"), ["r.w"], "r.e" if varying else None, combine=True
        )

    def _step(
        self,
        source: str,
        id: str,
        codes: Sequence[str] = (),
        weights: Sequence[str] = (),
        e: str | None = None,
        *,
        combine: bool = False,
        distinct: bool = False,
        having: str | None = None,
    ) -> Matches:
        """Select a step's columns. Rows that repeat either `combine` their values, or are made `distinct`."""
        keys = [e] if e else []
        columns = [*(f"{key} AS e" for key in keys), f"{id} AS id", *numbered(codes)]
        if self.measure != "binary":
            weight = " * ".join(weights) or _ONE
            columns.append(f"{_COMBINED[self.measure].format(weight) if combine else weight} AS w")
        group = f" GROUP BY {', '.join([*keys, id, *codes])}" if combine or distinct else ""
        sql = f"SELECT {', '.join(columns)} {source}{group}" + (f" HAVING {having}" if having else "")
        return Matches(self.steps.add("__matches", sql), len(codes), e is not None)
