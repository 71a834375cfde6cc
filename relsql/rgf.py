"""The language R and its relational generation functions, as objects that compose."""

from relsql.features.languages.calculus import RGF
from relsql.features.languages.sensors import (
    EVERY,
    SOME,
    anything,
    attributes,
    colloc,
    expression,
    function,
    link,
    other,
    sensor,
    together,
    union,
)
from relsql.features.languages.translation import from_fdl, to_fdl

__all__ = [
    "EVERY",
    "RGF",
    "SOME",
    "anything",
    "attributes",
    "colloc",
    "expression",
    "from_fdl",
    "function",
    "link",
    "other",
    "sensor",
    "to_fdl",
    "together",
    "union",
]
