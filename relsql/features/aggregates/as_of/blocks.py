"""A range of ranks as a few aligned blocks: single ranks, runs of 8, runs of 64 and so on."""

from dataclasses import dataclass

from relsql.sql.query import Query, select

FAN = 8
_MOST_LEVELS = 8


@dataclass(frozen=True)
class Blocks:
    """Block `i` of a `size` holds the ranks from `i * size`, and lies in one `parent` of the next size.

    `n_ranks` is about the most ranks that a hub has. More would be slower, but right.
    """

    query: Query
    n_ranks: int

    @property
    def sizes(self) -> list[int]:
        return [FAN**level for level in range(_MOST_LEVELS) if level == 0 or 2 * FAN**level < self.n_ranks]

    def each_size(self, source: str) -> str:
        """A FROM clause that repeats each row of `source` with every `size`."""
        return f"{source} CROSS JOIN (VALUES {', '.join(f'({size})' for size in self.sizes)}) AS sizes(size)"

    def parent(self, i: str) -> str:
        return f"CASE WHEN size < {self.sizes[-1]} THEN {i} // {FAN} ELSE 0 END"

    def covering(self, ranges: str, kept: list[str]) -> str:
        """The ranks from `a` up to `b`, as the blocks of each `size` from `a` up to `b` within a `parent`.

        Blocks that fill their parent are left to it, so only the two ends of a range have any.
        """
        scaled = [*kept, "size", "(a + size - 1) // size AS a", "b // size AS b"]
        whole = self.query.select(
            "whole", scaled, self.each_size(ranges), "WHERE (a + size - 1) // size < b // size"
        )
        columns, top = [*kept, "size", "a", "b"], self.sizes[-1]
        left = select(
            [*columns, f"{self.parent('a')} AS parent"], whole, f"WHERE size = {top} OR a % {FAN} > 0"
        )
        apart = f"size < {top} AND b % {FAN} > 0 AND (a % {FAN} = 0 OR a // {FAN} < b // {FAN})"
        right = select([*columns, self.parent("b")], whole, f"WHERE {apart}")
        return self.query.add("pieces", f"{left}\nUNION ALL\n{right}")

    def joining(self, blocks: str) -> str:
        """The clauses that join the result of `covering` to its blocks, which have a `size` and an `i`."""
        placed = self.query.select("blocks", ["*", f"{self.parent('i')} AS parent"], blocks)
        return f"JOIN {placed} USING (x_id, size, parent)\nWHERE i >= a AND i < b"
