"""The tables on the cluster, and the way from a query to a frame."""

import glob
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pyspark.sql import DataFrame
from sqlglot import exp

from relsql.store.connection import Store
from relsql.store.spark import dialect
from relsql.store.spark.cluster import Cluster
from relsql.store.spark.dialect import called, duckdb_sql, unsupported
from relsql.store.spark.queries import Translator
from relsql.store.spark.scope import Relation, folded
from relsql.store.spark.terms import Binder, Terms

_MANY_ROWS = (
    exp.Join,
    exp.Group,
    exp.Window,
    exp.Limit,
    exp.Offset,
    exp.Order,
    exp.Distinct,
    exp.SetOperation,
)


@dataclass
class Table:
    """A table that was made here has its rows in order, and is `numbered` once its rowid has been read."""

    frame: DataFrame
    ordered: bool = True
    numbered: DataFrame | None = None


class Tables:
    """`local` has an empty copy of each of these tables and views. Its other tables are its own."""

    def __init__(self, local: Store, cluster: Cluster) -> None:
        self._local, self._cluster, self._binder = local, cluster, Binder(local)
        self.stored: dict[str, Table] = {}
        self._views: dict[str, str | exp.Expr] = {}

    def define_view(self, name: str, sql: str) -> None:
        self._views[folded(name)] = sql

    def are_read_by(self, tree: exp.Expr) -> bool:
        tables = list(tree.find_all(exp.Table))
        for name in {called(table.this) for table in tables if table.this} & {"query", "query_table"}:
            raise unsupported(f"{name}()")
        return any(folded(table.name) in self.stored or folded(table.name) in self._views for table in tables)

    def frame(self, query: exp.Expr, columns: Sequence[tuple[int | None, str]]) -> DataFrame:
        """A query's rows: the column at each position, or else NULL, as the type that is given with it."""
        translator = Translator(Terms(self._binder, self._cluster.function), self)
        sql = translator.converted(translator.query(query), list(columns))
        return self._cluster.query(sql if sql.startswith("(") else f"SELECT * FROM {sql}")

    def computed(self, query: exp.Expr, columns: Sequence[tuple[int | None, str]]) -> DataFrame:
        """`frame`, computed now."""
        [source, *more] = list(query.find_all(exp.Table)) or [exp.Table(this=exp.Null())]
        grouped = any(called(each) in self._binder.aggregates for each in query.find_all(exp.Anonymous))
        types = [sql_type for _, sql_type in columns]
        plain = not (more or grouped or query.find(*_MANY_ROWS)) and list(columns) == list(enumerate(types))
        if plain and called(source.this) == "read_csv" and (path := _one_file(source.this)):
            return self._text(query, source.this, path, types)
        return self._cluster.kept(self.frame(query, columns))

    def view(self, name: str) -> exp.Expr | None:
        if isinstance(view := self._views.get(name), str):
            view = self._views[name] = dialect.parse(view)
        return view

    def table(self, node: exp.Expr, *, rowid: bool) -> Relation:
        source = node.copy()
        source.set("alias", None)
        sql = f"FROM {duckdb_sql(source)}" if isinstance(node, exp.Table) else duckdb_sql(source)
        columns = self._local.columns(sql)
        names, types = [folded(name) for name in columns], list(columns.values())
        if table := isinstance(node.this, exp.Identifier) and self.stored.get(folded(node.name)):
            frame = table.frame
            if rowid and table.ordered:
                frame = table.numbered = table.numbered or self._cluster.numbered(frame)
                table.frame, types = frame.drop(frame.columns[-1]), [*types, "BIGINT"]
        elif node.this and called(node.this) == "read_parquet" and (path := _one_file(node.this)):
            frame = self._cluster.parquet(path, list(columns), types, in_order=True)
        else:
            frame = self._cluster.uploaded(self._local.arrow(sql), types)
        return Relation(self._cluster.named(frame), names, types)

    def kept(self, sql: str, *, numbered: bool = False) -> str:
        frame = self._cluster.kept(
            self._cluster.query(sql if sql.startswith(("(", "SELECT")) else f"FROM {sql}")
        )
        return self._cluster.named(self._cluster.numbered(frame) if numbered else frame)

    def _text(self, query: exp.Expr, call: exp.Expr, path: Path, types: Sequence[str]) -> DataFrame:
        """Run a row-by-row query of a text file on the executors, each on its own stretch of the file."""
        options = {each.this.name: each.expression for each in call.expressions if isinstance(each, exp.EQ)}
        stated = all(
            name in options and duckdb_sql(options[name]) == "FALSE" for name in ("auto_detect", "header")
        )
        whole = not stated or "compression" not in options or options["compression"].name != "none"
        call.expressions[0].replace(exp.Placeholder(this="1"))
        first = duckdb_sql(query)
        if "skip" in options:
            options["skip"].replace(exp.Literal.number(0))
        return self._cluster.text([first, duckdb_sql(query)], path, types, whole=whole)


def _one_file(call: exp.Expr) -> Path | None:
    """The file that a table function reads, or the folder whose Parquet parts it reads."""
    if not call.expressions[0].is_string:
        return None
    pattern = call.expressions[0].name.removesuffix("/*.parquet")
    found = glob.glob(pattern)  # noqa: PTH207
    return Path(found[0]).resolve() if len(found) == 1 else None
