"""The catalog as a table for people to read."""

from relsql.errors import unknown_name
from relsql.store.catalog import Attribute, Attributed, Catalog, LinkType, ObjectType, find

_ATTRIBUTES_SHOWN = 8


def summary(catalog: Catalog, name: str | None = None) -> tuple[list[str], list[tuple]]:
    """Column names, and a row for each type and link, or for each attribute of the one named."""
    families = catalog.object_types, catalog.link_types
    if name is None:
        rows = [_type_row(owner) for owner in (*catalog.object_types.values(), *catalog.link_types.values())]
        return ["name", "family", "count", "source_type", "target_type", "attributes"], rows
    owners = [owner for family in families if (owner := find(name, family))]
    if not owners:
        raise unknown_name("type or link", name, [each for family in families for each in family])
    return ["attribute", "kind", "sql_type", "n_known", "n_levels", "notes"], [
        (each.name, each.kind, each.sql_type, each.n_known, each.n_levels, _notes(owner, each))
        for owner in owners
        for each in owner.attributes.values()
    ]


def _type_row(owner: Attributed) -> tuple:
    names = list(owner.attributes)
    if len(names) > _ATTRIBUTES_SHOWN + 1:
        names[_ATTRIBUTES_SHOWN:] = [f"and {len(names) - _ATTRIBUTES_SHOWN:,} more"]
    if isinstance(owner, LinkType):
        return owner.name, owner.family, owner.n_links, owner.source_type, owner.target_type, ", ".join(names)
    assert isinstance(owner, ObjectType)
    return owner.name, owner.family, owner.n_objects, None, None, ", ".join(names)


def _notes(owner: Attributed, attribute: Attribute) -> str:
    notes = {
        "time": attribute.name == owner.time,
        "outcome": attribute.outcome,
        "identifier": attribute.is_identifier and attribute.kind == "categorical",
        f"known at {attribute.known_at}": attribute.known_at,
        f"derived: {attribute.expression}": attribute.expression,
    }
    return "; ".join(note for note, applies in notes.items() if applies)
