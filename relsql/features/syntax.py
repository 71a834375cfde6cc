"""What the feature languages share: errors that point at a token, and how names and text are quoted."""

import re
from collections.abc import Collection

from lark import Lark, Token, Tree, UnexpectedCharacters, UnexpectedInput, UnexpectedToken

from relsql.errors import UsageError
from relsql.sql.text import quote

MAX_LENGTH = 100_000

_BARE = re.compile(r"[^\W\d]\w*")
# How much of a long text is shown on each side of the token.
_MARGIN = 60


def point_at(text: str, start: int, end: int, message: str) -> UsageError:
    """The error `message`, above the text with `text[start:end]` underlined.

    >>> print(point_at("mean(cast.agee)", 10, 14, "Unknown attribute."))
    Unknown attribute.
      mean(cast.agee)
                ^^^^
    """
    end = min(end, start + _MARGIN)
    before = ("..." if start > _MARGIN else "") + text[max(0, start - _MARGIN) : start]
    after = text[start : end + _MARGIN] + ("..." if len(text) > end + _MARGIN else "")
    shown = re.sub(r"\s", " ", before + after)
    return UsageError(f"{message}\n  {shown}\n  {' ' * len(before)}{'^' * max(1, end - start)}")


def at_token(text: str, token: Token, problem: str | Exception) -> UsageError:
    """The error for a token that parses but is wrong, such as an unknown name."""
    return point_at(text, token.start_pos or 0, token.end_pos or 0, str(problem))


def parse(parser: Lark, text: str, what: str = "feature") -> Tree:
    """The tree of `text`, from an LALR parser. An error points at its token and says what may follow."""
    if len(text) > MAX_LENGTH:
        raise UsageError(f"A {what} can have at most {MAX_LENGTH:,} characters, not {len(text):,}.")
    try:
        return parser.parse(text)
    except UnexpectedInput as error:
        raise _syntax_error(parser, text, what, error) from None


def spell(name: str, reserved: Collection[str] = ()) -> str:
    """A name as it is written: bare if it is a word and not `reserved` (lower case), else quoted."""
    return name if _BARE.fullmatch(name) and name.lower() not in reserved else quote(name)


def unquote(token: str) -> str:
    """The name or text that a token stands for. Inside 'single' or "double" quotes, a quote is doubled."""
    mark = token[:1]
    return token[1:-1].replace(mark * 2, mark) if mark in ("'", '"') else str(token)


def _syntax_error(parser: Lark, text: str, what: str, error: UnexpectedInput) -> UsageError:
    start, end, found = len(text.rstrip()), 0, "it ends too soon"
    if isinstance(error, UnexpectedCharacters):
        start = error.pos_in_stream or 0
        if error.char in "'\"":
            return point_at(text, start, end, f"Cannot read this {what}: a quote is empty or never closed.")
        found = f"{error.char!r} is unexpected"
    elif isinstance(error, UnexpectedToken) and error.token.type != "$END":
        start, end = error.token.start_pos or 0, error.token.end_pos or 0
        found = f"{str(error.token)[:_MARGIN]!r} is unexpected"
    # Once the text is complete, lark offers nothing.
    terminals = getattr(error, "accepts", None) or getattr(error, "allowed", None) or ["$END"]
    expected = " or ".join(sorted({_described(parser, name) for name in terminals}))
    return point_at(text, start, end, f"Cannot read this {what}: {found}. Expected {expected}.")


def _described(parser: Lark, terminal: str) -> str:
    """A fixed terminal as it is typed, and any other by its name: QUOTED_NAME is "a quoted name"."""
    if terminal == "$END":
        return "the end"
    pattern = parser.get_terminal(terminal).pattern
    if pattern.type == "str":
        return repr(pattern.value)
    words = terminal.strip("_").replace("_", " ").lower()
    return f"{'an' if words[0] in 'aeiou' else 'a'} {words}"
