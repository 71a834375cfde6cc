"""Where a feature's value comes from: the links that it follows and the tables that it reads."""

from dataclasses import dataclass

from relsql.features.aggregates.enumeration.routes import meets_hub
from relsql.features.aggregates.traversal import aggregates_in
from relsql.features.aggregates.tree import Feature
from relsql.store.catalog import Attributed, LinkType
from relsql.store.paths import Hop, Path
from relsql.tasks.dating import INHERITED
from relsql.tasks.hops import is_reference
from relsql.tasks.visibility import Visibility


@dataclass(frozen=True)
class FeatureOrigin:
    """`link` is the farthest that the feature follows, or None for the row's own attributes.

    `undated` names the tables that it reads which have no time of their own, and `events` holds the dated
    ones whose rows it gathers. `source` is what `exclude` takes to leave it out.
    """

    link: str | None
    undated: frozenset[str]
    events: frozenset[tuple[str, str]]
    reads_label: bool
    through_hub: bool
    source: str | None

    @classmethod
    def of(cls, rules: Visibility, feature: Feature) -> "FeatureOrigin":
        hops = [step.hop for each in aggregates_in(feature) for step in each.steps]
        reads = [read for read in feature.reads() if not read.is_key]
        gathering = [hop for hop in hops if not is_reference(hop)]
        undated = {_table_of(hop) for hop in gathering if not (_dated(hop.link) or _dated(hop.end))}
        undated |= {read.owner.name for read in reads if not _has_time(rules, read.owner)}
        link = hops[-1].link.name if hops else None
        return cls(
            link,
            frozenset(undated if rules.clock else ()),
            frozenset(each.identity for hop in gathering for each in (hop.link, hop.end) if _dated(each)),
            any(map(rules.tells_label, reads)),
            meets_hub(Path(rules.root, tuple(hops))),
            f"{reads[-1].owner.name}.{reads[-1].attribute.name}" if reads else link,
        )


def _dated(owner: Attributed) -> bool:
    """A time that a row inherits says only that it is no older than that, not when it was written."""
    return owner.time not in (None, INHERITED)


def _has_time(rules: Visibility, owner: Attributed) -> bool:
    if _dated(owner):
        return True
    if isinstance(owner, LinkType):
        return any(
            _dated(rules.catalog.object_types[name]) for name in (owner.source_type, owner.target_type)
        )
    # A cutoff that is written from a row's own attributes dates that row.
    return owner.identity == rules.root.identity and bool(rules.task.time and rules.task.time.reads)


def _table_of(hop: Hop) -> str:
    """The table whose rows a hop gathers: the one with the foreign key, or else the link's own."""
    return hop.end.name if hop.reversed().to_one else hop.link.name
