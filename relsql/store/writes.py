"""Write rows of objects and attributes into their wide tables, checking keys on the way."""

import logging
from dataclasses import replace
from enum import Enum

from relsql.errors import DataError, UsageError
from relsql.sql.text import literal, quote
from relsql.store import appending, declarations, derived, link_rows, overwrites, records
from relsql.store.catalog import Attributed, LinkType, ObjectType, find
from relsql.store.changes import Change
from relsql.store.connection import Store
from relsql.store.declarations import Declared, Owner
from relsql.store.records import NewRows, attribute_columns

logger = logging.getLogger("relsql")


class IfExists(Enum):
    REFUSE = "refuse"
    REPLACE = "replace"
    APPEND = "append"
    UPDATE = "update"

    @classmethod
    def chosen(cls, replace: bool, append: bool, update: bool) -> "IfExists":
        ways = [
            way
            for way, given in ((cls.REPLACE, replace), (cls.APPEND, append), (cls.UPDATE, update))
            if given
        ]
        if len(ways) > 1:
            raise UsageError("Choose one of replace, append and update.")
        return ways[0] if ways else cls.REFUSE

    @property
    def adds(self) -> bool:
        """Whether the stored rows stay."""
        return self in (IfExists.APPEND, IfExists.UPDATE)


def refuse_existing(old: Attributed | None, if_exists: IfExists) -> None:
    if old and if_exists is IfExists.REFUSE:
        what = "link type" if isinstance(old, LinkType) else "type"
        raise DataError(
            f"The {what} {old.name} is already in the database. Give --replace to load it anew, --append "
            "to add rows, or --update to add and overwrite them (in Python, replace=True and so on)."
        )


def write_objects(change: Change, new: ObjectType, rows: NewRows, if_exists: IfExists) -> ObjectType:
    """Write objects whose keys `check_keys` has passed. A replaced object keeps its id, and so its links."""
    store, old, first = change.store, find(new.name, change.object_types), change.next_id("objects")
    numbered = f"SELECT {first} + __row AS __id, __key, * EXCLUDE (__row, __key) FROM ({rows.sql})"
    if old is None:
        owner = records.rewrite(store, new, numbered)
    elif if_exists is IfExists.APPEND:
        appending.check_new_keys(store, old, rows)
        appending.check_padding(store, old, rows)
        owner = appending.extended(store, old, numbered)
    elif if_exists is IfExists.UPDATE:
        appending.check_padding(store, old, rows)
        _count_updates(change, old, rows)
        owner = appending.updated(store, old, numbered)
    else:
        _reject_orphans(change, old, rows)
        kept_ids = (
            f"SELECT new.* REPLACE (coalesce(old.__id, new.__id) AS __id) FROM ({numbered}) AS new "
            f"LEFT JOIN {old.table} AS old USING (__key) ORDER BY new.__id"
        )
        owner, first = records.rewrite(store, replace(new, name=old.name), kept_ids), 0
    return finish(change, owner, rows.declared, first)


def write_attributes(change: Change, owner: ObjectType, rows: NewRows, if_exists: IfExists) -> None:
    """Join attributes onto objects that are stored. An append fills in values; an update overwrites."""
    store, names = change.store, attribute_columns(change.store, rows.sql)
    terms = {name: f"old.{attribute.column}" for name, attribute in owner.attributes.items()}
    gaps = {}
    for name in names:
        old, value = find(name, owner.attributes), f"new.{quote(name)}"
        if old and old.expression:
            raise DataError(f"{owner.name}.{old.name} is derived. Drop it first, or rename the column.")
        if old and if_exists is IfExists.REFUSE:
            raise DataError(
                f"{owner.name} already has the attribute {old.name}. Give --replace to overwrite it "
                "(in Python, replace=True), or rename the column."
            )
        if old and old.n_known and if_exists.adds:
            gaps[name] = old.name
        else:
            terms[old.name if old else name] = value
    if if_exists is IfExists.UPDATE:
        _count_updates(change, owner, rows)
        filled = appending.with_values(store, owner, rows.sql, list(gaps))
        for name, own in gaps.items():
            value = f"new.{quote(name)}" if name in filled else "NULL"
            terms[own] = f"if(new.__row IS NULL, {terms[own]}, {value})"
    else:
        for name in appending.filling(store, owner, rows, list(gaps)):
            terms[gaps[name]] = f"coalesce({terms[gaps[name]]}, new.{quote(name)})"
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
    change.save(declarations.declare(owner, rows.declared), changed)


def check_keys(store: Store, rows: NewRows) -> None:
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


def reject_unknown(change: Change, owner: ObjectType, rows: NewRows, objects: str) -> None:
    """Reject the rows of attributes whose key is not in the relation `objects`."""
    change.reject(
        owner,
        f"SELECT {literal(f'unknown {owner.name}')} AS __reason, __key AS __source, NULL AS __target, * "
        f"FROM ({rows.sql}) ANTI JOIN {objects} USING (__key)",
    )


def finish(change: Change, owner: Owner, declared: Declared, first_id: int) -> Owner:
    """Derive, declare, list and record a type whose rows from `first_id` on were just written."""
    kept = {a.name: a.expression for a in owner.attributes.values() if a.expression}
    owner, _ = derived.derive(change.store, owner, kept | dict(declared.derive))
    owner = declarations.declare(owner, declared)
    change.count(owner, change.list_rows(owner, first_id))
    return change.save(owner)


def report_losses(old: Attributed, new: Attributed) -> None:
    """Say what a replaced type had, and has no longer."""
    for attribute in old.attributes.values():
        if (now := find(attribute.name, new.attributes)) is None:
            logger.warning(f"{old.name} no longer has the attribute {attribute.name}.")
        elif attribute.outcome and not now.outcome:
            logger.warning(f"{old.name}.{attribute.name} is no longer an outcome, so features may read it.")
        elif attribute.known_at and not now.known_at:
            effect = "is an outcome now" if now.outcome else "features may read it at any time"
            logger.warning(
                f"{old.name}.{attribute.name} is no longer known at {attribute.known_at}, so {effect}."
            )


def _count_updates(change: Change, old: ObjectType, rows: NewRows) -> None:
    pairs = f"({rows.sql}) AS new JOIN {old.table} AS old USING (__key)"
    count, changed = appending.changes(change.store, old, rows.sql, pairs)
    change.count(old, updated=count)
    overwrites.note(change.store, old, changed)


def _reject_orphans(change: Change, old: ObjectType, rows: NewRows) -> None:
    """Move to the rejects each link whose end is not among a type's new rows."""
    gone = f"(SELECT __id FROM {old.table} ANTI JOIN ({rows.sql}) USING (__key))"
    for link in list(change.link_types.values()):
        ends = {"__source": link.source_type, "__target": link.target_type}
        orphaned = " OR ".join(f"link.{end} IN {gone}" for end in ends if ends[end] == old.name)
        if not orphaned or link.path:
            continue
        if not (link.entity_column and link.source_type == old.name):
            lost = f"SELECT __id FROM {link.table} AS link WHERE {orphaned}"
            change.reject(
                link,
                f"SELECT {literal(f'replaced {old.name}')} AS __reason, * "
                f"FROM ({link_rows.stored_links(change, link)}) WHERE __id IN ({lost})",
            )
        if change.store.value(f"SELECT count(*) FROM {link.table} AS link WHERE {orphaned}"):
            link = records.rewrite(change.store, link, f"FROM {link.table} AS link WHERE NOT ({orphaned})")
            change.lost_links(link)
            change.list_rows(link)
            change.save(link)
