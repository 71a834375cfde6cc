"""The tables on the cluster, and the way from a query to a frame."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from pyspark.sql import DataFrame
from sqlglot import exp

from relsql.sql.text import quote
from relsql.store.catalog import Catalog
from relsql.store.connection import Store
from relsql.store.spark import dialect, readers
from relsql.store.spark.cluster import Cluster, picked
from relsql.store.spark.dialect import called, duckdb_sql, unsupported
from relsql.store.spark.queries import Translator
from relsql.store.spark.recent import Recent
from relsql.store.spark.scope import Relation, folded
from relsql.store.spark.terms import DuckDBBinder, Terms
from relsql.store.views import VIEW_NAMES, view_query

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


@dataclass(eq=False)
class ClusterTable:
    """`read` gives the columns at some positions. Only a table that was made here has its rows in order."""

    read: Callable[[tuple[int, ...]], DataFrame]
    frame: DataFrame | None = None
    numbered: bool = False

    @classmethod
    def of(cls, frame: DataFrame, *, ordered: bool = True) -> "ClusterTable":
        return cls(partial(picked, frame), frame if ordered else None)


class Tables:
    """`local` has an empty copy of each of these tables, with the views. Its other tables are its own."""

    def __init__(self, local: Store, cluster: Cluster) -> None:
        self._local, self._cluster, self._binder = local, cluster, DuckDBBinder(local)
        self.stored: dict[str, ClusterTable] = {}
        self.recent = Recent(self._binder.changing)

    def places(self, name: str) -> list[tuple[int, str]]:
        """The position and type of each of a table's columns."""
        return list(enumerate(self._local.columns(f"FROM {quote(name)}").values()))

    def are_read_by(self, tree: exp.Expr) -> bool:
        """Whether a statement names one of these tables. It may not where the empty copy would be read."""
        ours = {*self.stored, *VIEW_NAMES}
        for source in tree.find_all(exp.Table, exp.Values):
            function = called(source.this) if source.this else ""
            names = {folded(each.name) for each in source.find_all(exp.Identifier) if each.arg_key == "this"}
            hidden = (function or isinstance(source, exp.Values)) and names & ours - {folded(source.alias)}
            if hidden or function in ("query", "query_table"):
                raise unsupported(f"Reading a table within {function or 'VALUES'}(...)")
        return any(folded(table.name) in ours for table in tree.find_all(exp.Table))

    def frame(self, query: exp.Expr, columns: Sequence[tuple[int, str]]) -> DataFrame:
        """A query's rows, with the column at each position as the type that is given with it."""
        translator = Translator(Terms(self._binder, self._cluster.function), self)
        try:
            return self._cluster.query(translator.converted(translator.query(query), columns))
        except RecursionError:
            raise unsupported("An expression with this many terms", "Use IN, or several steps.") from None

    def computed(self, query: exp.Expr, columns: Sequence[tuple[int, str]]) -> tuple[DataFrame, int]:
        """`frame`, computed now, and the number of its rows."""
        sources = list(query.find_all(exp.Table))
        grouped = any(called(each) in self._binder.aggregates for each in query.find_all(exp.Anonymous))
        if (
            len(sources) == 1
            and called(sources[0].this) == "read_csv"
            and not (grouped or query.find(*_MANY_ROWS))
        ):
            frame = readers.text(self._cluster, query, sources[0].this, [sql_type for _, sql_type in columns])
        else:
            frame = self._cluster.kept(self.frame(query, columns))
        self._cluster.expect(count := frame.count())
        return frame, count

    def view(self, name: str, allowed: Mapping[str, set[str]]) -> exp.Expr | None:
        return (
            dialect.parse(view_query(Catalog.read(self._local), name, allowed))
            if name in VIEW_NAMES
            else None
        )

    def table(self, node: exp.Expr, wanted: set[str] | None = None, *, rowid: bool = False) -> Relation:
        source = node.copy()
        source.set("alias", None)
        sql = f"FROM {duckdb_sql(source)}" if isinstance(node, exp.Table) else duckdb_sql(source)
        columns = self._local.columns(sql)
        names, types = [folded(name) for name in columns], list(columns.values())
        if table := isinstance(node.this, exp.Identifier) and self.stored.get(folded(node.name)):
            places = tuple(i for i, name in enumerate(names) if wanted is None or name in wanted) or (0,)
            if rowid and table.frame is not None:
                places, types = (*places, len(names)), [*types, "BIGINT"]
                if not table.numbered:
                    numbered = self._cluster.numbered(table.frame)
                    table.frame, table.read = picked(numbered, range(len(names))), partial(picked, numbered)
                    table.numbered = True
            frame = table.read(places)
            names, types = [names[i] for i in places if i < len(names)], [types[i] for i in places]
        elif node.this and readers.is_plain_parquet(node.this):
            frame = readers.parquet(self._local, self._cluster, node.this, columns)
        else:
            frame = self._cluster.uploaded(
                self._local.arrow(f"SELECT {readers.as_held(columns)} FROM ({sql})"), types
            )
        return Relation(self._cluster.named(frame), names, types)

    def kept(self, sql: str, *, numbered: bool = False) -> str:
        frame = self._cluster.kept(self._cluster.query(sql))
        return self._cluster.named(self._cluster.numbered(frame) if numbered else frame)
