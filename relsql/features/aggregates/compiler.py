"""The last step: checked trees to SQL, hop by hop.

Each hop's links become walks (`walks`), the walks become items (`items`), and `methods` decides how these
are summed up. The result is joined to the walks of the hop before.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from relsql.features.aggregates.as_of import Timeline, as_of
from relsql.features.aggregates.grouped import grouped
from relsql.features.aggregates.items import Items, conditions, finished, last_parts, times
from relsql.features.aggregates.measures import Lookup
from relsql.features.aggregates.methods import Method, Place, leaves_out, method, varies
from relsql.features.aggregates.recount import recounted
from relsql.features.aggregates.subtraction import subtracted
from relsql.features.aggregates.tree import Aggregate, Feature, Step
from relsql.features.aggregates.values import is_unrounded, value_sql
from relsql.features.aggregates.walks import Starts, Walker
from relsql.sql.query import select, where
from relsql.store.paths import Path
from relsql.tasks.windows import span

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
    """A relation of walks that have reached `y_id` from `x_id`. It has a row for each walk along `path`."""

    relation: str
    place: Place
    path: Path


class Compiler:
    """With `narrow`, links are followed only from objects that the rows reach, which pays for few rows.

    `listed` collects each path whose walks the query lists, and whether it starts at the rows. `budget` is
    the bytes that aggregates which cannot spill to disk may take.
    """

    def __init__(self, walker: Walker, listed: dict[Path, bool], *, narrow: bool, budget: int) -> None:
        self._walker, self._rules, self._query = walker, walker.rules, walker.query
        self._listed, self._narrow, self._budget = listed, narrow, budget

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
                how = method(self._rules, each, here.place)
                last = each.steps[-1]
                reach = last.last_links, here.place.after(each)
                routes[each.steps[:-1], last.hop, reach, how is Method.LISTED][each] = how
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
        aggregates = list(methods)
        hop, place, parts = (
            aggregates[0].steps[0].hop,
            here.place.after(aggregates[0]),
            last_parts(aggregates),
        )
        came_by = here.place.came_by
        few = self._narrow or (came_by and came_by.link.n_links < came_by.end.n_objects)
        walks = self._walker.along(hop, parts, place, here.relation if few else None)
        source, sql = self._look_up(Here(walks, place, Path(hop.start, (hop,))), parts)
        items = Items.of(
            self._query, source, sql, aggregates, ("x_id",), None, times(self._rules, aggregates)
        )
        batches: dict[tuple, list[Aggregate]] = defaultdict(list)
        for each, how in methods.items():
            batches[how, self._merges(each), self._timing(each) if how is Method.AS_OF else ()].append(each)
        for (how, merges, _), batch in batches.items():
            members = self._members(here, aggregates) if how is Method.SUBTRACTED else None
            yield items.only(batch), self._summed(here, items.only(batch), how, merges, members)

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

    def _summed(
        self, here: Here, items: Items, how: Method, merges: bool, members: Callable[[], str] | None
    ) -> Lookup:
        first, measures = next(iter(items.measures)), items.measures.values()
        [step] = first.steps
        many = step.hop.repeats and not merges
        if how is Method.AS_OF:
            events = items.events(times(self._rules, [first]), merge=merges)
            back = leaves_out(self._rules, here.place, step)
            window = span(step.window) if step.window else None
            line = Timeline(events, here.relation, here.place.depth + 1, window, back, many)
            return as_of(self._query, line, measures)
        relation = (items.merged() if merges else items).relation
        large = self._is_large(items)
        if how is Method.GROUPED:
            single = step.hop.to_one and not many
            return grouped(self._query, relation, {"x_id": "y_id"}, measures, single=single, large=large)
        if how is Method.RECOUNTED:
            return recounted(self._query, relation, measures)
        return subtracted(self._query, relation, measures, members, many=many, large=large)

    def _for_each_start(self, here: Here, aggregates: list[Aggregate]) -> Iterator[tuple[Items, Lookup]]:
        """Aggregates on one path whose items are listed for each start."""
        steps, keys = aggregates[0].steps, {"start_id": "y_id"}
        if leaves_out(self._rules, here.place, steps[0]):
            keys["origin_id"] = "x_id"
        if any(varies(self._rules, each) for each in aggregates):
            keys["now"] = "now"
        starts = self._starts(here, steps, keys)
        path, place = here.path.then(*(step.hop for step in steps)), here.place.after(aggregates[0])
        if not steps[-1].last_links or (starts.avoid and steps[-1].hop.repeats):
            self._listed[path] = len(path.hops) == place.depth
        parts = last_parts(aggregates)
        walks = self._walker.along(steps[-1].hop, parts, place, starts, steps[-1].last_links)
        source, sql = self._look_up(Here(walks, place, path), parts)
        items = Items.of(self._query, source, sql, aggregates, starts.keys, place)
        for merges in (False, True):
            if batch := [each for each in aggregates if self._merges(each) == merges]:
                part = items.only(batch).merged() if merges else items.only(batch)
                single = all(step.hop.to_one for step in steps) and (merges or not self._several(batch[0]))
                # Past the first link, items are pairs of a hub's members.
                large, measures = place.depth > 1 or self._is_large(part), part.measures.values()
                yield part, grouped(self._query, part.relation, keys, measures, single=single, large=large)

    def _starts(self, here: Here, steps: Sequence[Step], keys: dict[str, str]) -> Starts:
        """The distinct `keys` of `here`, each at every object from which its last step starts."""
        columns = ["DISTINCT y_id AS id", *(f"{column} AS {key}" for key, column in keys.items())]
        relation = self._query.select("starts", columns, here.relation)
        starts = Starts(relation, tuple(keys), "origin_id" if "origin_id" in keys else None)
        path, place = here.path, here.place
        for taken, step in enumerate(steps[:-1], 1):
            path, place = path.then(step.hop), place.then(step)
            walks = self._walker.along(step.hop, step.filters, place, starts, step.last_links)
            source, sql = self._look_up(Here(walks, place, path), step.filters)
            columns = ["DISTINCT here.y_id AS id", *(f"here.{key}" for key in keys)]
            passed = select(columns, source, where(conditions(step, sql, place)))
            # No path leads an object to itself.
            avoid = "start_id" if taken == len(steps) - 1 else None
            starts = Starts(self._query.add("starts", passed), starts.keys, avoid)
        return starts

    def _is_large(self, items: Items) -> bool:
        held = {measure: each for each, measure in items.measures.items() if each.entry.holds_values}
        return _HELD_BYTES * sum(each.steps[-1].hop.link.n_links for each in held.values()) > self._budget

    def _merges(self, aggregate: Aggregate) -> bool:
        """Whether its items must first be merged into one for each neighbour."""
        return not aggregate.over_links and self._several(aggregate)

    @staticmethod
    def _several(aggregate: Aggregate) -> bool:
        """Whether several of its links may lead to one neighbour."""
        return len(aggregate.steps) > 1 or aggregate.steps[0].hop.repeats

    def _timing(self, aggregate: Aggregate) -> tuple:
        """What aggregates must share for their items to appear, and disappear, at the same times."""
        [step] = aggregate.steps
        on_links = [each for each in step.filters if each.on_link and self._merges(aggregate)]
        return step.window, *times(self._rules, [aggregate]), *on_links
