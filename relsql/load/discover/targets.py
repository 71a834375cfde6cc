"""List the unique columns that others may refer to, and look up in each the values that might do so."""

from collections.abc import Iterable, Mapping, Sequence

from relsql.load.discover.evidence import TargetKey
from relsql.load.discover.names import Match, column_names
from relsql.load.discover.profiles import ColumnProfile
from relsql.load.discover.schema import Schema
from relsql.load.staging import Staging
from relsql.sql.text import union_all
from relsql.store.catalog import Catalog, find
from relsql.store.frames import to_arrow


def find_targets(
    staging: Staging, schema: Schema, stored: Catalog, sources: Sequence[ColumnProfile]
) -> list[TargetKey]:
    """Each table's key, its other unique columns that some source could mean, and the stored types' keys."""
    free = set(sources)
    targets = [
        TargetKey(profile.table.name, profile.name, profile, profile.is_key)
        for profile in schema.profiles
        if not profile.name.is_row_counter
        and (
            profile.is_key
            or (
                profile.seems_unique
                and not find(profile.table.name, stored.object_types)
                and any(
                    may_mean(source, profile, schema) for source in schema.naming(profile) if source in free
                )
            )
        )
    ]
    loaded = {target.table.lower() for target in targets}
    targets += [
        TargetKey(name, column_names([old.key_column or ""])[0], None)
        for name in schema.table_names
        if name.lower() not in loaded and (old := find(name, stored.object_types))
    ]
    queries: dict[int, str] = {}
    for number, target in enumerate(targets):
        profile, old = target.profile, find(target.table, stored.object_types)
        if profile and not old and profile.sample.is_whole:
            target.present = set(filter(None, profile.cells))
        elif profile and not old and (run := _run(profile)):
            target.run = run
        else:
            parts = [profile.values_sql] if profile else []
            parts += [f"SELECT __key AS value FROM {old.table}"] if old else []
            queries[number] = " UNION ALL ".join(parts)
            # New rows of a stored type do not show how its keys are spread.
            target.profile = None if old else profile
    probes = (value for each in sources for value in each.probes | each.near_misses)
    for number, present in _present(staging, probes, queries).items():
        targets[number].present = present
    return targets


def _run(key: ColumnProfile) -> range | None:
    """The values of a counter with no gaps. Every small number joins one, which no query need find out."""
    if not (key.is_counter and key.is_unique):
        return None
    number = "TRY_CAST(value AS BIGINT)"
    [(first, last, n_plain)] = key.table.staged.store.rows(
        f"SELECT min({number}), max({number}), count(CASE WHEN CAST({number} AS VARCHAR) = value THEN 1 END) "
        f"FROM ({key.values_sql})"
    )
    return range(first, last + 1) if last - first + 1 == n_plain == key.table.staged.n_rows else None


def may_mean(source: ColumnProfile, column: ColumnProfile, schema: Schema) -> bool:
    """Whether names suggest that a source refers to a unique column that is not its table's key."""
    if source.sample is column.sample or column.form not in ("text", "whole"):
        return False
    if source.name.plain == column.name.plain and not column.name.is_generic:
        return column.name.is_code and (schema.owns(column) or column is column.sample.first)
    if schema.matches(source)[column.table.name] < Match.ROLE:
        return False
    is_own_id = schema.own_match(column) >= Match.SHORT or column is column.sample.first
    return source.form == "text" if column.form == "text" else column.name.is_code and is_own_id


def values_in(staging: Staging, column: ColumnProfile, values: Iterable[str]) -> set[str]:
    """Those of some values that a column has."""
    if column.sample.is_whole:
        return set(values) & set(column.counts)
    return _present(staging, values, {0: column.values_sql})[0]


def _present(staging: Staging, values: Iterable[str], queries: Mapping[int, str]) -> dict[int, set[str]]:
    """Those of some values that each query has, in one join."""
    found: dict[int, set[str]] = {number: set() for number in queries}
    if not queries:
        return found
    with staging.store.registered(to_arrow({"value": ["", *set(values)]})) as arrow:
        probes = staging.kept(f"FROM {arrow}")
    own = union_all([f"SELECT {number} AS part, value FROM ({sql})" for number, sql in queries.items()])
    for number, value in staging.store.rows(
        f"SELECT DISTINCT own.part, own.value FROM ({own}) AS own "
        f"JOIN {probes} AS probe ON probe.value = own.value"
    ):
        found[number].add(value)
    return found
