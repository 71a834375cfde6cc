"""Choose a task's test rows, and the folds of its training rows on which every choice is made."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from relsql.arguments import Names
from relsql.errors import DataError, UsageError
from relsql.models import splits
from relsql.models.grouping_columns import grouping_links
from relsql.models.hub_groups import Links, components, hub_links, kept_whole, shared
from relsql.models.response import Response
from relsql.models.splits import LabelTimes, Split, varies
from relsql.models.task_rows import TaskRows
from relsql.sql.text import literal
from relsql.stats.mixed.covariates import normal_scores
from relsql.store.catalog import Catalog
from relsql.store.hubs import hub_paths
from relsql.tasks.clock import NEVER, Clock
from relsql.tasks.cutoffs import common_type, plain_moment
from relsql.tasks.labels import where_sql

FEWEST_TRAINING, FEWEST_TEST = 20, 5
# A handful of hubs are the levels of a category: new rows will have them too, and few could be tested.
_FEWEST_HUBS, _FEWEST_NAMED_HUBS = 15, 5
_NEARLY_WHOLE = 0.05


@dataclass(frozen=True)
class Holdout:
    """`training` and `test` are places among the rows, and `description` says which rows are tested.

    Rows in one of `groups` share an object or a hub. Validation keeps each of `units` whole, or else goes by
    the `timeline`, so that it is like the test.
    """

    training: np.ndarray
    test: np.ndarray
    description: str
    groups: np.ndarray
    units: np.ndarray
    timeline: LabelTimes | None = None

    def among(self, kept: np.ndarray) -> "Holdout":
        """The same, for a sample of the rows."""
        training, test = (np.flatnonzero(np.isin(kept, each)) for each in (self.training, self.test))
        timeline = self.timeline and self.timeline.among(kept)
        return Holdout(training, test, self.description, self.groups[kept], self.units[kept], timeline)

    def folds(self, y: np.ndarray, rng: np.random.Generator) -> list[Split]:
        found = splits.validation_folds(self.timeline.folds(self.training), y) if self.timeline else []
        for units in (self.units, np.arange(len(y))):
            found = found or splits.validation_folds(splits.group_folds(self.training, units, rng), y)
        return found

    def check(self, response: Response, y: np.ndarray) -> None:
        way_out = "Choose other rows to test, with test_from or test (--test-from, --test)."
        if len(self.training) < FEWEST_TRAINING or len(self.test) < FEWEST_TEST:
            known = ", whose labels are known before those start" if self.timeline else ""
            raise DataError(
                f"Too few rows: testing on {self.description} gives {len(self.test):,} rows to test and "
                f"{len(self.training):,} to train on{known}. A model needs at least {FEWEST_TEST} and "
                f"{FEWEST_TRAINING}. {way_out}"
            )
        for side, rows in (("training", self.training), ("test", self.test)):
            if not varies(y[rows]) and (response.classes or side == "training"):
                only = f"one class, {response.classes[y[rows[0]]]!r}" if response.classes else "one value"
                raise DataError(
                    f"The {len(rows):,} {side} rows have only {only}, when the test is on "
                    f"{self.description}. {way_out}"
                )


def hold_out(
    rows: TaskRows,
    y: np.ndarray,
    timeline: LabelTimes | None,
    *,
    test_from: Any,
    test: str | None,
    paths: Names,
    hubs: Names,
    rng: np.random.Generator,
) -> Holdout:
    if test_from is not None and test is not None:
        raise UsageError("Each of `test_from` and `test` chooses the test rows. Give one.")
    everything = np.arange(len(rows))
    ids, objects = np.unique(rows.ids, return_inverse=True)
    chosen = np.zeros(len(rows), bool) if test is None else _meeting(rows, test)
    links = _whole_hubs(rows, ids, paths, hubs)
    if paths is None and hubs is None and not (timeline and varies(timeline.times)):
        columns = grouping_links(rows, ids, _by_object(y, objects, ~chosen), _FEWEST_HUBS)
        links = kept_whole(len(ids), columns, _FEWEST_HUBS, beside=links) or links
    groups = components(len(ids), links)[objects]
    start = None if test_from is None else _ticks(rows, test_from)
    if test is not None:
        times = timeline.times if timeline and chosen.any() and not chosen.all() else None
        if times is None or times[chosen].min() <= times[~chosen].max():
            sides = np.bincount(objects, chosen) > 0
            apart = {name: pairs for name, pairs in links.items() if shared(sides, *pairs) < _NEARLY_WHOLE}
            units = components(len(ids), apart)[objects]
            which = f"the rows where {test}{', which are not the latest' if timeline else ''}"
            return Holdout(everything[~chosen], everything[chosen], which, groups, units)
        start = times[chosen].min()
    if timeline and start is None:
        start = timeline.start_of_test(y)
    if timeline and start is not None:
        training, later = timeline.split(everything, start)
        first = (
            rows.table["cutoff"][later[timeline.times[later].argmin()]].as_py() if len(later) else test_from
        )
        since = str(first).removesuffix(" 00:00:00")
        whose = "" if timeline.objects is None else ", of objects that were not trained on"
        return Holdout(training, later, f"the rows from {since} on{whose}", groups, groups, timeline)
    candidates = list(splits.group_folds(everything, groups, rng))
    training, held = next(
        (each for each in candidates if all(varies(y[side]) for side in each)), candidates[0]
    )
    found = Holdout(training, held, "a random quarter of the objects", groups, groups)
    joining = [
        name for name, pairs in links.items() if components(len(ids), {name: pairs}).max() < len(ids) - 1
    ]
    return replace(found, description=f"whole held-out hubs of {', '.join(joining)}") if joining else found


def _whole_hubs(rows: TaskRows, ids: np.ndarray, paths: Names, hubs: Names) -> Links:
    """The links to the hubs that can be kept whole."""
    store, task = rows.store, rows.task
    found = hub_paths(Catalog.read(store), task.type, paths, hubs)
    if task.time and paths is None:
        # Timed rows are split by time. Their events join everything, and would be costly to fetch.
        found = [hub for hub in found if all(hop.to_one for hop in hub.path.hops)]
    links = hub_links(store, found, rows.object_ids, ids)
    named = {hub.name: links[hub.name] for hub in found if hub.attribute or paths is not None}
    if not named:
        return kept_whole(len(ids), links, _FEWEST_HUBS)
    if kept_whole(len(ids), named, _FEWEST_NAMED_HUBS).keys() != named.keys():
        raise DataError(
            f"The hubs of {', '.join(named)} cannot be held out whole: they join over half of the objects, "
            f"or leave fewer than {_FEWEST_NAMED_HUBS} groups. Name fewer, or choose the rows with `test`."
        )
    return named


def _by_object(y: np.ndarray, objects: np.ndarray, readable: np.ndarray) -> np.ndarray:
    """A number for each object's label, which for classes says whether it is the commonest, or else NaN."""
    label, y = np.full(objects.max() + 1, np.nan), y[readable]
    if len(y):
        label[objects[readable]] = normal_scores(y) if y.dtype.kind == "f" else y == np.bincount(y).argmax()
    return label


def _meeting(rows: TaskRows, condition: str) -> np.ndarray:
    if not isinstance(condition, str):
        raise UsageError(f"`test` is a condition as text, such as \"split = 'test'\", not {condition!r}.")
    root = rows.task.type
    query = f"SELECT __id AS id FROM {root.table} WHERE {where_sql(rows.store, root, condition)}"
    return np.isin(rows.ids, rows.store.arrays(query)["id"])


def _ticks(rows: TaskRows, test_from: Any) -> float:
    if not (clock := rows.task.clock):
        raise UsageError(
            f"test_from needs rows with times, and {rows.task.type.name} declares none. Give the task a "
            "cutoff, or choose the test rows by a condition, with `test` (--test)."
        )
    if (moment := plain_moment(test_from)) is None:
        raise UsageError(f"test_from is a date, such as 2001-12-31, or a number, not {test_from!r}.")
    given = Clock("test_from", common_type([moment]))
    clock.check_comparable(given)
    return rows.store.value(f"SELECT {given.ticks(f'CAST({literal(str(moment))} AS {given.sql_type})')}")


def timeline_of(rows: TaskRows, y: np.ndarray, delay: float) -> LabelTimes | None:
    """A label reaches a model `delay` ticks after it is known. One with no such time is never trained on."""
    if not rows.task.time:
        return None
    known = rows.table["known"].fill_null(-NEVER).to_numpy()
    objects = rows.ids if _labels_objects(rows, y) else None
    return LabelTimes(rows.now, known + np.asarray(delay).astype(known.dtype), objects)


def _labels_objects(rows: TaskRows, y: np.ndarray) -> bool:
    """Whether objects repeat, and the label is a fact about each that is the same at all its times."""
    if not (rows.task.repeats and rows.task.label) or rows.task.label.looks_forward:
        return False
    first, objects = np.unique(rows.ids, return_index=True, return_inverse=True)[1:]
    return len(first) < len(y) and np.array_equal(y, y[first][objects])
