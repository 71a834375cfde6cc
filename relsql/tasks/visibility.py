"""What the rows of a task may see. Every rule of time and of leaks is applied through this one class."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Protocol
from weakref import WeakKeyDictionary

from relsql.arguments import Names
from relsql.errors import UsageError
from relsql.sql.query import select
from relsql.sql.text import quote
from relsql.store.catalog import Attribute, Attributed, Catalog, Identity, LinkType, ObjectType
from relsql.store.connection import Store
from relsql.store.paths import Hop, Path
from relsql.tasks.clock import NEVER, Clock, clocks
from relsql.tasks.copies import Copies
from relsql.tasks.dating import INHERITED, Dating
from relsql.tasks.leaks import Leaks, known_at, sources, without_known_at
from relsql.tasks.neighbor_labels import NeighborLabels
from relsql.tasks.overwritten import Overwritten
from relsql.tasks.snapshot import Snapshot
from relsql.tasks.task import Task
from relsql.tasks.windows import Window

# The id of a row whose object does not exist yet, and so has neither attributes nor links.
NO_OBJECT = -1

_TOLD: "WeakKeyDictionary[Store, set[str]]" = WeakKeyDictionary()


class Reading(Protocol):
    """An attribute of some type, which a feature wants to read."""

    @property
    def owner(self) -> Attributed: ...
    @property
    def attribute(self) -> Attribute: ...


class Stepping(Protocol):
    """A hop that a feature wants to take."""

    @property
    def hop(self) -> Hop: ...
    @property
    def window(self) -> Window | None: ...


@dataclass(frozen=True)
class Visibility:
    """`catalog` is the database as the rows have it: with the times that its tables imply.

    `looks_forward` is for computing a label, from which nothing is hidden. With `neighbors`, features may
    read the label of other objects.
    """

    store: Store
    task: Task
    catalog: Catalog
    leaks: Leaks
    dating: Dating | None = None
    neighbors: NeighborLabels | None = None
    with_later_data: frozenset[Identity] = frozenset()
    looks_forward: bool = False
    find_copies: bool = True
    _samples: dict[str, Any] = field(default_factory=dict, repr=False, compare=False)
    _leaks_of: dict[Identity, tuple[dict[str, str], dict[str, str]]] = field(
        default_factory=dict, init=False, repr=False
    )

    @classmethod
    def of(
        cls,
        store: Store,
        task: Task,
        allow: Names = None,
        *,
        neighbors: NeighborLabels | None = None,
        snapshot: bool = True,
        find_copies: bool = True,
    ) -> "Visibility":
        """With `snapshot`, the catalog is as it stood at the latest cutoff, which choosing features needs.

        Values are the same without it, and it costs a count of each table that has later rows.
        """
        catalog, label, dating, later = Catalog.read(store), task.label, None, frozenset[Identity]()
        leaks = Leaks.of(catalog, label, allow)
        if task.clock:
            first, last = _cutoff_range(store, task)
            last = last if task.judged_at is None else task.judged_at
            then = Snapshot(store, task.clock, last)
            dating = Dating(store, catalog, task.clock, first, last, then.to_dated_end, _early_type(task))
            catalog, root = dating.catalog, dating.catalog.object_types[task.type.name]
            if not _sees_itself(task, root):
                dating.check_own_date(root, leaks.of_label(root))
            if snapshot:
                early = not task.own_time and _sees_itself(task, root)
                later = then.with_later_data(catalog.owners)
                catalog = then.catalog(catalog, later, task if early else None)
        copies = Copies(store, catalog, task, leaks)
        lookups = copies.lookups() if find_copies else {}
        telling = leaks.telling_links(catalog, lookups)
        withheld = {
            name: f"The link {name} {why}, so no feature follows it." for name, why in telling.items()
        }
        tell(store, withheld.values())
        links = {name: link for name, link in catalog.link_types.items() if name not in withheld}
        catalog = Catalog(catalog.object_types, links, withheld)
        if neighbors:
            catalog, label = neighbors.readable_in(catalog)
            leaks = replace(leaks, label=label)
        found = cls(
            store,
            task,
            catalog,
            leaks,
            dating,
            neighbors,
            later,
            find_copies=find_copies,
            _samples=copies.samples,
        )
        found._check_dated(found.root)
        return found

    @classmethod
    def for_labels(cls, store: Store, task: Task) -> "Visibility":
        """What the task's label is computed from: nothing is hidden, and its windows may look forward."""
        catalog, dating = Catalog.read(store), None
        if task.clock:
            first, last = _cutoff_range(store, task)
            dating = Dating(store, catalog, task.clock, first, last, lambda hop: hop, _early_type(task))
            catalog, root = dating.catalog, dating.catalog.object_types[task.type.name]
            if not _sees_itself(task, root):
                dating.check_own_date(root)
        found = cls(store, task, catalog, Leaks(), dating, looks_forward=True)
        found._check_dated(found.root)
        return found

    def reading(self, *types: Attributed, task: Task | None = None) -> "Visibility":
        """The same rules, where these types have other rows or more columns, as in a resample."""
        objects = {each.name: each for each in types if isinstance(each, ObjectType)}
        links = {each.name: each for each in types if isinstance(each, LinkType)}
        catalog = Catalog({**self.catalog.object_types, **objects}, {**self.catalog.link_types, **links})
        return replace(self, catalog=catalog, task=task or self.task, find_copies=False)

    @cached_property
    def root(self) -> ObjectType:
        return self.catalog.object_types[self.task.type.name]

    @cached_property
    def overwritten(self) -> Overwritten:
        """What updates have changed. Rows with no time see the present, so to them nothing has."""
        return Overwritten.of(self.store) if self.clock and not self.looks_forward else Overwritten()

    @property
    def owners(self) -> list[Attributed]:
        return self.catalog.owners

    @property
    def clock(self) -> Clock | None:
        return self.task.clock

    @property
    def own_time(self) -> bool:
        return self.task.own_time

    @property
    def several_times(self) -> bool:
        """Whether an object may have a row at each of several cutoffs."""
        return self.task.repeats and self.clock is not None

    @property
    def shared_label(self) -> str | None:
        """The attribute that holds the label, when neighbours' labels may be read."""
        return self.neighbors.name if self.neighbors else None

    @cached_property
    def sees_itself(self) -> bool:
        """Whether each row's time is its object's own, or is written from it."""
        return _sees_itself(self.task, self.root)

    @property
    def rows(self) -> str:
        """SQL for the task's rows with no label, and with `y_id`: the object from which each sees."""
        columns = ["task.position", "task.id AS object_id", "task.key"]
        columns += ["task.cutoff", "task.now"] if self.clock else []
        source, time = f"({self.task.sql}) AS task", self.root.time
        if not (time and self.clock) or self.sees_itself or self.looks_forward:
            return select([*columns, "task.id AS y_id"], source)
        later = f"{Clock.of(self.root, time).ticks(f'own.{quote(time)}')} > task.now"
        seen_from = f"CASE WHEN own.__id IS NULL OR {later} THEN {NO_OBJECT} ELSE task.id END AS y_id"
        return select(
            [*columns, seen_from], source, f"LEFT JOIN {self.root.table} AS own ON own.__id = task.id"
        )

    def waits_for(self, path: Path) -> bool:
        """Whether some of a path's links join a row to its hubs only later, and must be left out of a study.

        Rows at their own times keep the links up to the last of them: a later link shows dependence too.
        """
        parts = [part for hop in path.hops for part in hop.timed_parts]
        if not self.clock or any(each.dated != self.clock.dated for hop in path.hops for each in clocks(hop)):
            return False
        return (
            any(part.identity in self.with_later_data for part in parts) if self.sees_itself else bool(parts)
        )

    def hidden(self, owner: Attributed) -> dict[str, str]:
        """Each attribute of a type that no feature reads, with the reason, such as "is an outcome"."""
        return self._leaks(owner)[0]

    def of_label(self, owner: Attributed) -> dict[str, str]:
        """The part of `hidden` that gives the label away."""
        return self._leaks(owner)[1]

    def hides(self, read: Reading) -> bool:
        return read.attribute.name in self.hidden(read.owner)

    def tells_label(self, read: Reading) -> bool:
        """Whether it is an attribute of the task's own type that gives the label away."""
        return read.owner.identity == self.root.identity and read.attribute.name in self.of_label(self.root)

    def waits(self, read: Reading) -> list[str]:
        """The time attributes that must have passed before a row may see this value."""
        if not self.clock or read.owner.identity not in self._stamped:
            return []
        return known_at(read.owner, [read.attribute.name])

    def check_read(self, read: Reading, depth: int) -> None:
        """Refuse an attribute that may not be read at this many links from the row."""
        if self.hides(read):
            self._check_hidden(read, depth)
        self._note_overwritten(read.owner, read.attribute.name)
        for stamp in self.waits(read):
            self._check_clock(Clock.of(read.owner, stamp))

    def check_hop(self, hop: Hop) -> None:
        """Refuse a hop along which the future could not be hidden."""
        self._note_overwritten(hop.link)
        self._check_dated(hop.link)
        self._check_dated(hop.end)
        for each in clocks(hop):
            self._check_clock(each)

    def check_step(self, step: Stepping) -> None:
        self.check_hop(step.hop)
        if step.window:
            self.check_timed(step.hop, "A window", from_now=True)
            clocks(step.hop)[0].check_window(step.window)

    def check_cutoff(self, *, hides_something: bool) -> None:
        """Refuse a cutoff that was given to keep out the future, where the features read no time at all."""
        label = self.task.label
        if not (hides_something or self.own_time or self.root.time or (label and label.feature)):
            raise UsageError(
                "Nothing that these features read has a time, so the cutoff would hide nothing. Say when "
                "rows came to be with db.declare(TYPE, time=COLUMN) (relsql declare), or give no cutoff."
            )

    def check_timed(self, hop: Hop, what: str, *, from_now: bool) -> None:
        """Refuse `what` unless the hop has times and, if it counts back `from_now`, the rows have too."""
        if not (times := clocks(hop)):
            raise UsageError(
                f"{what} needs times, but neither the link {hop.link.name} nor the type {hop.end.name} "
                "declares a `time`."
            )
        times[0].check_comparable(times[-1])
        if from_now and not self.clock:
            raise UsageError(
                f"{what} counts back from each row's time, but {self.root.name} declares none. "
                "Give a cutoff (--cutoff)."
            )

    @cached_property
    def _stamped(self) -> set[Identity]:
        return {each.identity for each in self.owners if any(a.known_at for a in each.attributes.values())}

    @cached_property
    def _copies(self) -> Copies:
        return Copies(self.store, self.catalog, self.task, self.leaks, self._samples).with_own_type()

    def _leaks(self, owner: Attributed) -> tuple[dict[str, str], dict[str, str]]:
        if self.looks_forward:
            return {}, {}
        if owner.identity not in self._leaks_of:
            leaks = self._copies.leaks_of(owner) if self.find_copies else self.leaks
            hidden, before = leaks.hidden(owner), self.leaks.hidden(owner)
            new = [name for name, why in hidden.items() if name not in before and why.startswith("repeats")]
            tell(self.store, (f"{owner.name}.{name} {hidden[name]}, so no feature reads it." for name in new))
            self._leaks_of[owner.identity] = hidden, leaks.of_label(owner)
        return self._leaks_of[owner.identity]

    def _check_dated(self, owner: Attributed) -> None:
        if self.dating:
            if problem := self.dating.problems.get(owner.identity):
                raise UsageError(problem)
            if owner.identity in self.dating.inferred:
                tell(self.store, [self.dating.notice])

    def _note_overwritten(self, owner: Attributed, attribute: str | None = None) -> None:
        # Rows with no label are being predicted, for which the present values are the right ones.
        if self.task.label:
            tell(self.store, self.overwritten.notices(owner, attribute))

    def _check_clock(self, other: Clock) -> None:
        if self.clock:
            self.clock.check_comparable(other)

    def _check_hidden(self, read: Reading, depth: int) -> None:
        name = f"{read.owner.name}.{read.attribute.name}"
        problem = f"{name} {self.hidden(read.owner)[read.attribute.name]}"
        if read.attribute.name in self.leaks.of_label(read.owner) and not self.tells_label(read):
            raise UsageError(f"{problem}, so it is never a feature.")
        if not self.tells_label(read):
            raise UsageError(
                f"{problem}, so no feature reads it unless you ask: allow=[{name!r}] (--allow {name})."
            )
        if depth == 0:
            raise UsageError(f"{problem}, so an object's own value of it is never a feature.")
        if not self.neighbors:
            way = "neighbor_labels=True" if self.clock else "neighbor_labels=\"split = 'train'\""
            raise UsageError(
                f"{problem}. To read it on other objects, say whose labels may be read, as in {way} "
                "(--neighbor-labels). In a transformer, neighbor_labels=True reads those given to fit."
            )
        if self.clock and (undated := without_known_at(read.owner, read.attribute.name)):
            raise UsageError(
                f"These rows have times, so they may read only the labels known by then, but nothing says "
                f"when {read.owner.name}.{undated} became known. Declare it: db.declare({read.owner.name!r}, "
                f"known_at={{{undated!r}: 'a time attribute'}}) (relsql declare --known-at)."
            )


def _cutoff_range(store: Store, task: Task) -> tuple[int | float | None, int | float | None]:
    [(first, last)] = store.rows(f"SELECT min(nullif(now, {NEVER})), max(now) FROM ({task.sql}) AS task")
    return first, last


def _early_type(task: Task) -> str | None:
    return task.type.name if task.time and task.time.reads and not task.own_time else None


def _sees_itself(task: Task, root: ObjectType) -> bool:
    """A cutoff that is written from a row's own time, such as two hours before it, still sees the row."""
    if not task.time or not task.time.reads:
        return False
    return root.time == INHERITED or bool(
        {*sources(root, task.time.reads)} & {*sources(root, [root.time or ""])}
    )


def tell(store: Store, notices: Iterable[str]) -> None:
    """Give each notice once for each connection."""
    told = _TOLD.setdefault(store, set())
    for notice in notices:
        if notice not in told:
            told.add(notice)
            logging.getLogger("relsql").warning(notice)
