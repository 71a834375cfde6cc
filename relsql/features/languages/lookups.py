"""Trees in which each example reaches at most one object at each role, such as n-grams, run on arrays.

SQL gives each sensor's codes and each role's ends once. Indexing them is many times faster than a join for
each tree, and unlike a join it costs no more a row on a large table.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np

from relsql.features.languages import tree
from relsql.features.languages.compiler import TreeCompiler
from relsql.features.languages.plan import ExtractionPlan
from relsql.features.languages.roles import is_single, role_edges, varies
from relsql.features.languages.tree import Node, Role, Sensor

Fetch = Callable[[str], dict[str, np.ndarray]]
_MISSING = -1


def suits(node: Node, plan: ExtractionPlan) -> bool:
    """Whole tables are fetched, so none may be much larger than the examples."""
    count = plan.examples.count

    def single(each: Node) -> bool:
        if isinstance(each, Sensor):
            return not (each.on_link or (each.column and each.column.is_list))
        if isinstance(each, Role):
            return is_single(each) and each.route is not None and each.route.end.n_objects <= 2 * count
        return isinstance(each, tree.And | tree.Anything)

    plain = plan.options.measure == "binary" and not plan.examples.narrowed and not varies(node)
    return plain and all(map(single, tree.walk(node)))


@dataclass(frozen=True)
class _Lookup:
    """`values[id - offset]`, with `_MISSING` at both ends."""

    values: np.ndarray
    offset: int

    @classmethod
    def of(cls, ids: np.ndarray, found: np.ndarray) -> "_Lookup":
        low, high = (int(ids.min()), int(ids.max())) if len(ids) else (0, 0)
        values = np.full(high - low + 3, _MISSING, found.dtype)
        values[ids - (low - 1)] = found
        return cls(values, low - 1)

    def __getitem__(self, ids: np.ndarray) -> np.ndarray:
        return self.values.take(ids - self.offset, mode="clip")


class Lookups:
    def __init__(self, compiler: TreeCompiler, fetch: Fetch) -> None:
        self._compiler = compiler
        self._examples = f"SELECT e AS id, id AS found FROM {compiler.walker.table}"
        self._lookup = cache(lambda sql: _Lookup.of(*fetch(sql).values()))

    def queries(self, node: Node) -> list[str]:
        """What `matches` will fetch."""
        return [self._examples, *(self._query(n) for n in tree.walk(node) if isinstance(n, Sensor | Role))]

    def matches(self, node: Node) -> tuple[np.ndarray, list[np.ndarray]]:
        """The examples that the tree matches, in order, and each free sensor's codes for them."""
        ids = self._lookup(self._examples).values[1 : self._compiler.examples.count + 1]
        matched, codes = np.ones(len(ids), bool), []
        for leaf, found in self._leaves(node, ids):
            matched &= found != _MISSING
            if isinstance(leaf, Sensor) and leaf.is_free:
                codes.append(found)
        return np.flatnonzero(matched).astype(np.int32), [each[matched] for each in codes]

    def _leaves(self, node: Node, ids: np.ndarray) -> Iterator[tuple[Node, np.ndarray]]:
        found = self._lookup(self._query(node))[ids] if isinstance(node, Sensor | Role) else ids
        if not node.children:
            yield node, found
        for child in node.children:
            yield from self._leaves(child, found)

    def _query(self, node: Sensor | Role) -> str:
        if isinstance(node, Role):
            return f"SELECT x_id, y_id FROM ({role_edges(node)}) AS followed"
        rows = self._compiler.rows(node, self._compiler.walker.root)
        return f"SELECT id, {'c0' if rows.width else 0} AS found FROM {rows.step}"
