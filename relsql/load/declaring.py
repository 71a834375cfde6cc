"""Say what a stored type's attributes mean, with no reload."""

from collections.abc import Sequence
from dataclasses import replace

from relsql.errors import UsageError
from relsql.load.options import ANY_ENTRY, ENTITIES, Document, checked
from relsql.load.single_table import read_dates
from relsql.store import declarations, derived, entities, overwrites, records
from relsql.store.catalog import Attributed, Catalog, LinkType, ObjectType, find
from relsql.store.changes import Change, either_type
from relsql.store.changing import changing
from relsql.store.connection import Store
from relsql.store.declarations import Declared


def declare(
    store: Store, name: str, options: Document, plain: Sequence[str], date_format: str | None
) -> None:
    """Add a mapping's `options` to what is declared of a type, once some attributes are `plain`."""
    owner = either_type(Catalog.read(store), name)
    declared = Declared(**checked(options, {**ANY_ENTRY, "entities": ENTITIES}, (), f"of {owner.name}"))
    _check_call(owner, declared, plain)
    # A link type's own name stands for the ends of its links.
    ends = [name for name in plain if isinstance(owner, LinkType) and name.lower() == owner.name.lower()]
    ends = [name for name in ends if not find(name, owner.attributes)]
    plain = [owner.attribute(name).name for name in plain if name not in ends]
    with changing(store) as change:
        overwrites.call_corrections(store, owner, [*plain, *(None for _ in ends)])
        for moment in declared.times:
            owner = _read_as_time(change, owner, moment, date_format)
        cleared = {
            each.name: replace(each, outcome=False, known_at=None) for each in map(owner.attribute, plain)
        }
        owner = replace(owner, attributes={**owner.attributes, **cleared})
        owner = change.save(declarations.declare(owner, declared), [])
        if isinstance(owner, ObjectType):
            entities.define(change, owner, declared.entities)


def _check_call(owner: Attributed, declared: Declared, plain: Sequence[str]) -> None:
    if not (declared.names or plain or declared.time is False):
        raise UsageError(f"Say what to declare of {owner.name}: its time, outcomes, known_at or entities.")
    if not isinstance(owner, LinkType):
        return
    if owner.path:
        raise UsageError(
            f"{owner.name} is derived from the path {owner.path}, and takes its time from there. "
            "Declare the types on that path."
        )
    if declared.entities:
        raise UsageError(
            f"{owner.name} is a link type, and only objects can link to entities. "
            "Load its table as objects, with a mapping or by itself."
        )


def _read_as_time(change: Change, owner: Attributed, name: str, date_format: str | None) -> Attributed:
    """Give an attribute that is stored as text the values that a load would have read from it."""
    store, attribute = change.store, owner.attribute(name)
    if attribute.sql_type != "VARCHAR" or attribute.expression:
        return owner
    texts = store.arrow(f"SELECT DISTINCT {attribute.column} AS text FROM {owner.table} ORDER BY 1")
    times = read_dates(texts["text"], f"{owner.name}.{attribute.name}", date_format=date_format)
    with store.registered(texts.append_column("time", times)) as parsed:
        owner = records.rewrite(
            store,
            owner,
            f"SELECT own.* REPLACE (parsed.time AS {attribute.column}) FROM {owner.table} AS own "
            f"LEFT JOIN {parsed} AS parsed ON parsed.text = own.{attribute.column} ORDER BY own.__id",
        )
    owner, computed = derived.derive(store, owner, {}, [attribute.name])
    return change.save(owner, [attribute.name, *computed])
