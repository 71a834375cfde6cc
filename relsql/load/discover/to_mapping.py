"""From tables with keys and references to a mapping: tables become types, and references become links."""

import logging
import re

from relsql.errors import DataError
from relsql.load.mapping import ROW_NUMBER, Document
from relsql.load.source_tables import ForeignKey, SourceTable
from relsql.store.catalog import Catalog, find

logger = logging.getLogger("relsql")

# A table with a key of its own and two references is a junction only if it has no more columns than this
# besides. With more, its rows are things in their own right, which can be labelled.
_JUNCTION_ATTRIBUTES = 2


def mapping_of(tables: list[SourceTable], stored: Catalog) -> Document:
    """The mapping for some tables. `stored` has the types that they add rows to, which keep their family."""
    by_name = {table.name: table for table in tables}
    for table in tables:
        table.references = [ref for ref in table.references if _is_usable(table, ref, by_name, stored)]
    referred = {ref.table.lower() for table in tables for ref in table.references}
    junctions = [
        table for table in tables if table.name.lower() not in referred and _is_junction(table, stored)
    ]
    objects = {
        table.name: {**table.options, "key": _listed(table.key or (ROW_NUMBER,)), **table.declares}
        for table in tables
        if table not in junctions
    }
    links = {table.name: _junction(table, by_name, stored) for table in junctions}
    for table in (table for table in tables if table not in junctions):
        for ref in table.references:
            own = {"source": {table.name: objects[table.name]["key"]}}
            links[_free_link_name(table, ref, links)] = {
                **table.options,
                **own,
                **_end("target", ref, by_name),
            }
    _keep_referred_columns(objects, tables, by_name)
    return {"objects": objects, "links": links}


def describe(document: Document) -> dict[tuple[str, str], str]:
    """Log what was made of the tables, and return it in brief: each key, by family and type."""
    log, keys = logger.getChild("keys").info, {}
    for name, entry in document["objects"].items():
        keys["objects", name] = "its row numbers" if entry["key"] == ROW_NUMBER else _spelt(entry["key"])
        log(f"Type {name}, keyed by {keys['objects', name]}.")
    for name, entry in document["links"].items():
        [(source, own)], [(target, far)] = (entry[end].items() for end in ("source", "target"))
        log(f"Link {name}, from {source} ({_spelt(own)}) to {target} ({_spelt(far)}).")
        is_junction = _place(entry) != _place(document["objects"].get(source, {}))
        start = f"{_spelt(own)} -> {source}; " if is_junction else f"{source}."
        keys["links", name] = f"{start}{_spelt(far)} -> {target}"
    return keys


def _place(entry: Document) -> list:
    return [entry.get(name) for name in ("file", "url", "table")]


def _spelt(columns: str | list[str]) -> str:
    return columns if isinstance(columns, str) else ", ".join(columns)


def _listed(columns: tuple[str, ...]) -> str | list[str]:
    return columns[0] if len(columns) == 1 else list(columns)


def _folded(columns: tuple[str, ...]) -> set[str]:
    return {name.lower() for name in columns}


def turn_backward_references(tables: dict[str, SourceTable]) -> None:
    """A key that "refers" to a column that is no key, and repeats, is the end that is referred to."""
    declared = [(table, ref) for table in tables.values() for ref in table.references]
    for table, ref in declared:
        target = find(ref.table, tables)
        if not target or not ref.target_columns or _folded(ref.columns) != _folded(table.key):
            continue
        if _folded(ref.target_columns) != _folded(target.key) and target.repeats(ref.target_columns):
            table.references.remove(ref)
            turned = ForeignKey(ref.target_columns, table.name, ref.columns)
            target.references += [turned] if turned not in target.references else []
            logger.info(
                f"{table.name} declares its key to {target.name} backwards; it is read as "
                f"{target.name}.{_spelt(_listed(turned.columns))} referring to {table.name}."
            )


def _is_usable(table: SourceTable, ref: ForeignKey, tables: dict[str, SourceTable], stored: Catalog) -> bool:
    target = find(ref.table, tables)
    if ref.implied:
        return True
    if target is None:
        usable, fault = find(ref.table, stored.object_types) is not None, "which is not there"
    elif _folded(ref.target_columns or target.key) == _folded(target.key):
        usable, fault = len(ref.columns) == len(target.key), "but not to its key"
    else:
        usable, fault = not target.repeats(ref.target_columns), "where its values repeat"
        if usable and not target.key and not target.has_gaps(ref.target_columns):
            target.key = ref.target_columns
    if not usable:
        logger.warning(
            f"{table.name}.{_spelt(_listed(ref.columns))} refers to {ref.table}, {fault}, so it is no link."
        )
    return usable


def _is_junction(table: SourceTable, stored: Catalog) -> bool:
    if find(table.name, stored.object_types) or table.holds_objects:
        return False
    if find(table.name, stored.link_types):
        if len(table.references) != 2:
            raise DataError(
                f"Cannot tell which columns of {table.name} are its two ends. Append with a mapping."
            )
        return True
    # As links, the rows whose ends dangle would be rejected, and all their other values with them.
    if len(table.references) != 2 or any(ref.dangles for ref in table.references):
        return False
    # A store and that store's day are one thing and a part of it, not two ends.
    first, second = (_folded(ref.columns) for ref in table.references)
    if first < second or second < first:
        return False
    ends = tuple(name for ref in table.references for name in ref.columns)
    if any(_folded(ref.columns) == _folded(table.key) for ref in table.references) or table.has_gaps(ends):
        return False
    others = _folded(tuple(column.name for column in table.staged.columns)) - _folded((*ends, *table.key))
    return not table.key or _folded(ends) <= _folded(table.key) or len(others) <= _JUNCTION_ATTRIBUTES


def _junction(table: SourceTable, tables: dict[str, SourceTable], stored: Catalog) -> Document:
    order = [column.name.lower() for column in table.staged.columns]
    source, target = sorted(table.references, key=lambda ref: [order.index(c.lower()) for c in ref.columns])
    entry = {**table.options, **_end("source", source, tables), **_end("target", target, tables)}
    surrogate = len(table.key) == 1 and table.key[0].lower() not in _folded(
        (*source.columns, *target.columns)
    )
    old = find(table.name, stored.link_types)
    is_kept = surrogate and (old is None or find(table.key[0], old.attributes) is not None)
    if is_kept and len(order) > len((*source.columns, *target.columns, *table.key)):
        # An update needs the key to tell which link has changed. As text, it is no feature.
        kinds = {**table.declares.get("kinds", {}), table.key[0]: "text"}
        return entry | table.declares | {"key": table.key[0], "kinds": kinds}
    return entry | table.declares | ({"drop": list(table.key)} if surrogate else {})


def _end(side: str, ref: ForeignKey, tables: dict[str, SourceTable]) -> Document:
    target = find(ref.table, tables)
    if target is None or not ref.target_columns:
        return {side: {target.name if target else ref.table: _listed(ref.columns)}}
    if _folded(ref.target_columns) != _folded(target.key):
        return {side: {target.name: _listed(ref.columns)}, f"{side}_by": _listed(ref.target_columns)}
    # The parts of a composite key may be declared in another order than the key's own.
    columns = dict(zip(map(str.lower, ref.target_columns), ref.columns, strict=True))
    return {side: {target.name: _listed(tuple(columns[name.lower()] for name in target.key))}}


def _keep_referred_columns(
    objects: Document, tables: list[SourceTable], by_name: dict[str, SourceTable]
) -> None:
    """Links find objects `by` attributes, so such a column stays one even where it is a link's end."""
    for ref in (ref for table in tables for ref in table.references):
        target = find(ref.table, by_name)
        if target and _folded(ref.target_columns) != _folded(target.key):
            ends = _folded((*target.key, *(name for own in target.references for name in own.columns)))
            if kept := [name for name in ref.target_columns if name.lower() in ends]:
                objects[target.name].setdefault("kinds", {}).update(dict.fromkeys(kept, "categorical"))


def link_name(table: str, column: str) -> str:
    """`Album_Artist` for Album.ArtistId, and `flights_origin` for flights.origin."""
    return table + "_" + re.sub(r"(?i:[_ ]id)$|(?<=[a-z\d])(Id|ID)$", "", column)


def _free_link_name(table: SourceTable, ref: ForeignKey, taken: Document) -> str:
    telling = len(ref.columns) == 1 and ref.columns[0].lower() != "id"
    name = link_name(table.name, ref.columns[0] if telling else ref.table)
    names = (name if number == 1 else f"{name}_{number}" for number in range(1, len(taken) + 2))
    return next(name for name in names if not find(name, taken))
