"""Read the text of an FDL description (Definition 5.1)."""

import re
from functools import cache
from typing import Any

from lark import Lark, Token, Tree

from relsql.errors import UsageError, one_of
from relsql.features import syntax
from relsql.features.languages.tree import (
    MAX_DEPTH,
    SPACES,
    Anything,
    Node,
    Role,
    Sensor,
    conjunction,
    too_deep,
)

DIRECTIONS = ("in", "out", "both")

# A value's bracket touches its sensor and holds one token, which tells `a(b)` from `a (r b)`.
_VALUE = rf"""\(\s*('([^']|'')*'|"([^"]|"")*"|[^{SPACES}()'"][^{SPACES}()]*)\s*\)"""
_TOUCHING = r'(?<=[\w"-])'
_GRAMMAR = rf"""
?start: description
?description: "*"                                         -> anything
    | [AT] NAME [VALUE]                                   -> sensor
    | "(" NAME [":" NAME] description ")"                 -> role
    | "(" AND description (","? description)* ")"         -> conjunction

AT: "@"
AND: "AND"i
NAME: /[^\W\d][\w-]*|"([^"]|"")+"/
VALUE.2: /{_TOUCHING}{_VALUE}/
%ignore /\s+/
"""


def parse(text: str) -> Node:
    """The tree of a description. `str` gives its canonical text, which parses back.

    >>> print(parse("(and (father name('De Niro')), age)"))
    (AND (father name('De Niro')) age)
    """
    if not isinstance(text, str):
        raise UsageError(f"A description is text, such as '(father key)', not {text!r}.")
    try:
        tree = syntax.parse(_parser(), text, "description")
    except UsageError as error:
        if len(text) > syntax.MAX_LENGTH or not re.search(rf"{_TOUCHING}(?!{_VALUE})\(", text):
            raise
        hint = " A value is one word, or text in quotes: name('De Niro').\n"
        raise UsageError(str(error).replace("\n", hint, 1)) from None
    _check_depth(text, tree)
    return _node(text, tree)


def parse_role(text: str) -> tuple[str, str | None]:
    """The link name and direction in `next` or `next:in`. The name needs no quotes."""
    name, colon, direction = text.rpartition(":")
    return (name, direction) if colon and direction in DIRECTIONS else (text, None)


def role_text(role: Role) -> str:
    """What `parse_role` reads."""
    return f"{role.name}:{role.direction}" if role.direction else role.name


@cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, parser="lalr")


def _check_depth(text: str, tree: Tree) -> None:
    level, depth, deepest = [tree], 0, None
    while level := [each for each in level if each.data in ("role", "conjunction")]:
        depth += 1
        if depth == MAX_DEPTH + 1:
            deepest = level[0].children[0]
        level = [child for each in level for child in each.children if isinstance(child, Tree)]
    if isinstance(deepest, Token):
        raise syntax.at_token(text, deepest, too_deep(depth))


def _node(text: str, tree: Any) -> Node:
    match tree.data, tree.children:
        case "sensor", [on_link, name, value]:
            value = None if value is None else syntax.unquote(value[1:-1].strip())
            return Sensor(syntax.unquote(name), value, bool(on_link), at=(text, name.start_pos, name.end_pos))
        case "role", [name, direction, body]:
            try:
                way = direction and one_of("direction", str(direction), DIRECTIONS)
            except UsageError as error:
                raise syntax.at_token(text, direction, error) from None
            return Role(_node(text, body), syntax.unquote(name), way, at=(text, name.start_pos, name.end_pos))
        case "conjunction", [_, *parts]:
            return conjunction(_node(text, part) for part in parts)
    return Anything()
