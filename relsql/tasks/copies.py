"""Find the columns that repeat the label, or an outcome or a source of it, by their values.

One frame often gives both objects and links, and a child table often repeats its parent's columns. A copy is
known by matching the original value for value, on more rows than chance allows, whatever its name or coding.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import lgamma, log

import numpy as np

from relsql.sql.query import select
from relsql.store.catalog import Attribute, Attributed, Catalog, Identity, LinkType, ObjectType, default_kind
from relsql.store.connection import Store
from relsql.store.paths import Path, hops_from
from relsql.tasks.hops import TimedHop, is_reference
from relsql.tasks.leaks import Leaks
from relsql.tasks.task import Task

# Values are compared on a sample: of objects from each of the label's classes, and of what they reach.
_OBJECTS_A_CLASS, _MOST_OBJECTS, _MOST_ROWS = 300, 3000, 6000
_MOST_LINKS = 3
_FEW_LEVELS = 50
_CHANCE = 1e-4


@dataclass(frozen=True)
class Copies:
    """Finds the copies of the task's label, and of what `leaks` hides on the task's own type."""

    store: Store
    catalog: Catalog
    task: Task
    leaks: Leaks
    _found: dict[Identity, Leaks] = field(default_factory=dict, init=False)

    def with_own_type(self) -> "Copies":
        """Also of what a copy on the task's own type was derived from, as when the label came in a table."""
        leaks = self.leaks_of(self._root)
        derived = any(self._root.attributes[name].derived_from for _, name in leaks.label_copies)
        return replace(self, leaks=leaks) if derived else self

    def leaks_of(self, owner: Attributed) -> Leaks:
        """The leak rules, with the copies among the attributes of `owner`."""
        if owner.identity not in self._found:
            copies = self._among(owner, [*self.leaks.of_label(owner), *self.leaks.allowed_on(owner)])
            self._found[owner.identity] = self.leaks.with_copies(owner, self._root, copies)
        return self._found[owner.identity]

    @property
    def _root(self) -> ObjectType:
        return self.catalog.object_types[self.task.type.name]

    def _among(self, owner: Attributed, skipped: Sequence[str]) -> dict[str, str]:
        """Each attribute of `owner` that is a copy, with its original's name, or "" for the label."""
        stamps = {owner.time, *(each.known_at for each in owner.attributes.values())}
        columns = [
            each
            for each in owner.attributes.values()
            if each.name not in (*stamps, *skipped) and each.n_known and not each.is_list
        ]
        paths = [path for path in self._paths if self._leads_to(path, owner)]
        if not (self._sql and columns and paths and (columns := list(filter(self._could_match, columns)))):
            return {}
        found: dict[str, str] = {}
        ids, originals = self._sample
        for path in paths:
            rows = self.store.arrays(_reached(ids, path, owner, columns))
            places = np.searchsorted(ids, rows["id"])
            for number, column in enumerate(columns):
                values = _values(rows[f"c{number}"])
                for name, original in originals.items():
                    itself, same_name = (
                        column.name == name and not path.hops,
                        column.name.lower() == name.lower(),
                    )
                    if not itself and _repeats(values, original[places], (places, rows["far_id"]), same_name):
                        found.setdefault(column.name, name)
        return found

    @property
    def _originals(self) -> list[str]:
        return [name for name in self.leaks.originals(self._root) if name in self.task.type.attributes]

    @cached_property
    def _sql(self) -> dict[str, str]:
        """Each original's values. A label that is one attribute as it stands is among them."""
        label, root = self.task.label, self.task.type
        usable = [each for each in map(root.attribute, self._originals) if not each.is_list]
        found = {each.name: _comparable(f"own.{each.column}", each.sql_type) for each in usable}
        if label and not label.attribute and not label.looks_forward:
            return {"": _comparable("task.label", label.expression.sql_type), **found}
        return found

    @cached_property
    def _sample(self) -> tuple[np.ndarray, dict[str, np.ma.MaskedArray]]:
        """The ids of some objects, in order, and each original's values on them."""
        task, root = self.task, self._root
        if not task.label or task.label.stored:
            # The rows under study may be too few to tell by.
            task = Task.labelled(replace(task.label, where="TRUE")) if task.label else Task.of(task.type)
            task = task.only(f"id IN (SELECT __id FROM {root.table} AS present)") if root.time else task
        numeric = task.label and task.label.kind == "numeric"
        classes = "" if not task.label or task.label.kind == "time" else "PARTITION BY task.label"
        place = f"row_number() OVER ({classes}{' = 0' if numeric else ''} ORDER BY {_scrambled('task.id')})"
        columns = ["task.id", *(f"{sql} AS o{number}" for number, sql in enumerate(self._sql.values()))]
        source = f"({task.sql}) AS task JOIN {task.type.table} AS own ON own.__id = task.id"
        drawn = select(columns, source, f"QUALIFY {place} <= {_OBJECTS_A_CLASS}")
        rows = self.store.arrays(f"FROM ({drawn}) AS drawn ORDER BY {_scrambled('id')} LIMIT {_MOST_OBJECTS}")
        ids, first = np.unique(rows["id"], return_index=True)
        return ids, {name: _values(rows[f"o{number}"])[first] for number, name in enumerate(self._sql)}

    def _could_match(self, column: Attribute) -> bool:
        """A column with many values is no copy of originals that have few."""
        if not 1 < self._most_levels <= _FEW_LEVELS:
            return self._most_levels > 1
        return column.n_levels is not None and column.n_levels <= 2 * self._most_levels + 2

    @cached_property
    def _most_levels(self) -> int:
        return max(len(np.unique(each.compressed())) for each in self._sample[1].values())

    @cached_property
    def _paths(self) -> list[Path]:
        return list(self._extended(Path(self._root)))

    def _extended(self, path: Path) -> Iterator[Path]:
        """Every link from the type, and on from there only through children, or only through parents."""
        yield path
        children = all(hop.reversed().to_one for hop in path.hops)
        parents = all(map(is_reference, path.hops))
        if len(path.hops) < _MOST_LINKS and (children or parents):
            for hop in hops_from(self.catalog, path.end):
                if hop.link.n_links and all(hop.link.name != each.link.name for each in path.hops):
                    yield from self._extended(path.then(hop))

    @staticmethod
    def _leads_to(path: Path, owner: Attributed) -> bool:
        """Other objects of the label's own type may well have the same label, which is no copy."""
        if isinstance(owner, LinkType):
            return bool(path.hops) and path.hops[-1].link.name == owner.name
        return path.end.name == owner.name and (not path.hops or owner.name != path.start.name)


def _reached(ids: np.ndarray, path: Path, owner: Attributed, columns: Sequence[Attribute]) -> str:
    """SQL for each `id`, with the `far_id` and the `columns` of what it reaches."""
    sample = f"SELECT unnest(CAST({ids.tolist()} AS BIGINT[])) AS id"
    if not path.hops:
        source, near, far = (
            f"{owner.table} AS y JOIN ({sample}) AS near ON near.id = y.__id",
            "near.id",
            "near.id",
        )
    else:
        *before, last = path.hops
        starts = (
            Path(path.start, tuple(before)).ends(sample)
            if before
            else f"SELECT id AS x_id, id AS y_id FROM ({sample}) AS own"
        )
        hop = TimedHop(last, [(owner, each.name) for each in columns])
        source = f"{hop.source} JOIN ({starts}) AS near ON near.y_id = link.x_id"
        near, far = "near.x_id", "link.y_id" if isinstance(owner, ObjectType) else "link.x_id"
    values = [_comparable(TimedHop.column(owner, each.name), each.sql_type) for each in columns]
    listed = [f"{near} AS id", f"{far} AS far_id", *(f"{sql} AS c{i}" for i, sql in enumerate(values))]
    order = _scrambled("(link.x_id + link.y_id)" if path.hops else far)
    return select(listed, source, f"ORDER BY {order} LIMIT {_MOST_ROWS}")


def _comparable(sql: str, sql_type: str) -> str:
    if sql_type == "BOOLEAN" or default_kind(sql_type) == "numeric":
        return f"CAST({sql} AS DOUBLE)"
    return f"CAST({sql} AS VARCHAR)"


def _scrambled(whole_number: str) -> str:
    """An order that has nothing to do with the order of loading, and is the same on every engine."""
    return f"({whole_number} % 2147483647 * 1103515245) % 2147483647"


def _values(column: np.ndarray) -> np.ma.MaskedArray:
    """Numbers, even where they are written as text. Other text stays text."""
    try:
        return np.ma.masked_invalid(np.ma.filled(column, np.nan).astype(float))
    except ValueError:
        return np.ma.array(column)


def _repeats(
    column: np.ma.MaskedArray, original: np.ma.MaskedArray, ids: Sequence[np.ndarray], same_name: bool
) -> bool:
    """Whether each value of one goes with one value of the other, wherever both are known."""
    known = ~(np.ma.getmaskarray(column) | np.ma.getmaskarray(original))
    (levels, a), (others, b) = (
        np.unique(each.data[known], return_inverse=True) for each in (column, original)
    )
    k = len(levels)
    if k < 2 or len(others) != k or len(np.unique(a * k + b)) != k:
        return False
    if same_name and np.array_equal(column.data[known], original.data[known]):
        return True
    # Rows that share an object, at either end, are one piece of evidence.
    counts = np.minimum(*(np.bincount(np.unique(each[known] * k + a) % k, minlength=k) for each in ids))
    codings = log(2) if np.array_equal(a, b) or np.array_equal(a, k - 1 - b) else lgamma(k + 1)
    return codings + sum(map(lgamma, counts + 1)) - lgamma(counts.sum() + 1) < log(_CHANCE)
