"""A task's labelled rows X as arrays, and their incidence with the hubs of a path.

Rows and hubs stand in order of key, so a seeded result does not depend on the order of loading.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse

from relsql.analysis import fetching
from relsql.analysis.fetching import Links
from relsql.arguments import Names
from relsql.errors import DataError
from relsql.sql.query import select
from relsql.stats import workspace
from relsql.store.catalog import MAX_LEVELS
from relsql.store.connection import Store
from relsql.store.hubs import HubPath, hub_paths
from relsql.store.paths import Path
from relsql.store.values import Variable
from relsql.tasks.labels import Label
from relsql.tasks.task import Task
from relsql.tasks.visibility import Visibility


@dataclass(frozen=True, eq=False)
class Study:
    """`y` holds positions in `classes`, which are in order, or measurements where `classes` is None.

    A label with two values is binary, whatever its type. `ids` has each row's object, which may repeat. Timed
    rows have `times`, and the times at which their labels became `known`, as ticks of the task's clock.
    """

    rules: Visibility
    label: Label
    ids: np.ndarray
    y: np.ndarray
    classes: tuple | None
    times: np.ndarray | None = None
    known: np.ndarray | None = None
    _links: dict[HubPath, Links] = field(default_factory=dict, repr=False)

    @classmethod
    @contextmanager
    def of(cls, rules: Visibility, hubs: Sequence[HubPath]) -> Iterator["Study"]:
        """The study, if it and these paths' links fit. Array work on it keeps to the store's limits."""
        with workspace.limited(rules.store.memory_budget, rules.store.threads):
            fetching.check_size(rules, hubs)
            yield cls._fetched(rules)

    @classmethod
    def _fetched(cls, rules: Visibility) -> "Study":
        task, label = rules.task, rules.task.label
        assert label
        numeric = label.kind in ("numeric", "time")
        number = Variable("label", "label", label.expression.sql_type, False).number if numeric else "NULL"
        timing = ["now", "known"] if task.clock else []
        wanted = ["id", "label", f"{number} AS number", *timing]
        columns = rules.store.arrow(select(wanted, f"({task.sql}) AS task", "ORDER BY position"))
        codes, classes = pd.factorize(columns["label"].to_pandas(), sort=True)
        _check_classes(label, len(codes), classes, numeric)
        ids, times = columns["id"].to_numpy(), [columns[name].to_numpy() for name in timing]
        if numeric and len(classes) > 2:
            return cls(rules, label, ids, columns["number"].to_numpy(), None, *times)
        return cls(rules, label, ids, codes.astype(np.min_scalar_type(-len(classes))), tuple(classes), *times)

    @property
    def store(self) -> Store:
        return self.rules.store

    @property
    def task(self) -> Task:
        return self.rules.task

    @property
    def row_ids(self) -> np.ndarray:
        """A whole number that tells each row apart, in SQL too: its object's id, unless objects repeat."""
        return np.arange(len(self)) if self.task.repeats else self.ids

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def n_classes(self) -> int | None:
        return None if self.classes is None else len(self.classes)

    @property
    def itself(self) -> HubPath:
        """The path `self`, on which each object is its own hub, which all its rows share."""
        return HubPath(Path(self.rules.root))

    def columns(self, values: Sequence[str]) -> list[pa.ChunkedArray]:
        """For each row, these expressions on its object."""
        if not values:
            return []
        named = ", ".join(f"{value} AS v{number}" for number, value in enumerate(values))
        source = f"(SELECT __id, {named} FROM {self.rules.root.table}) AS own"
        joined = f"({self.task.sql}) AS task LEFT JOIN {source} ON own.__id = task.id"
        wanted = [f"v{number}" for number in range(len(values))]
        return self.store.arrow(select(wanted, joined, "ORDER BY position")).columns

    def degrees_of_freedom(self, rows: np.ndarray) -> int:
        """Of chi-square between a true-or-false feature and the label, on some of the objects."""
        return 1 if self.classes is None else len(np.unique(self.y[rows])) - 1

    def incidences(self, hubs: Sequence[HubPath]) -> list[sparse.csr_array]:
        """For each path, rows by the hubs that they reach, with a 1 for each linked pair."""
        return [links.incidence for links in self.links(hubs)]

    def links(self, hubs: Sequence[HubPath]) -> list[Links]:
        """Each path's links. They are kept, and those still missing are fetched together."""
        if self.itself in hubs and self.itself not in self._links:
            places, objects = pd.factorize(self.ids)
            own = sparse.eye_array(len(objects), dtype=np.int8, format="csr")
            self._links[self.itself] = Links(own[places] if self.task.repeats else own, objects)
        missing = [hub for hub in dict.fromkeys(hubs) if hub not in self._links]
        self._links.update(fetching.fetch(self.rules, self.ids, self.times, missing))
        return [self._links[hub] for hub in hubs]


def study_hubs(rules: Visibility, paths: Names = None, hubs: Names = None) -> list[HubPath]:
    """The hub paths of a task's rows. The rows of one object share it as a hub."""
    found = hub_paths(rules.catalog, rules.root, paths, hubs)
    return [HubPath(Path(rules.root)), *found] if rules.task.repeats else found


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
