"""English for counts and lists of users' names."""

import re
import shlex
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


def shell_word(text: str) -> str:
    """Quoted for a shell. Where that is safe, in double quotes, so that SQL's own quotes stay legible."""
    quoted = shlex.quote(text)
    return quoted if quoted == text or re.search(r'["$`\\!]', text) else f'"{text}"'


def number(value: float, digits: int = 3) -> str:
    """So many significant digits, but all those of a large whole number."""
    return f"{value:,.0f}" if abs(value) >= 10 ** (digits - 1) else f"{value:.{digits}g}"
