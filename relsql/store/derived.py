"""Attributes and links that are computed from others, and computed again when those change."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from sqlglot import exp

from relsql.errors import DataError, UsageError
from relsql.sql.expressions import condition, parse
from relsql.sql.text import quote
from relsql.store import expressions
from relsql.store.catalog import Attributed, ObjectType, default_kind, find
from relsql.store.connection import Store
from relsql.store.declarations import Owner
from relsql.store.paths import Hop, Path
from relsql.store.records import check_name, described, rewrite
from relsql.store.stored import stored

# The one attribute of a derived link type whose path is timed.
LINK_TIME = "time"


def keys_meeting(
    store: Store, owner: ObjectType, rows: str, definitions: Mapping[str, str], where: str
) -> str:
    """SQL for the keys of those unwritten `rows` that meet a condition, which may read derived attributes."""
    draft = described(store, replace(owner, query=rows))
    draft, _ = derive(store, draft, definitions)
    return f"SELECT __key FROM {draft.table} WHERE {condition(expressions.on_type(store, where, draft))}"


def dependents(owner: Attributed, names: Iterable[str]) -> list[str]:
    """The derived attributes that read any of `names`, directly or not."""
    reached = {name.lower() for name in names}
    found: list[str] = []
    while more := [
        attribute.name
        for attribute in owner.attributes.values()
        if attribute.name not in found and reached & {name.lower() for name in attribute.derived_from}
    ]:
        found += more
        reached |= {name.lower() for name in more}
    return found


def derive(
    store: Store, owner: Owner, definitions: Mapping[str, str], changed: Iterable[str] = ()
) -> tuple[Owner, list[str]]:
    """Compute `definitions`, and again whatever reads them or a `changed` attribute. Name all of these."""
    pending = {_checked(owner, name, text): text for name, text in definitions.items()}
    stale = (owner.attributes[name] for name in dependents(owner, [*pending, *changed]))
    pending = {attribute.name: attribute.expression for attribute in stale if attribute.expression} | pending
    computed = list(pending)
    while pending:
        waiting = {name.lower() for name in pending}
        ready = {name: text for name, text in pending.items() if not waiting & _reads(owner, text)}
        if not ready:
            raise UsageError(
                f"The definition of {owner.name}.{next(iter(pending))} leads back to itself. "
                "Give the new attribute another name."
            )
        owner = _compute(store, owner, ready)
        pending = {name: text for name, text in pending.items() if name not in ready}
    return owner, computed


def _checked(owner: Attributed, name: str, text: str) -> str:
    check_name("an attribute", name)
    if not isinstance(text, str):
        raise UsageError(f"The definition of {name} must be a SQL expression as text, not {text!r}.")
    old = find(name, owner.attributes)
    if old and not old.expression:
        raise UsageError(
            f"{owner.name}.{old.name} holds loaded data, which deriving it would overwrite. "
            "Give the new attribute another name."
        )
    return old.name if old else name


def names_in(text: str) -> set[str]:
    """The names that an expression reads, in lower case."""
    return {column.name.lower() for column in parse(text).find_all(exp.Column)}


def _reads(owner: Attributed, text: str) -> set[str]:
    return {text.lower()} if text in owner.attributes else names_in(text)


def _compute(store: Store, owner: Owner, definitions: Mapping[str, str]) -> Owner:
    checked = {name: expressions.on_type(store, text, owner) for name, text in definitions.items()}
    terms = {name: f"{stored(e.sql, e.sql_type)} AS {quote(name)}" for name, e in checked.items()}
    again = ", ".join(term for name, term in terms.items() if name in owner.attributes)
    new = [term for name, term in terms.items() if name not in owner.attributes]
    columns = ", ".join([f"* REPLACE ({again})" if again else "*", *new])
    sql = f"SELECT {columns} FROM {owner.table}"
    try:
        owner = described(store, replace(owner, query=sql)) if owner.query else rewrite(store, owner, sql)
    except DataError as error:
        raise DataError(f"Cannot derive {', '.join(definitions)}: {str(error).splitlines()[0]}") from error
    attributes = dict(owner.attributes)
    for name, expression in checked.items():
        reads = tuple(read for read in expression.reads if read in attributes)
        attributes[name] = replace(attributes[name], expression=expression.text, derived_from=reads)
    return replace(owner, attributes=attributes)


def timed_parts(path: Path) -> list[Attributed]:
    """The link types on a path, and the object types between them, that have a time."""
    parts: list[Attributed] = [*(hop.link for hop in path.hops), *(hop.end for hop in path.hops[:-1])]
    return [part for part in parts if part.time]


def link_rows(path: Path, xs: str | None = None, *, to_end: bool = False) -> str:
    """SQL for `(x_id, y_id)` of a path's distinct ends, with a time if anything on the way has one.

    A walk exists from the latest time on it, which with `to_end` takes in its end's, and a pair from its
    earliest walk. A walk through something whose time is unknown gives the pair no time. `xs` is a query
    whose `id` column limits x.
    """
    timed = timed_parts(path)
    if not timed and not (to_end and path.end.time):
        return path.ends(xs)
    if len({default_kind(part.attribute(part.time or "").sql_type) for part in timed}) > 1:
        names = ", ".join(dict.fromkeys(f"{part.name}.{part.time}" for part in timed))
        raise UsageError(f"The path {path} mixes dates and numbers as times ({names}). Use one kind.")
    sql = ""
    times: list[str] = []
    for position, hop in enumerate(path.hops):
        edges, own = _timed_edges(hop, passes_through=to_end or position < len(path.hops) - 1)
        times = [f"reached.{LINK_TIME}", *own] if times else own
        unknown = " OR ".join(f"{time} IS NULL" for time in times)
        earliest = f", min(if({unknown}, NULL, greatest({', '.join(times)}))) AS {LINK_TIME}" if times else ""
        start, join = ("reached", f" JOIN ({sql}) AS reached ON edges.x_id = reached.y_id")
        if not sql:
            start, join = "edges", f" SEMI JOIN ({xs}) AS xs ON xs.id = edges.x_id" if xs else ""
        sql = f"SELECT {start}.x_id, edges.y_id{earliest} FROM {edges}{join} GROUP BY 1, 2"
    return f"FROM ({sql}) WHERE x_id <> y_id"


def _timed_edges(hop: Hop, *, passes_through: bool) -> tuple[str, list[str]]:
    """The hop's links as the relation `edges`, and the times that a walk meets by taking one."""
    link_time = [f"{quote(hop.link.time)} AS link_time"] if hop.link.time else []
    relation, times = f"({hop.edges(*link_time)}) AS edges", ["edges.link_time"] if link_time else []
    if passes_through and hop.end.time:
        relation += f" JOIN {hop.end.table} AS passed ON passed.__id = edges.y_id"
        times.append(f"passed.{quote(hop.end.time)}")
    return relation, times
