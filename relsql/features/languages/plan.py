"""From a request and its generators to bound trees over examples: everything short of running them."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace

from relsql.errors import UsageError
from relsql.features.languages import mapping
from relsql.features.languages.binding import Binder
from relsql.features.languages.examples import Examples, object_examples
from relsql.features.languages.pairs import pair_examples
from relsql.features.languages.parser import parse_role
from relsql.features.languages.request import Request
from relsql.features.languages.tree import Node
from relsql.store.catalog import Catalog, find
from relsql.store.connection import Store
from relsql.store.paths import Hop, follow
from relsql.tasks.labels import Label, parse_label


@dataclass(frozen=True)
class Plan:
    """It reads temporary tables, so it is good only inside the block that made it."""

    store: Store
    request: Request
    examples: Examples
    members: Hop | None
    nodes: Sequence[Node]
    reads_labels: bool
    reads: frozenset[str]


@contextmanager
def planned(store: Store, request: Request, generators: mapping.Generators) -> Iterator[Plan]:
    nodes, catalog = mapping.templates(generators), Catalog.read(store)
    label = _label(store, catalog, request)
    with ExitStack() as stack:

        def plan(members: Hop | None) -> Plan:
            if request.pairs is not None:
                examples = pair_examples(store, catalog, stack, request)
            else:
                owner = members.start if members else catalog.object_type(request.type)
                if label and label.type != owner:
                    raise UsageError(
                        f"The examples are of {owner.name}, but the label is of {label.type.name}."
                    )
                examples = object_examples(store, stack, owner, request, label)
            binder = Binder(store, catalog, stack, request, examples, members)
            bound = binder.bind(nodes)
            return Plan(
                store,
                request,
                examples,
                members,
                bound,
                binder.reads_labels,
                frozenset(binder.own_type_reads),
            )

        first, *others = _memberships(catalog, request, label)
        try:
            found = plan(first)
        except UsageError as error:
            if not others:
                raise
            try:
                found = plan(others[0])
            except UsageError:
                raise error from None
        yield found


def _label(store: Store, catalog: Catalog, request: Request) -> Label | None:
    if request.label is None or request.pairs is not None:
        return None
    if not isinstance(request.label, str) or find(request.label, catalog.link_types) is not None:
        raise UsageError("Links are the labels of pairs. Say which with `pairs`, such as pairs='*'.")
    return parse_label(store, catalog, request.label, request.where)


def _memberships(catalog: Catalog, request: Request, label: Label | None) -> list[Hop | None]:
    """The hops from an instance to its members that `within` can mean, the likeliest first.

    `type` may name either end. The instance is the label's type, or else the end with several of the other.
    """
    if request.within is None:
        return [None]
    name, direction = parse_role(request.within)
    outward = follow(catalog, catalog.object_type(request.type), name, direction)
    if outward.within_type:
        return [outward if direction else replace(outward, direction="out")]
    ways = [outward.reversed(), outward]
    labelled = [hop for hop in ways if label and hop.start == label.type]
    containing = [hop for hop in ways if hop.reversed().to_one and not hop.to_one]
    return [*(labelled or containing or ways)]
