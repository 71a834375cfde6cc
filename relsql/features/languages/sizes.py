"""Bound the size of an extraction before it starts, in time linear in the links."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from math import inf, prod

from relsql.errors import UsageError
from relsql.features.languages import tree
from relsql.features.languages.earliest import dates_suffice
from relsql.features.languages.examples import Examples
from relsql.features.languages.matches import Matches, joined
from relsql.features.languages.plan import ExtractionPlan
from relsql.features.languages.roles import is_single, reads_link, role_edges, varies
from relsql.features.languages.tree import Node, Role, Sensor
from relsql.sql.query import Query
from relsql.sql.text import literal, union_all
from relsql.store.batch import Batch
from relsql.store.catalog import ObjectType


def check_size(plan: ExtractionPlan) -> None:
    """Refuse trees whose features, or whose rows on the way to them, could number more than `max_size`."""
    store, examples, nodes, limit = plan.store, plan.examples, plan.nodes, plan.options.max_size
    sizes = {node: _at_a_glance(node, examples) for node in nodes}
    if sum(sizes.values()) <= limit:
        return
    sizer = _Sizer(examples, dated=(plan.options.roles, plan.options.measure) == ("some", "binary"))
    queries = {node: sizer.query(node) for node in nodes if _fans_out(node)}
    with ExitStack() as stack:
        batch = Batch(store, stack, sizer.steps, queries.values())
        for node in nodes:
            query = queries.get(node)
            sizes[node] = store.value(batch.prepared(query)) if query else examples.count
    if (total := sum(sizes.values())) > limit:
        largest = max(nodes, key=sizes.__getitem__)
        raise UsageError(
            f"This could generate {total:.1e} active features, and the limit (max_size) is {limit:.1e}. "
            f"The largest part, {tree.shown(largest)}, could generate {sizes[largest]:.1e}. Ground a sensor, "
            "take fewer roles, or narrow the examples with `where`."
        )


def _fans_out(node: Node) -> bool:
    if isinstance(node, Sensor):
        return node.is_free and node.column is not None and node.column.is_list
    many = isinstance(node, tree.Pool) or (isinstance(node, Role) and not is_single(node))
    return many or any(map(_fans_out, node.children))


def _at_a_glance(node: Node, examples: Examples) -> float:
    """A bound from the catalog alone, which settles the usual cases without a query."""

    def most(node: Node) -> float:
        if isinstance(node, Sensor):
            return inf if _fans_out(node) else 1.0
        if isinstance(node, tree.Pool):
            return sum(map(most, node.ways))
        hop = node.route.hop if isinstance(node, Role) and node.route and not is_single(node) else None
        return prod(map(most, node.children), start=2.0 * hop.link.n_links + 1 if hop else 1.0)

    size = max(examples.count, 1) * most(node)
    if varies(node):
        return size
    ends = [each.route.end.n_objects for each in tree.walk(node) if isinstance(each, Role) and each.route]
    return min(size, max([1, examples.type.n_objects, examples.count, *ends]) * _most_bindings(node))


@dataclass(frozen=True)
class _Reach:
    """`step` says how many examples reach each object of `owner`. If rows are `shared`, that is no matter."""

    owner: ObjectType
    step: str
    depth: int
    shared: bool = False


class _Sizer:
    """Counts where the compiler lists. Each step has `(id, n)`: how many rows an object would have."""

    def __init__(self, examples: Examples, *, dated: bool) -> None:
        self.steps, self.examples, self.dated = Query(), examples, dated
        self.table = self.steps.add("__examples", examples.sql)
        self._loads: list[str] = []

    def query(self, node: Node) -> str:
        """SQL for the most rows that the result, or any step before it, could have."""
        self._loads = []
        copies = self.steps.add(
            "__reach", f"SELECT id, CAST(count(*) AS DOUBLE) AS n FROM {self.table} GROUP BY id"
        )
        reach = _Reach(self.examples.type, copies, self.examples.depth)
        self._load(self._rows(node, reach), reach, each_example=True)
        return f"SELECT coalesce(max(n), 0) FROM ({union_all(self._loads)}) AS loads"

    def _load(self, rows: str, reach: _Reach, *, each_example: bool) -> None:
        reached = f" JOIN {reach.step} AS reach USING (id)" if each_example or self.examples.narrowed else ""
        count = "r.n * reach.n" if each_example else "r.n"
        self._loads.append(f"SELECT sum({count}) AS n FROM {rows} AS r{reached}")

    def _rows(self, node: Node, reach: _Reach) -> str:
        if isinstance(node, Sensor) and node.column:
            only = f" WHERE value = {literal(node.value)}" if node.value is not None else ""
            count = f"CAST({'count(*)' if node.is_free else 1} AS DOUBLE)"
            return self.steps.add(
                "__counts", f"SELECT id, {count} AS n FROM ({node.column.values}){only} GROUP BY id"
            )
        most = _most_bindings(node)
        rows = self.steps.add(
            "__counts", f"SELECT id, least(n, {most}) AS n FROM ({self._uncapped(node, reach)})"
        )
        self._load(rows, reach, each_example=varies(node) and not reach.shared)
        return rows

    def _uncapped(self, node: Node, reach: _Reach) -> str:
        if isinstance(node, Role):
            return self._role(node, reach)
        parts = [self._rows(part, reach) for part in tree.operands(node)]
        if isinstance(node, tree.Pool):
            ways = union_all(f"SELECT * FROM {way}" for way in parts)
            return f"SELECT id, sum(n) AS n FROM ({ways}) GROUP BY id"
        joins, count = _multiplied([(part, "f.__id") for part in parts if isinstance(node, tree.And)])
        return f"SELECT f.__id AS id, {count} AS n FROM {reach.owner.table} AS f{joins}"

    def _role(self, node: Role, reach: _Reach) -> str:
        assert node.route
        hop, to_other = node.route.hop, f"SELECT id AS x_id, other AS y_id FROM {self.table}"
        followed, copies = (
            self.steps.add("__links", role_edges(node) if hop else to_other),
            "reach.n" if hop else "1",
        )
        arrivals = f"FROM {followed} AS m JOIN {reach.step} AS reach ON reach.id = m.x_id"
        shared = reach.shared or (self.dated and dates_suffice(node, reach.depth, self.examples))
        if varies(node) and not shared:
            self._loads.append(f"SELECT sum({copies}) AS n {arrivals}")
        reached = (
            f"SELECT m.y_id AS id, least(sum({copies}), {self.examples.count}) AS n {arrivals} GROUP BY 1"
        )
        depth = reach.depth + 1 if hop else self.examples.depth
        ends, parts = (
            _Reach(node.route.end, self.steps.add("__reach", reached), depth, shared),
            tree.conjuncts(node.body),
        )
        body = self._rows(tree.conjunction(part for part in parts if not reads_link(part)), ends)
        on_link = [(self._rows(part, ends), "m.link") for part in parts if reads_link(part)]
        joins, count = _multiplied([(body, "m.y_id"), *on_link])
        total = f"sum({count})" if hop else f"max({count})"
        return f"SELECT m.x_id AS id, {total} AS n FROM {followed} AS m{joins} GROUP BY 1"


def _most_bindings(node: Node) -> float:
    """No object has more features than there are ways to bind the sensors."""
    return min(prod(max(_most_values(sensor), 1) for sensor in tree.free_sensors(node)), 1e100)


def _most_values(sensor: Sensor) -> float:
    return float(len(sensor.among or ()) or (sensor.column.most_levels if sensor.column else inf))


def _multiplied(parts: Sequence[tuple[str, str]]) -> tuple[str, str]:
    """Joins of some steps, each on its key, and the product of their counts."""
    joins, _, _ = joined((Matches(step), key) for step, key in parts)
    return joins, " * ".join(["CAST(1 AS DOUBLE)", *(f"p{i}.n" for i in range(len(parts)))])
