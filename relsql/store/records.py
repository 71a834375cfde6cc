"""Keep the catalog true to the wide tables: write a type's table, and then its rows in the catalog."""

import json
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from relsql.errors import UsageError
from relsql.store.catalog import Attribute, Attributed, default_kind, find
from relsql.store.connection import Store
from relsql.store.counting import counted_attributes, sizes
from relsql.store.declarations import Declared, Owner

RESERVED = ("__id", "__key", "__source", "__target", "__row", "__reason", "__source_id", "__target_id")


@dataclass(frozen=True)
class NewRows:
    """A query with attributes, a distinct `__row` from 0, and as text `__key` or `__source` and `__target`.

    `place` names a `__row` for an error, as in "movies.csv, line 41".
    """

    sql: str
    place: Callable[[int], str] = "row {}".format
    declared: Declared = field(default_factory=Declared)


def check_name(what: str, name: str) -> None:
    if not isinstance(name, str) or not name.strip() or "\0" in name:
        raise UsageError(f"{name!r} cannot be the name of {what}.")
    if name.lower() in RESERVED or re.fullmatch(r"__c\d+", name.lower()):
        raise UsageError(f"{name!r} cannot be the name of {what}: relsql keeps it for itself. Rename it.")


def attribute_columns(store: Store, sql: str) -> dict[str, str]:
    """The name and SQL type of each attribute in a query."""
    return {name: sql_type for name, sql_type in store.columns(sql).items() if name not in RESERVED}


def rewrite(store: Store, owner: Owner, sql: str) -> Owner:
    """Make a query's rows the type's table."""
    store.execute(f"CREATE OR REPLACE TABLE {owner.table} AS {sql}")
    return described(store, owner)


def described(store: Store, owner: Owner) -> Owner:
    """The type with the attributes that its table has. One that stays keeps what was declared of it."""
    attributes = {}
    for name, sql_type in attribute_columns(store, f"FROM {owner.table}").items():
        kind = default_kind(sql_type)
        old = find(name, owner.attributes) or Attribute(name, kind, sql_type, 0, None)
        kept_kind = old.kind if default_kind(old.sql_type) == kind else kind
        attributes[name] = replace(old, name=name, kind=kept_kind, sql_type=sql_type)
    return replace(owner, attributes=attributes)


def record(store: Store, owner: Owner, changed: Iterable[str] | None = None) -> Owner:
    """Count a type's rows and its `changed` attributes (by default all), and write its catalog rows."""
    owner = recounted(store, owner, changed)
    forget(store, owner)
    insert(store, owner.catalog_table, [_fields_in(store.columns(f"FROM {owner.catalog_table}"), owner)])
    columns = store.columns("FROM attribute_catalog")
    rows = [
        _fields_in(columns, attribute)
        | {"family": owner.family, "type": owner.name, "position": position}
        | {"derived_from": json.dumps(attribute.derived_from) if attribute.derived_from else None}
        for position, attribute in enumerate(owner.attributes.values())
    ]
    insert(store, "attribute_catalog", rows)
    return owner


def recounted(store: Store, owner: Owner, changed: Iterable[str] | None = None) -> Owner:
    """The type with its rows counted again, and its `changed` attributes (by default all)."""
    names = owner.attributes if changed is None else changed
    counted = counted_attributes(store, owner, [owner.attribute(name) for name in names])
    return replace(owner, attributes={**owner.attributes, **counted}, **sizes(store, owner))


def forget(store: Store, owner: Attributed) -> None:
    """Delete a type's catalog rows."""
    store.execute(f"DELETE FROM {owner.catalog_table} WHERE name = ?", [owner.name])
    store.execute("DELETE FROM attribute_catalog WHERE family = ? AND type = ?", [owner.family, owner.name])


def insert(store: Store, table: str, rows: Sequence[Mapping[str, Any]]) -> None:
    """Add a few rows to a fixed table, in one statement."""
    if rows:
        columns = ", ".join(f'unnest(?) AS "{name}"' for name in rows[0])
        store.execute(
            f"INSERT INTO {table} BY NAME SELECT {columns}", [[row[name] for row in rows] for name in rows[0]]
        )


def _fields_in(columns: Iterable[str], item: Attributed | Attribute) -> dict[str, Any]:
    return {name: getattr(item, name) for name in columns if hasattr(item, name)}
