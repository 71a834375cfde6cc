"""Make a type of an id that several tables have, and that has no table of its own."""

from collections.abc import Sequence

from relsql.load.discover import names
from relsql.load.discover.names import Match
from relsql.load.discover.profiles import ColumnProfile
from relsql.load.discover.schema import Schema
from relsql.load.discover.targets import values_in
from relsql.load.source_tables import ForeignKey
from relsql.load.staging import Staging
from relsql.store.catalog import find

# The share of a column's values that the fullest column of its name must have too.
_OVERLAP = 0.25
_FEW = 20


def add_shared_ids(staging: Staging, sources: Sequence[ColumnProfile], schema: Schema) -> None:
    references = [ref for sample in schema.samples for ref in sample.table.references]
    groups: dict[str, list[ColumnProfile]] = {}
    for source in sources:
        if source.name.is_id and not source.is_linked:
            groups.setdefault(source.name.plain, []).append(source)
    for group in groups.values():
        is_used = any(ref.table == each.table.name for each in group if each.is_key for ref in references)
        if len(group) < 2 or is_used or all(each.is_unique for each in group) or _has_table(group[0], schema):
            continue
        fullest = max(group, key=lambda each: (len(each.counts), each.table.staged.n_rows))
        if not is_entity_id(fullest) or fullest.is_counter:
            continue
        present = values_in(staging, fullest, (value for each in group for value in each.probes))
        sharing = [each for each in group if _has_same_ids(each, fullest, present)]
        name = "_".join(fullest.name.stem)
        name = f"{name}_id" if find(name, schema.table_names) else name
        for each in sharing if len(sharing) > 1 else ():
            each.table.references.append(ForeignKey((each.column.name,), name, declared=False, implied=True))


def _has_same_ids(column: ColumnProfile, fullest: ColumnProfile, present: set[str]) -> bool:
    """Small numbers overlap whatever they stand for, so they must also end together, or number persons."""
    if column.is_counter and not column.is_key:
        return False
    if column.numbers and len(fullest.numbers) > 0 and fullest.numbers[-1] < _FEW:
        return column.name.has(names.PERSONS) or column.numbers[-1] == fullest.numbers[-1] > 4
    return len(column.probes & present) > _OVERLAP * len(column.probes)


def is_entity_id(profile: ColumnProfile) -> bool:
    """Whether a column is the id of something other than a category or a period, which serve as they are."""
    name, n_values = profile.name, len(profile.counts)
    is_few = n_values < 2 or (n_values < _FEW and profile.table.staged.n_rows > 100 * n_values)
    is_plain = name.has(names.CATEGORIES | names.PERIODS | names.SEQUENCES)
    return name.is_id and not (name.is_generic or is_few or is_plain) and profile.form in ("whole", "text")


def _has_table(profile: ColumnProfile, schema: Schema) -> bool:
    """Whether the id is called after a table with a key, though its values do not join that."""
    keyed = {each.table.name for each in schema.profiles if each.is_key and not each.name.is_row_counter}
    return any(schema.matches(profile)[table] == Match.WHOLE for table in keyed)
