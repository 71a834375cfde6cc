"""Fill in the formulas for linkage and correlation. The views and the Python API both build on these."""

from collections.abc import Sequence
from dataclasses import dataclass

from relsql.sql.text import formula, literal
from relsql.store import values
from relsql.store.connection import Store
from relsql.store.paths import MAX_WALKS, Path
from relsql.store.values import Variable

# A hub with at most this many members has its pairs listed, which is then faster than counting by groups.
SMALL_HUB = 32
# What one subset of a group's hubs costs in overlaps.sql, where a meeting of two groups costs 1.
SUBSET_COST = 3
_NO_OVERLAPS = "SELECT 0 AS a, 0 AS b, 0 AS weight WHERE FALSE"


@dataclass(frozen=True)
class Side:
    """One end of the pairs: its `(x_id, y_id)` walks to the hubs, and what is measured on its `relation`.

    `path` is the one that it walks, where that is known. Some paths allow simpler SQL.
    """

    walks: str
    relation: str
    variables: Sequence[Variable]
    path: Path | None = None

    @property
    def ends(self) -> str:
        return f"SELECT x_id AS id, y_id AS hub_id FROM ({self.walks}) AS walks"

    @property
    def one_hub(self) -> bool:
        return self.path is not None and all(hop.to_one for hop in self.path.hops)

    def sets(self, side: int) -> str:
        return formula("set_sums", side=side, known_values=values.as_terms(self.relation, self.variables))


def linkage(ends: str, xs: str, *, one_hub: bool = False) -> str:
    linked = formula("hub_linkage" if one_hub else "linked_objects", ends=ends)
    return formula("linkage", linked_objects=linked, xs=xs)


def pair_blocks(left: Side, right: Side, result: str, *, symmetric: bool) -> str:
    if left.path and right.path and not right.path.hops:
        return formula("link_blocks", ends=left.path.ends(), result=result)
    overlaps = formula("overlaps", subset_cost=SUBSET_COST, most=MAX_WALKS)
    return formula(
        "pair_blocks",
        left_ends=left.ends,
        right_ends=right.ends,
        small_hub=SMALL_HUB,
        symmetric=symmetric,
        overlaps=_NO_OVERLAPS if left.one_hub or right.one_hub else overlaps,
        result=result,
    )


def pair_sums(left: Side, right: Side, *, same_attribute: bool) -> str:
    if left.path and right.path and not right.path.hops and len(left.variables) == len(right.variables) == 1:
        return formula(
            "link_sums",
            ends=left.path.ends(),
            left_values=values.of_one(left.relation, left.variables[0]),
            right_values=values.of_one(right.relation, right.variables[0]),
            x_attribute=literal(left.variables[0].name),
            y_attribute=literal(right.variables[0].name),
        )
    symmetric = same_attribute and left == right
    sums = formula(
        "pair_sums",
        left_sets=left.sets(1),
        right_sets="SELECT * FROM left_sets" if symmetric else right.sets(2),
        same_attribute=same_attribute,
    )
    return formula(
        "mirrored_cells", cells=pair_blocks(left, right, sums, symmetric=symmetric), symmetric=symmetric
    )


def association(left: Side, right: Side, *, same_attribute: bool) -> str:
    return formula(
        "default_measure",
        association=formula("association", cells=pair_sums(left, right, same_attribute=same_attribute)),
        x_names=values.names(left.variables),
        y_names=values.names(right.variables),
        same_attribute=same_attribute,
    )


def halves(path: Path, at: int = 1) -> tuple[Path, Path]:
    """The paths from both ends to the hubs that stand `at` hops from the start."""
    return Path(path.start, path.hops[:at]), Path(path.end, path.reversed().hops[: len(path.hops) - at])


def cheapest_halves(store: Store, path: Path) -> tuple[Path, Path]:
    """Cut a path where the fewest walks must be listed. Pairs through the hubs at the cut never are."""
    if len(path.hops) <= 2:
        return halves(path)
    from_the_middle = sorted(range(1, len(path.hops)), key=lambda at: abs(2 * at - len(path.hops)))
    cuts = [halves(path, at) for at in from_the_middle]
    return min(cuts, key=lambda cut: sum(half.count_walks(store) for half in cut))
