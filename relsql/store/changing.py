"""The transaction around a write, and all that must follow from the write before it commits."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime

from relsql.sql.text import union_all
from relsql.store import derived_links, entities, linking, overwrites, records
from relsql.store.changes import Change
from relsql.store.connection import Store
from relsql.store.views import rebuild_views

logger = logging.getLogger("relsql")


@contextmanager
def changing(store: Store, source: str | None = None) -> Iterator[Change]:
    """Make the block's writes one transaction. With a `source`, it is entered in the table `loads`."""
    with store.transaction():
        change = Change(store)
        yield change
        entities.refresh(change)
        linking.retry_rejects(change)
        _drop_unlinked(change)
        derived_links.refresh(change)
        overwrites.forget_dropped(store, change.catalog)
        if source is not None:
            _log(change, source)
        rebuild_views(store)
    _report_rejects(change)


def _drop_unlinked(change: Change) -> None:
    """An implied type is the keys that links name, so it shrinks with them, unless it has attributes."""
    store = change.store
    for owner in list(change.object_types.values()):
        if not owner.implied or owner.attributes or owner.name not in change.unlinked:
            continue
        ends = [
            f"SELECT {end} FROM {link.table}"
            for link in change.link_types.values()
            for end, name in (("__source", link.source_type), ("__target", link.target_type))
            if name == owner.name and not link.path
        ]
        if not ends:
            change.remove(owner)
            continue
        unlinked = f"FROM {owner.table} WHERE __id NOT IN ({union_all(ends)})"
        if just_added := store.value(f"SELECT count(*) {unlinked} AND __id >= {change.first_object}"):
            change.count(owner, -just_added)
        if store.value(f"DELETE {unlinked}"):
            change.list_rows(owner)
            change.save(owner)


def _log(change: Change, source: str) -> None:
    loaded = change.loaded
    row = {"id": change.load_id, "source": source, "loaded_at": datetime.now(UTC).replace(tzinfo=None)}
    totals = {name: getattr(loaded, name) for name in ("n_objects", "n_links", "n_rejected")}
    records.insert(change.store, "loads", [row | totals])


def _report_rejects(change: Change) -> None:
    for name, reason, count, (source, target) in change.store.rows(
        "SELECT type, reason, count(*), min([source_key, target_key]) FROM rejects WHERE load_id = ? "
        "GROUP BY ALL ORDER BY ALL",
        [change.load_id],
    ):
        example = repr(source) if target is None else f"{source!r} to {target!r}"
        logger.warning(
            f"{name}: rejected {count:,} {'row' if count == 1 else 'rows'} ({reason}), "
            f"such as {example}. The table `rejects` keeps them."
        )
