"""Entities: columns whose values are the keys of other objects, as a film's director is.

Such a column gives a link type, which follows the column through every later change. The column stays in its
table, for conditions to read, but as the kind `text`, so that features see it only through the links.
"""

import logging
import re
from collections.abc import Mapping

from relsql.errors import UsageError
from relsql.store import declarations, link_rows, linking, records
from relsql.store.catalog import Attribute, LinkType, ObjectType, default_kind, find
from relsql.store.changes import Change
from relsql.store.declarations import Declared
from relsql.store.records import NewRows
from relsql.store.stored import key_text

logger = logging.getLogger("relsql")

_ID_WORDS = ("id", "key", "no", "nr", "ref", "fk", "uuid")


def plain_name(column: str) -> str:
    """What a column names, as a word that needs no quotes.

    >>> [plain_name(each) for each in ("CustomerID", "Production Company", "id")]
    ['customer', 'production_company', 'id']
    """
    words = re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z\d])(?=[A-Z])", " ", column).lower())
    return "_".join(words[:-1] if len(words) > 1 and words[-1] in _ID_WORDS else words) or column


def define(change: Change, owner: ObjectType, entities: Mapping[str, str]) -> None:
    """Link a type to the entities in some of its columns. Each is given with its type's name, or with ""."""
    linked = {link.entity_column: link for link in change.entity_links(owner)}
    targets = {}
    for given, target in entities.items():
        column = owner.attribute(given).name
        if column not in linked:
            targets[column] = target or _type_name(change, owner, column)
        elif target and target.lower() != linked[column].target_type.lower():
            raise UsageError(
                f"{owner.name}.{column} already links to {linked[column].target_type}. "
                f"Drop the link {linked[column].name} first."
            )
    for column, target in targets.items():
        # A link is called after its type, unless another leads there too, as origin and destination do.
        alone = sum(other.lower() == target.lower() for other in targets.values()) == 1
        named = alone and entities.get(column) and not find(target, change.object_types)
        name = f"{owner.name}_{target if named else plain_name(column)}"
        define_link(change, name, change.object_types[owner.name], column, target)
        logger.info(f"Link {name}, from {owner.name} to {target} ({column}).")


def define_link(change: Change, name: str, owner: ObjectType, column: str, target: str) -> None:
    """Add the link type `name` for one column, unless that very one exists."""
    records.check_name("a link type", name)
    column = owner.attribute(column).name
    if old := find(name, change.link_types):
        if (old.source_type, old.entity_column) == (owner.name, column):
            return
        raise UsageError(f"{owner.name}.{column} would give the link {name}, which exists. Drop that first.")
    change.save(declarations.declare(owner, Declared(kinds={column: "text"})), [])
    _link(change, LinkType(name=name, source_type=owner.name, target_type=target, entity_column=column))


def release(change: Change, link: LinkType) -> None:
    """Make the column of a link type that was dropped an ordinary attribute again."""
    owner = change.object_types.get(link.source_type)
    if owner and (attribute := find(link.entity_column or "", owner.attributes)):
        kinds = {attribute.name: default_kind(attribute.sql_type)}
        change.save(declarations.declare(owner, Declared(kinds=kinds)), [])


def refresh(change: Change) -> None:
    """Make the links of every entity agree with its column."""
    for link in [link for link in change.link_types.values() if link.entity_column]:
        owner = change.object_types[link.source_type]
        if (attribute := find(link.entity_column or "", owner.attributes)) is None:
            change.remove(link)
            logger.warning(
                f"Dropped the link {link.name}, since {owner.name} has no {link.entity_column} now."
            )
            continue
        _refuse_leak(owner, attribute, link)
        if link.name in change.before.link_types and (owner.family, owner.name) in change.touched:
            _link(change, link)


def _type_name(change: Change, owner: ObjectType, column: str) -> str:
    """The type that a column is called after, whether it exists or not."""
    name = plain_name(column)
    others = {each.name: each for each in change.object_types.values() if each.name != owner.name}
    for form in (name, f"{name}s", f"{name}es", re.sub("y$", "ies", name)):
        if found := find(form, others):
            return found.name
    if name == owner.name.lower():
        raise UsageError(
            f"The entities in {owner.name}.{column} need a type name other than {name}. "
            f'Give --entity "{column}=NAME" (in Python, entities={{"{column}": "NAME"}}).'
        )
    return name


def _refuse_leak(owner: ObjectType, attribute: Attribute, link: LinkType) -> None:
    late = [attribute]
    for each in late:
        if each.outcome or each.known_at:
            raise UsageError(
                f"{owner.name}.{each.name} is known only after the fact, but features would see it through "
                f"the link {link.name}. It cannot be an entity too."
            )
        late += [owner.attributes[name] for name in each.derived_from if name in owner.attributes]


def _link(change: Change, link: LinkType) -> None:
    """Write the links that the column has and the link type lacks, and remove those that it no longer has."""
    store, owner = change.store, change.object_types[link.source_type]
    attribute = owner.attribute(link.entity_column or "")
    if attribute.is_list:
        items = f"SELECT DISTINCT __id, __key, unnest({attribute.column}) AS item FROM {owner.table}"
        row, value = "row_number() OVER (ORDER BY __id, item) - 1", key_text("item", attribute.sql_type[:-2])
    else:
        items, value = f"FROM {owner.table}", key_text(attribute.column, attribute.sql_type)
        row = "__id - " + str(store.value(f"SELECT coalesce(min(__id), 0) FROM {owner.table}"))
    pairs = f"SELECT {row} AS __row, __key AS __source, {value} AS __target FROM ({items})"
    if link.name in change.link_types:
        known, pair = link_rows.all_links(change, link), "(__source, __target)"
        link_rows.unlink(change, link, f"SELECT __id FROM ({known}) ANTI JOIN ({pairs}) USING {pair}")
        pairs = f"FROM ({pairs}) ANTI JOIN ({known}) USING {pair}"
    linking.write_links(change, [linking.NewLinks(link, NewRows(pairs))])
