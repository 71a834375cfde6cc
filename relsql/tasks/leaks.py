"""Which attributes no feature may read, and from when the others are known."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

from relsql.arguments import Names, listed
from relsql.errors import UsageError, unknown_name
from relsql.store.catalog import Attributed, Catalog, Identity, ObjectType, find
from relsql.store.derived import dependents
from relsql.store.paths import parse_path
from relsql.tasks.labels import Label

# An attribute, by its type's identity and its name.
Place = tuple[Identity, str]


@dataclass(frozen=True)
class Leaks:
    """The leak rules of one request.

    `allowed` holds the outcomes that were asked for. The `copies` of the label and of outcomes each come with
    the reason for hiding them.
    """

    label: Label | None = None
    allowed: frozenset[Place] = frozenset()
    label_copies: Mapping[Place, str] = field(default_factory=dict)
    outcome_copies: Mapping[Place, str] = field(default_factory=dict)

    @classmethod
    def of(cls, catalog: Catalog, label: Label | None = None, allow: Names = None) -> "Leaks":
        """`allow` names outcomes, as `gross` or `movie.gross`, that may be read after all."""
        places: dict[str, list[tuple[Attributed, str]]] = {}
        for owner in catalog.owners if allow is not None else ():
            for name in owner.attributes:
                for spelling in (name, f"{owner.name}.{name}"):
                    places.setdefault(spelling, []).append((owner, name))
        allowed = set()
        for text in listed(allow, "allow"):
            if (found := find(text, places)) is None:
                raise unknown_name("attribute", text, places, "in `allow`")
            for owner, name in found:
                if name in cls(label).of_label(owner):
                    raise UsageError(
                        f"{owner.name}.{name} gives the label away, so `allow` cannot show it. Leave it out "
                        "of `allow`: only `neighbor_labels` reads it, and then on other objects alone."
                    )
                allowed.add((owner.identity, name))
        return cls(label, frozenset(allowed))

    @property
    def allowed_names(self) -> tuple[str, ...]:
        return tuple(sorted(f"{owner}.{name}" for (_, owner), name in self.allowed))

    def allowed_on(self, owner: Attributed) -> list[str]:
        return list(_on(owner, dict.fromkeys(self.allowed, "")))

    def originals(self, root: ObjectType) -> list[str]:
        """The hidden attributes of the label's type, whose copies would be leaks too, the label's first.

        Not among them are the times at which others became known, which rise with much else.
        """
        read = sources(root, self.label.expression.reads) if self.label else []
        stamps = {each.known_at for each in root.attributes.values()}
        return [name for name in dict.fromkeys([*read, *self.hidden(root)]) if name not in stamps]

    def with_copies(self, owner: Attributed, root: ObjectType, copies: Mapping[str, str]) -> "Leaks":
        """`copies` maps attributes of `owner` to those of `root` that they repeat, or to "" for the label."""
        telling, of_label, of_outcomes = self.of_label(root), dict[Place, str](), dict[Place, str]()
        for name, original in copies.items():
            kind = of_label if not original or original in telling else of_outcomes
            kind[owner.identity, name] = self.repeating(root, original)
        return replace(
            self,
            label_copies={**self.label_copies, **of_label},
            outcome_copies={**self.outcome_copies, **of_outcomes},
        )

    @staticmethod
    def repeating(root: ObjectType, original: str) -> str:
        """The reason for hiding a copy of an attribute of `root`, or of the label if `original` is ""."""
        return f"repeats {f'{root.name}.{original}' if original else 'the label'}"

    def hidden(self, owner: Attributed) -> dict[str, str]:
        """Each attribute of an object type or link type that is hidden, with the reason: "is an outcome"."""
        outcomes = _on(owner, self.outcome_copies) | dict.fromkeys(self._outcomes(owner), "is an outcome")
        reasons = _spread(owner, outcomes, "an outcome")
        kept = {name: why for name, why in reasons.items() if (owner.identity, name) not in self.allowed}
        return kept | self.of_label(owner)

    def of_label(self, owner: Attributed) -> dict[str, str]:
        """The part of `hidden` that gives the label away."""
        if self.label is None:
            return {}
        own = owner.identity == self.label.type.identity
        reads = list(_on(owner, dict.fromkeys(self.label.reads_elsewhere, "")))
        read = sources(owner, [*reads, *self.label.expression.reads] if own else reads)
        copies = _on(owner, self.label_copies)
        reasons = dict.fromkeys(sources(owner, copies), "is a source of a copy of the label") | copies
        reasons |= dict.fromkeys(read, "is a source of the label")
        if own and self.label.attribute:
            reasons[self.label.attribute.name] = "is the label"
        if not reasons:
            return {}
        # A source that was never stored still lives on in whatever else was computed from it.
        inputs = {each for name in read for each in owner.attributes[name].derived_from}
        kin = dependents(owner, inputs - owner.attributes.keys())
        return dict.fromkeys(kin, "is derived from a source of the label") | _spread(
            owner, reasons, "the label or its source"
        )

    def telling_links(self, catalog: Catalog, lookups: Mapping[str, str]) -> dict[str, str]:
        """The links that give away the label or a hidden column, the `lookups` too, each with the reason."""
        reasons = {**lookups, **dict.fromkeys(self.label.links if self.label else (), "decides the label")}
        for link in catalog.link_types.values():
            hidden = self.hidden(catalog.object_types[link.source_type]) if link.entity_column else {}
            if link.entity_column and link.entity_column in hidden:
                reasons[link.name] = f"comes from {link.entity_column}, which {hidden[link.entity_column]}"
        for link in (each for each in catalog.link_types.values() if each.path and reasons):
            hops = parse_path(catalog, catalog.object_types[link.source_type], link.path or "").hops
            if passed := [hop.link.name for hop in hops if hop.link.name in reasons]:
                reasons[link.name] = f"is derived from {passed[0]}"
        return reasons

    def _outcomes(self, owner: Attributed) -> list[str]:
        outcomes = (name for name, attribute in owner.attributes.items() if attribute.outcome)
        return [name for name in outcomes if (owner.identity, name) not in self.allowed]


def _on(owner: Attributed, reasons: Mapping[Place, str]) -> dict[str, str]:
    found = {name: why for (identity, name), why in reasons.items() if identity == owner.identity}
    return {name: why for name, why in found.items() if name in owner.attributes}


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


def without_known_at(owner: Attributed, name: str) -> str | None:
    """An attribute that needs a `known_at` before it can be said when `name` became known."""
    attribute = owner.attributes[name]
    if attribute.known_at:
        return None
    if not known_at(owner, [name]):
        return sources(owner, [name])[-1]
    outcomes = (each for each in attribute.derived_from if _rests_on_outcome(owner, each))
    return next(filter(None, (without_known_at(owner, each) for each in outcomes)), None)


def _rests_on_outcome(owner: Attributed, name: str) -> bool:
    return any(owner.attributes[each].outcome for each in sources(owner, [name]))


def _spread(owner: Attributed, reasons: dict[str, str], what: str) -> dict[str, str]:
    """Add the times at which these became known (a loan closes early if it fails), then what reads either."""
    stamps = {owner.attributes[name].known_at for name in reasons} - {owner.time}
    reasons = {stamp: f"says when {what} became known" for stamp in stamps if stamp} | reasons
    return dict.fromkeys(dependents(owner, reasons), f"is derived from {what}") | reasons
