"""Bound the size of an extraction before it starts, in time linear in the links."""

from collections.abc import Sequence
from contextlib import ExitStack
from math import inf, prod

from relsql.errors import UsageError
from relsql.features.languages import tree
from relsql.features.languages.examples import Examples
from relsql.features.languages.moves import edges, is_single, reads_link, varies
from relsql.features.languages.steps import Steps
from relsql.features.languages.tree import Node, Role, Sensor
from relsql.store.catalog import ObjectType
from relsql.store.connection import Store
from relsql.store.sql import literal, union_all


def check_size(store: Store, examples: Examples, nodes: Sequence[Node], limit: float) -> None:
    """Refuse trees whose features, or whose rows on the way to them, could number more than `limit`."""
    sizes = {node: _at_a_glance(node, examples) for node in nodes}
    if sum(sizes.values()) <= limit:
        return
    sizer = _Sizer(examples)
    queries = {node: sizer.query(node) for node in nodes if _fans_out(node)}
    sizer.steps.expect(queries.values())
    with ExitStack() as stack:
        for node in nodes:
            query = queries.get(node)
            sizes[node] = store.value(sizer.steps.prepared(store, stack, query)) if query else examples.count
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
        hop = node.move.hop if isinstance(node, Role) and node.move and not is_single(node) else None
        return prod(map(most, node.children), start=2.0 * hop.link.n_links + 1 if hop else 1.0)

    return max(examples.count, 1) * most(node)


class _Sizer:
    """Counts where the compiler lists. Each step has `(id, n)`: how many rows an object would have."""

    def __init__(self, examples: Examples) -> None:
        self.steps, self.examples = Steps(), examples
        self.table = self.steps.add(examples.sql)
        self._loads: list[str] = []

    def query(self, node: Node) -> str:
        """SQL for the most rows that the result, or any step before it, could have."""
        self._loads = []
        reach = self.steps.add(f"SELECT id, CAST(count(*) AS DOUBLE) AS n FROM {self.table} GROUP BY id")
        self._load(self._rows(node, self.examples.type, reach), reach, each_example=True)
        return f"SELECT coalesce(max(n), 0) FROM ({union_all(self._loads)}) AS loads"

    def _load(self, rows: str, reach: str, *, each_example: bool) -> None:
        if each_example or self.examples.narrowed:
            copies = " * reach.n" * each_example
            self._loads.append(
                f"SELECT sum(r.n{copies}) AS n FROM {rows} AS r JOIN {reach} AS reach USING (id)"
            )
        else:
            self._loads.append(f"SELECT sum(n) AS n FROM {rows}")

    def _rows(self, node: Node, owner: ObjectType, reach: str) -> str:
        """`reach` says how many examples reach each object."""
        if isinstance(node, Sensor) and node.column:
            count = "count(*)" if node.is_free else "1"
            only = f" WHERE value = {literal(node.value)}" if node.value is not None else ""
            return self.steps.add(
                f"SELECT id, CAST({count} AS DOUBLE) AS n FROM ({node.column.values}){only} GROUP BY id"
            )
        if isinstance(node, Role):
            sql = self._role(node, reach)
        elif isinstance(node, tree.And):
            sql = self._product([self._rows(part, owner, reach) for part in node.parts])
        elif isinstance(node, tree.Pool):
            ways = union_all(f"SELECT * FROM {self._rows(way, owner, reach)}" for way in node.ways)
            sql = f"SELECT id, sum(n) AS n FROM ({ways}) GROUP BY id"
        else:
            for child in node.children:
                self._rows(child, owner, reach)
            sql = f"SELECT __id AS id, CAST(1 AS DOUBLE) AS n FROM {owner.table}"
        # No object has more features than there are ways to bind the sensors.
        distinct = prod(
            float(len(s.among or ()) or (s.column.most_levels if s.column else inf))
            for s in tree.free_sensors(node)
        )
        rows = self.steps.add(f"SELECT id, least(n, {min(distinct, 1e100)}) AS n FROM ({sql})")
        self._load(rows, reach, each_example=varies(node))
        return rows

    def _product(self, parts: Sequence[str]) -> str:
        joins = "".join(f" JOIN {part} AS p{i} USING (id)" for i, part in enumerate(parts[1:], 1))
        return (
            f"SELECT id, {' * '.join(f'p{i}.n' for i in range(len(parts)))} AS n FROM {parts[0]} AS p0{joins}"
        )

    def _role(self, node: Role, reach: str) -> str:
        assert node.move
        moves = self.steps.add(
            edges(node) if node.move.hop else f"SELECT id AS x, other AS y FROM {self.table}"
        )
        arrivals = f"FROM {moves} AS m JOIN {reach} AS reach ON reach.id = m.x"
        copies = "reach.n" if node.move.hop else "1"
        if varies(node):
            self._loads.append(f"SELECT sum({copies}) AS n {arrivals}")
        ends = self.steps.add(
            f"SELECT m.y AS id, least(sum({copies}), {self.examples.count}) AS n {arrivals} GROUP BY 1"
        )
        parts = tree.conjuncts(node.body)
        body = self._rows(
            tree.conjunction(part for part in parts if not reads_link(part)), node.move.end, ends
        )
        on_link = [self._rows(part, node.move.end, ends) for part in parts if reads_link(part)]
        joins = "".join(f" JOIN {rows} AS k{i} ON k{i}.id = m.link" for i, rows in enumerate(on_link))
        count = " * ".join(["r.n", *(f"k{i}.n" for i in range(len(on_link)))])
        total = "sum" if node.move.hop else "max"
        source = f"FROM {moves} AS m JOIN {body} AS r ON r.id = m.y{joins}"
        return f"SELECT m.x AS id, {total}({count}) AS n {source} GROUP BY 1"
