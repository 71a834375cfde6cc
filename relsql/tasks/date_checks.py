"""What the values of a table's undeclared dates show, beside the times of the rest of the data."""

from collections.abc import Sequence

from relsql.sql.text import quote, union_all
from relsql.store.catalog import Attributed, Catalog, ObjectType
from relsql.store.connection import Store
from relsql.store.paths import Hop, hops_from
from relsql.tasks.clock import Clock, clocks
from relsql.tasks.hops import TimedHop, is_reference

# A date closes its rows if it comes last for this share of them, and well after the start for this many.
_CLOSED_SHARE, _CLOSED_ROWS = 0.95, 5


def precedes_all(
    store: Store, catalog: Catalog, owner: Attributed, dates: Sequence[str], first_cutoff: int | float | None
) -> bool:
    """Whether all these dates come before the time of every other row, and before any cutoff."""
    others = [each for each in catalog.owners if each.time and Clock.of(each, each.time).dated]
    if not others:
        return False
    ends = [_extreme(store, "max", owner, name) for name in dates]
    starts = [first_cutoff, *(_extreme(store, "min", each, each.time or "") for each in others)]
    return all(end < start for end in ends for start in starts if start is not None and end is not None)


def closes_rows(store: Store, catalog: Catalog, owner: ObjectType, last_cutoff: int | float | None) -> bool:
    """Whether, for nearly every object, its time is no earlier than its events up to the latest cutoff."""
    clock = Clock.of(owner, owner.time or "")
    hops = [TimedHop(hop) for hop in hops_from(catalog, owner) if _to_events(hop, clock)]
    if not hops or last_cutoff is None:
        return False
    events = union_all(f"SELECT link.x_id, {hop.moment} AS moment FROM {hop.source}" for hop in hops)
    spans = (
        f"SELECT x_id, min(moment) AS oldest, max(moment) AS newest FROM ({events}) AS events "
        f"WHERE moment <= {last_cutoff} GROUP BY x_id"
    )
    date = clock.ticks(f"own.{quote(owner.time or '')}")
    [(n_objects, n_last, n_later)] = store.rows(
        f"SELECT count({date}), count(CASE WHEN {date} + {clock.day} > newest THEN 1 END), "
        f"count(CASE WHEN {date} > oldest + {clock.day} THEN 1 END) "
        f"FROM {owner.table} AS own JOIN ({spans}) AS spans ON spans.x_id = own.__id"
    )
    return n_later >= _CLOSED_ROWS and n_last >= _CLOSED_SHARE * n_objects


def _to_events(hop: Hop, clock: Clock) -> bool:
    """Whether it is along timed links, or to dated children. One with a `query` has inherited its time."""
    to_children = hop.reversed().to_one and not is_reference(hop) and not hop.end.query
    return bool(hop.link.time or to_children) and {each.dated for each in clocks(hop)} == {clock.dated}


def _extreme(store: Store, function: str, owner: Attributed, name: str) -> int | None:
    return store.value(
        f"SELECT {function}({Clock.of(owner, name).ticks(quote(name))}) FROM {owner.table} AS dated"
    )
