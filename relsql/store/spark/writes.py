"""CREATE TABLE AS, INSERT, DELETE and DROP TABLE. A frame never changes, so each puts a new one in place."""

from collections.abc import Mapping

from sqlglot import exp

from relsql.sql.text import Parameters, quote
from relsql.store.connection import Store
from relsql.store.spark import dialect
from relsql.store.spark.dialect import duckdb_sql, only, unsupported
from relsql.store.spark.scope import folded
from relsql.store.spark.tables import ClusterTable, Tables

# A task's rows have no more columns than this, and are worth keeping on the executors for the next call.
_NARROW = 8


def no_rows(columns: Mapping[str, str]) -> str:
    """A query with these names and types."""
    return (
        f"SELECT {', '.join(f'CAST(NULL AS {to}) AS {quote(name)}' for name, to in columns.items())} LIMIT 0"
    )


class Write:
    """One such statement. It is `lasting` unless its table is temporary."""

    def __init__(self, local: Store, tables: Tables, tree: exp.Expr, sql: str) -> None:
        self._local, self._tables, self._tree, self._sql = local, tables, tree, sql
        defines = isinstance(tree, exp.Drop) or (isinstance(tree, exp.Create) and tree.expression is not None)
        if not (isinstance(tree, exp.Insert | exp.Delete) or (defines and tree.args.get("kind") == "TABLE")):
            raise unsupported(f"The statement {' '.join(sql.split()[:3])} ...")
        target = tree.find(exp.Table) or exp.Table()
        only(target, "this", "alias")
        self._name = folded(target.name)
        catalogs = "SELECT table_catalog FROM information_schema.tables WHERE lower(table_name) = lower(?)"
        found = {catalog for (catalog,) in local.rows(catalogs, [self._name])}
        is_new = isinstance(tree, exp.Create) and not tree.find(exp.TemporaryProperty)
        self.lasting = is_new or bool(found - {"temp"})

    def run(self, parameters: Parameters) -> int:
        """The count is of the rows inserted or deleted."""
        tree = self._tree
        self._local.execute(f"EXPLAIN {self._sql}", parameters)
        reads_cluster = self._tables.are_read_by(tree)
        if not isinstance(tree, exp.Create) and self._name not in self._tables.stored:
            if reads_cluster:
                raise unsupported(f"Filling {self._name} from a table on the cluster")
            return sum(count for (count,) in self._local.rows(self._sql, parameters))
        self._tree = dialect.bound(self._sql, parameters, self._local)
        if isinstance(tree, exp.Create):
            return self._create()
        if isinstance(tree, exp.Drop):
            self._local.execute(self._sql)
            del self._tables.stored[self._name]
            return 0
        return self._insert() if isinstance(tree, exp.Insert) else self._delete()

    def _create(self) -> int:
        only(self._tree, "this", "kind", "replace", "expression", "properties")
        if not isinstance(self._tree.this, exp.Table):
            raise unsupported("CREATE TABLE with a list of columns")
        query = self._tree.expression
        columns = self._local.columns(duckdb_sql(query))

        def compute() -> tuple[ClusterTable, int]:
            frame, count = self._tables.computed(query, list(enumerate(columns.values())))
            return ClusterTable.of(frame), count

        tables, narrow = self._tables, len(columns) <= _NARROW
        table, count = tables.recent.recall(query, tables.stored, "table", compute, lambda _: narrow)
        query.replace(exp.Var(this=no_rows(columns)))
        self._local.execute(duckdb_sql(self._tree))
        tables.stored[self._name] = table
        return count

    def _insert(self) -> int:
        only(self._tree, "this", "expression")
        if not isinstance(self._tree.this, exp.Table):
            raise unsupported("INSERT with a list of columns")
        columns = self._tables.places(self._name)
        added, count = self._tables.computed(self._tree.expression, columns)
        old = self._tables.stored[self._name].read(tuple(range(len(columns))))
        self._tables.stored[self._name] = ClusterTable.of(old.union(added))
        return count

    def _delete(self) -> int:
        only(self._tree, "this", "where")
        where, rows = self._tree.args.get("where"), f"FROM {duckdb_sql(self._tree.this)} WHERE"
        test, columns = duckdb_sql(where.this) if where else "TRUE", self._tables.places(self._name)
        if count := self._tables.frame(dialect.parse(f"{rows} {test}"), columns).count():
            rest, _ = self._tables.computed(dialect.parse(f"{rows} NOT coalesce({test}, FALSE)"), columns)
            self._tables.stored[self._name] = ClusterTable.of(rest)
        return count
