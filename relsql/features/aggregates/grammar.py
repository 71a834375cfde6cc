"""The first step: a feature's text to a parse tree, which knows nothing of any database."""

import re
from collections.abc import Collection
from functools import cache, lru_cache

from lark import Lark, Tree

from relsql.errors import unknown_name
from relsql.features import syntax
from relsql.features.aggregates.functions import AGGREGATES, ROW_FUNCTIONS

KEYWORDS = ("and", "or", "not")

# A function is told from a name by its bracket, and a window by its number.
_GRAMMAR = rf"""
?value: all_of | all_of (_OR all_of)+ -> any_of
?all_of: test | test (_AND test)+ -> all_of
?test: comparison | _NOT test -> negation
?comparison: sum | sum COMPARISON sum -> compare
?sum: product | sum SIGN product -> arithmetic
?product: signed | product MULTIPLICATION signed -> arithmetic
?signed: term | SIGN signed -> signed
?term: name -> read
     | NUMBER -> number
     | QUOTED_TEXT -> text
     | WINDOW -> window
     | "@" term -> on_link
     | FUNCTION "(" value ")" -> apply
     | AGGREGATE "(" route [operand] ["," AMOUNT] ")" -> aggregate
     | "(" value ")"
route: step ("|" name "|" step)*
step: name [":" name] brackets*
brackets: "[" value ("," value)* "]"
?operand: "." value | "@" value -> on_link
?name: NAME | QUOTED_NAME

WINDOW.3: /(last|next)\s+\d+(\.\d+)?(e[+-]?\d+)?(\s*(?!(and|or)\b)[a-z]+)?/i
AMOUNT: /[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?(\s*[a-z]+)?/i
_AND.3: /and\b/i
_OR.3: /or\b/i
_NOT.3: /not\b(?=\s*[\w("@])/i
FUNCTION.2: /({"|".join(ROW_FUNCTIONS)})(?=\s*\()/i
AGGREGATE.1: /[^\W\d]\w*(?=\s*\()/
NAME: /[^\W\d]\w*/
QUOTED_NAME: /"([^"]|"")+"/
QUOTED_TEXT: /'([^']|'')*'/
NUMBER: /(\d+\.?\d*|\.\d+)(e[+-]?\d+)?/i
COMPARISON: /<=|>=|!=|<>|==?|<|>/
SIGN: /[+-]/
MULTIPLICATION: /[*\/]/
%ignore /\s+/
"""
_CALLS = re.compile(r"""'[^']*'|"[^"]*"|\b([^\W\d]\w*)\s*\(""")


def parse(text: str, registered: Collection[str] = ()) -> Tree:
    """`registered` names the aggregates that users have added."""
    # Functions are checked first, as what follows a mistyped `missing(` would be a puzzling syntax error.
    for call in _CALLS.finditer(text[: syntax.MAX_LENGTH]):
        name = (call[1] or "not").lower()
        if not any(name in known for known in (AGGREGATES, ROW_FUNCTIONS, KEYWORDS, registered)):
            problem = unknown_name("function", call[1], [*AGGREGATES, *registered, *ROW_FUNCTIONS])
            raise syntax.point_at(text, *call.span(1), str(problem))
    return _parsed(text)


# A transformer parses the same names for every batch of keys.
@lru_cache(maxsize=1024)
def _parsed(text: str) -> Tree:
    return syntax.parse(_parser(), text)


@cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, start="value", parser="lalr", propagate_positions=True)
