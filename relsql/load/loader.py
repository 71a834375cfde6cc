"""The one loader: it writes whatever a mapping describes, in one transaction."""

from contextlib import ExitStack

from relsql.load.mapping import Entry, Plan
from relsql.load.staging import stage
from relsql.store import writes
from relsql.store.catalog import LinkType, ObjectType, find, require
from relsql.store.changes import Loaded, changing
from relsql.store.connection import Store
from relsql.store.records import check_name
from relsql.store.sql import quote
from relsql.store.stored import composite_key, key_text, stored
from relsql.store.writes import IfExists, Rows


def load(store: Store, plan: Plan, source: str, if_exists: IfExists, where: str | None = None) -> Loaded:
    with changing(store, source) as change, ExitStack() as stack:

        def rows(entry: Entry) -> Rows:
            table = stage(store, stack, entry.origin, entry.dialect)
            columns = {name: (f"c{i}", table.sql_types[i]) for i, name in enumerate(table.names)}
            terms = [
                f"{composite_key([key_text(*require('column', c, columns)) for c in end.columns])} AS {name}"
                for name, end in entry.ends.items()
            ]
            same = [other for other in plan.entries if other.origin == entry.origin]
            used = {c for other in same for end in other.ends.values() for c in end.columns}
            if entry.section != "links" or all(other.section == "links" for other in same):
                for name in columns:
                    if name not in used or name in entry.declared.names:
                        check_name("an attribute", name)
                        terms.append(f"{stored(*columns[name])} AS {quote(name)}")
            result = Rows(f"SELECT __row, {', '.join(terms)} FROM {table.rows}", table.place, entry.declared)
            if entry.key:
                writes.check_keys(store, result)
            return result

        for name, [entry] in plan.section("objects").items():
            writes.refuse_existing(find(name, change.object_types), if_exists)
            key = entry.key[0] if len(entry.key) == 1 else None
            writes.write_objects(change, ObjectType(name=name, key_column=key), rows(entry), if_exists)
        for name, [entry] in plan.section("links").items():
            writes.refuse_existing(old := find(name, change.link_types), if_exists)
            if old and if_exists is IfExists.REPLACE:
                change.remove(old)
            start, end = (end.type for end in entry.ends.values())
            writes.write_links(change, LinkType(name=name, source_type=start, target_type=end), rows(entry))
        for name, [entry] in plan.section("attributes").items():
            writes.write_attributes(change, change.catalog.object_type(name), rows(entry), if_exists)
    return change.loaded
