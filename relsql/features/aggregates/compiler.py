"""The last step: checked trees to SQL, hop by hop.

Each hop's links become walks (`walks`), the walks become items (`items`), and `methods` decides how these
are summed up. The result is joined to the walks of the hop before.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from relsql.features.aggregates.as_of.events import History, events_of
from relsql.features.aggregates.as_of.strategy import as_of
from relsql.features.aggregates.grouped import grouped
from relsql.features.aggregates.items import Items, conditions, finished, last_parts, times
from relsql.features.aggregates.listing import Listing
from relsql.features.aggregates.measures import Lookup
from relsql.features.aggregates.methods import (
    Method,
    Place,
    counts_once,
    end_tried_first,
    fastest,
    has_spells,
    leaves_out,
    varies,
)
from relsql.features.aggregates.recount import recounted
from relsql.features.aggregates.subtraction import subtracted
from relsql.features.aggregates.tree import Aggregate, Feature, Step
from relsql.features.aggregates.values import is_unrounded, value_sql
from relsql.features.aggregates.walks import Reach, Starts, Walker, whole_times
from relsql.features.aggregates.workload import Workload
from relsql.sql.query import where
from relsql.store import paths
from relsql.store.paths import Hop, Path

# A value's bytes in an aggregate that holds them all, with room for other hops' beside it, and in any other.
_HELD_BYTES = 64
_PASSING_BYTES = 8


def working_bytes(feature: Feature) -> int:
    """Roughly the memory that computing it for every object takes, if nothing spills."""
    return sum(
        (_HELD_BYTES if each.entry.holds_values else _PASSING_BYTES) * each.steps[-1].hop.link.n_links
        + sum(map(working_bytes, each.parts))
        for each in feature.on_row()
        if isinstance(each, Aggregate)
    )


@dataclass(frozen=True)
class Here:
    """A relation of walks that have reached `y_id` from `x_id`. It has a row for each walk along `path`.

    With `narrowed`, it has only those within some window.
    """

    relation: str
    place: Place
    path: Path
    narrowed: bool = False


class Compiler:
    """With `narrow`, links are followed only from objects that the rows reach, which pays for few rows.

    `listed` collects the walks that the query lists, for their number to be checked.
    """

    def __init__(self, walker: Walker, workload: Workload, listed: list[Listing], *, narrow: bool) -> None:
        self._walker, self._rules, self._query = walker, walker.rules, walker.query
        self._workload, self._listed, self._narrow = workload, listed, narrow

    def features(self, rows: str, features: Sequence[Feature]) -> tuple[str, list[str]]:
        """A FROM clause in which `rows` is called `here`, and the SQL of each feature on it."""
        here = Here(self._walker.rows(rows, features), Place(), Path(self._rules.root))
        source, sql = self._look_up(here, features)
        return source, [
            f"CAST({sql[each]} AS DOUBLE)" if is_unrounded(each) else sql[each] for each in features
        ]

    def _look_up(self, here: Here, values: Sequence[Feature]) -> tuple[str, dict[Feature, str]]:
        routes: dict[tuple, dict[Aggregate, Method]] = defaultdict(dict)
        for each in dict.fromkeys(each for value in values for each in value.on_row()):
            if isinstance(each, Aggregate):
                how, last = fastest(self._workload, each, here.place), each.steps[-1]
                picked = last.last_links or end_tried_first(self._rules, each, here.place)
                routes[each.steps[:-1], last.hop, picked, here.place.after(each), how is Method.LISTED][
                    each
                ] = how
        joins: dict[str, None] = {}
        results: dict[Feature, str] = {}
        for (*_, listed), methods in routes.items():
            batches = self._for_each_start(here, list(methods)) if listed else self._for_all(here, methods)
            for items, found in batches:
                joins |= dict.fromkeys(found.joins)
                results |= {each: finished(each, found.values[m]) for each, m in items.measures.items()}
        source = "\n".join([f"{here.relation} AS here", *joins])
        return source, {value: value_sql(value, results) for value in values}

    def _for_all(self, here: Here, methods: dict[Aggregate, Method]) -> Iterator[tuple[Items, Lookup]]:
        """Aggregates on one hop whose items are the same whoever asks."""
        aggregates, came_by = list(methods), here.place.came_by
        hop, parts = aggregates[0].steps[0].hop, last_parts(aggregates)
        few = self._narrow or (came_by and came_by.link.n_links < came_by.end.n_objects)
        walks = self._walker.along(hop, parts, here.relation if few else None)
        source, sql = self._look_up(
            Here(walks, here.place.after(aggregates[0]), Path(hop.start, (hop,))), parts
        )
        items = Items.of(
            self._query, source, sql, aggregates, ("x_id",), None, times(self._rules, aggregates)
        )
        batches: dict[tuple, list[Aggregate]] = defaultdict(list)
        for each, how in methods.items():
            batches[how, self._timing(each, items) if how is Method.AS_OF else self._merges(each)].append(
                each
            )
        for (how, _), batch in batches.items():
            part = items.only(batch)
            members = self._members(here, aggregates) if how is Method.SUBTRACTED else None
            yield (
                part,
                self._as_of(here, part) if how is Method.AS_OF else self._summed(here, part, how, members),
            )

    def _members(self, here: Here, aggregates: list[Aggregate]) -> Callable[[], str] | None:
        """The items again, but one for each object, where it has the same at each hub that it came to."""
        hop, parts = aggregates[0].steps[0].hop, last_parts(aggregates)
        by_link = any(each.over_links or (each.of and each.entry.by_time) for each in aggregates)
        stacked = any(isinstance(each, Aggregate) for part in parts for each in part.on_row())
        if by_link or stacked or any(part.on_link for part in parts) or hop.reversed() != here.place.came_by:
            return None

        def members() -> str:
            source, sql = self._look_up(Here(self._walker.ends(hop.end, parts), here.place, here.path), parts)
            return Items.of(self._query, source, sql, aggregates, ()).relation

        return members

    def _summed(self, here: Here, items: Items, how: Method, members: Callable[[], str] | None) -> Lookup:
        first, measures = next(iter(items.measures)), items.measures.values()
        hop, merges, large = first.steps[0].hop, self._merges(first), self._is_large(items)
        relation, many = (items.merged() if merges else items).relation, hop.repeats and not merges
        if how is Method.GROUPED:
            single = hop.to_one and not many
            return grouped(self._query, relation, {"x_id": "y_id"}, measures, single=single, large=large)
        if how is Method.RECOUNTED:
            return recounted(self._query, relation, measures)
        return subtracted(self._query, relation, measures, members, many=many, large=large)

    def _as_of(self, here: Here, items: Items) -> Lookup:
        first, rules = next(iter(items.measures)), self._rules
        [step], (identity, spells, *_) = first.steps, self._timing(first, items)
        history = History(
            self._query,
            self._workload,
            events_of(items, times(rules, [first]), identity, spells=spells),
            here.relation,
            here.place.after(first),
            spells=spells,
            back=leaves_out(rules, here.place, step),
            many=step.hop.repeats and not identity,
            whole=whole_times(rules, step.hop),
        )
        return as_of(history, items.measures.values())

    def _for_each_start(self, here: Here, aggregates: list[Aggregate]) -> Iterator[tuple[Items, Lookup]]:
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
            if batch := [each for each in aggregates if self._merges(each) == merges]:
                part = items.only(batch).merged() if merges else items.only(batch)
                single = all(step.hop.to_one for step in steps) and (merges or not self._several(batch[0]))
                # Past the first link, items are pairs of a hub's members.
                large, measures = place.depth > 1 or self._is_large(part), part.measures.values()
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
            self._listed.append(Listing(path, xs, pairs if by_time else None, narrowed))
        return Here(walks, place, path, narrowed)

    def _is_large(self, items: Items) -> bool:
        held = {measure: each for each, measure in items.measures.items() if each.entry.holds_values}
        return (
            _HELD_BYTES * sum(each.steps[-1].hop.link.n_links for each in held.values())
            > self._workload.budget
        )

    def _merges(self, aggregate: Aggregate) -> bool:
        """Whether its items must first be merged into one for each neighbour."""
        return not aggregate.over_links and self._several(aggregate)

    @staticmethod
    def _several(aggregate: Aggregate) -> bool:
        """Whether several of its links may lead to one neighbour."""
        return len(aggregate.steps) > 1 or aggregate.steps[0].hop.repeats

    def _timing(self, aggregate: Aggregate, items: Items) -> tuple:
        """What aggregates must share for their items to appear, and disappear, at the same times.

        It starts with the column that makes several items one, if any, and whether they have spells.
        """
        once, spells = counts_once(aggregate), has_spells(self._rules, aggregate)
        identity = items.measures[aggregate].column if once == "value" else "y_id" if once else None
        on_links = [each for each in aggregate.steps[0].filters if each.on_link and once]
        return identity, spells, *times(self._rules, [aggregate]), *on_links


def _reach(steps: Sequence[Step]) -> Reach:
    """The links that steps on one hop need, which all take the same last links if any does."""
    windows = tuple(dict.fromkeys(step.window for step in steps if step.window))
    if steps[0].last_links or not all(step.window for step in steps):
        return steps[0].last_links
    return windows
