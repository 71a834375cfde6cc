"""Conventions that the public functions' arguments share."""

from collections.abc import Callable, Iterable
from functools import wraps
from inspect import signature
from typing import TYPE_CHECKING, ParamSpec, TypeAlias, TypeVar

from relsql.errors import UsageError, one_of

if TYPE_CHECKING:
    import numpy as np

# A seed, by default a fixed one so that a rerun repeats, or a generator.
Rng: TypeAlias = "int | np.random.Generator | None"
Names: TypeAlias = str | Iterable[str] | None
Arguments = ParamSpec("Arguments")
Returned = TypeVar("Returned")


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


def names_unknown_options(method: Callable[Arguments, Returned]) -> Callable[Arguments, Returned]:
    """Make a misspelt keyword a `UsageError` that offers the nearest right one, as it is in a mapping."""
    known = list(signature(method).parameters)

    @wraps(method)
    def checked(*arguments: Arguments.args, **options: Arguments.kwargs) -> Returned:
        for option in options:
            one_of("option", option, known[1:])
        return method(*arguments, **options)

    return checked
