"""From tables with keys and references to a mapping: tables become types, and references become links."""

import logging
import re

from relsql.errors import DataError
from relsql.load.discover.tables import ForeignKey, SourceTable
from relsql.load.mapping import ROW_NUMBER, Document
from relsql.store.catalog import Catalog, find

logger = logging.getLogger("relsql")

# A table with a key of its own and two references is a junction only if it has no more columns than this
# besides. With more, its rows are things in their own right, which can be labelled.
_JUNCTION_ATTRIBUTES = 2


def mapping_of(shapes: list[SourceTable], stored: Catalog) -> Document:
    """The mapping for some tables. `stored` has the types that they add rows to, which keep their family."""
    by_name = {shape.name: shape for shape in shapes}
    _turn_backward_references(by_name)
    for shape in shapes:
        shape.references = [ref for ref in shape.references if _is_usable(shape, ref, by_name, stored)]
    referred = {ref.table.lower() for shape in shapes for ref in shape.references}
    junctions = [
        shape for shape in shapes if shape.name.lower() not in referred and _is_junction(shape, stored)
    ]
    objects = {
        shape.name: {**shape.options, "key": _listed(shape.key or (ROW_NUMBER,))}
        for shape in shapes
        if shape not in junctions
    }
    links = {shape.name: _junction(shape, by_name) for shape in junctions}
    for shape in (shape for shape in shapes if shape not in junctions):
        for ref in shape.references:
            own = {"source": {shape.name: objects[shape.name]["key"]}}
            links[_free_link_name(shape, ref, links)] = {
                **shape.options,
                **own,
                **_end("target", ref, by_name),
            }
    _keep_referred_columns(objects, shapes, by_name)
    return {"objects": objects, "links": links}


def describe(document: Document) -> None:
    """Say what was made of the tables."""
    for name, entry in document["objects"].items():
        key = "its row numbers" if entry["key"] == ROW_NUMBER else _spelt(entry["key"])
        logger.info(f"Type {name}, keyed by {key}.")
    for name, entry in document["links"].items():
        ends = (
            f"{type_} ({_spelt(key)})" for end in ("source", "target") for type_, key in entry[end].items()
        )
        logger.info(f"Link {name}, from {' to '.join(ends)}.")


def _spelt(columns: str | list[str]) -> str:
    return columns if isinstance(columns, str) else ", ".join(columns)


def _listed(columns: tuple[str, ...]) -> str | list[str]:
    return columns[0] if len(columns) == 1 else list(columns)


def _folded(columns: tuple[str, ...]) -> set[str]:
    return {name.lower() for name in columns}


def _turn_backward_references(shapes: dict[str, SourceTable]) -> None:
    """A key that "refers" to a column that is no key, and repeats, is the end that is referred to."""
    declared = [(shape, ref) for shape in shapes.values() for ref in shape.references]
    for shape, ref in declared:
        target = find(ref.table, shapes)
        if not target or not ref.target_columns or _folded(ref.columns) != _folded(shape.key):
            continue
        if _folded(ref.target_columns) != _folded(target.key) and target.repeats(ref.target_columns):
            shape.references.remove(ref)
            turned = ForeignKey(ref.target_columns, shape.name, ref.columns)
            target.references += [turned] if turned not in target.references else []
            logger.info(
                f"{shape.name} declares its key to {target.name} backwards; it is read as "
                f"{target.name}.{_spelt(_listed(turned.columns))} referring to {shape.name}."
            )


def _is_usable(shape: SourceTable, ref: ForeignKey, shapes: dict[str, SourceTable], stored: Catalog) -> bool:
    target = find(ref.table, shapes)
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
            f"{shape.name}.{_spelt(_listed(ref.columns))} refers to {ref.table}, {fault}, so it is no link."
        )
    return usable


def _is_junction(shape: SourceTable, stored: Catalog) -> bool:
    if find(shape.name, stored.object_types):
        return False
    if find(shape.name, stored.link_types):
        if len(shape.references) != 2:
            raise DataError(
                f"Cannot tell which columns of {shape.name} are its two ends. Append with a mapping."
            )
        return True
    if len(shape.references) != 2:
        return False
    ends = tuple(name for ref in shape.references for name in ref.columns)
    if any(_folded(ref.columns) == _folded(shape.key) for ref in shape.references) or shape.has_gaps(ends):
        return False
    others = _folded(tuple(column.name for column in shape.staged.columns)) - _folded((*ends, *shape.key))
    return not shape.key or _folded(ends) <= _folded(shape.key) or len(others) <= _JUNCTION_ATTRIBUTES


def _junction(shape: SourceTable, shapes: dict[str, SourceTable]) -> Document:
    order = [column.name.lower() for column in shape.staged.columns]
    source, target = sorted(shape.references, key=lambda ref: [order.index(c.lower()) for c in ref.columns])
    entry = {**shape.options, **_end("source", source, shapes), **_end("target", target, shapes)}
    surrogate = len(shape.key) == 1 and shape.key[0].lower() not in _folded(
        (*source.columns, *target.columns)
    )
    return entry | ({"drop": list(shape.key)} if surrogate else {})


def _end(side: str, ref: ForeignKey, shapes: dict[str, SourceTable]) -> Document:
    target = find(ref.table, shapes)
    if target is None or not ref.target_columns:
        return {side: {target.name if target else ref.table: _listed(ref.columns)}}
    if _folded(ref.target_columns) != _folded(target.key):
        return {side: {target.name: _listed(ref.columns)}, f"{side}_by": _listed(ref.target_columns)}
    # The parts of a composite key may be declared in another order than the key's own.
    columns = dict(zip(map(str.lower, ref.target_columns), ref.columns, strict=True))
    return {side: {target.name: _listed(tuple(columns[name.lower()] for name in target.key))}}


def _keep_referred_columns(
    objects: Document, shapes: list[SourceTable], by_name: dict[str, SourceTable]
) -> None:
    """Links find objects `by` attributes, so such a column stays one even where it is a link's end."""
    for ref in (ref for shape in shapes for ref in shape.references):
        target = find(ref.table, by_name)
        if target and _folded(ref.target_columns) != _folded(target.key):
            ends = _folded((*target.key, *(name for own in target.references for name in own.columns)))
            if kept := [name for name in ref.target_columns if name.lower() in ends]:
                objects[target.name].setdefault("kinds", {}).update(dict.fromkeys(kept, "categorical"))


def link_name(table: str, column: str) -> str:
    """`Album_Artist` for Album.ArtistId, and `flights_origin` for flights.origin."""
    return table + "_" + re.sub(r"(?i:[_ ]id)$|(?<=[a-z\d])(Id|ID)$", "", column)


def _free_link_name(shape: SourceTable, ref: ForeignKey, taken: Document) -> str:
    telling = len(ref.columns) == 1 and ref.columns[0].lower() != "id"
    name = link_name(shape.name, ref.columns[0] if telling else ref.table)
    names = (name if number == 1 else f"{name}_{number}" for number in range(1, len(taken) + 2))
    return next(name for name in names if not find(name, taken))
