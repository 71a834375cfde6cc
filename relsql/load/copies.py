"""Columns of a table of links that only repeat the attributes of the objects at one end.

One frame often gives both the objects and their links. Kept on the links too, a label or an outcome would be
an ordinary attribute there, and features would read it.
"""

import logging
from dataclasses import replace

from relsql.load.mapping import CheckedMapping, Entry
from relsql.sql.text import quote
from relsql.store.catalog import Catalog, ObjectType, find
from relsql.store.connection import Store
from relsql.store.derived import names_in
from relsql.store.records import NewRows, attribute_columns
from relsql.store.stored import key_text

logger = logging.getLogger("relsql")


def without_copies(
    store: Store, catalog: Catalog, plan: CheckedMapping, entry: Entry, rows: NewRows
) -> NewRows:
    """A link entry's rows, less such columns. Those that it names, or that its type has, stay."""
    if entry.keep is not None:
        return rows
    old, declared = find(entry.name, catalog.link_types), rows.declared
    named = [*declared.names, *declared.derived_from, *(old.attributes if old else ())]
    named += [name for reads in declared.derived_from.values() for name in reads]
    wanted = set(map(str.lower, named)).union(*map(names_in, declared.derive.values()))
    mapped = set(map(str.lower, plan.section("objects")))
    for alias, end in entry.ends.items():
        owner = find(end.type, catalog.object_types)
        # Where one mapping has the objects too, it shows which table is theirs.
        if not owner or not owner.attributes or owner.name.lower() in mapped:
            continue
        copies = [
            name
            for name, sql_type in attribute_columns(store, rows.sql).items()
            if name.lower() not in wanted and _repeats(store, rows, alias, owner, name, sql_type)
        ]
        if copies:
            logger.info(
                f"{entry.name}: left out what repeats {owner.name}'s own attributes: {', '.join(copies)}. "
                "`keep` can name a link's attributes."
            )
            rows = replace(rows, sql=f"SELECT * EXCLUDE ({', '.join(map(quote, copies))}) FROM ({rows.sql})")
    return rows


def _repeats(store: Store, rows: NewRows, alias: str, owner: ObjectType, name: str, sql_type: str) -> bool:
    if (attribute := find(name, owner.attributes)) is None:
        return False
    value, own = f"link.{quote(name)}", f"own.{attribute.column}"
    if sql_type == "VARCHAR":
        # The objects may have read this text as a date or a number.
        value, sql_type = f"TRY_CAST({value} AS {attribute.sql_type})", attribute.sql_type
    same = f"{key_text(value, sql_type)} IS NOT DISTINCT FROM {key_text(own, attribute.sql_type)}"
    return store.value(
        f"SELECT count({own}) > 0 AND bool_and({same}) FROM ({rows.sql}) AS link "
        f"JOIN {owner.table} AS own ON own.__key = link.{alias}"
    )
