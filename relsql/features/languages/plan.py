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
from relsql.features.questions import posed
from relsql.store.catalog import Catalog
from relsql.store.connection import Store
from relsql.store.paths import Hop, follow
from relsql.tasks.task import Task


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
    store: Store, options: ExtractionOptions, generators: translation.Generators, *, standalone: bool = False
) -> Iterator[ExtractionPlan]:
    nodes, question, catalog = translation.templates(generators), options.question, Catalog.read(store)
    with ExitStack() as stack:

        def task_of(type: str | None) -> Task:
            return stack.enter_context(posed(store, replace(question, type=type), standalone=standalone))

        def plan(members: Hop | None) -> ExtractionPlan:
            if options.pairs is not None:
                examples, rules = pair_examples(store, stack, options)
            else:
                owner = members.start if members else catalog.object_type(type)
                task = stated or task_of(owner.name)
                if task.type.name != owner.name:
                    raise UsageError(
                        f"The examples are of {owner.name}, but the label is of {task.type.name}."
                    )
                examples, rules = object_examples(store, task, options)
            if members:
                members = follow(rules.catalog, rules.root, members.link.name, members.direction)
            binder = Binder(rules, stack, options, examples, members)
            bound, reads = binder.bind(nodes), frozenset(binder.own_type_reads)
            return ExtractionPlan(store, options, examples, members, bound, binder.reads_labels, reads)

        stated = task_of(question.type) if options.stated or question.label else None
        type = options.type or (stated.type.name if stated else "")
        first, *others = _memberships(catalog, type, options.within, stated)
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


def _memberships(catalog: Catalog, type: str, within: str | None, task: Task | None) -> list[Hop | None]:
    """The hops from an instance to its members that `within` can mean, the likeliest first.

    `type` may name either end. The instance is the task's type, or else the end with several of the other.
    """
    if within is None:
        return [None]
    name, direction = parse_role(within)
    outward = follow(catalog, catalog.object_type(type), name, direction)
    if outward.within_type:
        return [outward if direction else replace(outward, direction="out")]
    ways = [outward.reversed(), outward]
    labelled = [hop for hop in ways if task and hop.start.name == task.type.name]
    containing = [hop for hop in ways if hop.reversed().to_one and not hop.to_one]
    return [*(labelled or containing or ways)]
