"""Choose the one column that is each table's key."""

import logging

from relsql.load.discover import names
from relsql.load.discover.names import Match
from relsql.load.discover.profiles import ColumnProfile, TableSample
from relsql.load.discover.schema import Schema
from relsql.store.catalog import default_kind

logger = logging.getLogger("relsql")


def choose_key(sample: TableSample, schema: Schema) -> None:
    """Give a table the likeliest of its unique columns as its key, if any is likely."""
    ranks = {profile: _rank(profile, schema) for profile in sample.profiles if profile.seems_unique}
    likely = sorted((profile for profile in ranks if ranks[profile]), key=ranks.__getitem__)
    if key := next((profile for profile in likely if profile.is_unique), None):
        sample.table.key = (key.column.name,)


def settle_key(sample: TableSample, schema: Schema, *, is_referred: bool) -> None:
    """Look at a table's key again, now that its links are known."""
    table = sample.table
    key = next((profile for profile in sample.profiles if profile.is_key), None)
    first = sample.first
    # It may be called after another table, and have turned out to be this one's own.
    is_free = not table.key or (key is not None and key.name.is_row_counter)
    if is_free and first and first.name.is_id and not first.is_linked and first.is_unique:
        table.key = (first.column.name,)
    elif key and not is_referred:
        # A column that merely has no repeats is a key only if it is used as one, or measures nothing.
        is_measure = not key.name.is_code and key.form != "text"
        if len(table.references) == 2 if key.is_linked else is_measure:
            table.key = ()


def note_spoilt_key(sample: TableSample, schema: Schema) -> None:
    """A first column that others name too, and that is nearly unique, was probably meant as the key."""
    first = sample.first
    if sample.table.key or not first or first.is_linked:
        return
    if (schema.is_called_key(first) or schema.namesakes(first)) and 0.6 < first.distinct_share < 1:
        logger.warning(
            f"{sample.table.name}.{first.column.name} has repeats or gaps, so it is no key, and nothing "
            "links to it. If it should be one, mend those rows."
        )


def _rank(profile: ColumnProfile, schema: Schema) -> int:
    """How likely a unique column is to be the key: 1 is likeliest, and 0 is not at all."""
    name = profile.name
    if default_kind(profile.column.sql_type) == "time" and not schema.namesakes(profile):
        return 0
    if schema.is_called_key(profile):
        return 1 if name.plain == "id" else 2
    if name.is_row_counter:
        return 5
    if schema.names_another_table(profile) or name.has(names.ENDS):
        return 0
    is_used = name.is_code and (schema.namesakes(profile) or schema.own_match(profile) >= Match.SHORT)
    if profile is profile.sample.first:
        return 3 if schema.owns(profile) else 4
    return 3 if is_used and schema.owns(profile) else 0
