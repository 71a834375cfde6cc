"""The language R and its relational generation functions (RGFs), as objects that compose.

An RGF is evaluated on the objects in focus: at first the example's own or, with `within`, all its members.

Sensors
-------
sensor("word")
    ``word(v)`` for each value. Also ``key``, and ``@name`` on the link just followed.
link("father")
    The keys at the two ends of each link.
expression(sql), function(f, *attributes), attributes()
    Computed sensors, which are hidden wherever something that they read is. See each.
anything, other
    True of every object; true of a pair's second object.

Operators
---------
r + s, union(r, s)
    The features of both.
r & s
    Each conjunction of one of r's with one of s's. They may be about different objects in focus;
    ``together(r & s)`` keeps those that are about one.
r.given(...)
    Only these formulae or, of a sensor, these values.
~r
    ``(NOT F)`` for each formula F that is not active. r must be conditioned with `given`, or be a formula.
r | s
    ``(OR F G)`` where either is active. Both must be conditioned.
r.focus("head", tag("N"))
    r, once each link has moved the focus and each formula has narrowed it.
r.window("next", -2, 2)
    r at each offset, with the offset in the name.
r.near("next", 2)
    r on all objects within two steps forward or back, with no offset in the name.
colloc("next", r, s, t)
    Conjunctions along each chain of three objects that starts in focus or, with `near` or `window`, around
    it. ``.containing()`` gives the chains that contain the object in focus, and ``positions=True`` names its
    place.

Atoms of R
----------
word("dog"), word(SOME)
    Some object in focus has that value; has any value.
word("dog", of=EVERY), word("dog", of=2)
    Every object in focus has it; the one with the key 2 has.
link("next")(1, 2), link("next")(EVERY, SOME)
    That link exists; every object in focus has a next.
link("knows")(SOME, EVERY)
    One object is linked to every member of the instance or, with no `within`, to every object of the far
    type.
"""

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
