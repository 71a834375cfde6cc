"""What a mapping's computed column takes over from the columns that it reads."""

from dataclasses import replace

from sqlglot import exp

from relsql.load.mapping import CheckedMapping, Entry
from relsql.sql.expressions import parse
from relsql.store.catalog import find
from relsql.store.declarations import UNSTORED, Declared


def inherited(
    plan: CheckedMapping, entry: Entry, declared: Declared, name: str, reads: list[str], attributes: list[str]
) -> Declared:
    """A computed column is known no sooner than what it reads, and all of that gives it away."""
    sources = [
        read if read in attributes else f"{UNSTORED}{read}{_share(plan, entry)}"
        for read in reads
        if read in attributes or read not in entry.compute
    ]
    if sources:
        declared |= Declared(derived_from={name: sources})
    for read in reads:
        if read.lower() in map(str.lower, declared.outcomes):
            declared = replace(declared, outcomes=(*declared.outcomes, name))
        if moment := find(read, declared.known_at):
            declared = replace(declared, known_at={name: moment, **declared.known_at})
    return declared


def _share(plan: CheckedMapping, entry: Entry) -> str:
    """Which rows an entry takes from a table of assorted facts, whose one column holds unrelated values.

    Such a table is one that all of a type's entries divide by `where = "column = constant"`.
    """
    peers = [other for other in plan.sharing(entry) if other.name.lower() == entry.name.lower()]
    tests = {_equality(other.where) for other in peers}
    if None in tests or len(tests) < 2 or len({test[0] for test in tests if test}) > 1:
        return ""
    return " where {} = {}".format(*_equality(entry.where) or ())


def _equality(where: str | None) -> tuple[str, str] | None:
    test = parse(where) if where else None
    if isinstance(test, exp.EQ) and isinstance(test.left, exp.Column) and isinstance(test.right, exp.Literal):
        return test.left.name.lower(), test.right.name
    return None
