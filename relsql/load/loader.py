"""Load a source or a frame: get its mapping, read its tables, and write them in one transaction."""

from dataclasses import replace

from relsql.errors import UsageError
from relsql.load import history, mapping, sources
from relsql.load.entry_reader import stage
from relsql.load.mapping import Document
from relsql.load.options import as_names
from relsql.load.recall import Destination
from relsql.load.sources import SourceMapping, Sources
from relsql.load.staging import Staging, staging
from relsql.load.urls import without_password
from relsql.load.writer import Writer
from relsql.store import writes
from relsql.store.catalog import Catalog, ObjectType, find
from relsql.store.changes import Loaded
from relsql.store.changing import changing
from relsql.store.connection import Store
from relsql.store.writes import IfExists


def load(
    store: Store,
    source: Sources,
    if_exists: IfExists,
    where: str | None,
    options: Document,
    meanings: Document,
) -> Loaded:
    """Load any source. `options` say how its files are written, `meanings` what its columns mean."""
    store.check_writable()
    shown = " ".join(without_password(str(each)) for each in sources.listed_sources(source))
    with staging(store) as tables:
        found = sources.read(
            tables, source, options, Destination(Catalog.read(store), history.read(store), if_exists)
        )
        _add_meanings(found.document, meanings)
        loaded = _write(tables, found, shown, if_exists, where)
    found.unsettled.report(found.document, store.path or "DB")
    return replace(loaded, keys=found.keys)


def load_document(store: Store, document: Document, label: str, if_exists: IfExists) -> Loaded:
    """Load a mapping that was built in memory."""
    with staging(store) as tables:
        return _write(tables, SourceMapping(document), label, if_exists)


def _add_meanings(document: Document, meanings: Document) -> None:
    """Give the entry that holds a single table's rows these options too."""
    if not (meanings := {name: value for name, value in meanings.items() if value is not None}):
        return
    objects, links = (mapping.entries_of({name: document.get(name, {})}) for name in ("objects", "links"))
    places = {str([entry.get(name) for name in ("file", "url", "table")]) for entry in [*objects, *links]}
    if len(places) != 1 or len(objects or links) != 1:
        raise UsageError(
            f"`{next(iter(meanings))}` is for a single table, and this source has several. Load it, then say "
            "what each means with `relsql declare DB TYPE` (in Python, db.declare)."
        )
    if "entities" in meanings and not objects:
        raise UsageError("This table is read as links, and only objects can link to entities.")
    [entry] = objects or links
    for name, value in meanings.items():
        said = entry.get(name)
        if said and isinstance(value, dict) and isinstance(said, dict):
            value = said | value
        elif said and name != "time" and not isinstance(value, dict) and not isinstance(said, dict):
            value = [*(as_names(said) or ()), *(as_names(value) or [value])]
        entry[name] = value


def _write(
    tables: Staging, found: SourceMapping, source: str, if_exists: IfExists, where: str | None = None
) -> Loaded:
    """`source` is what the table `loads` calls it."""
    plan, catalog = mapping.parse(found.document, found.folder), Catalog.read(tables.store)
    for section, types in (("objects", catalog.object_types), ("links", catalog.link_types)):
        for name in plan.section(section):
            writes.refuse_existing(find(name, types), if_exists)
    for entry in plan.entries:
        stage(tables, plan, entry)
    with changing(tables.store, source) as change:
        Writer(change, tables, plan, found.recalled, if_exists, where).run()
    for before, after in (
        (catalog.object_types, change.object_types),
        (catalog.link_types, change.link_types),
    ):
        for name in before.keys() & after.keys():
            writes.report_losses(before[name], after[name])
    if if_exists is IfExists.REPLACE:
        # An implied type that was made anew has kept its objects, rather than loaded them again.
        for count in change.loaded.counts:
            owner = change.object_types.get(count.type)
            if count.family == ObjectType.family and owner and owner.implied:
                change.count(owner, owner.n_objects - count.loaded)
    return change.loaded
