"""`load --where`: keep some objects of one type, and of the other types only what those reach."""

from dataclasses import replace

from relsql.errors import UsageError
from relsql.load.mapping import CheckedMapping, Entry
from relsql.sql.expressions import qualifiers
from relsql.store.catalog import require
from relsql.store.records import NewRows


def subject(plan: CheckedMapping, where: str) -> str:
    """The type that a condition is on: the one that it names, or else the mapping's first."""
    types = {name: name for name in plan.section("objects")}
    if not types:
        raise UsageError("`where` keeps some objects, but this mapping has links or attributes alone.")
    return require("type", next(iter(qualifiers(where) or types)), types)


def distances(plan: CheckedMapping, start: str) -> dict[str, int]:
    """How many links lie between `start` and each type that it reaches. Names are in lower case."""
    pairs = [{end.type.lower() for end in entry.ends.values()} for entry in plan.entries]
    found = {start.lower(): 0}
    while reached := {name for pair in pairs if pair & found.keys() for name in pair} - found.keys():
        found |= dict.fromkeys(sorted(reached), max(found.values()) + 1)
    return found


def nearer_ends(entry: Entry, distance: dict[str, int]) -> dict[str, str]:
    """The types at those ends of a link that are nearest the subject. They decide whether it is kept."""
    ends = {alias: end.type.lower() for alias, end in entry.ends.items() if end.type.lower() in distance}
    least = min((distance[name] for name in ends.values()), default=0)
    return {alias: name for alias, name in ends.items() if distance[name] == least}


def only(rows: NewRows, alias: str, keys: str) -> NewRows:
    """The rows whose key or end `alias` is in the query `keys`."""
    return replace(rows, sql=f"FROM ({rows.sql}) WHERE {alias} IN ({keys})")
