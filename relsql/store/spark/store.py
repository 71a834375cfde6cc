"""A store whose tables are on a Spark cluster."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial
from itertools import count
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from sqlglot import exp

from relsql.errors import DataError, UsageError
from relsql.store import folders
from relsql.store.catalog import Catalog
from relsql.store.connection import Parameters, Result, Store
from relsql.store.output import Written
from relsql.store.spark import dialect
from relsql.store.spark.cluster import Cluster
from relsql.store.spark.dialect import duckdb_sql, only, unsupported
from relsql.store.spark.scope import folded
from relsql.store.spark.sql_types import held_as
from relsql.store.spark.tables import Table, Tables
from relsql.store.sql import literal, quote, union_all

_LOCAL = re.compile(r"\s*(BEGIN|COMMIT|ROLLBACK|CHECKPOINT|DESCRIBE|SHOW)\b[^;]*", re.IGNORECASE)


class SparkStore(Store):
    """Over a folder that `export` wrote, or an empty one, to which `save` writes the first change.

    With no folder, the tables last as long as the store.
    """

    max_fetched = 50_000_000

    def __init__(
        self,
        path: Path | None,
        spark: SparkSession | str,
        save: Callable[[Store, Path], object],
        *,
        read_only: bool = False,
        **limits: Any,
    ) -> None:
        manifest = folders.read(path, must_exist=read_only) if path else None
        self._cluster, self._local = Cluster(spark), Store(**limits)
        self._tables = Tables(self._local, self._cluster)
        self.path, self.read_only, self.needs_views, self.closed = path, read_only, True, False
        self._save, self._serial, self._depth = save, count(), 0
        self._written, self._changed = False, False
        with self._cluster.statement():
            for name in ("objects", "links", "rejects"):
                self._tables.stored[name] = Table.of(self._cluster.empty(self._types(name)))
            if manifest:
                self._open(manifest)

    def close(self) -> None:
        self.closed = True
        self._tables.stored.clear()
        self._local.close()

    def columns(self, sql: str) -> dict[str, str]:
        return self._local.columns(sql)

    @contextmanager
    def registered(self, table: pa.Table) -> Iterator[str]:
        with self._local.registered(table) as name:
            yield name

    @contextmanager
    def packed(self, sql: str, scratch: Path) -> Iterator[str]:
        with self.temporary(sql) as name:
            yield name

    def catalog_table(self, name: str) -> str:
        table = f"__catalog_{next(self._serial)}"
        try:
            with self._cluster.statement():
                frame, empty = self._cluster.catalog_table(name)
        except UsageError as error:
            raise DataError(f"Cannot read the table {name}: {error.__cause__}".splitlines()[0]) from error
        with self._local.registered(empty) as columns:
            self._local.execute(f"CREATE TEMPORARY TABLE {table} AS FROM {columns}")
        self._tables.stored[table] = Table.of(frame, ordered=False)
        return table

    @contextmanager
    def transaction(self) -> Iterator[None]:
        before = dict(self._tables.stored)
        self._depth += 1
        try:
            with self._local.transaction():
                yield
                if self._depth == 1 and self._changed and self.path:
                    self._save(self, self.path)
                    self._written = True
        except BaseException:
            self._tables.stored = before
            raise
        finally:
            self._depth -= 1
            self._changed &= bool(self._depth)

    def check_writable(self) -> None:
        if self._written:
            raise unsupported(
                f"Changing {self.path}, which is written once,",
                "Put the change in a mapping, and load that into a new folder.",
            )
        super().check_writable()

    def to_parquet(self, sql: str, path: Path) -> None:
        columns = self.columns(sql)
        with self._cluster.statement():
            frame = self._tables.frame(dialect.parse(sql), list(enumerate(columns.values())))
            self._cluster.to_parquet(frame, list(columns), path)

    def write(self, columns: Sequence[Written], path: Path) -> None:
        if path.suffix.lower() != ".parquet":
            raise unsupported("Writing CSV", "Name a .parquet folder.")
        first, *others = dict.fromkeys(column.table for column in columns)
        joins = "".join(f" JOIN {table} ON {table}.rowid = {first}.rowid" for table in others)
        listed = ", ".join(f"{each.table}.{quote(each.column)} AS c{i}" for i, each in enumerate(columns))
        sql = f"SELECT {listed} FROM {first}{joins}{f' ORDER BY {first}.rowid' * bool(others)}"
        with self._cluster.statement():
            frame = self._tables.frame(dialect.parse(sql), list(enumerate(self.columns(sql).values())))
            self._cluster.to_parquet(frame, [column.name for column in columns], path)

    def _open(self, manifest: folders.Manifest) -> None:
        folders.restore_catalog(self._local, manifest)
        catalog = Catalog.read(self._local)
        for name, stored in manifest.tables.items():
            if name != "rejects":
                nulls = ", ".join(
                    f"CAST(NULL AS {to}) AS {quote(column)}" for column, _, to in stored.columns
                )
                self._local.execute(f"CREATE TABLE {quote(name)} AS SELECT {nulls} LIMIT 0")
            _, names, types = zip(*stored.columns, strict=True)
            for column, _, sql_type in stored.columns:
                held_as(sql_type, f"The column {column} of {name},")
            read = partial(self._read, manifest.folder / stored.file, names, types)
            self._tables.stored[folded(name)] = Table(cache(read))
        for name, columns, owners in (
            ("objects", "__key", catalog.object_types.values()),
            ("links", "__source, __target", catalog.link_types.values()),
        ):
            if selects := [
                f"SELECT __id, {literal(each.name)}, {columns} FROM {each.table}" for each in owners
            ]:
                frame = self._tables.frame(
                    dialect.parse(union_all(selects)), list(enumerate(self._types(name)))
                )
                self._tables.stored[name] = Table.of(frame, ordered=False)
        self._cluster.expect(max((link.n_links for link in catalog.link_types.values()), default=0))
        self._written = True

    def _read(
        self, path: Path, names: Sequence[str], types: Sequence[str], places: Sequence[int]
    ) -> DataFrame:
        return self._cluster.parquet(path, [names[i] for i in places], [types[i] for i in places])

    def _types(self, table: str) -> list[str]:
        return list(self.columns(f"FROM {quote(table)}").values())

    def _fetch(
        self, sql: str, parameters: Parameters, take: Callable[[duckdb.DuckDBPyConnection], Result]
    ) -> Result:
        if _LOCAL.fullmatch(sql) or (self._depth and sql.startswith("CREATE OR REPLACE VIEW")):
            return self._local._fetch(sql, parameters, take)
        try:
            tree = dialect.parse(sql)
        except UsageError:
            # If it is not valid in DuckDB either, that is the better message.
            self._local.check_syntax(sql)
            raise
        if not isinstance(tree, exp.Query | exp.Values):
            return self._local._fetch('SELECT $1 AS "Count"', [self._change(tree, sql, parameters)], take)
        if not self._tables.are_read_by(tree):
            return self._local._fetch(sql, parameters, take)
        described = self._local.rows(f"DESCRIBE {sql}", parameters)
        dialect.bind(tree, parameters, self._local)
        with self._cluster.statement():
            rows = self._tables.frame(tree, [(i, row[1]) for i, row in enumerate(described)]).toArrow()
        typed = ", ".join(f"CAST(c{i} AS {row[1]}) AS {quote(row[0])}" for i, row in enumerate(described))
        with self._local.registered(rows) as name:
            return self._local._fetch(f"SELECT {typed} FROM {name}", None, take)

    def _change(self, tree: exp.Expr, sql: str, parameters: Parameters) -> int:
        """Run a statement that is no query. The count is of the rows inserted or deleted."""
        is_table = tree.args.get("kind") == "TABLE"
        makes = isinstance(tree, exp.Create) and is_table and isinstance(tree.expression, exp.Query)
        if not (
            makes or (isinstance(tree, exp.Drop) and is_table) or isinstance(tree, exp.Insert | exp.Delete)
        ):
            raise unsupported(f"The statement {' '.join(sql.split()[:3])} ...")
        name = folded((tree.find(exp.Table) or exp.Table()).name)
        if not (name.startswith("__") or tree.find(exp.TemporaryProperty)):
            self.check_writable()
            if not self._depth:
                raise unsupported("Changing a table by SQL")
            self._changed = True
        if not makes and name not in self._tables.stored:
            if self._tables.are_read_by(tree):
                raise unsupported(f"Filling {name} from a table on the cluster")
            return self._local.value(sql, parameters)
        dialect.bind(tree, parameters, self._local)
        with self._cluster.statement():
            if isinstance(tree, exp.Drop):
                self._local.execute(sql)
                del self._tables.stored[name]
                return 0
            if isinstance(tree, exp.Create):
                return self._create(tree, name)
            return self._insert(tree, name) if isinstance(tree, exp.Insert) else self._delete(tree, name)

    def _create(self, tree: exp.Expr, name: str) -> int:
        only(tree, "this", "kind", "replace", "expression", "properties")
        columns = self.columns(duckdb_sql(tree.expression))
        frame = self._tables.computed(tree.expression, list(enumerate(columns.values())))
        nulls = ", ".join(f"CAST(NULL AS {to}) AS {quote(column)}" for column, to in columns.items())
        tree.set("expression", dialect.parse(f"SELECT {nulls} LIMIT 0"))
        self._local.execute(duckdb_sql(tree))
        self._tables.stored[name] = Table.of(frame)
        return 0

    def _insert(self, tree: exp.Expr, name: str) -> int:
        only(tree, "this", "expression", "by_name")
        if not isinstance(tree.this, exp.Table):
            raise unsupported("INSERT with a list of columns")
        given = [folded(each) for each in self.columns(duckdb_sql(tree.expression))]
        columns = [
            (
                (given.index(folded(each)) if folded(each) in given else None)
                if tree.args.get("by_name")
                else i,
                to,
            )
            for i, (each, to) in enumerate(self.columns(f"FROM {quote(name)}").items())
        ]
        added = self._tables.computed(tree.expression, columns)
        self._tables.stored[name] = Table.of(
            self._tables.stored[name].read(tuple(range(len(columns)))).union(added)
        )
        return added.count()

    def _delete(self, tree: exp.Expr, name: str) -> int:
        only(tree, "this", "where")
        test = duckdb_sql(tree.args["where"].this) if tree.args.get("where") else "TRUE"
        table, columns = duckdb_sql(tree.this), list(enumerate(self._types(name)))
        if deleted := self._tables.frame(dialect.parse(f"FROM {table} WHERE {test}"), columns).count():
            rest = dialect.parse(f"FROM {table} WHERE NOT coalesce({test}, FALSE)")
            self._tables.stored[name] = Table.of(self._tables.computed(rest, columns))
        return deleted
