"""The way in: list, parse and compute the features of some rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from math import inf
from typing import TYPE_CHECKING

from relsql.arguments import Names
from relsql.errors import UsageError
from relsql.features.aggregates.check import checked
from relsql.features.aggregates.compiler import Compiler, working_bytes
from relsql.features.aggregates.families import Enumeration, Family
from relsql.features.aggregates.neighbors import NO_FOLD, SharedLabels
from relsql.features.aggregates.rows import Rows
from relsql.features.aggregates.rules import Rules
from relsql.features.aggregates.selection import Selection
from relsql.features.aggregates.tree import Constant, Feature, Read
from relsql.features.aggregates.values import stored_value
from relsql.features.aggregates.walks import Walker
from relsql.progress import task
from relsql.sql.query import Query, select
from relsql.sql.text import quote
from relsql.store.catalog import Catalog, ObjectType
from relsql.store.connection import Store
from relsql.store.paths import Path
from relsql.tasks.labels import Label
from relsql.tasks.leaks import Leaks
from relsql.tasks.windows import Window

if TYPE_CHECKING:
    import pyarrow as pa

# How many of an attribute's commonest values get a share of their own.
COMMON_LEVELS = 10
_WIDEST = 400


@dataclass(frozen=True)
class Builder:
    """Features of `rows`, under one set of leak and time rules."""

    store: Store
    rules: Rules
    rows: Rows
    shared: SharedLabels | None = None

    @classmethod
    def of(
        cls,
        store: Store,
        catalog: Catalog,
        root: ObjectType,
        rows: Rows,
        leaks: Leaks,
        shared: SharedLabels | None = None,
    ) -> "Builder":
        if shared:
            catalog, label = shared.declared(catalog)
            root, leaks = label.type, replace(leaks, label=label)
        name = shared.name if shared else None
        rules = Rules(catalog, root, leaks, rows.clock, rows.own_time, rows.several_times, name)
        return cls(store, rules, rows, shared)

    @classmethod
    def for_label(cls, store: Store, catalog: Catalog, label: Label, allow: Names = None) -> "Builder":
        """For the objects X of a label, in order of key."""
        rows = Rows.of(label.type, label.known)
        return cls.of(store, catalog, label.type, rows, Leaks.of(catalog, label, allow))

    def parse(self, text: str) -> Feature:
        return checked(self.rules, text)

    def families(
        self,
        depth: int,
        include: Names = None,
        exclude: Names = None,
        functions: Sequence[str] | None = None,
        windows: Sequence[Window] = (),
    ) -> Iterator[Family]:
        selection = Selection.of(self.rules, include, exclude)
        return Enumeration(self.rules, selection, cache(self.levels), functions, windows).families(depth)

    def table(self, features: Sequence[Feature]) -> "pa.Table":
        """A column for each feature, under its name, and a row for each of `rows`."""
        return self.labelled(features).select(
            range(len(self.rows.labels), len(self.rows.labels) + len(features))
        )

    def labelled(self, features: Sequence[Feature]) -> "pa.Table":
        """`table`, after the columns that tell the rows apart."""
        parts = self.parts(features)
        tables = []
        with task("Computing features", len(parts)) as advance:
            for part in parts:
                tables.append(self.store.arrow(self.sql(part)))
                advance(1)
        return self.joined(features, parts, tables)

    def parts(self, features: Sequence[Feature]) -> list[list[Feature]]:
        """The features in one list for each query.

        DuckDB's time to plan a query grows faster than its width, and it runs out of memory when many of a
        query's steps spill at once.
        """
        share, parts = min(self._n_rows / (self.rules.root.n_objects or 1), 1), list[list[Feature]]()
        for side in self._sides(features):
            load = inf
            for feature in side:
                size = share * working_bytes(feature)
                if load + size > 3 * self._budget or len(parts[-1]) == _WIDEST:
                    parts.append([])
                    load = 0
                parts[-1].append(feature)
                load += size
        return parts or [[]]

    def joined(
        self, features: Sequence[Feature], parts: Sequence[Sequence[Feature]], tables: "Sequence[pa.Table]"
    ) -> "pa.Table":
        """The same rows of each part's result, side by side, with the features in order."""
        import pyarrow as pa

        labels = self.rows.labels
        columns = {
            feature: column
            for part, table in zip(parts, tables, strict=True)
            for feature, column in zip(part, table.columns[len(labels) :], strict=True)
        }
        arrays = [*tables[0].columns[: len(labels)], *(columns[each] for each in features)]
        return pa.table(arrays, names=[*labels, *map(str, features)])

    def sql(self, features: Sequence[Feature], names: Sequence[str] | None = None) -> str:
        """One query for the rows' labels and then the features. Both are called `names`, if given."""
        query, listed = Query(), dict[Path, bool]()
        rows = query.add("rows", self.rows.sql)
        plain, secret = self._sides(features)
        compiler = Compiler(Walker(self.rules, query), listed, narrow=self._few_rows, budget=self._budget)
        source, values = compiler.features(rows, plain)
        sql = dict(zip(plain, values, strict=True))
        if secret and self.shared:
            folded = self._cross_fitted(query, rows, secret, self.shared, listed)
            source += f"\nJOIN {folded} ON {folded}.position = here.position"
            sql |= {each: f"{folded}.f{number}" for number, each in enumerate(secret)}
        for path, from_rows in listed.items():
            path.check_size(self.store, f"SELECT y_id AS id FROM ({self.rows.sql})" if from_rows else None)
        names = names or [*self.rows.labels, *(f"f{number}" for number in range(len(features)))]
        values = [*(f"here.{label}" for label in self.rows.labels), *(sql[each] for each in features)]
        columns = [f"{value} AS {quote(name)}" for value, name in zip(values, names, strict=True)]
        return query.ending_in(select(columns, source, "ORDER BY here.position"))

    def _sides(self, features: Sequence[Feature]) -> tuple[list[Feature], list[Feature]]:
        """The distinct features that do not read the label, and those that do."""
        tells = {each: any(map(self.rules.tells_label, each.reads())) for each in features}
        return [each for each in tells if not tells[each]], [each for each in tells if tells[each]]

    def _cross_fitted(
        self, query: Query, rows: str, features: list[Feature], shared: SharedLabels, listed: dict[Path, bool]
    ) -> str:
        """These features, computed for each fold's rows from the labels that they may read."""
        reads = {read: None for each in features for read in each.reads() if self.rules.tells_label(read)}
        names = [read.attribute.name for read in reads]
        folded, parts = query.add("folds", shared.with_folds(self.rules, rows, reads)), []
        for fold in [*range(shared.folds), NO_FOLD]:
            members = query.add("fold", f"SELECT * FROM {folded} WHERE fold = {fold}")
            walker = Walker(self.rules, query, shared.table(names, fold))
            source, values = Compiler(walker, listed, narrow=True, budget=self._budget).features(
                members, features
            )
            parts.append(select(["here.position", *(f"{v} AS f{i}" for i, v in enumerate(values))], source))
        return query.add("cross_fitted", "\nUNION ALL\n".join(parts))

    def check_room(self, n_features: int) -> None:
        """Refuse to bring a table into memory that would not fit there."""
        if (size := 8 * self._n_rows * n_features) > self._budget:
            raise UsageError(
                f"{self._n_rows:,} rows of {n_features:,} features take about {size / 1e9:.2g} GB, and "
                f"{self._budget / 1e9:.2g} GB, a third of memory_limit, is what a result may take. Write "
                "them to Parquet with db.write_features (-o features.parquet), or ask for fewer."
            )

    @cached_property
    def _budget(self) -> int:
        return self.store.memory_budget

    @cached_property
    def _n_rows(self) -> int:
        if self.rows.whole_type:
            return self.rules.root.n_objects
        return self.store.value(f"SELECT count(*) FROM ({self.rows.sql})")

    @property
    def _few_rows(self) -> bool:
        return self._n_rows < self.rules.root.n_objects / 2

    def levels(self, read: Read, most: int = COMMON_LEVELS) -> list[Constant]:
        """An attribute's commonest values, in order of value."""
        is_label = self.shared and self.rules.tells_label(read)
        table = self.shared.table([read.attribute.name]) if self.shared and is_label else read.owner.table
        value = stored_value(read, read.attribute.column)
        values = f"SELECT {f'unnest({value})' if read.is_list else value} AS value FROM {table}"
        common = self.store.rows(
            f"SELECT value FROM ({values}) WHERE value IS NOT NULL GROUP BY value "
            f"ORDER BY count(*) DESC, value LIMIT {most}"
        )
        return sorted(value for (value,) in common)
