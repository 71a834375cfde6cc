"""Families of candidate features as arrays, in blocks of a bounded size. Nothing here reads the label."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from relsql.analysis.ranking.members import Member
from relsql.stats.mixed.model import Control
from relsql.store.paths import Path

OUTSIDE = "(outside)"

_BLOCK_CELLS = 2**23
_MAX_BLOCK_MEMBERS = 2048


@dataclass(frozen=True, eq=False)
class Family:
    """Every candidate from one attribute on one path. `path` is None for a column of unknown origin.

    `members` are adjusted for `controls`. `missing`, which says that the attribute is unknown, is not.
    `outside` marks a column that was built elsewhere, and so may be a count in disguise.
    """

    path: Path | None
    attribute: str
    members: Sequence[Member]
    controls: tuple[Control, ...] = ()
    missing: Member | None = None
    outside: bool = False

    @property
    def path_name(self) -> str:
        return OUTSIDE if self.path is None else str(self.path)

    @property
    def candidates(self) -> list[Member]:
        return [*self.members, *([self.missing] if self.missing else [])]


@dataclass(frozen=True, eq=False)
class Block:
    """Whole families, whose candidates stand side by side."""

    families: Sequence[Family]

    @cached_property
    def names(self) -> list[str]:
        return [name for family in self.families for name, _ in family.candidates]

    @cached_property
    def spans(self) -> list[slice]:
        """Each family's columns."""
        stops = np.cumsum([len(family.candidates) for family in self.families]).tolist()
        return [slice(start, stop) for start, stop in zip([0, *stops], stops, strict=False)]

    def values(self) -> np.ndarray:
        """Objects by candidates, with NaN where a value is unknown."""
        return np.array([values for family in self.families for _, values in family.candidates]).T


def in_blocks(families: Iterable[Family]) -> Iterator[Block]:
    """Gather families until they fill a block, which bounds memory whatever their number."""
    gathered: list[Family] = []
    width = 0
    for family in families:
        gathered.append(family)
        width += len(family.candidates)
        if width >= min(_MAX_BLOCK_MEMBERS, _BLOCK_CELLS / len(family.members[0][1])):
            yield Block(gathered)
            gathered, width = [], 0
    if gathered:
        yield Block(gathered)


def known_control(unknown: np.ndarray) -> tuple[Control, ...]:
    """The control for which objects have a value, or none where all do."""
    return (Control(unknown[:, None]),) if unknown.any() else ()
