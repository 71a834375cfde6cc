"""The kernel that generators define: the dot product of two examples' features (Cumby and Roth, section 6).

Listing a conjunction's features multiplies its parts' sizes, while its kernel is just the product of theirs.
Under a role the same holds of counts, summed over pairs of fillers. A tree is factored as far as that is
exact, and what remains is listed.
"""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import reduce
from typing import Protocol

import numpy as np
from scipy.sparse import csr_matrix

from relsql.errors import UsageError
from relsql.features.languages import tree
from relsql.features.languages.examples import Examples
from relsql.features.languages.matrix import by_shape, feature_matrix
from relsql.features.languages.options import ExtractionOptions
from relsql.features.languages.plan import ExtractionPlan, planned
from relsql.features.languages.roles import is_single, reads_link, role_edges, varies
from relsql.features.languages.translation import Generators
from relsql.features.languages.tree import Node, Role
from relsql.store.connection import Store

# The most cells that one dense block has, on the way through a role.
_BLOCK = 4_000_000


class _Factor(Protocol):
    def gram(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray: ...


@dataclass(frozen=True)
class _Listed:
    features: csr_matrix

    def gram(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return (self.features[rows] @ self.features[columns].T).toarray()


@dataclass(frozen=True)
class _Product:
    parts: Sequence[_Factor]

    def gram(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return reduce(np.multiply, (part.gram(rows, columns) for part in self.parts))


@dataclass(frozen=True)
class _Through:
    """A K A', where A leads from examples to fillers and K is the fillers' kernel."""

    adjacency: csr_matrix
    fillers: _Factor

    def gram(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        left, right = self.adjacency[rows].tocsc(), self.adjacency[columns]
        near, far = np.flatnonzero(np.diff(left.indptr)), np.unique(right.indices)
        total, right, size = (
            np.zeros((len(rows), len(columns))),
            right[:, far],
            max(1, _BLOCK // (len(far) or 1)),
        )
        for start in range(0, len(near), size):
            block = near[start : start + size]
            total += left[:, block] @ (right @ self.fillers.gram(block, far).T).T
        return total


def gram(
    store: Store, options: ExtractionOptions, generators: Generators, n_rows: int | None, first: int
) -> np.ndarray:
    """The products of the first `n_rows` examples, or all, with those from the place `first` on."""
    with planned(store, options, generators) as plan, ExitStack() as stack:
        count = plan.examples.count
        left, right = np.arange(count if n_rows is None else n_rows), np.arange(first, count)
        if len(left) * len(right) > options.max_size:
            raise UsageError(
                f"This kernel matrix has {len(left) * len(right):.1e} cells, and the limit (max_size) is "
                f"{options.max_size:.1e}. With so many examples, extract the features and fit a linear model."
            )
        # Trees of one shape may share features, which must count once.
        factored = [n for n, *others in by_shape(plan.nodes) if not others and _factors(n, plan.options)]
        listed = replace(plan, nodes=[node for node in plan.nodes if node not in factored])
        total = _Listed(feature_matrix(listed)[0]).gram(left, right)
        for node in factored:
            total += _factor(plan, stack, node).gram(left, right)
        return total


def _factors(node: Node, options: ExtractionOptions) -> bool:
    """Whether there is a product in the tree that the kernel can take apart exactly."""
    if isinstance(node, tree.And):
        return len({tree.shape(part) for part in node.parts}) == len(node.parts)
    if not isinstance(node, Role) or isinstance(node, tree.Each) or varies(node):
        return False
    adds_up = options.measure == "count" and (options.roles == "some" or isinstance(node, tree.SomeMember))
    on_link = any(map(reads_link, tree.conjuncts(node.body)))
    return (adds_up or is_single(node)) and not on_link and _factors(node.body, options)


def _factor(plan: ExtractionPlan, stack: ExitStack, node: Node) -> _Factor:
    if not _factors(node, plan.options):
        return _Listed(feature_matrix(replace(plan, nodes=[node]))[0])
    if not isinstance(node, Role):
        return _Product([_factor(plan, stack, part) for part in node.children])
    assert node.route
    weight = "m.w" if node.route.weight else "1"
    followed = stack.enter_context(
        plan.store.temporary(
            f"SELECT ex.e, m.y_id, dense_rank() OVER (ORDER BY m.y_id) - 1 AS filler, {weight} AS w "
            f"FROM ({plan.examples.sql}) AS ex JOIN ({role_edges(node)}) AS m ON m.x_id = ex.id"
        )
    )
    found = plan.store.arrays(f"SELECT * FROM {followed}")
    count = int(found["filler"].max(initial=-1)) + 1
    adjacency = csr_matrix(
        (found["w"].astype(float), (found["e"], found["filler"])), (plan.examples.count, count)
    )
    fillers = Examples(node.route.end, f"SELECT DISTINCT filler AS e, y_id AS id FROM {followed}", count)
    return _Through(adjacency, _factor(replace(plan, examples=fillers), stack, node.body))
