"""Write rows of objects, links and attributes into their wide tables, checking keys on the way."""

import logging
from dataclasses import replace
from difflib import get_close_matches
from enum import Enum

from relsql.errors import DataError, UsageError, unknown_name
from relsql.store import appending, derived, records
from relsql.store.catalog import Attributed, LinkType, ObjectType, find
from relsql.store.changes import Change
from relsql.store.connection import Store
from relsql.store.records import Declared, Owner, Rows, attribute_columns
from relsql.store.sql import literal, quote

logger = logging.getLogger("relsql")


class IfExists(Enum):
    REFUSE = "refuse"
    REPLACE = "replace"
    APPEND = "append"

    @classmethod
    def chosen(cls, replace: bool, append: bool) -> "IfExists":
        if replace and append:
            raise UsageError("Choose one of replace and append.")
        return cls.REPLACE if replace else cls.APPEND if append else cls.REFUSE


def refuse_existing(old: Attributed | None, if_exists: IfExists) -> None:
    if old and if_exists is IfExists.REFUSE:
        what = "link type" if isinstance(old, LinkType) else "type"
        raise DataError(
            f"The {what} {old.name} is already in the database. Give --replace to load it anew, or --append "
            "to add rows (in Python, replace=True or append=True)."
        )


def write_objects(change: Change, new: ObjectType, rows: Rows, if_exists: IfExists) -> ObjectType:
    """Write objects whose keys `check_keys` has passed. A replaced object keeps its id, and so its links."""
    store, old, first = change.store, find(new.name, change.object_types), change.next_id("objects")
    numbered = f"SELECT {first} + __row AS __id, __key, * EXCLUDE (__row, __key) FROM ({rows.sql})"
    if old is None:
        owner = records.rewrite(store, new, numbered)
    elif if_exists is IfExists.APPEND:
        appending.check_new_keys(store, old, rows)
        owner = appending.extended(store, old, numbered)
    else:
        _reject_orphans(change, old, rows)
        kept_ids = (
            f"SELECT new.* REPLACE (coalesce(old.__id, new.__id) AS __id) FROM ({numbered}) AS new "
            f"LEFT JOIN {old.table} AS old USING (__key) ORDER BY new.__id"
        )
        owner, first = records.rewrite(store, replace(new, name=old.name), kept_ids), 0
    return _finish(change, owner, rows.declared, first)


def write_links(change: Change, new: LinkType, rows: Rows, *, distinct: bool = False) -> LinkType:
    """Write links, after any that their type has. With `distinct`, only a pair's first link is kept."""
    store, old, first = change.store, find(new.name, change.link_types), change.next_id("links")
    if old:
        appending.check_same_ends(old, new)
    linked = f"FROM ({rows.sql}) WHERE __source IS NOT NULL AND __target IS NOT NULL"
    source = _end_type(change, new.source_type, new, linked)
    target = _end_type(change, new.target_type, new, linked)
    new = replace(new, source_type=source.name, target_type=target.name)
    with store.temporary(_resolved(linked, source, target)) as resolved:
        found = _firsts(f"FROM {resolved} WHERE __reason IS NULL", "__source_id, __target_id", distinct)
        numbered = (
            f"SELECT {first} + __row AS __id, __source_id AS __source, __target_id AS __target, "
            f"* EXCLUDE (__row, __reason, __source, __target, __source_id, __target_id) FROM ({found})"
        )
        if old and distinct:
            numbered = f"FROM ({numbered}) ANTI JOIN {old.table} USING (__source, __target)"
        owner = appending.extended(store, old, numbered) if old else records.rewrite(store, new, numbered)
        if store.value(f"SELECT count(__reason) FROM {resolved}"):
            change.lost_links(owner)
            unknown = f"FROM {resolved} WHERE __reason IS NOT NULL"
            change.reject(owner, _firsts(unknown, "__source, __target", distinct))
    return _finish(change, owner, rows.declared, first)


def _resolved(links: str, source: ObjectType, target: ObjectType) -> str:
    """Links with the ids of their ends. Only a link with an unknown end has a `__reason`, and its keys."""
    reason = (
        f"CASE WHEN source.__id IS NULL THEN {literal(f'unknown {source.name}')} "
        f"WHEN target.__id IS NULL THEN {literal(f'unknown {target.name}')} END"
    )
    keys = ", ".join(
        f"CASE WHEN source.__id IS NULL OR target.__id IS NULL THEN link.{end} END AS {end}"
        for end in ("__source", "__target")
    )
    return (
        f"SELECT {reason} AS __reason, source.__id AS __source_id, target.__id AS __target_id, "
        f"link.* REPLACE ({keys}) FROM ({links}) AS link "
        f"LEFT JOIN {source.table} AS source ON source.__key = link.__source "
        f"LEFT JOIN {target.table} AS target ON target.__key = link.__target"
    )


def _firsts(links: str, pair: str, distinct: bool) -> str:
    """The links or, with `distinct`, the first of each pair."""
    firsts = f"SELECT min(__row) AS __row FROM ({links}) GROUP BY {pair}"
    return f"FROM ({links}) SEMI JOIN ({firsts}) USING (__row)" if distinct else links


def write_attributes(change: Change, owner: ObjectType, rows: Rows, if_exists: IfExists) -> None:
    """Join attributes onto objects that are stored. Appending fills in values, and changes none."""
    store, names = change.store, attribute_columns(change.store, rows.sql)
    terms = {name: f"old.{attribute.column}" for name, attribute in owner.attributes.items()}
    for name in names:
        old, value = find(name, owner.attributes), f"new.{quote(name)}"
        if old and old.expression:
            raise DataError(f"{owner.name}.{old.name} is derived. Drop it first, or rename the column.")
        if old and if_exists is IfExists.REFUSE:
            raise DataError(
                f"{owner.name} already has the attribute {old.name}. Give --replace to overwrite it "
                "(in Python, replace=True), or rename the column."
            )
        if old and old.n_known and if_exists is IfExists.APPEND:
            fits = appending.check_fills(store, owner, rows, name)
            value = f"coalesce({terms[old.name]}, {value})" if fits else terms[old.name]
        terms[old.name if old else name] = value
    reject_unknown(change, owner, rows, owner.table)
    columns = "".join(
        f", {terms[name]} AS {quote(name)}" for name in appending.derived_last(owner, list(terms))
    )
    owner = records.rewrite(
        store,
        owner,
        f"SELECT old.__id, old.__key{columns} FROM {owner.table} AS old "
        f"LEFT JOIN ({rows.sql}) AS new USING (__key) ORDER BY old.__id",
    )
    owner, computed = derived.derive(store, owner, rows.declared.derive, list(names))
    changed = [owner.attribute(name).name for name in [*names, *computed]]
    change.save(records.declare(owner, rows.declared), changed)


def check_keys(store: Store, rows: Rows) -> None:
    """Refuse rows with an empty or repeated key."""
    [(total, empty, hashes)] = store.rows(
        f"SELECT count(*), min(__row) FILTER (__key IS NULL), count(DISTINCT hash(__key)) FROM ({rows.sql})"
    )
    if empty is not None:
        raise DataError(
            f"{rows.place(empty)}: the key is empty. Fill it in, or leave such rows out with `where`."
        )
    if hashes == total:
        return
    for key, (first, second), repeated in store.rows(
        f"SELECT __key, min(__row, 2) AS used, count(*) OVER () FROM ({rows.sql}) "
        "GROUP BY __key HAVING count(*) > 1 ORDER BY used[2] LIMIT 1"
    ):
        more = f" ({repeated - 1:,} more keys repeat)" if repeated > 1 else ""
        raise DataError(
            f"{rows.place(second)}: duplicate key {key!r}, already used in {rows.place(first)}{more}.\n"
            "Remove the repeats, or list more columns under `key`."
        )


def reject_unknown(change: Change, owner: ObjectType, rows: Rows, objects: str) -> None:
    """Reject the rows of attributes whose key is not in the relation `objects`."""
    change.reject(
        owner,
        f"SELECT {literal(f'unknown {owner.name}')} AS __reason, __key AS __source, NULL AS __target, * "
        f"FROM ({rows.sql}) ANTI JOIN {objects} USING (__key)",
    )


def _finish(change: Change, owner: Owner, declared: Declared, first_id: int) -> Owner:
    kept = {a.name: a.expression for a in owner.attributes.values() if a.expression}
    owner, _ = derived.derive(change.store, owner, kept | dict(declared.derive))
    owner = records.declare(owner, declared)
    change.count(owner, change.list_rows(owner, first_id))
    return change.save(owner)


def report_losses(old: Attributed, new: Attributed) -> None:
    """A replaced type is what its new definition says, which may be less than was added to it since."""
    for attribute in old.attributes.values():
        if (now := find(attribute.name, new.attributes)) is None:
            logger.warning(f"{old.name} no longer has the attribute {attribute.name}.")
        elif attribute.outcome and not now.outcome:
            logger.warning(f"{old.name}.{attribute.name} is no longer an outcome, so features may read it.")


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
    rows = Rows(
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
        if not owner.implied and abs(len(owner.name) - len(name)) < 2
    }
    for near in get_close_matches(name.lower(), declared, cutoff=0.75):
        shared = f"SELECT avg((__key IN (SELECT __key FROM {declared[near].table}))::INT) FROM ({keys})"
        if (change.store.value(shared) or 0) > 0.5:
            raise UsageError(
                f"{unknown_name('type', name, [declared[near].name])} "
                "If it is another type, declare its objects."
            )


def _reject_orphans(change: Change, old: ObjectType, rows: Rows) -> None:
    """Move to the rejects each link whose end is not among a type's new rows."""
    gone = f"(SELECT __id FROM {old.table} ANTI JOIN ({rows.sql}) USING (__key))"
    for link in list(change.link_types.values()):
        ends = {"__source": link.source_type, "__target": link.target_type}
        orphaned = " OR ".join(f"link.{end} IN {gone}" for end in ends if ends[end] == old.name)
        if not orphaned or link.path:
            continue
        source, target = (change.object_types[name].table for name in ends.values())
        change.reject(
            link,
            f"SELECT {literal(f'replaced {old.name}')} AS __reason, "
            f"link.* REPLACE (source.__key AS __source, target.__key AS __target) FROM {link.table} AS link "
            f"JOIN {source} AS source ON source.__id = link.__source "
            f"JOIN {target} AS target ON target.__id = link.__target WHERE {orphaned}",
        )
        if change.store.value(f"SELECT count(*) FROM {link.table} AS link WHERE {orphaned}"):
            link = records.rewrite(change.store, link, f"FROM {link.table} AS link WHERE NOT ({orphaned})")
            change.lost_links(link)
            change.list_rows(link)
            change.save(link)
