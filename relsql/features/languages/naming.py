"""The canonical names of many features at once: `str(node)` with its free sensors bound, in Arrow."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import TypeAlias

import pyarrow as pa
import pyarrow.compute as pc

from relsql.features.languages import tree
from relsql.features.languages.tree import BARE_VALUE, Connective, Node, Sensor

TEXT = pa.large_string()

# A name is a run of pieces: text that all the features share, or an array with an item for each.
Piece: TypeAlias = "str | pa.Array"


def spell_values(values: pa.Array) -> pa.Array:
    """`tree.spell_value` of each."""
    values = values.cast(TEXT)
    quoted = _joined(["'", pc.replace_substring(values, "'", "''"), "'"], len(values))
    return pc.if_else(pc.match_substring_regex(values, f"^{BARE_VALUE}$"), values, quoted)


def names(node: Node, values: Sequence[pa.Array], count: int, *, merge: bool) -> pa.Array:
    """Names for `count` features, given each free sensor's spelt values.

    With `merge`, a repeated part of an AND is written once, since it says nothing more.
    """
    return _joined(_pieces(tree.shown(node), iter(values), count, merge), count)


def has_one_order(node: Node) -> bool:
    """Whether each AND's parts can be told apart by their names, so that no two bindings share one."""
    return all(
        len({tree.shape(part) for part in each.parts}) == len(each.parts)
        for each in tree.walk(node)
        if isinstance(each, Connective) and tree.free_sensors(each)
    )


def _pieces(node: Node, values: Iterator[pa.Array], count: int, merge: bool) -> list[Piece]:
    if isinstance(node, Sensor) and node.is_free:
        return [f"{node.head}(", next(values), ")"]
    parts = [_run(_pieces(child, values, count, merge)) for child in node.children]
    if not parts:
        return [node.head]
    parts.sort(key=lambda part: part[0] if isinstance(part[0], str) else "")
    if not all(_precedes(first[0], second[0]) for first, second in pairwise(parts)):
        return [_sorted_by_row(node.head, [_joined(part, count) for part in parts], merge)]
    return [f"({node.head}", *(piece for part in parts for piece in (" ", *part)), ")"]


def _precedes(first: Piece, second: Piece) -> bool:
    """Whether the way two names start settles their order, whatever follows."""
    return isinstance(first, str) and isinstance(second, str) and not second.startswith(first)


def _sorted_by_row(head: str, parts: list[pa.Array], merge: bool) -> pa.Array:
    for last in reversed(range(len(parts))):
        for i in range(last):
            pair = parts[i : i + 2]
            parts[i : i + 2] = pc.min_element_wise(*pair), pc.max_element_wise(*pair)
    count, later = len(parts[0]), [_joined([" ", part], len(part)) for part in parts[1:]]
    if merge:
        nothing = pa.scalar("", TEXT)
        later = [
            pc.if_else(pc.equal(*pair), nothing, part)
            for pair, part in zip(pairwise(parts), later, strict=True)
        ]
    whole = _joined([f"({head} ", parts[0], *later, ")"], count)
    return pc.if_else(pc.equal(parts[0], parts[-1]), parts[0], whole) if merge else whole


def _run(pieces: Sequence[Piece]) -> list[Piece]:
    """The same pieces, with shared text that is adjacent made one."""
    run: list[Piece] = []
    for piece in pieces:
        if run and isinstance(piece, str) and isinstance(run[-1], str):
            run[-1] += piece
        else:
            run.append(piece)
    return run


def _joined(pieces: Sequence[Piece], count: int) -> pa.Array:
    run = [pa.scalar(piece, TEXT) if isinstance(piece, str) else piece for piece in _run(pieces)]
    if len(run) == 1:
        return pa.repeat(run[0], count) if isinstance(run[0], pa.Scalar) else run[0]
    return pc.binary_join_element_wise(*run, pa.scalar("", TEXT))
