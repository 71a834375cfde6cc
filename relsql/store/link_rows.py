"""The links of a type by the keys of their ends, whether they are stored or were rejected."""

from relsql.sql.text import literal, quote
from relsql.store.catalog import LinkType
from relsql.store.changes import Change


def stored_links(change: Change, link: LinkType) -> str:
    """SQL for a type's table, with the keys of the ends in `__source` and `__target`."""
    source, target = (change.object_types[name].table for name in (link.source_type, link.target_type))
    return (
        "SELECT link.* REPLACE (source.__key AS __source, target.__key AS __target) "
        f"FROM {link.table} AS link JOIN {source} AS source ON source.__id = link.__source "
        f"JOIN {target} AS target ON target.__id = link.__target"
    )


def rejected_links(change: Change, link: LinkType) -> str | None:
    """As `stored_links`, for those that earlier loads rejected, if any. Each `__id` is negative."""
    rows = (
        f"FROM rejects WHERE family = 'links' AND type = {literal(link.name)} AND load_id < {change.load_id}"
    )
    if link.name not in change.before.link_types or not change.store.rows(f"SELECT 1 {rows} LIMIT 1"):
        return None
    values = ""
    for attribute in change.link_types[link.name].attributes.values():
        pointer = literal("/" + attribute.name.replace("~", "~0").replace("/", "~1"))
        value = f"attributes {'->' if attribute.is_list else '->>'} {pointer}"
        values += f", TRY_CAST({value} AS {attribute.sql_type}) AS {quote(attribute.name)}"
    return f"SELECT -1 - rowid AS __id, source_key AS __source, target_key AS __target{values} {rows}"


def all_links(change: Change, link: LinkType) -> str:
    """Both kinds."""
    return " UNION ALL ".join(filter(None, [stored_links(change, link), rejected_links(change, link)]))


def unlink(change: Change, link: LinkType, ids: str) -> int:
    """Remove the links, of either kind, whose `__id` is in a query. Count the stored ones."""
    store, link = change.store, change.link_types[link.name]
    with store.temporary(ids) as gone:
        if store.rows(f"SELECT 1 FROM {gone} WHERE __id < 0 LIMIT 1"):
            store.execute(f"DELETE FROM rejects WHERE -1 - rowid IN (SELECT __id FROM {gone})")
        count = store.value(f"DELETE FROM {link.table} WHERE __id IN (SELECT __id FROM {gone})")
    if count:
        change.lost_links(link)
        change.list_rows(link)
        change.save(link)
    return count
