"""Conventions that the public functions' arguments share."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, TypeAlias

from relsql.errors import UsageError

if TYPE_CHECKING:
    import numpy as np

# A seed, by default a fixed one so that a rerun repeats, or a generator.
Rng: TypeAlias = "int | np.random.Generator | None"
Names: TypeAlias = str | Iterable[str] | None


def listed(names: Names, argument: str | None = None) -> list[str]:
    """A list from an argument that takes several names, one name or none.

    Given the `argument`'s own name, anything but text is refused under it.
    """
    found = (
        []
        if names is None
        else [names]
        if isinstance(names, str) or not isinstance(names, Iterable)
        else list(names)
    )
    for each in found if argument else ():
        if not isinstance(each, str):
            raise UsageError(f"`{argument}` takes names, written as text, not {each!r}.")
    return found
