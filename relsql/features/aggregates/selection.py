"""`include` and `exclude`: which paths and attributes an enumeration takes."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass

from relsql.arguments import Names, listed
from relsql.errors import UsageError, unknown_name
from relsql.features.aggregates.traversal import aggregates_in
from relsql.features.aggregates.tree import Feature, Read
from relsql.store.paths import Path, parse_path
from relsql.tasks.visibility import Visibility

# What stands for the attribute in a family of counts, and in that of the parts of the cutoff's date.
COUNT = "(count)"
CUTOFF = "(cutoff)"


@dataclass(frozen=True)
class Selection:
    """Names of attributes (`age`, `person.age`, `paid@amount`), links, types and paths, in lower case.

    A family is dropped if it uses anything in `exclude`. With `include`, it must use something in it.
    """

    include: frozenset[str]
    exclude: frozenset[str]

    @classmethod
    def of(cls, rules: Visibility, include: Names, exclude: Names) -> "Selection":
        owners = rules.owners
        reads = [Read(owner, attribute) for owner in owners for attribute in owner.attributes.values()]
        known = {"self", COUNT, CUTOFF, *(owner.name for owner in owners)}
        known |= {name for read in reads for name in _spellings(read)}
        folded = {name.lower() for name in known}

        def resolved(name: str, option: str) -> str:
            if name.lower() in folded:
                return name.lower()
            if "|" in name or ":" in name:
                return str(parse_path(rules.catalog, rules.root, name)).lower()
            raise unknown_name("attribute, link or type", name, known, f"in `{option}`")

        wanted = frozenset(resolved(name, "include") for name in listed(include))
        named: dict[str, list[Read]] = defaultdict(list)
        for read in reads if wanted else ():
            for name in _folded(read) & wanted:
                named[name].append(read)
        for name in wanted - {owner.name.lower() for owner in owners}:
            _check_readable(rules, named[name])
        return cls(wanted, frozenset(resolved(name, "exclude") for name in listed(exclude)))

    def walks(self, path: Path) -> bool:
        """Whether the path, and so any that goes on from it, escapes `exclude`."""
        return not (self.exclude and self.exclude & _passed(path))

    def takes(self, path: Path, read: Read | None) -> bool:
        if not self.include and not self.exclude:
            return True
        subject = _folded(read) if read else {COUNT if path.hops else CUTOFF}
        names = {str(path).lower(), path.end.name.lower(), *subject}
        return not self.exclude & names and (not self.include or bool(self.include & (names | _passed(path))))

    def avoids(self, feature: Feature) -> bool:
        """Whether a feature uses any attribute, link or type in `exclude`."""
        hops = (step.hop for each in aggregates_in(feature) for step in each.steps)
        used = {name.lower() for hop in hops for name in (hop.link.name, hop.end.name)}
        return bool(self.exclude & used.union(*map(_folded, feature.reads())))

    def names(self, read: Read) -> bool:
        """Whether `include` asks for this very attribute."""
        return bool(self.include & _folded(read))


def _passed(path: Path) -> set[str]:
    names = {name for hop in path.hops for name in (hop.link.name, hop.end.name)}
    names |= {str(Path(path.start, path.hops[:length])) for length in range(1, len(path.hops) + 1)}
    return {name.lower() for name in names}


def _spellings(read: Read) -> list[str]:
    name, owner = read.attribute.name, read.owner
    on_link = [f"@{name}", f"{owner.name}@{name}"] if read.on_link else []
    return [name, f"{owner.name}.{name}", *on_link]


def _folded(read: Read) -> set[str]:
    return {name.lower() for name in _spellings(read)}


def _check_readable(rules: Visibility, reads: list[Read]) -> None:
    """Refuse a name that stands for hidden attributes alone."""
    for read in reads[1:]:
        with suppress(UsageError):
            return rules.check_read(read, depth=1)
    return rules.check_read(reads[0], depth=1) if reads else None
