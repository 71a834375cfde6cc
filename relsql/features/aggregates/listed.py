"""The way that suits every aggregate: list each start with each item that it sees, and group them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from relsql.features.aggregates.grouped import grouped
from relsql.features.aggregates.items import Items, conditions, last_parts
from relsql.features.aggregates.measures import Lookup
from relsql.features.aggregates.memory import is_large
from relsql.features.aggregates.methods import (
    Place,
    end_tried_first,
    has_several_links,
    leaves_out,
    merges_links,
    varies,
)
from relsql.features.aggregates.pairs import ListedWalks
from relsql.features.aggregates.places import Here
from relsql.features.aggregates.tree import Aggregate, Feature, Step
from relsql.features.aggregates.walks import Reach, Starts, Walker
from relsql.sql.query import where
from relsql.store import paths
from relsql.store.paths import Hop

LookUp = Callable[[Here, Sequence[Feature]], tuple[str, dict[Feature, str]]]


class Lister:
    """`look_up` gives a FROM clause on some walks, and the SQL of values on it."""

    def __init__(self, walker: Walker, listed: list[ListedWalks], look_up: LookUp) -> None:
        self._walker, self._rules, self._query = walker, walker.rules, walker.query
        self._workload, self._listed, self._look_up = walker.workload, listed, look_up

    def summed(self, here: Here, aggregates: list[Aggregate]) -> Iterator[tuple[Items, Lookup]]:
        """Aggregates on one path whose items are listed for each start."""
        steps, keys = aggregates[0].steps, {"start_id": "y_id"}
        if leaves_out(self._rules, here.place, steps[0]):
            keys["origin_id"] = "x_id"
        if any(varies(self._rules, each) for each in aggregates):
            keys["now"] = "now"
        starts, before = self._starts(here, steps, keys)
        place, parts = here.place.after(aggregates[0]), last_parts(aggregates)

        def listed(starts: Starts, reach: Reach) -> Items:
            reached = self._step(before, steps[-1].hop, parts, place, starts, reach)
            return Items.of(self._query, *self._look_up(reached, parts), aggregates, starts.keys, place)

        reach = _reach([each.steps[-1] for each in aggregates])
        if not steps[-1].last_links and (end := end_tried_first(self._rules, aggregates[0], here.place)):
            tried = listed(starts, end)
            items = tried.joined_by(
                listed(replace(starts, relation=tried.unanswered(starts.relation)), reach)
            )
        else:
            items = listed(starts, reach)
        for merges in (False, True):
            if batch := [each for each in aggregates if merges_links(each) == merges]:
                part = items.only(batch).merged() if merges else items.only(batch)
                single = all(step.hop.to_one for step in steps) and (
                    merges or not has_several_links(batch[0])
                )
                # Past the first link, items are pairs of a hub's members.
                large, measures = place.depth > 1 or is_large(part, self._workload), part.measures.values()
                yield part, grouped(self._query, part.relation, keys, measures, single=single, large=large)

    def _starts(self, here: Here, steps: Sequence[Step], keys: dict[str, str]) -> tuple[Starts, Here]:
        """The distinct `keys` of `here`, at every object from which the last step starts, and that place."""
        columns = ["DISTINCT y_id AS id", *(f"{column} AS {key}" for key, column in keys.items())]
        relation = self._query.select("starts", columns, here.relation)
        starts = Starts(relation, tuple(keys), "origin_id" if "origin_id" in keys else None)
        for taken, step in enumerate(steps[:-1], 1):
            place = here.place.then(step)
            here = self._step(here, step.hop, step.filters, place, starts, _reach([step]))
            source, sql = self._look_up(here, step.filters)
            columns = ["DISTINCT here.y_id AS id", *(f"here.{key}" for key in keys)]
            passed = self._query.select("starts", columns, source, where(conditions(step, sql, place)))
            # No path leads an object to itself.
            starts = Starts(passed, starts.keys, "start_id" if taken == len(steps) - 1 else None)
        return starts, here

    def _step(
        self, here: Here, hop: Hop, values: Sequence[Feature], place: Place, starts: Starts, reach: Reach
    ) -> Here:
        """The walks from `starts` one hop further. Where they may be many, they are noted for a check."""
        walks, pairs = self._walker.from_starts(hop, values, place, starts, reach)
        path, narrowed = here.path.then(hop), here.narrowed or bool(reach)
        own_links = place.depth == 1 and self._workload.rows_per_object * hop.link.n_links <= paths.MAX_WALKS
        if pairs and (hop.repeats or not hop.to_one) and not own_links:
            xs = f"SELECT id FROM ({self._rules.task.sql}) AS task" if len(path.hops) == place.depth else None
            by_time = narrowed or ("now" in starts.keys and self._rules.several_times)
            self._listed.append(ListedWalks(path, xs, pairs if by_time else None, narrowed))
        return Here(walks, place, path, narrowed)


def _reach(steps: Sequence[Step]) -> Reach:
    """The links that steps on one hop need, which all take the same last links if any does."""
    windows = tuple(dict.fromkeys(step.window for step in steps if step.window))
    if steps[0].last_links or not all(step.window for step in steps):
        return steps[0].last_links
    return windows
