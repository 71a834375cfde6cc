"""The labelled objects X as arrays, and their incidence with the hubs of a path.

Objects and hubs stand in order of key, so a seeded result does not depend on the order of loading.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from relsql.errors import DataError
from relsql.store.catalog import MAX_LEVELS
from relsql.store.connection import Store
from relsql.store.hubs import HubPath
from relsql.store.labels import Label
from relsql.store.paths import Path


@dataclass(frozen=True, eq=False)
class Study:
    """`y` holds positions in `classes`, which are in order, or measurements where `classes` is None.

    A label with two values is binary, whatever its type.
    """

    store: Store
    label: Label
    ids: np.ndarray
    y: np.ndarray
    classes: tuple | None

    @classmethod
    def of(cls, store: Store, label: Label) -> "Study":
        numeric = label.kind in ("numeric", "time")
        value = label.expression.sql
        number = label.variable(categorical=False).number if numeric else "NULL"
        columns = store.arrow(
            f"SELECT __id AS id, {value} AS value, {number} AS number FROM {label.type.table} "
            f"WHERE {label.known} ORDER BY __key"
        )
        codes, classes = pd.factorize(columns["value"].to_pandas(), sort=True)
        _check_classes(label, len(codes), classes, numeric)
        ids = columns["id"].to_numpy()
        if numeric and len(classes) > 2:
            return cls(store, label, ids, columns["number"].to_numpy(), None)
        return cls(store, label, ids, codes.astype(np.min_scalar_type(-len(classes))), tuple(classes))

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def n_classes(self) -> int | None:
        return None if self.classes is None else len(self.classes)

    @property
    def itself(self) -> HubPath:
        """The path `self`, on which each object is its own hub."""
        return HubPath(Path(self.label.type))

    def degrees_of_freedom(self, rows: np.ndarray) -> int:
        """Of chi-square between a true-or-false feature and the label, on some of the objects."""
        return 1 if self.classes is None else len(np.unique(self.y[rows])) - 1

    def rows_of(self, ids: np.ndarray) -> np.ndarray:
        """The position of each of these object ids, or -1 for one outside X."""
        return self._positions.get_indexer(ids)

    def incidence(self, hub: HubPath) -> sparse.csr_array:
        """Objects by the hubs that they reach, with a 1 for each linked pair."""
        if not hub.attribute and not hub.path.hops:
            return sparse.eye_array(len(self), dtype=np.int8, format="csr")
        return self.incidence_and_ids(hub)[0]

    def incidence_and_ids(self, hub: HubPath) -> tuple[sparse.csr_array, np.ndarray]:
        """`incidence`, and the id of each of its hubs."""
        rows, hub_ids = self.ends(hub)
        columns, reached = pd.factorize(hub_ids, sort=bool(hub.attribute))
        if not hub.attribute:
            by_key = self.store.arrays(f"SELECT __id FROM {hub.path.end.table} ORDER BY __key")["__id"]
            order = np.argsort(pd.Index(by_key).get_indexer(reached))
            columns, reached = np.argsort(order)[columns], reached[order]
        ones = np.ones(len(rows), np.int8)
        return sparse.csr_array((ones, (rows, columns)), shape=(len(self), len(reached))), reached

    def ends(self, hub: HubPath) -> tuple[np.ndarray, np.ndarray]:
        """Each linked pair of a hub path, in no set order: the object's position, and the hub's id."""
        hub.path.check_size(self.store, self.label.rows)
        ends = self.store.arrays(hub.ends(self.label.rows))
        return self.rows_of(ends["x_id"]), ends["y_id"]

    @cached_property
    def _positions(self) -> pd.Index:
        return pd.Index(self.ids)


def _check_classes(label: Label, n: int, classes: pd.Index, numeric: bool) -> None:
    among = "" if label.where == "TRUE" else " that `where` keeps"
    if not n:
        raise DataError(f"No {label.type.name}{among} has a value for the label {label.text}.")
    if len(classes) == 1:
        raise DataError(
            f"The label {label.text} is constant: it is {classes[0]} for every {label.type.name}{among} "
            "that has it. A label needs at least two values."
        )
    if not numeric and len(classes) > MAX_LEVELS:
        raise DataError(
            f"The label {label.text} has {len(classes):,} classes, and the limit is {MAX_LEVELS:,}. "
            "Group them with an expression."
        )
