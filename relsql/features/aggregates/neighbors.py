"""Neighbours' labels: which of them each row may read.

Leaving out only a row's own label is a leak: within a hub, the mean of the others then falls as the row's
own label rises. So a row whose label could reach its own features reads only the labels of the other folds.
"""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

import pyarrow as pa

from relsql.errors import DataError
from relsql.features.aggregates.rules import Rules
from relsql.features.aggregates.tree import Read
from relsql.sql.query import select, when
from relsql.sql.text import literal, quote
from relsql.store.catalog import Attribute, Catalog, Kind, default_kind, find
from relsql.store.connection import Store
from relsql.store.stored import key_text, stored
from relsql.tasks.clock import Clock, seen
from relsql.tasks.labels import Label

# The fold of rows that may read every label.
NO_FOLD = -1


@dataclass(frozen=True)
class Training:
    """A relation of `__key` and `__label`: the only labels that may be read, in place of the stored ones."""

    relation: str
    sql_type: str
    kind: Kind


@contextmanager
def training_labels(store: Store, label: Label, given: pa.Table) -> Iterator[Training]:
    """The labels of the objects in `given`: its column `label`, or else the stored ones."""
    with store.registered(given) as name:
        types = store.columns(f"FROM {name}")
        key = key_text("key", types["key"])
        if "label" in types:
            pairs = f"SELECT {key} AS __key, {stored('label', types['label'])} AS __label FROM {name}"
        else:
            known = f"SELECT key AS __key, value AS __label FROM ({label.rows})"
            pairs = f"{known} WHERE key IN (SELECT {key} FROM {name})"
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
class SharedLabels:
    """`name` is the attribute by which features read the label."""

    label: Label
    name: str
    folds: int
    seed: int
    training: Training | None = None

    @classmethod
    def of(cls, label: Label, folds: int, seed: int, training: Training | None) -> "SharedLabels":
        """A label that is not a stored attribute as it stands is read as `label`."""
        name = "label"
        while find(name, label.type.attributes):
            name += "_"
        name = label.attribute.name if label.attribute and not training else name
        return cls(replace(label, where="TRUE"), name, folds, seed, training)

    def declared(self, catalog: Catalog) -> tuple[Catalog, Label]:
        """The catalog and the label, in which the label is an attribute."""
        root, expression = self.label.type, self.label.expression
        if self.name in root.attributes:
            return catalog, self.label
        source = self.training or self.label
        sql_type = self.training.sql_type if self.training else expression.sql_type
        reads = tuple(name for name in expression.reads if name in root.attributes)
        attribute = Attribute(self.name, source.kind, sql_type, root.n_objects, 2, derived_from=reads)
        root = replace(root, attributes={**root.attributes, self.name: attribute})
        types = {**catalog.object_types, root.name: root}
        return replace(catalog, object_types=types), replace(self.label, type=root, attribute=attribute)

    def table(self, names: Collection[str], fold: int = NO_FOLD) -> str:
        """The label's type, with the attributes `names` blank wherever a row of `fold` may not read them."""
        readable = ["__label IS NOT NULL"] * bool(self.training)
        readable += [f"{self._fold} <> {fold}"] * (fold != NO_FOLD)
        loaded = [name for name in names if name in self.label.type.attributes]
        blanked = ", ".join(f"{when(readable, quote(name))} AS {quote(name)}" for name in loaded)
        columns = [f"* REPLACE ({blanked})" if blanked else "*"]
        if self.name not in self.label.type.attributes:
            value = "__label" if self.training else self.label.expression.sql
            columns.append(f"{when(readable, value)} AS {quote(self.name)}")
        return f"(SELECT {', '.join(columns)} FROM {self._source})"

    def with_folds(self, rules: Rules, rows: str, reads: Collection[Read]) -> str:
        """`rows` with a `fold`. A timed row needs one only if its own label is known by its time."""
        exposed = ["__label IS NOT NULL"] * bool(self.training)
        if rules.clock:
            known = {" AND ".join(self._passed(rules, read)): None for read in reads}
            exposed.append(f"({' OR '.join(known)})")
        elif not self.training:
            exposed.append(self.label.known)
        fold = f"coalesce({when(exposed, self._fold)}, {NO_FOLD}) AS __fold"
        times = ", now AS __now" * bool(rules.clock)
        asked = f"(SELECT position AS __position, y_id AS __id{times} FROM {rows}) AS asked"
        folds = select(["__position AS position", fold], f"{self._source} JOIN {asked} USING (__id)")
        return select([f"{rows}.*", "__fold AS fold"], f"{rows} JOIN ({folds}) AS folds USING (position)")

    @staticmethod
    def _passed(rules: Rules, read: Read) -> list[str]:
        # A walk needs two links to come back to its row.
        return [seen(Clock.of(read.owner, at).ticks(quote(at)), "__now", 2) for at in rules.waits(read)]

    @property
    def _source(self) -> str:
        table = self.label.type.table
        return f"{table} LEFT JOIN {self.training.relation} USING (__key)" if self.training else table

    @property
    def _fold(self) -> str:
        """It depends on the key and the seed alone, so other rows, and their order, do not change it."""
        return f"CAST(md5_number_lower({literal(f'{self.seed}:')} || __key) % {self.folds} AS INTEGER)"
