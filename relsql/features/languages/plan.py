"""From a request and its generators to bound trees over examples: everything short of running them."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace

from relsql.errors import UsageError
from relsql.features.languages import translation
from relsql.features.languages.binding import Binder
from relsql.features.languages.examples import Examples, object_examples
from relsql.features.languages.options import ExtractionOptions
from relsql.features.languages.pairs import pair_examples
from relsql.features.languages.parser import parse_role
from relsql.features.languages.tree import Node
from relsql.store.catalog import Catalog, find
from relsql.store.connection import Store
from relsql.store.paths import Hop, follow
from relsql.tasks.labels import Label, parse_label


@dataclass(frozen=True)
class ExtractionPlan:
    """It reads temporary tables, so it is good only inside the block that made it."""

    store: Store
    options: ExtractionOptions
    examples: Examples
    members: Hop | None
    nodes: Sequence[Node]
    reads_labels: bool
    reads: frozenset[str]


@contextmanager
def planned(
    store: Store, options: ExtractionOptions, generators: translation.Generators
) -> Iterator[ExtractionPlan]:
    nodes, catalog = translation.templates(generators), Catalog.read(store)
    label = _label(store, catalog, options)
    with ExitStack() as stack:

        def plan(members: Hop | None) -> ExtractionPlan:
            if options.pairs is not None:
                examples = pair_examples(store, catalog, stack, options)
            else:
                owner = members.start if members else catalog.object_type(options.type)
                if label and label.type != owner:
                    raise UsageError(
                        f"The examples are of {owner.name}, but the label is of {label.type.name}."
                    )
                examples = object_examples(store, stack, owner, options, label)
            binder = Binder(store, catalog, stack, options, examples, members)
            bound = binder.bind(nodes)
            return ExtractionPlan(
                store,
                options,
                examples,
                members,
                bound,
                binder.reads_labels,
                frozenset(binder.own_type_reads),
            )

        first, *others = _memberships(catalog, options, label)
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


def _label(store: Store, catalog: Catalog, options: ExtractionOptions) -> Label | None:
    if options.label is None or options.pairs is not None:
        return None
    if not isinstance(options.label, str) or find(options.label, catalog.link_types) is not None:
        raise UsageError("Links are the labels of pairs. Say which with `pairs`, such as pairs='*'.")
    return parse_label(store, catalog, options.label, options.where)


def _memberships(catalog: Catalog, options: ExtractionOptions, label: Label | None) -> list[Hop | None]:
    """The hops from an instance to its members that `within` can mean, the likeliest first.

    `type` may name either end. The instance is the label's type, or else the end with several of the other.
    """
    if options.within is None:
        return [None]
    name, direction = parse_role(options.within)
    outward = follow(catalog, catalog.object_type(options.type), name, direction)
    if outward.within_type:
        return [outward if direction else replace(outward, direction="out")]
    ways = [outward.reversed(), outward]
    labelled = [hop for hop in ways if label and hop.start == label.type]
    containing = [hop for hop in ways if hop.reversed().to_one and not hop.to_one]
    return [*(labelled or containing or ways)]
