"""What the features of one request may read: the leak rules and the time rule together."""

from dataclasses import dataclass
from functools import cached_property

from relsql.errors import UsageError
from relsql.features.aggregates.tree import Read, Step
from relsql.store.catalog import Attributed, Catalog, ObjectType
from relsql.store.paths import Hop
from relsql.tasks.clock import Clock, clocks
from relsql.tasks.leaks import Leaks, known_at, sources


@dataclass(frozen=True)
class Rules:
    """`clock` gives the rows' times, if they have any: their own, or else a cutoff.

    `shared_label` is the attribute that holds the label, when neighbours' labels may be read.
    `several_times` says that an object may have a row at each of several cutoffs.
    """

    catalog: Catalog
    root: ObjectType
    leaks: Leaks
    clock: Clock | None = None
    own_time: bool = True
    several_times: bool = False
    shared_label: str | None = None

    @property
    def owners(self) -> list[Attributed]:
        return [*self.catalog.object_types.values(), *self.catalog.link_types.values()]

    @cached_property
    def _hidden(self) -> dict[str, dict[str, str]]:
        return {owner.table: self.leaks.hidden(owner) for owner in self.owners}

    @cached_property
    def _stamped(self) -> set[str]:
        return {owner.table for owner in self.owners for each in owner.attributes.values() if each.known_at}

    @cached_property
    def _of_label(self) -> dict[str, str]:
        return self.leaks.of_label(self.root)

    def hides(self, read: Read) -> bool:
        return read.attribute.name in self._hidden[read.owner.table]

    def tells_label(self, read: Read) -> bool:
        return read.owner.table == self.root.table and read.attribute.name in self._of_label

    def waits(self, read: Read) -> list[str]:
        """The time attributes that must have passed before a row may see this value."""
        if not self.clock or read.owner.table not in self._stamped:
            return []
        return known_at(read.owner, [read.attribute.name])

    def check_read(self, read: Read, depth: int) -> None:
        """Refuse an attribute that may not be read at this many links from the row."""
        if self.hides(read):
            self._check_hidden(read, depth)
        for stamp in self.waits(read):
            self._check_clock(Clock.of(read.owner, stamp))

    def check_step(self, step: Step) -> None:
        times = clocks(step.hop)
        for each in times:
            self._check_clock(each)
        if step.window:
            self.check_timed(step.hop, "A window", from_now=True)
            times[0].check_window(step.window)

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

    def _check_clock(self, other: Clock) -> None:
        if self.clock:
            self.clock.check_comparable(other)

    def _check_hidden(self, read: Read, depth: int) -> None:
        name = f"{read.owner.name}.{read.attribute.name}"
        problem = f"{name} {self._hidden[read.owner.table][read.attribute.name]}"
        if not self.tells_label(read):
            raise UsageError(
                f"{problem}, so no feature reads it unless you ask: allow=[{name!r}] (--allow {name})."
            )
        if depth == 0:
            raise UsageError(f"{problem}, so an object's own value of it is never a feature.")
        if not self.shared_label:
            raise UsageError(
                f"{problem}. To read it on other objects, cross-fitted, pass neighbor_labels=True "
                "(--neighbor-labels)."
            )
        if self.clock and (undated := _undated(read.owner, read.attribute.name)):
            raise UsageError(
                f"These rows have times, so they may read only the labels known by then, but nothing says "
                f"when {read.owner.name}.{undated} became known. Declare it in the mapping: "
                f'known_at = {{ {undated} = "a time attribute" }}.'
            )


def _undated(owner: Attributed, name: str) -> str | None:
    """An attribute that needs a `known_at` before it can be said when `name` became known."""
    attribute = owner.attributes[name]
    if attribute.known_at:
        return None
    if not known_at(owner, [name]):
        return sources(owner, [name])[-1]
    outcomes = (each for each in attribute.derived_from if _rests_on_outcome(owner, each))
    return next(filter(None, (_undated(owner, each) for each in outcomes)), None)


def _rests_on_outcome(owner: Attributed, name: str) -> bool:
    return any(owner.attributes[each].outcome for each in sources(owner, [name]))
