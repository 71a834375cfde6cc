"""The last step: checked trees to SQL, hop by hop.

Each hop's links become walks (`walks`), the walks become items (`items`), and `methods` decides how these
are summed up. The result is joined to the walks of the hop before.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

from relsql.features.aggregates.as_of.events import History, events_of
from relsql.features.aggregates.as_of.strategy import as_of
from relsql.features.aggregates.grouped import grouped
from relsql.features.aggregates.items import Items, last_parts, times
from relsql.features.aggregates.listed import Lister
from relsql.features.aggregates.measures import Lookup
from relsql.features.aggregates.memory import is_large
from relsql.features.aggregates.methods import (
    Method,
    Place,
    counts_once,
    end_tried_first,
    fastest,
    has_spells,
    leaves_out,
    merges_links,
)
from relsql.features.aggregates.pairs import ListedWalks
from relsql.features.aggregates.places import Here
from relsql.features.aggregates.recount import recounted
from relsql.features.aggregates.subtraction import subtracted
from relsql.features.aggregates.tree import Aggregate, Feature
from relsql.features.aggregates.values import is_unrounded, value_sql
from relsql.features.aggregates.walks import Walker, whole_times
from relsql.store.paths import Path


class Compiler:
    """With `narrow`, links are followed only from objects that the rows reach, which pays for few rows.

    `listed` collects the walks that the query lists, for their number to be checked.
    """

    def __init__(self, walker: Walker, listed: list[ListedWalks], *, narrow: bool) -> None:
        self._walker, self._rules, self._query = walker, walker.rules, walker.query
        self._workload, self._narrow = walker.workload, narrow
        self._lister = Lister(walker, listed, self._look_up)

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
            batches = self._lister.summed(here, list(methods)) if listed else self._for_all(here, methods)
            for items, found in batches:
                joins |= dict.fromkeys(found.joins)
                results |= {each: m.finished(found.values[m]) for each, m in items.measures.items()}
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
            batches[how, self._timing(each, items) if how is Method.AS_OF else merges_links(each)].append(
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
        hop, merges, large = first.steps[0].hop, merges_links(first), is_large(items, self._workload)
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

    def _timing(self, aggregate: Aggregate, items: Items) -> tuple:
        """What aggregates must share for their items to appear, and disappear, at the same times.

        It starts with the column that makes several items one, if any, and whether they have spells.
        """
        once, spells = counts_once(aggregate), has_spells(self._rules, aggregate)
        identity = items.measures[aggregate].column if once == "value" else "y_id" if once else None
        on_links = [each for each in aggregate.steps[0].filters if each.on_link and once]
        return identity, spells, *times(self._rules, [aggregate]), *on_links
