"""Which attributes no feature may read, and from when the others are known."""

from collections.abc import Iterable
from dataclasses import dataclass

from relsql.arguments import Names, listed
from relsql.errors import UsageError, unknown_name
from relsql.store.catalog import Attributed, Catalog, find
from relsql.store.derived import dependents
from relsql.tasks.labels import Label


@dataclass(frozen=True)
class Leaks:
    """The leak rules of one request. `allowed` holds the `(table, attribute)` of outcomes asked for."""

    label: Label | None = None
    allowed: frozenset[tuple[str, str]] = frozenset()

    @classmethod
    def of(cls, catalog: Catalog, label: Label | None = None, allow: Names = None) -> "Leaks":
        """`allow` names outcomes, as `gross` or `movie.gross`, that may be read after all."""
        owners: list[Attributed] = [*catalog.object_types.values(), *catalog.link_types.values()]
        places: dict[str, list[tuple[Attributed, str]]] = {}
        for owner in owners:
            for name in owner.attributes:
                for spelling in (name, f"{owner.name}.{name}"):
                    places.setdefault(spelling, []).append((owner, name))
        allowed = set()
        for text in listed(allow):
            if (found := find(text, places)) is None:
                raise unknown_name("attribute", text, places, "in `allow`")
            for owner, name in found:
                if name in cls(label).of_label(owner):
                    raise UsageError(
                        f"{owner.name}.{name} gives the label away, so `allow` cannot show it. "
                        "To read it on other objects, use neighbor_labels=True (--neighbor-labels)."
                    )
                allowed.add((owner.table, name))
        return cls(label, frozenset(allowed))

    def hidden(self, owner: Attributed) -> dict[str, str]:
        """Each attribute of an object type or link type that is hidden, with the reason: "is an outcome"."""
        outcomes = [
            name
            for name, attribute in owner.attributes.items()
            if attribute.outcome and (owner.table, name) not in self.allowed
        ]
        reasons = _spread(owner, dict.fromkeys(outcomes, "is an outcome"), "an outcome")
        kept = {name: why for name, why in reasons.items() if (owner.table, name) not in self.allowed}
        return kept | self.of_label(owner)

    def of_label(self, owner: Attributed) -> dict[str, str]:
        """The part of `hidden` that gives the label away, and that nothing can allow."""
        if self.label is None or owner.table != self.label.type.table:
            return {}
        read = sources(owner, self.label.expression.reads)
        reasons = dict.fromkeys(read, "is a source of the label")
        if self.label.attribute:
            reasons[self.label.attribute.name] = "is the label"
        # A source that was never stored still lives on in whatever else was computed from it.
        inputs = {each for name in read for each in owner.attributes[name].derived_from}
        kin = dependents(owner, inputs - owner.attributes.keys())
        return dict.fromkeys(kin, "is derived from a source of the label") | _spread(
            owner, reasons, "the label or its source"
        )


def sources(owner: Attributed, names: Iterable[str]) -> list[str]:
    """The attributes among `names`, and all that they were derived from, directly or not."""
    found: dict[str, None] = {}
    pending = list(names)
    while pending:
        attribute = find(pending.pop(), owner.attributes)
        if attribute and attribute.name not in found:
            found[attribute.name] = None
            pending += attribute.derived_from
    return list(found)


def known_at(owner: Attributed, names: Iterable[str]) -> list[str]:
    """The time attributes that must all have passed before a value computed from `names` is known.

    A derived attribute waits for its sources. A time that says when something became known waits for
    itself, since it lies in the future until then.
    """
    stamps = {attribute.known_at for attribute in owner.attributes.values()} - {owner.time}
    read = [owner.attributes[name] for name in sources(owner, names)]
    times = {each.known_at for each in read} | {each.name for each in read if each.name in stamps}
    return sorted(time for time in times if time)


def _spread(owner: Attributed, reasons: dict[str, str], what: str) -> dict[str, str]:
    """Add the times at which these became known (a loan closes early if it fails), then what reads either."""
    stamps = {owner.attributes[name].known_at for name in reasons} - {owner.time}
    reasons = {stamp: f"says when {what} became known" for stamp in stamps if stamp} | reasons
    return dict.fromkeys(dependents(owner, reasons), f"is derived from {what}") | reasons
