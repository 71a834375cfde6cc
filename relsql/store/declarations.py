"""What users say of a type's attributes: its time, its outcomes, their kinds and what they come from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, TypeVar, cast, get_args

from relsql.errors import DataError, one_of
from relsql.store.catalog import Attribute, Attributed, Kind, default_kind

Owner = TypeVar("Owner", bound=Attributed)

# In `derived_from`, this marks a source that is not stored, such as a column that a mapping drops.
UNSTORED = "#"


@dataclass(frozen=True)
class Declared:
    """What a user says of a type's attributes, beyond their values."""

    # False says that the type has no time, and None says nothing.
    time: str | Literal[False] | None = None
    outcomes: Sequence[str] = ()
    known_at: Mapping[str, str] = field(default_factory=dict)
    kinds: Mapping[str, str] = field(default_factory=dict)
    derive: Mapping[str, str] = field(default_factory=dict)
    # What a stored attribute was computed from. A derived one's expression shows its own.
    derived_from: Mapping[str, Sequence[str]] = field(default_factory=dict)
    # The columns whose values are the keys of other objects, each with their type's name or with "".
    entities: Mapping[str, str] = field(default_factory=dict)

    @property
    def names(self) -> list[str]:
        """Every attribute that is spoken of."""
        names = [
            self.time,
            *self.outcomes,
            *self.known_at,
            *self.known_at.values(),
            *self.kinds,
            *self.entities,
        ]
        return [name for name in names if name]

    @property
    def times(self) -> list[str]:
        """The attributes that say when something happened or became known."""
        return [name for name in (self.time, *self.known_at.values()) if name]

    def __or__(self, other: "Declared") -> "Declared":
        return Declared(
            self.time if other.time is None else other.time,
            (*self.outcomes, *other.outcomes),
            {**self.known_at, **other.known_at},
            {**self.kinds, **other.kinds},
            {**self.derive, **other.derive},
            {
                name: (*self.derived_from.get(name, ()), *other.derived_from.get(name, ()))
                for name in (*self.derived_from, *other.derived_from)
            },
            {**self.entities, **other.entities},
        )


def declare(owner: Owner, declared: Declared) -> Owner:
    """The type with all that is declared of its attributes, each checked against its column."""
    attributes = dict(owner.attributes)

    def change(name: str, **changes: Any) -> None:
        name = owner.attribute(name).name
        attributes[name] = replace(attributes[name], **changes)

    for name in declared.outcomes:
        change(name, outcome=True)
    for name, moment in declared.known_at.items():
        change(name, known_at=owner.attribute(moment).name)
    for name, reads in declared.derived_from.items():
        sources = (read if read.startswith(UNSTORED) else owner.attribute(read).name for read in reads)
        change(name, derived_from=(*owner.attribute(name).derived_from, *sources))
    # A column that one table dropped may have been kept by another, or added since.
    loaded = {UNSTORED + name.lower(): name for name, each in attributes.items() if not each.derived_from}
    for name in [name for name, each in attributes.items() if each.derived_from]:
        sources = (loaded.get(read.lower(), read) for read in attributes[name].derived_from)
        change(name, derived_from=tuple(dict.fromkeys(sources)))
    for name, kind in declared.kinds.items():
        change(name, kind=_checked_kind(owner, owner.attribute(name), kind))
    if declared.time is not None:
        time = owner.attribute(declared.time).name if declared.time else None
        owner = replace(owner, time=time, timeless=time is None)
    for moment in filter(None, [owner.time, *(attribute.known_at for attribute in attributes.values())]):
        _check_time(owner, owner.attribute(moment))
    return replace(owner, attributes=attributes)


def declared_of(owner: Attributed) -> Declared:
    """All that is declared of a type's attributes."""
    attributes = owner.attributes.values()
    return Declared(
        time=False if owner.timeless else owner.time,
        outcomes=[a.name for a in attributes if a.outcome],
        known_at={a.name: a.known_at for a in attributes if a.known_at},
        kinds={a.name: a.kind for a in attributes if a.kind != default_kind(a.sql_type)},
        derive={a.name: a.expression for a in attributes if a.expression},
        derived_from={
            a.name: list(a.derived_from) for a in attributes if a.derived_from and not a.expression
        },
    )


def carried(old: Attributed, declared: Declared, loaded: Sequence[str], derived: Sequence[str]) -> Declared:
    """Those of a type's declarations that hold for new rows, with these loaded and derived attributes.

    Nothing becomes easier to see: an attribute that has lost its time of knowing is an outcome.
    """
    have = {name.lower() for name in [*loaded, *derived]}
    derive: dict[str, str] = {}
    while more := {
        name: text
        for name, text in declared.derive.items()
        if name.lower() not in have and all(read.lower() in have for read in old.attribute(name).derived_from)
    }:
        derive |= more
        have |= set(map(str.lower, more))
    # A derived attribute that now comes as a column still gives its sources away.
    sources = {name: old.attribute(name).derived_from for name in declared.derive} | dict(
        declared.derived_from
    )
    undated = [name for name, moment in declared.known_at.items() if moment.lower() not in have]
    return Declared(
        time=None if declared.time and declared.time.lower() not in have else declared.time,
        outcomes=[name for name in [*declared.outcomes, *undated] if name.lower() in have],
        known_at={a: b for a, b in declared.known_at.items() if a.lower() in have and a not in undated},
        kinds={name: kind for name, kind in declared.kinds.items() if name.lower() in have},
        derive={name: text for name, text in declared.derive.items() if name in derive},
        derived_from={
            name: [r if r.lower() in have or r.startswith(UNSTORED) else UNSTORED + r for r in reads]
            for name, reads in sources.items()
            if name.lower() in map(str.lower, loaded)
        },
    )


def _checked_kind(owner: Attributed, attribute: Attribute, kind: str) -> Kind:
    one_of("kind", kind, get_args(Kind))
    fits = kind in ("categorical", "text", default_kind(attribute.sql_type))
    if not fits:
        raise DataError(f"{owner.name}.{attribute.name} holds {attribute.sql_type}, so it cannot be {kind}.")
    return cast(Kind, kind)


def _check_time(owner: Attributed, attribute: Attribute) -> None:
    if attribute.is_list or default_kind(attribute.sql_type) not in ("time", "numeric"):
        raise DataError(
            f"{owner.name}.{attribute.name} holds {attribute.sql_type}, but a time must be a date, "
            "a timestamp or a number."
        )
