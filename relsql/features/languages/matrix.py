"""Run a plan, and number the features that come back as the columns of a sparse matrix."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_matrix

from relsql.features.languages import lookups, naming, tree
from relsql.features.languages.assembly import Assembly
from relsql.features.languages.compiler import TreeCompiler
from relsql.features.languages.plan import ExtractionPlan
from relsql.features.languages.sizes import check_size
from relsql.features.languages.tree import Node
from relsql.progress import task
from relsql.store.batch import Batch


@dataclass(frozen=True)
class _Block:
    """Some columns of the matrix, entry by entry. Binary features have no `values`."""

    rows: np.ndarray
    columns: np.ndarray
    values: np.ndarray | None
    names: pa.Array

    def moved(self, columns: np.ndarray, names: pa.Array) -> "_Block":
        """With each column at its new place, or left out where that is -1."""
        moved = columns[self.columns]
        kept = moved >= 0
        return _Block(self.rows[kept], moved[kept], None if self.values is None else self.values[kept], names)


def feature_matrix(plan: ExtractionPlan, min_count: int = 1) -> tuple[csr_matrix, pa.ChunkedArray]:
    """The matrix and its columns' names, whatever the order of the generators or of the data."""
    check_size(plan)
    binary, names = plan.options.measure == "binary", []
    assembly = Assembly(plan.examples.count, plan.store.memory_budget, binary=binary)
    for block in _blocks(plan):
        block = _frequent(block, min_count) if min_count > 1 else block
        assembly.add(block.rows, block.columns, block.values, len(block.names))
        names.append(block.names)
    return assembly.matrix(), pa.chunked_array(names, naming.TEXT)


def _blocks(plan: ExtractionPlan) -> Iterator[_Block]:
    with ExitStack() as stack, task("Extracting features", len(plan.nodes)) as advance:
        runner = _Runner(plan, stack)
        for nodes in by_shape(plan.nodes):
            parts = [runner.block(node) for node in nodes]
            yield parts[0] if len(parts) == 1 and naming.has_one_order(nodes[0]) else _merged(parts)
            advance(len(nodes))


def by_shape(nodes: Sequence[Node]) -> list[list[Node]]:
    """The trees in groups, such that no two groups can generate the same feature."""
    groups = defaultdict(list)
    for node in nodes:
        groups[tree.shape(tree.shown(node))].append(node)
    return [groups[shape] for shape in sorted(groups)]


class _Runner:
    def __init__(self, plan: ExtractionPlan, stack: ExitStack) -> None:
        self.plan = plan
        compiler = TreeCompiler(plan.examples, plan.options.roles, plan.options.measure, plan.members)
        self.lookups = lookups.Lookups(compiler, lambda sql: plan.store.arrays(self.batch.prepared(sql)))
        self.queries = {node: compiler.query(node) for node in plan.nodes if not lookups.suits(node, plan)}
        looked_up = {
            sql for node in plan.nodes if node not in self.queries for sql in self.lookups.queries(node)
        }
        self.levels = {
            node: [
                f"SELECT value FROM {compiler.levels(s.column)} ORDER BY code"
                for s in tree.free_sensors(node)
                if s.column
            ]
            for node in plan.nodes
        }
        statements = [*self.queries.values(), *looked_up.union(*self.levels.values())]
        self.batch = Batch(plan.store, stack, compiler.steps, statements)
        self.spelt: dict[str, pa.Array] = {}

    def block(self, node: Node) -> _Block:
        if node in self.queries:
            found = self.plan.store.arrays(self.batch.prepared(self.queries[node]))
            rows, values, codes = found.pop("e"), found.pop("w", None), list(found.values())
        else:
            (rows, codes), values = self.lookups.matches(node), None
        if values is not None and not values.all():
            rows, codes, values = (
                rows[values != 0],
                [each[values != 0] for each in codes],
                values[values != 0],
            )
        levels = [self._spelt(sql) for sql in self.levels[node]]
        columns, firsts = _numbered(codes, [len(each) for each in levels], len(rows))
        texts = [level.take(code[firsts]) for level, code in zip(levels, codes, strict=True)]
        merge = self.plan.options.measure == "binary"
        return _Block(rows, columns, values, naming.names(node, texts, len(firsts), merge=merge))

    def _spelt(self, sql: str) -> pa.Array:
        if sql not in self.spelt:
            self.spelt[sql] = naming.spell_values(
                self.plan.store.arrow(self.batch.prepared(sql))[0].combine_chunks()
            )
        return self.spelt[sql]


def _numbered(codes: Sequence[np.ndarray], sizes: Sequence[int], count: int) -> tuple[np.ndarray, np.ndarray]:
    """Number the distinct rows of some columns of codes, in order, and give one row that has each number."""
    keys, span = np.zeros(count, np.int64), 1
    for code, size in zip(codes, sizes, strict=True):
        if span * size * count >= 2**62:
            numbers, firsts = _ranked(keys, span)
            keys, span = numbers.astype(np.int64), len(firsts)
        keys *= size
        keys += code
        span *= size
    return _ranked(keys, span)


def _ranked(keys: np.ndarray, span: int) -> tuple[np.ndarray, np.ndarray]:
    """Each key's rank among the distinct keys, which are below `span`, and a position of each of those."""
    count = len(keys)
    if span <= 2 * count:
        positions = np.full(span, -1, np.int32)
        positions[keys] = np.arange(count, dtype=np.int32)
        return (np.cumsum(positions >= 0, dtype=np.int32) - 1)[keys], positions[positions >= 0]
    bits = count.bit_length()
    if span << bits < 2**63:
        # Sorting keys with their positions packed in is several times faster than an argsort.
        packed = np.sort((keys << bits) | np.arange(count))
        order, ordered = packed & ((1 << bits) - 1), packed >> bits
    else:
        order = np.argsort(keys)
        ordered = keys[order]
    starts = np.diff(ordered, prepend=-1) != 0
    ranks = np.empty(count, np.int32)
    ranks[order] = np.cumsum(starts, dtype=np.int32) - 1
    return ranks, order[starts]


def _merged(parts: Sequence[_Block]) -> _Block:
    """One column for each distinct name. A name has one value for an example, however it was reached."""
    rows, columns, values = _side_by_side(parts)
    every = pa.concat_arrays([part.names for part in parts])
    names = pc.unique(every).sort()
    columns = pc.index_in(every, names).to_numpy()[columns]
    span = (int(rows.max(initial=0)) + 1) * len(names)
    _, kept = _ranked(rows.astype(np.int64) * len(names) + columns, span)
    return _Block(rows[kept], columns[kept], None if values is None else values[kept], names)


def _frequent(block: _Block, min_count: int) -> _Block:
    kept = np.bincount(block.columns, minlength=len(block.names)) >= min_count
    return block.moved(np.where(kept, np.cumsum(kept, dtype=np.int32) - 1, -1), block.names.filter(kept))


def _side_by_side(blocks: Sequence[_Block]) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
    starts = np.cumsum([0, *(len(block.names) for block in blocks)]).tolist()
    empty = [np.empty(0, np.int32)]
    values = [block.values for block in blocks if block.values is not None]
    return (
        np.concatenate(empty + [block.rows for block in blocks]),
        np.concatenate(empty + [block.columns + start for block, start in zip(blocks, starts, strict=False)]),
        np.concatenate(values) if values else None,
    )
