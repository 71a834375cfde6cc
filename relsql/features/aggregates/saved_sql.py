"""Keep a query that users save from going wrong after a later load."""

from relsql.sql.text import literal
from relsql.store.catalog import Catalog
from relsql.store.connection import Store

_OUTDATED = "A load has changed the links or times that this query was written for. Generate it again."


def still_true(store: Store, sql: str) -> list[str]:
    """Conditions that stop the query once the catalog no longer shows what its shortcuts rest on.

    Those are that a link is to-one, that it never repeats, and the types of times.
    """
    catalog, links, times = Catalog.read(store), [], []
    for link in catalog.link_types.values():
        relied = {
            "NOT one_target": link.one_target,
            "NOT one_source": link.one_source,
            "repeats": not link.repeats,
        }
        if link.table in sql and (broken := [test for test, holds in relied.items() if holds]):
            links.append(f"name = {literal(link.name)} AND ({' OR '.join(broken)})")
    for owner in catalog.owners:
        if owner.table in sql and owner.time:
            facts = {"family": owner.family, "type": owner.name, "name": owner.time}
            same = " AND ".join(f"{column} = {literal(value)}" for column, value in facts.items())
            times.append(f"{same} AND sql_type <> {literal(owner.attribute(owner.time).sql_type)}")
    return [
        f"(SELECT CASE WHEN count(*) = 0 THEN TRUE ELSE error({literal(_OUTDATED)}) END\n"
        f"  FROM {table} WHERE {' OR '.join(tests)})"
        for table, tests in (("link_types", links), ("attribute_catalog", times))
        if tests
    ]
