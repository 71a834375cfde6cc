"""Which attributes and links updates have changed. Their earlier values are gone, so the past cannot be told.

This is history, like the table `loads`: the data and the catalog stay what one fresh load would give.
"""

import logging
from collections.abc import Iterable

from relsql.store import records
from relsql.store.catalog import Attributed, Catalog, Identity
from relsql.store.connection import Store

logger = logging.getLogger("relsql")

# A type, and one of its attributes or, with None, the ends of its links.
Overwrite = tuple[Identity, str | None]


def read(store: Store) -> dict[Overwrite, bool]:
    """Each with whether the user has called its changes corrections."""
    # A file of format 0001 that is open read-only has no such table.
    if ("overwrites",) not in store.rows("SHOW TABLES"):
        return {}
    rows = store.rows("SELECT family, type, attribute, corrections FROM overwrites")
    return {((family, name), attribute): corrections for family, name, attribute, corrections in rows}


def is_dated(owner: Attributed, name: str) -> bool:
    """Whether a declaration already keeps an attribute's value from the rows that came before it."""
    attribute = owner.attributes[name]
    stamps = {owner.time, *(each.known_at for each in owner.attributes.values())}
    return attribute.outcome or bool(attribute.known_at) or name in stamps


def note(store: Store, owner: Attributed, names: Iterable[str | None]) -> None:
    """Record what an update changes, and tell the user the first time."""
    known = read(store)
    new = [name for name in names if (owner.identity, name) not in known]
    _insert(store, {(owner.identity, name): False for name in new})
    if new := [name for name in new if name is None or not is_dated(owner, name)]:
        dating = f" To say when it became known, give --known-at {new[0]}=COLUMN." if new[0] else ""
        logger.warning(
            f"{owner.name}: the update changed {', '.join(name or 'its links' for name in new)}. Earlier "
            "values are not kept, so timed rows now get no default features from there. If it only corrected "
            f"them, run `relsql declare DB {owner.name} --plain {new[0] or owner.name}`.{dating}"
        )


def call_corrections(store: Store, owner: Attributed, names: Iterable[str | None]) -> None:
    """From now on, let updates change these with no effect on features."""
    if given := {(owner.identity, name): True for name in names}:
        _rewrite(store, read(store) | given)


def forget_dropped(store: Store, catalog: Catalog) -> None:
    known = read(store)
    parts = {(owner.identity, name) for owner in catalog.owners for name in (None, *owner.attributes)}
    if known.keys() - parts:
        _rewrite(store, {part: corrections for part, corrections in known.items() if part in parts})


def _rewrite(store: Store, overwrites: dict[Overwrite, bool]) -> None:
    store.execute("DELETE FROM overwrites")
    _insert(store, overwrites)


def _insert(store: Store, overwrites: dict[Overwrite, bool]) -> None:
    rows = [
        {"family": family, "type": name, "attribute": attribute, "corrections": corrections}
        for ((family, name), attribute), corrections in overwrites.items()
    ]
    records.insert(store, "overwrites", rows)
