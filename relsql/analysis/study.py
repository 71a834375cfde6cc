"""The labelled objects X as arrays, and their incidence with the hubs of a path.

Objects and hubs stand in order of key, so a seeded result does not depend on the order of loading.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy import sparse

from relsql.analysis import fetching
from relsql.analysis.fetching import Links
from relsql.errors import DataError
from relsql.stats import workspace
from relsql.store.catalog import MAX_LEVELS
from relsql.store.connection import Store
from relsql.store.hubs import HubPath
from relsql.store.paths import Path
from relsql.tasks.labels import Label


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
    _links: dict[HubPath, Links] = field(default_factory=dict, repr=False)

    @classmethod
    @contextmanager
    def of(cls, store: Store, label: Label, hubs: Sequence[HubPath]) -> Iterator["Study"]:
        """The study, if it and these paths' links fit. Array work on it keeps to the store's limits."""
        with workspace.limited(store.memory_budget, store.threads):
            fetching.check_size(store, label, hubs)
            yield cls._fetched(store, label)

    @classmethod
    def _fetched(cls, store: Store, label: Label) -> "Study":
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

    def incidences(self, hubs: Sequence[HubPath]) -> list[sparse.csr_array]:
        """For each path, objects by the hubs that they reach, with a 1 for each linked pair."""
        return [links.incidence for links in self.links(hubs)]

    def links(self, hubs: Sequence[HubPath]) -> list[Links]:
        """Each path's links. They are kept, and those still missing are fetched together."""
        if self.itself in hubs and self.itself not in self._links:
            self._links[self.itself] = Links(
                sparse.eye_array(len(self), dtype=np.int8, format="csr"), self.ids
            )
        missing = [hub for hub in dict.fromkeys(hubs) if hub not in self._links]
        self._links.update(fetching.fetch(self.store, self.label, self.ids, missing))
        return [self._links[hub] for hub in hubs]


def check_repeats(study: Study, name: str, count: int, nanoseconds: float) -> None:
    """Refuse too great a `count` for the argument `name`, such as trials, if each takes so long."""
    what = f"{count:,} {name} on {len(study):,} objects"
    workspace.check_time(what, count * nanoseconds, f"ask for fewer `{name}`", workspace.FEWER_OBJECTS)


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
