"""Keep a query that users save from going wrong after a later load."""

from collections import defaultdict

from relsql.sql.text import literal
from relsql.store.catalog import Catalog
from relsql.store.connection import Store

_OUTDATED = "The links or times that this query was written for have changed. Generate it again."


def still_true(store: Store, sql: str) -> list[str]:
    """Conditions that stop the query once the catalog no longer shows what its shortcuts rest on.

    Those are that a link is to-one, that it never repeats, and which columns are times, of what types.
    """
    catalog, changes = Catalog.read(store), defaultdict[str, list[str]](list)
    for link in catalog.link_types.values():
        relied = {
            "NOT one_target": link.one_target,
            "NOT one_source": link.one_source,
            "repeats": not link.repeats,
        }
        if link.table in sql and (broken := [test for test, holds in relied.items() if holds]):
            changes["link_types"].append(f"name = {literal(link.name)} AND ({' OR '.join(broken)})")
    for owner in (each for each in catalog.owners if each.table in sql):
        other = f"IS DISTINCT FROM {literal(owner.time)}" if owner.time else "IS NOT NULL"
        changes[owner.catalog_table].append(f'name = {literal(owner.name)} AND "time" {other}')
        if owner.time:
            facts = {"family": owner.family, "type": owner.name, "name": owner.time}
            same = " AND ".join(f"{column} = {literal(value)}" for column, value in facts.items())
            changes["attribute_catalog"].append(
                f"{same} AND sql_type <> {literal(owner.attribute(owner.time).sql_type)}"
            )
    return [
        f"(SELECT CASE WHEN count(*) = 0 THEN TRUE ELSE error({literal(_OUTDATED)}) END\n"
        f"  FROM {table} WHERE {' OR '.join(tests)})"
        for table, tests in changes.items()
    ]
