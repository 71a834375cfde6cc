"""What a node compiles to, and how the rows of several nodes are joined."""

from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Rows:
    """A step with distinct `([e,] id, c0, c1, ...)` and, unless features are binary, their value `w`."""

    step: str
    width: int = 0
    varies: bool = False

    def codes(self, alias: str) -> list[str]:
        return [f"{alias}.c{i}" for i in range(self.width)]


def joined(parts: Iterable[tuple[Rows, str]], e: str | None = None) -> tuple[str, list[str], list[str]]:
    """Joins of each part on its key, with the codes and the values that they bring."""
    joins, codes, weights = "", [], []
    for i, (rows, key) in enumerate(parts):
        joins += f" JOIN {rows.step} AS p{i} ON p{i}.id = {key}" + f" AND p{i}.e = {e}" * rows.varies
        codes += rows.codes(f"p{i}")
        weights.append(f"p{i}.w")
    return joins, codes, weights


def numbered(codes: Iterable[str]) -> list[str]:
    return [f"{code} AS c{i}" for i, code in enumerate(codes)]
