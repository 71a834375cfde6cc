"""Check a tree against the catalog, give its names their one spelling, and say what each node reads."""

import logging
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from itertools import product

from relsql.errors import DataError, UsageError
from relsql.features.languages import tree
from relsql.features.languages.calculus import bounded
from relsql.features.languages.columns import SensorColumns
from relsql.features.languages.examples import Examples
from relsql.features.languages.options import ExtractionOptions
from relsql.features.languages.parser import parse_role
from relsql.features.languages.resolved import Route
from relsql.features.languages.tree import OTHER, Automatic, Node, Role, Sensor, SomeMember
from relsql.store.catalog import Attribute, Attributed, LinkType, ObjectType, find
from relsql.store.paths import Hop, follow, hops_from, parse_path
from relsql.tasks.clock import Clock, clocks
from relsql.tasks.visibility import Visibility

logger = logging.getLogger("relsql")


@dataclass(frozen=True)
class _Read:
    owner: Attributed
    attribute: Attribute


@dataclass(frozen=True)
class _Place:
    """The type that a node describes, and the link that led there if the node may read it."""

    type: ObjectType
    link: LinkType | None = None
    depth: int = 0


class Binder:
    """`members` is the hop from an example to the objects of its instance, if it has one."""

    def __init__(
        self,
        rules: Visibility,
        stack: ExitStack,
        options: ExtractionOptions,
        examples: Examples,
        members: Hop | None,
    ) -> None:
        self.rules, self.options, self.examples, self.members = rules, options, examples, members
        self.store, self.catalog = rules.store, rules.catalog
        self.columns = SensorColumns(rules.store, stack)
        self.weights = {
            link.name: self._weight(link, name)
            for link, name in (
                (self.catalog.link_type(k), name) for k, name in (options.weights or {}).items()
            )
        }
        self.reads_labels = False
        self.own_type_reads: set[str] = set()
        self._notices: dict[str, None] = {}

    def bind(self, nodes: Sequence[Node]) -> list[Node]:
        root = _Place(self.examples.type)
        bound = bounded(each for node in nodes for each in self._bind(node, root))
        for notice in self._notices:
            logger.warning(notice)
        return list(dict.fromkeys(map(tree.ordered, bound)))

    def _bind(self, node: Node, place: _Place) -> list[Node]:
        """One bound node, or one for each attribute that a wildcard in it stands for."""
        if isinstance(node, Automatic):
            return [self._sensor(Sensor(name), place) for name in self._automatic(place.type)]
        if isinstance(node, Sensor):
            return [self._sensor(node, place)]
        if isinstance(node, SomeMember) and self.members is None:
            return self._bind(node.body, place)
        if isinstance(node, Role):
            role = self._role(node, place.type)
            assert role.route
            inside = _Place(role.route.end, role.route.hop.link if role.route.hop else None, place.depth + 1)
            return [replace(role, body=body) for body in self._bind(node.body, inside)]
        if not isinstance(node, tree.And):
            place = replace(place, link=None)
        if self.options.roles == "all" and isinstance(node, tree.Not | tree.Or | tree.Pool):
            raise UsageError(f"roles='all' is a reading of FDL, which cannot say {node}. Use of=EVERY.")
        if isinstance(node, tree.Pool):
            return self._pool(node, place)
        choices = product(*(self._bind(child, place) for child in node.children))
        return bounded(tree.with_children(node, parts) for parts in choices)

    def _pool(self, node: tree.Pool, place: _Place) -> list[Node]:
        if not self._hop(Role(node, *parse_role(node.link)), place.type).within_type:
            raise UsageError(f"{node} needs a link that joins {place.type.name} to itself.")
        bound = zip(*(self._bind(each, place) for each in (node.body, *node.ways)), strict=True)
        return [replace(node, body=body, ways=tuple(ways)) for body, *ways in bound]

    def _automatic(self, owner: ObjectType) -> list[str]:
        hidden = {*self.rules.hidden(owner), *self._masked(owner)}
        usable = [a for a in owner.attributes.values() if a.kind == "categorical" and not a.is_identifier]
        return [a.name for a in usable if not (a.name in hidden or self.rules.overwritten.has(owner, a.name))]

    def _masked(self, owner: Attributed) -> frozenset[str]:
        return self.examples.masked if owner == self.examples.type else frozenset()

    def _sensor(self, node: Sensor, place: _Place) -> Node:
        if node.name.lower() == OTHER and node.value is None and not (node.on_link or node.computed):
            if self.examples.other_type:
                return self._other(node, place.type)
            if not find(OTHER, place.type.attributes):
                raise node.error("`other` marks the second object of a pair, so it needs `pairs`.")
        owner = place.link if node.on_link else place.type
        if owner is None:
            raise node.error(f"{node} reads a link, so it must stand right inside a role: (link {node}).")
        try:
            column = self.columns.of(node, owner)
        except UsageError as error:
            raise node.error(f"{error}{self._as_role(node, place.type)}") from None
        masked = bool(self._masked(owner) & set(column.reads))
        telling = bool(self.rules.of_label(owner).keys() & column.reads)
        times = self._waits(owner, column.reads)
        if owner == self.examples.type and not masked:
            self.own_type_reads.update(column.reads)
        if masked and place.depth == 0:
            self._notices[f"{node.head} would show the target, so it is hidden on the example itself."] = None
        elif telling and masked:
            self._note_labels(node, place.depth, timed=bool(times))
        elif telling:
            # On another type or a link, nothing says whose label a value is.
            self._notices[f"{node.head} would show the target, so it is hidden."] = None
            column = replace(column, sql=f"CAST(NULL AS {column.sql_type})")
        return replace(
            node,
            name=column.name,
            value=None if node.value is None else self.columns.spelt(column, node.value),
            among=node.among and tuple(sorted({self.columns.spelt(column, each) for each in node.among})),
            column=replace(column, masked=masked, times=times),
        )

    def _note_labels(self, node: Sensor, depth: int, timed: bool) -> None:
        if self.examples.timed and not timed:
            raise node.error("Other objects' labels may lie in the future. Say when with `known_at`.")
        if depth > 1 and not timed and self.options.measure != "binary":
            raise node.error(
                "A hub's count of labels, less the example's own, gives that label away. Use binary values, "
                "or db.features with `neighbor_labels`, which cross-fits such counts."
            )
        self._shows_labels(f"{node.head} shows other objects' labels")

    def _shows_labels(self, what: str) -> None:
        self.reads_labels = True
        self._notices[
            f"{what}, though never an example's own. Scores on these features hold only if those labels "
            "are known in use; IteratedClassifier predicts them."
        ] = None

    def _other(self, node: Sensor, owner: ObjectType) -> Node:
        second = self.examples.other_type
        if second and second != owner:
            raise node.error(f"The pair's second object is a {second.name}, but this is a {owner.name}.")
        return tree.Other()

    def _as_role(self, node: Sensor, owner: ObjectType) -> str:
        links = {hop.link.name: hop for hop in hops_from(self.catalog, owner)}
        return f" To follow the link, write ({node.name} key)." if find(node.name, links) else ""

    def _role(self, node: Role, start: ObjectType) -> Role:
        if node.name.lower() == OTHER and self.examples.other_type and not isinstance(node, tree.Each):
            return replace(node, name=OTHER, direction=None, route=Route(None, self.examples.other_type))
        try:
            hop = self.members if isinstance(node, SomeMember) and self.members else self._hop(node, start)
            self.rules.check_hop(hop)
        except UsageError as error:
            raise node.error(error) from None
        if hop.link.name in self.examples.label_links:
            self._shows_labels(f"{hop.link.name} shows other pairs' labels")
        weight = self.weights.get(hop.link.name)
        known_at = self._waits(hop.link, [weight] if weight else [])
        timed = self.examples.timed and bool(clocks(hop) or known_at)
        route = Route(hop, hop.end, weight, hop.link.name in self.examples.targets, timed, known_at)
        if isinstance(node, tree.Each) and (timed or weight):
            raise UsageError(f"EVERY as the target of {hop.link.name} is undefined with times or weights.")
        direction = hop.direction if hop.within_type and hop.direction != "out" else None
        return replace(node, name=hop.link.name, direction=direction, route=route)

    def _hop(self, node: Role, start: ObjectType) -> Hop:
        hop = follow(self.catalog, start, node.name, None if node.direction == "both" else node.direction)
        if hop.link.name not in self.examples.targets and (target := self._built_on_target(hop.link)):
            raise UsageError(f"{hop.link.name} is derived from {target}, so it would show the target.")
        # Within one type a bare role runs from source to target, where a path would run both ways.
        return replace(hop, direction="out") if hop.direction == "both" and not node.direction else hop

    def _built_on_target(self, link: LinkType) -> str | None:
        if link.name in self.examples.targets:
            return link.name
        path = parse_path(self.catalog, self.catalog.object_types[link.source_type], link.path or "self")
        return next(filter(None, (self._built_on_target(hop.link) for hop in path.hops)), None)

    def _waits(self, owner: Attributed, names: Sequence[str]) -> tuple[str, ...]:
        """The times that must have passed before an example may see these attributes."""
        reads = [_Read(owner, owner.attributes[name]) for name in names if name in owner.attributes]
        times = tuple(dict.fromkeys(time for read in reads for time in self.rules.waits(read)))
        if clock := self.rules.clock:
            for time in times:
                clock.check_comparable(Clock.of(owner, time))
        return times

    def _weight(self, link: LinkType, name: str) -> str:
        weight = link.attribute(name)
        if weight.kind != "numeric" or weight.is_list:
            raise UsageError(f"{link.name}.{weight.name} is no number, so it cannot be a weight.")
        if why := self.rules.of_label(link).get(weight.name):
            raise UsageError(f"{link.name}.{weight.name} {why}, so it cannot be a weight.")
        probable = self.options.measure == "probability"
        valid = f"{weight.column} BETWEEN 0 AND 1" if probable else f"isfinite({weight.column}::DOUBLE)"
        for [value] in self.store.rows(
            f"SELECT {weight.column} FROM {link.table} WHERE ({valid}) IS NOT TRUE LIMIT 1"
        ):
            wanted = "a probability" if probable else "a weight"
            raise DataError(f"{link.name}.{weight.name} must be {wanted} on every link, but one has {value}.")
        return weight.name
