"""The first step: a feature's text to a parse tree, which knows nothing of any database."""

from functools import cache, lru_cache

from lark import Lark, Token, Tree

from relsql.errors import unknown_name
from relsql.features import syntax
from relsql.features.aggregates.functions import AGGREGATES, ROW_FUNCTIONS

# No word is reserved: a function is told from a name by its bracket, and a window by its number.
_GRAMMAR = rf"""
?value: term | term COMPARISON literal -> compare
?term: name -> read
     | FUNCTION "(" value ")" -> apply
     | AGGREGATE "(" route [operand] ")" -> aggregate
     | "(" value ")"
route: step ("|" name "|" step)*
step: name [":" name] ("[" _condition (("," | "and"i) _condition)* "]")*
_condition: value | on_link | WINDOW
?operand: "." value | on_link
on_link: "@" value
?name: NAME | QUOTED_NAME
?literal: NUMBER | QUOTED_TEXT | TRUE | FALSE

WINDOW.3: /last\s+\d+(\.\d+)?(e[+-]?\d+)?(\s*(?!and\b)[a-z]+)?/i
FUNCTION.2: /({"|".join(ROW_FUNCTIONS)})(?=\s*\()/i
AGGREGATE.1: /[^\W\d]\w*(?=\s*\()/
NAME: /[^\W\d]\w*/
QUOTED_NAME: /"([^"]|"")+"/
QUOTED_TEXT: /'([^']|'')*'/
NUMBER: /[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?/i
TRUE: "true"i
FALSE: "false"i
COMPARISON: /<=|>=|!=|<>|==?|<|>/
%ignore /\s+/
"""


# A transformer parses the same names for every batch of keys.
@lru_cache(maxsize=1024)
def parse(text: str) -> Tree:
    try:
        return syntax.parse(_parser(), text)
    except _UnknownFunction as error:
        [name] = error.args
        problem = unknown_name("function", str(name), [*AGGREGATES, *ROW_FUNCTIONS])
        raise syntax.at_token(text, name, problem) from None


class _UnknownFunction(Exception):
    pass


def _known(name: Token) -> Token:
    """Checked at once, as what follows a mistyped `missing(` would be a puzzling syntax error."""
    if name.lower() not in AGGREGATES:
        raise _UnknownFunction(name)
    return name


@cache
def _parser() -> Lark:
    return Lark(
        _GRAMMAR,
        start="value",
        parser="lalr",
        propagate_positions=True,
        lexer_callbacks={"AGGREGATE": _known},
    )
