"""Make an exported folder's files the cluster's tables. No row is read."""

from collections.abc import Iterable
from functools import cache
from pathlib import Path

from pyspark.sql import DataFrame

from relsql.sql.text import literal, quote, union_all
from relsql.store import folders
from relsql.store.catalog import Attributed, Catalog
from relsql.store.connection import Store
from relsql.store.spark import dialect
from relsql.store.spark.cluster import Cluster
from relsql.store.spark.scope import folded
from relsql.store.spark.sql_types import held_as
from relsql.store.spark.tables import ClusterTable, Tables
from relsql.store.spark.writes import no_rows

# The fixed tables that grow with the data. The others stay on the driver.
_BULK = ("objects", "links", "rejects")


def open_tables(local: Store, cluster: Cluster, manifest: folders.Manifest | None) -> Tables:
    tables = Tables(local, cluster)
    for name in _BULK:
        tables.stored[name] = ClusterTable.of(
            cluster.empty([sql_type for _, sql_type in tables.places(name)])
        )
    if manifest is None:
        return tables
    folders.restore_catalog(local, manifest)
    for name, stored in manifest.tables.items():
        tables.stored[folded(name)] = _in_file(cluster, manifest.folder, stored)
        if name not in _BULK:
            columns = {column: sql_type for column, _, sql_type in stored.columns}
            local.execute(f"CREATE TABLE {quote(name)} AS {no_rows(columns)}")
    catalog = Catalog.read(local)
    _list_rows(tables, "objects", "__key", catalog.object_types.values())
    _list_rows(tables, "links", "__source, __target", catalog.link_types.values())
    cluster.expect(max((link.n_links for link in catalog.link_types.values()), default=0))
    return tables


def _in_file(cluster: Cluster, folder: Path | str, stored: folders.StoredTable) -> ClusterTable:
    columns = stored.columns

    @cache
    def read(places: tuple[int, ...]) -> DataFrame:
        for name, _, sql_type in (columns[i] for i in places):
            held_as(sql_type, f"The column {name} of {stored.file},")
        return cluster.parquet(
            folder, stored.file, [columns[i][1] for i in places], [columns[i][2] for i in places]
        )

    return ClusterTable(read)


def _list_rows(tables: Tables, name: str, columns: str, owners: Iterable[Attributed]) -> None:
    if selects := [f"SELECT __id, {literal(each.name)}, {columns} FROM {each.table}" for each in owners]:
        rows = tables.frame(dialect.parse(union_all(selects)), tables.places(name))
        tables.stored[name] = ClusterTable.of(rows, ordered=False)
