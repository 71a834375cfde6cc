"""The errors that relsql raises for a user's mistake. Anything else that escapes is a bug."""

from collections.abc import Iterable
from difflib import get_close_matches

_NAMES_SHOWN = 12


class RelsqlError(Exception):
    """The base of every relsql error. `exit_status` is what the command line exits with."""

    exit_status = 1


class DataError(RelsqlError):
    """The data cannot be loaded or cannot answer the question: a repeated key, a constant label."""


class StorageError(RelsqlError):
    """A database file cannot be opened or written: it is missing, locked, foreign or too new."""


class OutOfMemory(StorageError):
    """A query needs more than `memory_limit`."""


class UsageError(RelsqlError):
    """The call is wrong: an unknown name, bad syntax, or a request past a stated limit."""

    exit_status = 2


def unknown_name(what: str, name: str, known: Iterable[str], place: str = "") -> UsageError:
    """The error for a wrong name, which offers the nearest right one.

    >>> print(unknown_name("attribute", "recipts", ["genre", "receipts"], "of movie"))
    Unknown attribute 'recipts' of movie. Did you mean 'receipts'?
    """
    by_folded = {candidate.casefold(): candidate for candidate in known}
    names = sorted(by_folded.values())
    if nearest := get_close_matches(name.casefold(), by_folded, n=1, cutoff=0.5):
        hint = f"Did you mean {by_folded[nearest[0]]!r}?"
    elif names:
        more = f" and {len(names) - _NAMES_SHOWN:,} more" if len(names) > _NAMES_SHOWN else ""
        hint = f"Choose from {', '.join(map(repr, names[:_NAMES_SHOWN]))}{more}."
    else:
        hint = "There are none."
    return UsageError(f"Unknown {what} {name!r}{' ' + place if place else ''}. {hint}")


def one_of(what: str, name: str, choices: Iterable[str]) -> str:
    """Return `name` if it is among `choices`, and otherwise raise the error that offers the nearest."""
    choices = list(choices)
    if name not in choices:
        raise unknown_name(what, str(name), choices)
    return name


def at_least(what: str, number: float, least: float) -> None:
    """Refuse a numeric argument that is too small."""
    if not number >= least:
        raise UsageError(f"{what} must be at least {least}, not {number}.")
