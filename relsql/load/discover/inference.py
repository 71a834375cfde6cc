"""Find the keys and foreign keys that tables do not declare, from their names and their values."""

import logging
import re
from collections.abc import Sequence

from relsql.load.discover import foreign_keys, names, primary_keys
from relsql.load.discover.composite_keys import add_composite_keys
from relsql.load.discover.doubts import Unsettled
from relsql.load.discover.profiles import ColumnProfile, TableSample
from relsql.load.discover.repeated_ids import settle_repeated_id
from relsql.load.discover.schema import Schema
from relsql.load.discover.shared_ids import add_shared_ids, is_entity_id
from relsql.load.discover.targets import find_targets
from relsql.load.discover.to_mapping import link_name, turn_backward_references
from relsql.load.source_tables import ForeignKey, SourceTable
from relsql.load.staging import Staging
from relsql.store.catalog import Catalog, find

logger = logging.getLogger("relsql")

_KINDS = {"whole": "numeric", "date": "time"}


def infer(staging: Staging, tables: Sequence[SourceTable], stored: Catalog) -> Unsettled:
    """Fill in each table's key and references, and return what is left to the user.

    The `stored` types can be referred to as well. A table that adds rows to one keeps its key and links.
    """
    loaded = {table.name: table for table in tables}
    others = [name for name in stored.object_types if not find(name, loaded)]
    table_names = names.table_names([*loaded, *others])
    schema = Schema([TableSample(table, table_names[table.name]) for table in tables], table_names)
    for sample in schema.samples:
        _read_header_keys(sample.table)
    turn_backward_references(loaded)
    new = [sample for sample in schema.samples if not _follow_stored(sample, stored)]
    keyless = [sample for sample in new if not sample.table.key]
    for sample in keyless:
        primary_keys.choose_key(sample, schema)
        settle_repeated_id(staging, sample, schema)

    sources = [
        profile
        for sample in schema.samples
        for profile in sample.profiles
        if not (profile.is_linked or profile.name.is_row_counter or _is_stored(profile, stored))
    ]
    targets = find_targets(staging, schema, stored, sources)
    doubts = foreign_keys.link(sources, targets, schema)
    referred = {ref.table.lower() for table in tables for ref in table.references}
    for sample in keyless:
        primary_keys.settle_key(sample, schema, is_referred=sample.table.name.lower() in referred)
    unkeyed = [
        sample
        for sample in keyless
        if sample.table.name.lower() not in referred
        and all(each.name.is_row_counter for each in sample.profiles if each.is_key)
    ]
    add_composite_keys(unkeyed, new, schema)
    add_shared_ids(staging, sources, schema)

    for sample in new:
        _keep_attributes(sample, is_key_found=sample in keyless)
        primary_keys.note_spoilt_key(sample, schema)
    for source in sources:
        foreign_keys.note_dangling(source, targets, schema)
    for sample in schema.samples:
        _order_references(sample.table)
    open_doubts = [doubt for source, doubt in doubts.items() if not source.is_linked]
    if len(table_names) > 1:
        _note_unlinked(new, tables)
        return Unsettled(open_doubts)
    return Unsettled(open_doubts, [each.column.name for each in sources if new and _groups_rows(each)])


def _read_header_keys(table: SourceTable) -> None:
    """Take the keys from a three-line header, if the table has one."""
    said = list(zip(table.staged.columns, table.staged.keys, strict=False))
    table.key = tuple(column.name for column, text in said if "primary key" in text) or table.key
    for column, text in said:
        if match := re.search(r"foreign key \[(.+)\.(.+)\]", text):
            table.references.append(ForeignKey((column.name,), match[1], (match[2],)))


def _follow_stored(sample: TableSample, stored: Catalog) -> bool:
    """Give a table the key and links of the type that it adds to, if any. A few new rows show too little."""
    table = sample.table
    free = [profile for profile in sample.profiles if not (profile.is_linked or _is_stored(profile, stored))]
    if old := find(table.name, stored.object_types):
        key = (old.key_column or "").lower()
        table.key = table.key or tuple(c.name for c in table.staged.columns if key and c.name.lower() == key)
        links = (find(link_name(table.name, each.column.name), stored.link_types) for each in free)
        ends = {each: link.target_type for each, link in zip(free, links, strict=True) if link}
    elif junction := find(table.name, stored.link_types):
        if len(free) == 3 and not table.key:
            table.key = (free.pop(0).column.name,)
        types = (junction.source_type, junction.target_type)
        ends = dict(zip(free, types, strict=True)) if len(free) == 2 and not table.references else {}
    else:
        return False
    table.references += [ForeignKey((each.column.name,), name, declared=False) for each, name in ends.items()]
    return True


def _is_stored(profile: ColumnProfile, stored: Catalog) -> bool:
    """Whether a column is an attribute of the type that its table adds to, and made no link."""
    table, column = profile.table.name, profile.column.name
    old = find(table, stored.object_types) or find(table, stored.link_types)
    link = find(link_name(table, column), stored.link_types)
    return bool(old and find(column, old.attributes)) and not (link and not link.entity_column)


def _keep_attributes(sample: TableSample, *, is_key_found: bool) -> None:
    """A column that names objects is no attribute, unless it is a time or only part of what names them."""
    table = sample.table
    found = [ref.columns for ref in table.references if not ref.declared]
    alone = {ref.columns[0] for ref in table.references if len(ref.columns) == 1}
    parts = {name for columns in [*found, table.key * is_key_found] if len(columns) > 1 for name in columns}
    for profile in sample.profiles:
        name = profile.column.name
        is_time = profile.form == "date" or (profile.name.has(names.PERIODS) and not profile.name.is_code)
        is_in_key = len(table.key) > 1 and name in table.key
        if name in parts - alone or (is_time and (name,) in found) or (profile.form == "date" and is_in_key):
            is_code = profile.form == "whole" and len(profile.numbers) < len(profile.counts)
            kind = "categorical" if is_code else _KINDS.get(profile.form, "categorical")
            table.declares.setdefault("kinds", {})[name] = kind


def _order_references(table: SourceTable) -> None:
    """Put the links that were found in the order of their columns, after the declared ones."""
    order = {column.name: position for position, column in enumerate(table.staged.columns)}
    table.references.sort(
        key=lambda ref: (0, 0) if ref.declared else (len(ref.columns), order[ref.columns[0]])
    )


def _note_unlinked(samples: Sequence[TableSample], tables: Sequence[SourceTable]) -> None:
    pairs = [(table.name.lower(), ref.table.lower()) for table in tables for ref in table.references]
    linked = {name for pair in pairs if pair[0] != pair[1] for name in pair}
    if alone := [sample.table.name for sample in samples if sample.table.name.lower() not in linked]:
        logger.warning(
            f"Linked to no other table: {', '.join(alone)}. "
            "To link one, run `relsql declare DB TABLE --entity COLUMN=TYPE`."
        )


def _groups_rows(profile: ColumnProfile) -> bool:
    """Whether a column of text or ids has values enough to be things, each with several rows."""
    n_values, n_rows = len(profile.counts), profile.counts.total()
    is_name = profile.form == "text" or (profile.name.is_code and profile.form == "whole")
    is_many = is_entity_id(profile) or n_values >= min(10, n_rows / 4) > 1
    return is_name and is_many and not profile.is_linked and n_values <= 0.8 * n_rows
