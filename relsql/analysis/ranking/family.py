"""Families of candidate features as arrays, in blocks of a bounded size. Nothing here reads the label."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple, TypeVar

import numpy as np

from relsql.analysis.ranking.members import Member
from relsql.stats import workspace
from relsql.stats.mixed.controls import Control
from relsql.store.paths import Path

OUTSIDE = "(outside)"

_MAX_BLOCK_MEMBERS = 2048

Result = TypeVar("Result")


class Group(NamedTuple):
    """Some covariates: those of a feature in `given`, or one kind for the paths that start with a link."""

    name: str
    kind: Literal["given", "degree", "size"]

    def __str__(self) -> str:
        described = {"degree": "the number of {} links", "size": "the size of the hubs on {}"}
        return described.get(self.kind, "{}").format(self.name)


class Variant(NamedTuple):
    """The model less some groups of covariates, and less the terms of some sources."""

    covariates: tuple[Group, ...] = ()
    sources: frozenset[str] = frozenset()


@dataclass(frozen=True, eq=False)
class Family:
    """Every candidate from one attribute on one path. `path` is None for a column of unknown origin.

    `members` are adjusted for `controls`. `outside` marks a column that was built elsewhere, and so may be a
    count in disguise. A family that is made of earlier labels names the source that they come from in
    `record_of`. One whose dependence is not `modelled` never holds. `describe` puts a member's input in
    words, and `buildable` says that `features` knows it by name.
    """

    path: Path | None
    attribute: str
    members: Sequence[Member]
    controls: tuple[Control, ...] = ()
    outside: bool = False
    record_of: str | None = None
    modelled: bool = True
    buildable: bool = True
    describe: Callable[[str], str] = str
    variant: Variant | None = None

    @property
    def path_name(self) -> str:
        return OUTSIDE if self.path is None else str(self.path)


@dataclass(frozen=True, eq=False)
class Block:
    """Whole families, whose candidates stand side by side."""

    families: Sequence[Family]

    @cached_property
    def members(self) -> list[Member]:
        return [member for family in self.families for member in family.members]

    @cached_property
    def names(self) -> list[str]:
        return [member.name for member in self.members]

    @cached_property
    def spans(self) -> list[slice]:
        """Each family's columns."""
        stops = np.cumsum([len(family.members) for family in self.families]).tolist()
        return [slice(start, stop) for start, stop in zip([0, *stops], stops, strict=False)]

    def values(self, columns: Iterable[int]) -> np.ndarray:
        """Objects by these candidates, with NaN where a value is unknown."""
        return np.array([self.members[column].values() for column in columns]).T

    def in_groups(
        self, work: Callable[[list[int], np.ndarray], Result], n: int, columns: Sequence[int] | None = None
    ) -> list[Result]:
        """Do `work` on the positions and values of a few candidates at a time: of all, or of `columns`."""
        chosen = list(range(len(self.members)) if columns is None else columns)
        groups = [chosen[group] for group in workspace.groups(n, len(chosen))]
        return workspace.each(lambda group: work(group, self.values(group)), groups, n)


def in_blocks(families: Iterable[Family], n_models: int = 0) -> Iterator[Block]:
    """Gather families until they fill a block, which bounds memory whatever their number.

    Each of `n_models` will hold two more arrays as large as the controls.
    """
    gathered: list[Family] = []
    controls: set[Control] = set()
    width = size = 0
    for family in families:
        gathered.append(family)
        width += len(family.members)
        size += sum(member.held for member in family.members)
        size += (1 + 2 * n_models) * sum(each.columns.nbytes for each in set(family.controls) - controls)
        controls.update(family.controls)
        if width >= _MAX_BLOCK_MEMBERS or size >= workspace.block_bytes():
            yield Block(gathered)
            gathered, controls, width, size = [], set(), 0, 0
    if gathered:
        yield Block(gathered)


def known_control(unknown: np.ndarray) -> tuple[Control, ...]:
    """The control for which objects have a value, or none where all do."""
    return (Control(unknown[:, None], "being missing"),) if unknown.any() else ()
