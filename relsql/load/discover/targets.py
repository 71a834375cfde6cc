"""List the unique columns that others may refer to, and look up in each the values that might do so."""

from collections.abc import Iterable, Sequence

from relsql.load.discover.evidence import TargetKey
from relsql.load.discover.names import Match, column_names
from relsql.load.discover.profiles import ColumnProfile
from relsql.load.discover.schema import Schema
from relsql.load.staging import Staging
from relsql.store.catalog import Catalog, find
from relsql.store.frames import to_arrow


def find_targets(
    staging: Staging, schema: Schema, stored: Catalog, sources: Sequence[ColumnProfile]
) -> list[TargetKey]:
    """Each table's key, its other unique columns that some source could mean, and the stored types' keys."""
    targets = [
        TargetKey(profile.table.name, profile.name, profile, profile.is_key)
        for profile in schema.profiles
        if not profile.name.is_row_counter
        and (
            profile.is_key
            or (
                profile.seems_unique
                and not find(profile.table.name, stored.object_types)
                and any(may_mean(source, profile, schema) for source in sources)
            )
        )
    ]
    loaded = {target.table.lower() for target in targets}
    targets += [
        TargetKey(name, column_names([old.key_column or ""])[0], None)
        for name in schema.table_names
        if name.lower() not in loaded and (old := find(name, stored.object_types))
    ]
    probes = ""
    for target in targets:
        profile, old = target.profile, find(target.table, stored.object_types)
        if profile and profile.sample.is_whole and not old:
            target.present = set(filter(None, profile.cells))
            continue
        probes = probes or _kept(staging, (v for each in sources for v in each.probes | each.near_misses))
        queries = [profile.values_sql] if profile else []
        queries += [f"SELECT __key AS value FROM {old.table}"] if old else []
        target.present = _present(staging, probes, " UNION ALL ".join(queries))
        # New rows of a stored type do not show how its keys are spread.
        target.profile = None if old else profile
    return targets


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
    return _present(staging, _kept(staging, values), column.values_sql)


def _kept(staging: Staging, values: Iterable[str]) -> str:
    with staging.store.registered(to_arrow({"value": ["", *set(values)]})) as arrow:
        return staging.kept(f"FROM {arrow}")


def _present(staging: Staging, probes: str, values: str) -> set[str]:
    sql = (
        f"SELECT DISTINCT own.value FROM ({values}) AS own JOIN {probes} AS probe ON probe.value = own.value"
    )
    return {value for (value,) in staging.store.rows(sql)}
