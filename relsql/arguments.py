"""Conventions that the public functions' arguments share."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, TypeAlias

if TYPE_CHECKING:
    import numpy as np

# A seed, by default a fixed one so that a rerun repeats, or a generator.
Rng: TypeAlias = "int | np.random.Generator | None"
Names: TypeAlias = str | Iterable[str] | None


def listed(names: Names) -> list[str]:
    """A list from an argument that takes several names, one name or none."""
    return [names] if isinstance(names, str) else [] if names is None else list(names)
