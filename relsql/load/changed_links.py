"""Note what an update changes in a link type, given queries for its `stored` links and the `new` ones."""

from relsql.store import appending, overwrites
from relsql.store.catalog import LinkType
from relsql.store.changes import Change


def note_relinked(change: Change, link: LinkType, stored: str, new: str, end: str) -> None:
    """Note if objects that were stored before, at one `end` of the links, get other links."""
    owner = change.object_types[link.source_type if end == "__source" else link.target_type]
    earlier = f"{end} IN (SELECT __key FROM {owner.table} WHERE __id < {change.first_object})"
    was, now = (f"SELECT __source, __target FROM ({rows}) WHERE {earlier}" for rows in (stored, new))
    if change.store.rows(f"SELECT 1 FROM (({was} EXCEPT {now}) UNION ALL ({now} EXCEPT {was})) LIMIT 1"):
        overwrites.note(change.store, link, [None])


def note_changed(change: Change, link: LinkType, stored: str, new: str, matches: str) -> None:
    """Note the attributes and the ends in which new links differ from those that they stand for."""
    pairs = f"({new}) AS new JOIN {matches} USING (__row) JOIN ({stored}) AS old USING (__id)"
    changed: list[str | None] = [*appending.changes(change.store, link, new, pairs)[1]]
    moved = "new.__source <> old.__source OR new.__target <> old.__target"
    if change.store.rows(f"SELECT 1 FROM {pairs} WHERE {moved} LIMIT 1"):
        changed.append(None)
    overwrites.note(change.store, link, changed)
