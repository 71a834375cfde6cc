"""Neighbours' labels: which of them each row may read.

Leaving out only a row's own label is a leak: within a hub, the mean of the others then falls as the row's
own label rises. So a row whose label could reach its own features reads only the labels of the other folds.
"""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

import pyarrow as pa

from relsql.errors import DataError
from relsql.sql.query import select, when
from relsql.sql.text import literal, quote
from relsql.store.catalog import Attribute, Catalog, Kind, ObjectType, default_kind, find
from relsql.store.connection import Store
from relsql.store.stored import key_text, stored
from relsql.tasks.clock import Clock, seen
from relsql.tasks.labels import Label

# Beside the folds: rows that read all training labels, and rows that read all that are known by their time.
NO_FOLD, IN_TIME = -1, -2


@dataclass(frozen=True)
class Training:
    """A relation of `__key` and `__label`: the labels that may be read, in place of the stored ones."""

    relation: str
    sql_type: str
    kind: Kind

    @classmethod
    def stored(cls, label: Label, condition: str) -> "Training":
        """The stored labels of the objects that meet a checked condition."""
        rows = replace(label, where=condition).rows
        pairs = f"(SELECT key AS __key, value AS __label FROM ({rows}) AS known)"
        return cls(pairs, label.expression.sql_type, label.kind)


@contextmanager
def training_labels(store: Store, label: Label, given: pa.Table) -> Iterator[Training]:
    """The labels of the objects in `given`: its column `label`, or else the stored ones."""
    with store.registered(given) as name:
        types = store.columns(f"FROM {name}")
        key = key_text("key", types["key"])
        if "label" in types:
            pairs = f"SELECT {key} AS __key, {stored('label', types['label'])} AS __label FROM {name}"
        else:
            pairs = f"FROM {Training.stored(label, f'__key IN (SELECT {key} FROM {name})').relation} AS known"
        with store.temporary(f"SELECT DISTINCT * FROM ({pairs}) WHERE __label IS NOT NULL") as table:
            if torn := store.rows(
                f"SELECT __key FROM {table} GROUP BY 1 HAVING count(*) > 1 ORDER BY 1 LIMIT 1"
            ):
                raise DataError(
                    f"The key {torn[0][0]!r} has several labels, so its neighbours cannot tell which to read."
                )
            sql_type = store.columns(f"FROM {table}")["__label"]
            # Classes stay classes when they have been numbered.
            yield Training(
                table, sql_type, label.kind if label.kind == "categorical" else default_kind(sql_type)
            )


@dataclass(frozen=True)
class NeighborLabels:
    """`name` is the attribute by which features read the label. With no `training`, any may be read.

    With `in_time`, a timed row that comes before its own label reads every label known by then, in
    `training` or not. So a fitted transformer or model goes on reading labels as they become known.
    """

    label: Label
    name: str
    folds: int
    seed: int
    training: Training | None = None
    in_time: bool = False

    @staticmethod
    def free_name(owner: ObjectType) -> str:
        """The name for a label that is not a stored attribute as it stands."""
        name = "label"
        while find(name, owner.attributes):
            name += "_"
        return name

    def readable_in(self, catalog: Catalog) -> tuple[Catalog, Label]:
        """The catalog and the label, with the label as an attribute that `table` gives."""
        root, expression = catalog.object_types[self.label.type.name], self.label.expression
        if self.name in root.attributes:
            return catalog, self.label
        kind = self.training.kind if self.training else self.label.kind
        sql_type = self.training.sql_type if self.training else expression.sql_type
        reads = tuple(name for name in expression.reads if name in root.attributes)
        attribute = Attribute(self.name, kind, sql_type, root.n_objects, 2, derived_from=reads)
        root = replace(root, attributes={**root.attributes, self.name: attribute})
        types = {**catalog.object_types, root.name: root}
        return replace(catalog, object_types=types), replace(self.label, type=root, attribute=attribute)

    @property
    def groups(self) -> list[int]:
        """The values that `with_folds` can give."""
        return [*range(self.folds), NO_FOLD, *([IN_TIME] if self.in_time else [])]

    def table(self, root: ObjectType, names: Collection[str], fold: int = NO_FOLD) -> str:
        """The label's type, with the attributes `names` blank wherever a row of `fold` may not read them."""
        limited = self.training is not None and fold != IN_TIME
        readable = ["__label IS NOT NULL"] if limited else []
        readable += [f"{self._fold} <> {fold}"] if fold >= 0 else []
        loaded = [name for name in names if name in self.label.type.attributes]
        blanked = ", ".join(f"{when(readable, quote(name))} AS {quote(name)}" for name in loaded)
        columns = [f"* REPLACE ({blanked})" if blanked else "*"]
        if self.name not in self.label.type.attributes:
            value = "__label" if limited else self.label.expression.sql
            columns.append(f"{when(readable, value)} AS {quote(self.name)}")
        return f"(SELECT {', '.join(columns)} FROM {self._source(root)})"

    def with_folds(self, root: ObjectType, rows: str, stamps: Collection[Collection[str]]) -> str:
        """`rows` with a `fold`. A timed row needs one only if its own label is known by its time.

        For timed rows, `stamps` lists the time attributes that each value of the label waits for.
        """
        fold = (
            f"coalesce({when(['__label IS NOT NULL'], self._fold)}, {NO_FOLD})"
            if self.training
            else self._fold
        )
        asked = ["position AS __position", "y_id AS __id"]
        if stamps:
            # A walk needs two links to come back to its row.
            known = dict.fromkeys(
                " AND ".join(seen(Clock.of(root, at).ticks(quote(at)), "__now", 2) for at in each)
                for each in stamps
            )
            fold = (
                f"CASE WHEN {' OR '.join(known)} THEN {fold} ELSE {IN_TIME if self.in_time else NO_FOLD} END"
            )
            asked.append("now AS __now")
        source = f"{self._source(root)} JOIN ({select(asked, rows)}) AS asked USING (__id)"
        folds = select(["__position AS position", f"{fold} AS __fold"], source)
        joined = f"{rows} LEFT JOIN ({folds}) AS folds USING (position)"
        return select([f"{rows}.*", f"coalesce(__fold, {NO_FOLD}) AS fold"], joined)

    def _source(self, root: ObjectType) -> str:
        own = f"{root.table} AS own"
        return f"{own} LEFT JOIN {self.training.relation} AS training USING (__key)" if self.training else own

    @property
    def _fold(self) -> str:
        """It depends on the key and the seed alone, so other rows, and their order, do not change it."""
        return f"CAST(md5_number_lower({literal(f'{self.seed}:')} || __key) % {self.folds} AS INTEGER)"
