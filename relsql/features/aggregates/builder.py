"""The way in: list, parse and compute the features of a task's rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import inf
from typing import TypeVar

import pyarrow as pa

from relsql import progress
from relsql.arguments import Names
from relsql.errors import OutOfMemory, UsageError
from relsql.features.aggregates.check import checked
from relsql.features.aggregates.compiler import Compiler
from relsql.features.aggregates.enumeration.profile import COMMON_LEVELS, Profile
from relsql.features.aggregates.enumeration.search import Enumeration
from relsql.features.aggregates.families import FeatureFamily
from relsql.features.aggregates.memory import working_bytes
from relsql.features.aggregates.pairs import ListedWalks
from relsql.features.aggregates.saved_sql import still_true
from relsql.features.aggregates.selection import Selection
from relsql.features.aggregates.tree import Constant, Feature, Read
from relsql.features.aggregates.walks import Walker
from relsql.features.aggregates.workload import Workload
from relsql.sql.query import Query, select, where
from relsql.sql.text import quote
from relsql.store.connection import Store
from relsql.tasks.neighbor_labels import NO_FOLD, NeighborLabels
from relsql.tasks.task import Task
from relsql.tasks.visibility import Visibility, tell
from relsql.tasks.windows import Window

_WIDEST = 400

Result = TypeVar("Result")


@dataclass(frozen=True)
class Builder:
    """Features of a task's rows, under the `rules` of what they may see.

    `standalone` SQL is for keeping: it holds for whatever is loaded later, or else stops.
    """

    rules: Visibility
    standalone: bool = False

    @classmethod
    def of(cls, store: Store, task: Task, allow: Names = None) -> "Builder":
        return cls(Visibility.of(store, task, allow))

    @property
    def store(self) -> Store:
        return self.rules.store

    @property
    def task(self) -> Task:
        return self.rules.task

    def parse(self, text: str) -> Feature:
        return checked(self.rules, text)

    def families(
        self,
        depth: int,
        include: Names = None,
        exclude: Names = None,
        functions: Sequence[str] = (),
        windows: Sequence[Window] = (),
        most: int | None = None,
    ) -> list[FeatureFamily]:
        """The enumerated features or, if there are more, the `most` promising of them."""
        selection = Selection.of(self.rules, include, exclude)
        return Enumeration(self.rules, selection, self._profile, depth, functions, windows, most).families()

    def table(self, features: Sequence[Feature]) -> pa.Table:
        """A column for each feature, under its name, and a row for each of the task's."""
        start = len(self.task.index)
        return self.indexed(features).select(range(start, start + len(features)))

    def indexed(self, features: Sequence[Feature]) -> pa.Table:
        """`table`, after the columns that tell the rows apart."""
        index, columns = self.task.index, dict[Feature, pa.ChunkedArray]()
        for part, table in self.results(features, self.store.arrow):
            columns |= dict(zip(part, table.columns[len(index) :], strict=True))
        arrays = [*table.columns[: len(index)], *(columns[each] for each in features)]
        return pa.table(arrays, names=[*index, *map(str, features)])

    def results(
        self, features: Sequence[Feature], run: Callable[[str], Result]
    ) -> list[tuple[list[Feature], Result]]:
        """Each part of the features, with what `run` makes of its query. One that does not fit is halved."""
        pending, done = self._parts(features), []
        with progress.task("Computing features", len(set(features))) as advance:
            while pending:
                part = pending.pop(0)
                try:
                    done.append((part, run(self.sql(part))))
                    advance(len(part))
                except OutOfMemory:
                    if len(part) < 2:
                        raise
                    pending[:0] = part[: len(part) // 2], part[len(part) // 2 :]
        return done

    def _parts(self, features: Sequence[Feature]) -> list[list[Feature]]:
        """The features in one list for each query.

        DuckDB's time to plan a query grows faster than its width, and it runs out of memory when many of a
        query's steps spill at once.
        """
        share, parts = min(self.n_rows / (self.task.type.n_objects or 1), 1), list[list[Feature]]()
        for side in self._sides(features):
            load = inf
            for feature in side:
                size = share * working_bytes(feature)
                if load + size > 3 * self._workload.budget or len(parts[-1]) == _WIDEST:
                    parts.append([])
                    load = 0
                parts[-1].append(feature)
                load += size
        return parts or [[]]

    def sql(self, features: Sequence[Feature], names: Sequence[str] | None = None) -> str:
        """One query for the task's index and then the features, in order, called `names` if given."""
        index = self.task.index
        names = names or [*index, *(f"f{number}" for number in range(len(features)))]
        return self.sql_beside(index, features, names, "ORDER BY here.position")

    def sql_beside(
        self, kept: Sequence[str], features: Sequence[Feature], names: Sequence[str], *clauses: str
    ) -> str:
        """One query for the columns `kept` of `Visibility.rows`, and the features, all called `names`."""
        query, listed = Query(), list[ListedWalks]()
        rows = query.add("rows", self.rules.rows)
        plain, telling = self._sides(features)
        compiler = Compiler(Walker(self._workload, query), listed, narrow=self._workload.few_rows)
        source, values = compiler.features(rows, plain)
        sql = dict(zip(plain, values, strict=True))
        if telling and self.rules.neighbors:
            folded = self._cross_fitted(query, rows, telling, self.rules.neighbors, listed)
            source += f"\nJOIN {folded} ON {folded}.position = here.position"
            sql |= {each: f"{folded}.f{number}" for number, each in enumerate(telling)}
        for listing in dict.fromkeys(listed):
            listing.check(self.store, query)
        values = [*(f"here.{name}" for name in kept), *(sql[each] for each in features)]
        columns = [f"{value} AS {quote(name)}" for value, name in zip(values, names, strict=True)]
        guard = still_true(self.store, query.ending_in(select(columns, source))) if self.standalone else []
        return query.ending_in(select(columns, source, where(guard), *clauses))

    def _sides(self, features: Sequence[Feature]) -> tuple[list[Feature], list[Feature]]:
        """The distinct features that do not read the label, and those that do."""
        shared = self.rules.neighbors is not None
        tells = {each: shared and any(map(self.rules.tells_label, each.reads())) for each in features}
        return [each for each in tells if not tells[each]], [each for each in tells if tells[each]]

    def _cross_fitted(
        self,
        query: Query,
        rows: str,
        features: list[Feature],
        labels: NeighborLabels,
        listed: list[ListedWalks],
    ) -> str:
        """These features, computed for each fold's rows from the labels that they may read."""
        rules = self.rules
        reads = {read: None for each in features for read in each.reads() if rules.tells_label(read)}
        names = [read.attribute.name for read in reads]
        stamps = [rules.waits(read) for read in reads] if rules.clock else []
        folded, parts = query.add("folds", labels.with_folds(rules.root, rows, stamps)), []
        for fold in self._folds_in_use(query, folded, labels):
            members = query.add("fold", f"SELECT * FROM {folded} WHERE fold = {fold}")
            walker = Walker(self._workload, query, labels.table(rules.root, names, fold))
            compiler = Compiler(walker, listed, narrow=True)
            source, values = compiler.features(members, features)
            parts.append(select(["here.position", *(f"{v} AS f{i}" for i, v in enumerate(values))], source))
        return query.add("cross_fitted", "\nUNION ALL\n".join(parts))

    def _folds_in_use(self, query: Query, folded: str, labels: NeighborLabels) -> list[int]:
        used = sorted(
            fold for (fold,) in self.store.rows(query.ending_in(f"SELECT DISTINCT fold FROM {folded}"))
        )
        if not labels.training and any(fold >= 0 for fold in used):
            notice = (
                "Some rows come after their own label is known, and are cross-fitted on all labels. To score "
                "a model on such rows, say whose labels may be read: neighbor_labels=\"split = 'train'\"."
            )
            tell(self.store, [notice])
        return labels.groups if self.standalone else used or [NO_FOLD]

    def check_room(self, n_features: int) -> None:
        """Refuse to bring a table into memory that would not fit there."""
        if (size := 8 * self.n_rows * n_features) > (budget := self._workload.budget):
            raise UsageError(
                f"{self.n_rows:,} rows of {n_features:,} features take about {size / 1e9:.2g} GB, and "
                f"{budget / 1e9:.2g} GB, a third of memory_limit, is what a result may take. Write "
                "them to Parquet with db.write_features (-o features.parquet), or ask for fewer."
            )

    @cached_property
    def _workload(self) -> Workload:
        return Workload(self.rules, self.standalone)

    @property
    def n_rows(self) -> int:
        return self._workload.n_rows

    def levels(self, read: Read, most: int = COMMON_LEVELS) -> list[Constant]:
        """An attribute's commonest values, in order of value."""
        return sorted(self._profile.commonest(read, most))

    @cached_property
    def _profile(self) -> Profile:
        return Profile(self.rules)
