"""What a node compiles to, and how the rows of several nodes are joined."""

from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Matches:
    """A step with distinct `([e,] id, c0, c1, ...)` and, unless features are binary, their value `w`."""

    step: str
    width: int = 0
    varies: bool = False

    def join(self, alias: str, id: str, e: str | None) -> str:
        """What follows JOIN, to find the matches of an object as an example sees them."""
        return f"{self.step} AS {alias} ON {alias}.id = {id}" + (
            f" AND {alias}.e = {e}" if self.varies else ""
        )

    def codes(self, alias: str) -> list[str]:
        return [f"{alias}.c{i}" for i in range(self.width)]


def joined(parts: Iterable[tuple[Matches, str]], e: str | None = None) -> tuple[str, list[str], list[str]]:
    """Joins of each part on its key, with the codes and the values that they bring."""
    joins, codes, weights = "", [], []
    for i, (rows, key) in enumerate(parts):
        joins += f" JOIN {rows.join(f'p{i}', key, e)}"
        codes += rows.codes(f"p{i}")
        weights.append(f"p{i}.w")
    return joins, codes, weights


def numbered(codes: Iterable[str]) -> list[str]:
    return [f"{code} AS c{i}" for i, code in enumerate(codes)]
