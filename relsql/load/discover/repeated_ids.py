"""A table's own id that others refer to, but that has a few repeats or gaps. It never stops a load."""

import logging

from relsql.load.discover import names
from relsql.load.discover.names import Match
from relsql.load.discover.profiles import ColumnProfile, TableSample
from relsql.load.discover.schema import Schema
from relsql.load.discover.targets import values_in
from relsql.load.source_tables import ForeignKey
from relsql.load.staging import Staging

logger = logging.getLogger("relsql")

# With this share of distinct values, a column that is called a key is a faulty one, not a group's id.
_NEARLY_UNIQUE = 0.7


def settle_repeated_id(staging: Staging, sample: TableSample, schema: Schema) -> None:
    """Make it the key if only whole rows repeat, and else a type that its rows and the others link to."""
    table = sample.table
    called = [each for each in sample.profiles if each.name.is_id and schema.is_called_key(each)]
    if any(each.is_unique for each in called) or any(p.name.has(names.SEQUENCES) for p in sample.profiles):
        return
    own = next((each for each in called if not each.is_linked and each.distinct_share > _NEARLY_UNIQUE), None)
    if own is None or not (referring := _referring(staging, own, schema)):
        return
    if _only_rows_repeat(own):
        table.key, table.options["drop_repeats"] = (own.column.name,), True
        return
    name = "_".join([*min((each.name.stem for each in referring), key=len), "id"])
    for each in (own, *referring):
        each.table.references.append(ForeignKey((each.column.name,), name, declared=False, implied=True))
    table.holds_objects = True
    logger.warning(
        f"{table.name}.{own.column.name} is no key ({_fault(own)}), so its values are the type {name}, which "
        f"{table.name} and the tables that refer to it link to. If it should be one, mend those rows."
    )


def _referring(staging: Staging, own: ColumnProfile, schema: Schema) -> list[ColumnProfile]:
    """The ids that are called after its table, and mostly have its values."""
    named = [
        other
        for other in schema.profiles
        if other is not own and other.name.is_id and not other.is_linked
        if schema.matches(other)[own.table.name] == schema.best_match(other) >= Match.ROLE
    ]
    present = values_in(staging, own, (value for each in named for value in each.probes)) if named else set()
    return [each for each in named if each.probes and 2 * len(each.probes & present) >= len(each.probes)]


def _only_rows_repeat(own: ColumnProfile) -> bool:
    staged = own.table.staged
    return staged.store.value(
        f"SELECT count(*) = count(DISTINCT {own.column.sql}) FROM (SELECT DISTINCT * FROM {staged.table})"
    )


def _fault(own: ColumnProfile) -> str:
    """The first row that spoils it."""
    staged, value = own.table.staged, own.column.sql
    [(row, key)] = staged.store.rows(
        f"SELECT __row, {value} FROM {staged.rows} QUALIFY {value} IS NULL "
        f"OR row_number() OVER (PARTITION BY {value} ORDER BY __row) > 1 ORDER BY __row LIMIT 1"
    )
    return f"{staged.place(row)} {'has none' if key is None else f'repeats {key!r}'}"
