"""Find keys of two or three columns, and the tables that refer to them."""

import math
from collections.abc import Sequence
from itertools import combinations

from relsql.load.discover import names
from relsql.load.discover.profiles import ColumnProfile, TableSample
from relsql.load.discover.schema import Schema
from relsql.load.source_tables import ForeignKey

Parts = Sequence[ColumnProfile]

# How many columns are combined, and how many of the combinations are checked on all the rows.
_MOST_COLUMNS, _MOST_CHECKS = 8, 4
# Columns are a key on their own account if unrelated ones would repeat in this many pairs of rows.
_EXPECTED_REPEATS = 10


def add_composite_keys(
    keyless: Sequence[TableSample], searched: Sequence[TableSample], schema: Schema
) -> None:
    """Give such keys to `keyless` tables, and the foreign keys to them to the `searched` ones."""
    keys = {sample: parts for sample in keyless if (parts := _unique_parts(sample, schema))}
    found = [
        (own, parts)
        for parts in keys.values()
        for sample in searched
        if (own := _same_columns(sample, parts)) and _refers(own, parts, keys.get(sample, ()))
    ]
    for sample, parts in keys.items():
        is_referred = any(parts is each for _, each in found)
        if is_referred or (
            not sample.table.key and len(sample.table.references) != 2 and _is_by_design(parts)
        ):
            sample.table.key = _names(parts)
    for own, parts in found:
        own[0].table.references.append(ForeignKey(_names(own), parts[0].table.name, declared=False))


def _names(parts: Parts) -> tuple[str, ...]:
    return tuple(part.column.name for part in parts)


def _unique_parts(sample: TableSample, schema: Schema) -> Parts:
    """The likeliest columns that are unique together: few, early, and one of them a line number."""

    def is_likely(position: int, profile: ColumnProfile) -> bool:
        is_named = profile.name.is_code or profile.name.has(names.SEQUENCES | names.PERIODS)
        is_shared = position < 3 and bool(schema.namesakes(profile))
        is_part = is_named or is_shared or profile.is_linked or profile.form == "date"
        return is_part and profile.form != "number" and len(profile.counts) > 1 and not profile.is_unique

    likely = [profile for position, profile in enumerate(sample.profiles) if is_likely(position, profile)]
    likely = [profile for profile in likely if None not in profile.cells][:_MOST_COLUMNS]
    tried = sorted(
        (parts for size in (2, 3) for parts in combinations(likely, size)),
        key=lambda parts: (len(parts), not parts[-1].name.has(names.SEQUENCES), likely.index(parts[-1])),
    )
    possible = (parts for parts in tried if sample.seems_unique(parts))
    checked = zip(range(_MOST_CHECKS), possible, strict=False)
    return next((parts for _, parts in checked if sample.is_unique(parts)), ())


def _is_by_design(parts: Parts) -> bool:
    """Whether the columns' having no repeats is more than luck, so that later rows will have none either."""
    if parts[-1].name.has(names.SEQUENCES) and all(part.is_linked for part in parts[:-1]):
        return True
    staged = parts[0].table.staged
    terms = ", ".join(f"approx_count_distinct({part.column.sql})" for part in parts)
    [counts] = staged.store.rows(f"SELECT {terms} FROM {staged.table}")
    return staged.n_rows**2 / 2 / math.prod(counts) >= _EXPECTED_REPEATS


def _target(profile: ColumnProfile) -> str | None:
    """The table that a column refers to by itself."""
    refs = (ref for ref in profile.table.references if ref.columns == (profile.column.name,))
    return next((ref.table for ref in refs), None)


def _same_columns(sample: TableSample, parts: Parts) -> Parts:
    """A table's columns that have the names of a key's parts, or else refer to the same tables."""
    if sample is parts[0].sample:
        return ()
    found = []
    for part in parts:
        alike = [each for each in sample.profiles if each.name.plain == part.name.plain]
        if not alike and (target := _target(part)):
            alike = [each for each in sample.profiles if _target(each) == target]
        if len(alike) != 1 or part.name.is_generic:
            return ()
        found += alike
    return found


def _refers(own: Parts, parts: Parts, own_key: Parts) -> bool:
    source, target = own[0].table, parts[0].table
    if any(set(ref.columns) == set(_names(own)) for ref in source.references):
        return False
    # Tables of facts about the same things have each other's keys, as the films that users tag are among
    # those that they rate. Such a key is referred to only by a table with several rows to each of its own.
    are_links = all(map(_target, parts))
    is_of_facts = are_links or (len(parts) == 3 and any(map(_target, parts)))
    if is_of_facts and source.staged.n_rows < 2 * target.staged.n_rows:
        return False
    if set(own) == set(own_key) and (source.staged.n_rows, source.name) > (target.staged.n_rows, target.name):
        return False
    ours, theirs = (", ".join(f"{p.key_sql} AS v{i}" for i, p in enumerate(each)) for each in (own, parts))
    equal = " AND ".join(f"ours.v{i} = theirs.v{i}" for i in range(len(own)))
    filled = " AND ".join(f"ours.v{i} IS NOT NULL" for i in range(len(own)))
    [(n_rows, n_joined)] = source.staged.store.rows(
        f"SELECT count(*), count(theirs.v0) FROM (SELECT {ours} {own[0].sample.rows_sql}) AS ours "
        f"LEFT JOIN (SELECT {theirs} FROM {target.staged.table}) AS theirs ON {equal} WHERE {filled}"
    )
    return n_rows > 0 and n_joined >= (0.99 if are_links else 0.9) * n_rows
