"""Find the columns that repeat the label, or an outcome or a source of it, by their values.

One frame often gives both objects and links, and a child table often repeats its parent's columns. A copy is
known by matching the original value for value, on more rows than chance allows, whatever its name or coding.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from relsql.sql.query import select
from relsql.store.catalog import Attribute, Attributed, Catalog, Identity, LinkType, ObjectType, default_kind
from relsql.store.connection import Store
from relsql.store.paths import Path, hops_from
from relsql.tasks.clock import clocks
from relsql.tasks.hops import TimedHop, is_reference
from relsql.tasks.leaks import Leaks
from relsql.tasks.matching import as_values, repeats
from relsql.tasks.task import Task

# Values are compared on a sample: of objects from each of the label's classes, and of what they reach.
_OBJECTS_A_CLASS, _MOST_OBJECTS, _MOST_ROWS = 300, 3000, 6000
_MOST_LINKS = 3
_FEW_LEVELS = 20
# A table of codes, such as the statuses of an order, has at most this many rows.
_MOST_CODES = 1000


@dataclass(frozen=True)
class Copies:
    """Finds the copies of the task's label, and of what `leaks` hides on the task's own type."""

    store: Store
    catalog: Catalog
    task: Task
    leaks: Leaks
    # The samples that were drawn, by their SQL, which several searches for one task can share.
    samples: dict[str, dict[str, np.ndarray]] = field(default_factory=dict)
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

    def lookups(self) -> dict[str, str]:
        """The links to a table of codes with a row for each value of an original, and the reasons."""
        found = {}
        for hop in hops_from(self.catalog, self._root) if self._sql else ():
            shared = is_reference(hop) and not hop.reversed().to_one and not hop.within_type
            if shared and hop.link.n_links and hop.end.n_objects <= _MOST_CODES:
                ids, originals = self._sample
                rows = self.store.arrays(_reached(ids, Path(self._root, (hop,)), hop.end, []))
                places, codes = np.searchsorted(ids, rows["id"]), as_values(rows["far_id"])
                for name, original in originals.items():
                    if not self._is_measured(name) and repeats(codes, original[places], [places]):
                        found[hop.link.name] = self.leaks.repeating(self._root, name)
        return found

    def _is_measured(self, original: str) -> bool:
        """Whether it is a floating-point number, which is no code even where each hub has its own value."""
        if original:
            return self.task.type.attributes[original].sql_type in ("DOUBLE", "FLOAT")
        return self.task.label is not None and self.task.label.is_floating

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
        if not (self._sql and columns and paths and (columns := self._could_match(owner, columns))):
            return {}
        found: dict[str, str] = {}
        ids, originals = self._sample
        queries = [(path, _reached(ids, path, owner, columns)) for path in paths]
        queries += [
            (path, _reached(ids, path, owner, columns, self._times)) for path in paths if self._dated(path)
        ]
        for path, sql in queries:
            rows = self.store.arrays(sql)
            places = np.searchsorted(ids, rows["id"])
            for number, column in enumerate(columns):
                values = as_values(rows[f"c{number}"])
                for name, original in originals.items():
                    itself, same_name = (
                        column.name == name and not path.hops,
                        column.name.lower() == name.lower(),
                    )
                    if not itself and repeats(values, original[places], (places, rows["far_id"]), same_name):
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

    def _dated(self, path: Path) -> bool:
        """Whether the path may lead to the task's own table of labels, loaded with the rest.

        An object has several rows there, and only the one that is dated at its cutoff repeats the label.
        """
        label, clock = self.task.label, self.task.clock
        if not (label and clock and len(path.hops) == 1) or label.stored or label.feature:
            return False
        return {each.dated for each in clocks(path.hops[0])} == {clock.dated}

    @cached_property
    def _sample(self) -> tuple[np.ndarray, dict[str, np.ma.MaskedArray]]:
        """The ids of some objects, in order, and each original's values on them."""
        rows = self._drawn
        return rows["id"], {name: as_values(rows[f"o{number}"]) for number, name in enumerate(self._sql)}

    @property
    def _times(self) -> np.ndarray:
        """The ticks of the rows in the sample."""
        return self._drawn["now"]

    @cached_property
    def _drawn(self) -> dict[str, np.ndarray]:
        """One row each of some objects, in order of `id`."""
        task, root = self.task, self._root
        if not task.label or task.label.stored:
            # The rows under study may be too few to tell by.
            task = Task.labelled(replace(task.label, where="TRUE")) if task.label else Task.of(task.type)
            task = task.only(f"id IN (SELECT __id FROM {root.table} AS present)") if root.time else task
        numeric = task.label and task.label.kind == "numeric"
        classes = "" if not task.label or task.label.kind == "time" else "PARTITION BY task.label"
        order = _scrambled("(task.id + task.position * 7919)" if task.repeats else "task.id")
        place = f"row_number() OVER ({classes}{' = 0' if numeric else ''} ORDER BY {order})"
        columns = ["task.id", f"{order} AS draw", *(["task.now"] if task.clock else [])]
        columns += [f"{sql} AS o{number}" for number, sql in enumerate(self._sql.values())]
        source = f"({task.sql}) AS task JOIN {task.type.table} AS own ON own.__id = task.id"
        drawn = select(columns, source, f"QUALIFY {place} <= {_OBJECTS_A_CLASS}")
        if (sql := f"FROM ({drawn}) AS drawn ORDER BY draw LIMIT {_MOST_OBJECTS}") not in self.samples:
            self.samples[sql] = self.store.arrays(sql)
        rows = self.samples[sql]
        _, first = np.unique(rows["id"], return_index=True)
        return {name: column[first] for name, column in rows.items()}

    def _could_match(self, owner: Attributed, columns: list[Attribute]) -> list[Attribute]:
        """A column with many values and no gaps is no copy of originals that have few."""
        if not 1 < self._most_levels < _FEW_LEVELS:
            return columns if self._most_levels > 1 else []
        n_rows = (
            owner.n_links if isinstance(owner, LinkType) else self.catalog.object_types[owner.name].n_objects
        )
        return [
            each
            for each in columns
            if each.n_known < n_rows or (each.n_levels is not None and each.n_levels <= 4 * self._most_levels)
        ]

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


def _reached(
    ids: np.ndarray,
    path: Path,
    owner: Attributed,
    columns: Sequence[Attribute],
    times: np.ndarray | None = None,
) -> str:
    """SQL for each `id`, with the `far_id` and the `columns` of what it reaches, or reaches at its time."""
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
        if times is not None:
            ticks = f"CAST({times.tolist()} AS {'DOUBLE' if times.dtype == float else 'BIGINT'}[])"
            timed = f"{sample}, unnest({ticks}) AS now"
            source += f" JOIN ({timed}) AS timed ON timed.id = link.x_id AND timed.now = {hop.moment}"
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
