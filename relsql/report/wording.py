"""English for counts and lists of users' names."""

from collections.abc import Sequence

from relsql.english import plural


def counted(count: float, noun: str) -> str:
    """`1 movie`, `1,648 movies`."""
    return f"{count:,.0f} {noun if round(count) == 1 else plural(noun)}"


def with_article(noun: str) -> str:
    return f"{'an' if noun[:1].lower() in 'aeio' else 'a'} {noun}"


def joined(names: Sequence[str]) -> str:
    """`a, b and c`."""
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
