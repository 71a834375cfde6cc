"""Remove types and attributes. What depends on them goes too only when the user says so."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from relsql.errors import UsageError, unknown_name
from relsql.sql.text import quote
from relsql.store import derived, entities, records
from relsql.store.catalog import Attributed, LinkType, ObjectType, find
from relsql.store.changes import Change, either_type
from relsql.store.changing import changing
from relsql.store.connection import Store
from relsql.store.derived_links import path_of

# A whole type, or one attribute of it.
Part = tuple[Attributed, str | None]


def drop(store: Store, names: Sequence[str], *, cascade: bool) -> list[str]:
    """Drop what `names` name, and return the name of everything that went."""
    with changing(store) as change:
        asked = list(dict.fromkeys(_part(change, name) for name in names))
        parts = list(asked)
        for part in parts:
            parts += [more for more in _dependents(change, *part) if more not in parts]
        whole = [owner for owner, attribute in parts if attribute is None]
        parts = [(owner, attribute) for owner, attribute in parts if attribute is None or owner not in whole]
        if not cascade and (more := [_named(*part) for part in parts if part not in asked]):
            raise UsageError(
                f"Dropping {', '.join(names)} would also drop {', '.join(more)}. "
                "Name those too, or give --cascade (in Python, cascade=True)."
            )
        before = list(change.object_types.values())
        for owner in whole:
            change.remove(owner)
            if isinstance(owner, LinkType) and owner.entity_column:
                entities.release(change, owner)
        for owner in dict.fromkeys(owner for owner, attribute in parts if attribute):
            _drop_attributes(change, owner, [name for other, name in parts if other == owner and name])
    implied = [owner.name for owner in before if owner.name not in change.object_types and owner not in whole]
    return [_named(*part) for part in parts] + implied


def _named(owner: Attributed, attribute: str | None) -> str:
    return f"{owner.name}.{attribute}" if attribute else owner.name


def _part(change: Change, name: str) -> Part:
    with suppress(UsageError):
        return either_type(change.catalog, name), None
    owners: list[Attributed] = [*change.link_types.values(), *change.object_types.values()]
    parts: dict[str, Part] = {
        prefix + _named(owner, attribute): (owner, attribute)
        for owner in owners
        for prefix in ("", "links.")[: 1 + isinstance(owner, LinkType)]
        for attribute in (None, *owner.attributes)
    }
    if part := find(name, parts):
        return part
    raise unknown_name("type, link or attribute", name, parts)


def _dependents(change: Change, owner: Attributed, attribute: str | None) -> list[Part]:
    if attribute is None:
        return [(link, None) for link in change.link_types.values() if owner in _stands_on(change, link)]
    if isinstance(owner, LinkType) and owner.path and attribute == owner.time:
        raise UsageError(f"{owner.name}.{attribute} comes from the link's path. Drop the whole link instead.")
    # Without its time of knowing, an attribute would seem to have been known all along.
    dated = [other.name for other in owner.attributes.values() if other.known_at == attribute]
    links = [(link, None) for link in change.entity_links(owner) if link.entity_column == attribute]
    return [*((owner, name) for name in [*derived.dependents(owner, [attribute]), *dated]), *links]


def _stands_on(change: Change, link: LinkType) -> list[LinkType | ObjectType]:
    ends = [change.object_types[link.source_type], change.object_types[link.target_type]]
    return [*ends, *(hop.link for hop in path_of(change, link).hops)]


def _drop_attributes(change: Change, owner: Attributed, names: list[str]) -> None:
    owner = replace(owner, time=None if owner.time in names else owner.time)
    sql = f"SELECT * EXCLUDE ({', '.join(map(quote, names))}) FROM {owner.table}"
    change.save(records.rewrite(change.store, owner, sql), [])
