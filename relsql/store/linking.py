"""Write links: look up the keys at their ends, and reject those that name no object."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from itertools import groupby

from relsql.errors import UsageError, unknown_name
from relsql.sql.text import literal, union_all
from relsql.store import appending, link_rows, records
from relsql.store.catalog import LinkType, ObjectType, find
from relsql.store.changes import Change
from relsql.store.records import NewRows
from relsql.store.writes import IfExists, finish, write_objects

logger = logging.getLogger("relsql")

_FOUND = "__source_id IS NOT NULL AND __target_id IS NOT NULL"


@dataclass(frozen=True)
class NewLinks:
    """New rows of one link type. With `distinct`, only a pair's first link is kept."""

    type: LinkType
    rows: NewRows
    distinct: bool = False

    @property
    def sql(self) -> str:
        """An empty end is no link."""
        return f"FROM ({self.rows.sql}) WHERE __source IS NOT NULL AND __target IS NOT NULL"


def write_links(change: Change, batch: Sequence[NewLinks]) -> None:
    """Write links, after any that their types have. All in the `batch` join the same two types.

    Link types that have the same columns share one lookup, since it reads every object at both ends.
    """
    store = change.store
    for links in batch:
        if old := find(links.type.name, change.link_types):
            appending.check_same_ends(old, links.type)
        source = _end_type(change, links.type.source_type, links.type, links.sql)
        target = _end_type(change, links.type.target_type, links.type, links.sql)
    for _, group in groupby(batch, lambda links: len(batch) > 1 and [*store.columns(links.sql).items()]):
        alike = dict(enumerate(group))
        rows = union_all([f"SELECT {part} AS __id, * FROM ({links.sql})" for part, links in alike.items()])
        with store.temporary(_resolved(rows, source, target)) as resolved:
            for part, links in alike.items():
                named = replace(links.type, source_type=source.name, target_type=target.name)
                own = f"(SELECT * EXCLUDE (__id) FROM {resolved} WHERE __id = {part})"
                _write(change, replace(links, type=named), own)


def retry_rejects(change: Change) -> None:
    """Write the links that earlier loads rejected, where the objects that they name have now come."""
    for link in list(change.link_types.values()):
        ends = {"__source": link.source_type, "__target": link.target_type}
        grown = any((ObjectType.family, name) in change.touched for name in ends.values())
        if not (grown and (rejected := link_rows.rejected_links(change, link))):
            continue
        owners = {end: change.object_types[name] for end, name in ends.items()}
        known = [
            f"{end} IN (SELECT __key FROM {owner.table})"
            for end, owner in owners.items()
            if not owner.implied
        ]
        loaded = "".join(f", {each.column}" for each in link.attributes.values() if not each.expression)
        with change.store.temporary(
            f"SELECT __id, row_number() OVER (ORDER BY __id DESC) - 1 AS __row, __source, __target{loaded} "
            f"FROM ({rejected}) WHERE {' AND '.join(known) or 'TRUE'}"
        ) as found:
            if count := change.store.value(f"SELECT count(*) FROM {found}"):
                link_rows.unlink(change, link, f"SELECT __id FROM {found}")
                write_links(change, [NewLinks(link, NewRows(f"SELECT * EXCLUDE (__id) FROM {found}"))])
                logger.info(f"{link.name}: linked {count:,} of the rows that were rejected before.")


def _resolved(links: str, source: ObjectType, target: ObjectType) -> str:
    """Links with the ids of their ends. Only a link with an unknown end still has its keys."""
    keys = ", ".join(
        f"CASE WHEN source.__id IS NULL OR target.__id IS NULL THEN link.{end} END AS {end}"
        for end in ("__source", "__target")
    )
    return (
        f"SELECT source.__id AS __source_id, target.__id AS __target_id, link.* REPLACE ({keys}) "
        f"FROM ({links}) AS link LEFT JOIN {source.table} AS source ON source.__key = link.__source "
        f"LEFT JOIN {target.table} AS target ON target.__key = link.__target"
    )


def _write(change: Change, links: NewLinks, resolved: str) -> None:
    store, new = change.store, links.type
    old, first = find(new.name, change.link_types), change.next_id("links")
    found = _firsts(f"FROM {resolved} WHERE {_FOUND}", "__source_id, __target_id", links.distinct)
    numbered = (
        f"SELECT {first} + __row AS __id, __source_id AS __source, __target_id AS __target, "
        f"* EXCLUDE (__row, __source, __target, __source_id, __target_id) FROM ({found})"
    )
    if old and links.distinct:
        numbered = f"FROM ({numbered}) ANTI JOIN {old.table} USING (__source, __target)"
    # Rejected rows have a say in the columns' types, since they may be linked later.
    owner = (
        appending.extended(store, old, numbered, f"FROM {resolved}")
        if old
        else records.rewrite(store, new, numbered)
    )
    unknown = f"FROM {resolved} WHERE NOT ({_FOUND})"
    if store.rows(f"SELECT 1 {unknown} LIMIT 1"):
        end = f"if(__source_id IS NULL, {literal(new.source_type)}, {literal(new.target_type)})"
        rejects = _firsts(unknown, "__source, __target", links.distinct)
        change.lost_links(owner)
        change.reject(owner, f"SELECT 'unknown ' || {end} AS __reason, * FROM ({rejects})")
    finish(change, owner, links.rows.declared, first)


def _firsts(links: str, pair: str, distinct: bool) -> str:
    """The links or, with `distinct`, the first of each pair."""
    firsts = f"SELECT min(__row) AS __row FROM ({links}) GROUP BY {pair}"
    return f"FROM ({links}) SEMI JOIN ({firsts}) USING (__row)" if distinct else links


def _end_type(change: Change, name: str, link: LinkType, linked: str) -> ObjectType:
    """The type at one end. One that was never declared is made, or grown, from the links' keys."""
    owner = find(name, change.object_types)
    if owner and not owner.implied:
        return owner
    ends = {"__source": link.source_type, "__target": link.target_type}
    keys = " UNION ALL ".join(
        f"SELECT {end} AS __key FROM ({linked})" for end in ends if ends[end].lower() == name.lower()
    )
    unseen = f" ANTI JOIN {owner.table} USING (__key)" if owner else ""
    rows = NewRows(
        f"SELECT row_number() OVER (ORDER BY __key) - 1 AS __row, __key "
        f"FROM (SELECT DISTINCT __key FROM ({keys})){unseen}"
    )
    if owner is None:
        records.check_name("a type", name)
        _refuse_misspelling(change, name, keys)
    return write_objects(change, ObjectType(name=name, implied=True), rows, IfExists.APPEND)


def _refuse_misspelling(change: Change, name: str, keys: str) -> None:
    """An undeclared type whose name and keys are nearly those of a declared one is a slip of the pen."""
    declared = {
        owner.name.lower(): owner
        for owner in change.object_types.values()
        if owner.key_column and not owner.implied and abs(len(owner.name) - len(name)) < 2
    }
    for near in get_close_matches(name.lower(), declared, cutoff=0.75):
        shared = f"SELECT avg((__key IN (SELECT __key FROM {declared[near].table}))::INT) FROM ({keys})"
        if (change.store.value(shared) or 0) > 0.5:
            raise UsageError(
                f"{unknown_name('type', name, [declared[near].name])} "
                "If it is another type, declare its objects."
            )
