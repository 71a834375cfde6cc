"""The last step: checked trees to SQL.

Aggregates that share a hop share one pass over its links, whatever their filters: a filter only blanks out
a value. That pass gives *items*, a row for each link with a column for each value, and `methods` decides
how they are summed up.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from relsql.features.aggregates.clock import clocks, latest, span
from relsql.features.aggregates.functions import AGGREGATES
from relsql.features.aggregates.grouped import grouped
from relsql.features.aggregates.methods import COMPUTED_AS, Method, Place, leaves_out, method, varies
from relsql.features.aggregates.others import subtracted
from relsql.features.aggregates.query import Columns, Found, Measure, select, when, where
from relsql.features.aggregates.rules import Rules
from relsql.features.aggregates.running import Timeline, running
from relsql.features.aggregates.tree import Aggregate, Feature, Read, Step
from relsql.features.aggregates.values import value_sql
from relsql.features.aggregates.walks import Askers, Walker, distinct_askers, stamp_column
from relsql.store.paths import Hop, Path


@dataclass(frozen=True)
class Here:
    """A relation of walks that have reached `y_id` from `x_id`. `listed` is the path that multiplied them."""

    relation: str
    place: Place
    listed: Path


@dataclass(frozen=True)
class Items:
    """A relation with the `measures` of some aggregates as columns, a row for each link."""

    relation: str
    keys: tuple[str, ...]
    measures: dict[Aggregate, Measure]


@dataclass
class Compiler:
    """With `narrow`, links are followed only from objects that the rows reach, which pays for few rows."""

    walker: Walker
    narrow: bool
    # Each path whose walks are listed, and whether it starts at the rows.
    listed: dict[Path, bool] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.rules, self.query = self.walker.rules, self.walker.query

    def features(self, rows: str, features: Sequence[Feature]) -> tuple[str, list[str]]:
        """A FROM clause in which `rows` is called `here`, and the SQL of each feature on it."""
        here = Here(self.walker.rows(rows, features), Place(), Path(self.rules.root))
        source, sql = self._look_up(here, features)
        return source, [sql[feature] for feature in features]

    def _look_up(self, here: Here, values: Sequence[Feature]) -> tuple[str, dict[Feature, str]]:
        routes: dict[tuple, dict[Aggregate, Method]] = defaultdict(dict)
        for each in (each for value in values for each in value.on_row()):
            if isinstance(each, Aggregate):
                how = method(self.rules, each, here.place)
                routes[each.steps[:-1], each.steps[-1].hop, how is Method.LISTED][each] = how
        joins: dict[str, None] = {}
        results: dict[Feature, str] = {}
        for (*_, listed), methods in routes.items():
            for items, found in self._listed(here, list(methods)) if listed else self._shared(here, methods):
                joins |= dict.fromkeys(found.joins)
                results |= {each: _finished(each, found.values[m]) for each, m in items.measures.items()}
        source = "\n".join([f"{here.relation} AS here", *joins])
        return source, {value: value_sql(value, results) for value in values}

    def _shared(self, here: Here, methods: dict[Aggregate, Method]) -> Iterable[tuple[Items, Found]]:
        """Aggregates whose items are the same whoever asks."""
        first = next(iter(methods))
        hop, place = first.steps[0].hop, here.place.after(first)
        parts = [part for each in methods for part in each.parts]
        walks = self.walker.along(hop, parts, place.depth, here.relation if self.narrow else None)
        items = self._items(Here(walks, place, Path(hop.start, (hop,))), list(methods), ("x_id",), now=False)
        batches: dict[tuple, list[Aggregate]] = defaultdict(list)
        for each, how in methods.items():
            batches[how, self._merges(each), self._timing(each) if how is Method.RUNNING else ()].append(each)
        for (how, merges, _), batch in batches.items():
            part = _part(items, batch)
            many = self.rules.repeats(hop) and not merges
            if how is Method.RUNNING:
                yield part, self._running(here, part, many)
                continue
            relation, measures = self._merged(part) if merges else part.relation, part.measures.values()
            if how is Method.GROUPED:
                yield part, grouped(self.query, relation, {"x_id": "y_id"}, measures)
            else:
                yield part, subtracted(self.query, relation, None, measures, many)

    def _listed(self, here: Here, aggregates: list[Aggregate]) -> Iterable[tuple[Items, Found]]:
        """Aggregates whose items are listed for each asker."""
        first = aggregates[0]
        steps, keys = first.steps, {"start_id": "y_id"}
        if leaves_out(self.rules, here.place, steps[0].hop):
            keys["origin_id"] = "x_id"
        if timed := any(varies(self.rules, each) for each in aggregates):
            keys["now"] = "now"
        relation = distinct_askers(self.query, here.relation, keys)
        askers = Askers(relation, tuple(keys), "origin_id" if "origin_id" in keys else None)
        path = here.listed
        for position, step in enumerate(steps[:-1], 1):
            path = path.then(step.hop)
            relation = self._passed(step, askers, here.place.depth + position, path)
            # Only `self` leads an object to itself.
            askers = Askers(relation, askers.keys, "start_id" if position == len(steps) - 1 else None)
        hop, place = steps[-1].hop, here.place.after(first)
        path = path.then(hop)
        self.listed[path] = len(path.hops) == place.depth
        parts = [part for each in aggregates for part in _last_parts(each)]
        walks = self.walker.along(hop, parts, place.depth, askers)
        items = self._items(Here(walks, place, path), aggregates, askers.keys, now=timed)
        for merges in (False, True):
            if batch := [each for each in aggregates if self._merges(each) == merges]:
                part = _part(items, batch)
                relation = self._merged(part) if merges else part.relation
                yield part, grouped(self.query, relation, keys, part.measures.values())

    def _passed(self, step: Step, askers: Askers, depth: int, path: Path) -> str:
        """The askers, moved along a step in the middle of a path."""
        walks = self.walker.along(step.hop, step.filters, depth, askers)
        source, sql = self._look_up(Here(walks, Place(depth, step.hop), path), step.filters)
        columns = ["DISTINCT here.y_id AS id", *(f"here.{key}" for key in askers.keys)]
        return self.query.add("askers", select(columns, source, where(_conditions(step, sql, now=True))))

    def _items(self, here: Here, aggregates: list[Aggregate], keys: tuple[str, ...], *, now: bool) -> Items:
        source, sql = self._look_up(here, [part for each in aggregates for part in _last_parts(each)])
        columns, measures, timed = Columns("v"), {}, {}
        for each in aggregates:
            step, by_time = each.steps[-1], AGGREGATES[each.function].by_time
            value = sql[each.of] if each.of else "here.moment" if by_time else "1"
            column = columns.add(when(_conditions(step, sql, now=now), value))
            measures[each] = Measure(self._function(each), column, _is_exact(each.of))
            if each.of and by_time:
                timed[column] = None
        kept = [f"here.{name}" for name in dict.fromkeys([*keys, "y_id"])]
        if not now:
            kept += [f"here.{name}" for name in _times(self.rules, aggregates)]
        moments = [
            f"{when([f'{value} IS NOT NULL'], 'here.moment')} AS {column}_{end}"
            for value, column in columns.items()
            if column in timed
            for end in ("first", "last")
        ]
        return Items(
            self.query.add("items", select([*kept, *columns.terms(), *moments], source)), keys, measures
        )

    def _merges(self, aggregate: Aggregate) -> bool:
        """Whether its items must first be merged into one for each neighbour."""
        several = len(aggregate.steps) > 1 or self.rules.repeats(aggregate.steps[0].hop)
        return several and not aggregate.over_links

    def _merged(self, items: Items) -> str:
        by = ", ".join([*items.keys, "y_id"])
        columns = {f"max({each.column}) AS {each.column}": None for each in items.measures.values()}
        for aggregate, each in items.measures.items():
            if AGGREGATES[aggregate.function].by_time:
                columns[f"min({each.column}_first) AS {each.column}_first"] = None
                columns[f"max({each.column}_last) AS {each.column}_last"] = None
        return self.query.add("neighbors", select([by, *columns], items.relation, f"GROUP BY {by}"))

    def _function(self, aggregate: Aggregate) -> str:
        alone = all(step.hop.to_one for step in aggregate.steps) and not aggregate.over_links
        if alone and aggregate.function in ("mode", "median"):
            return "max" if aggregate.function == "mode" else "mean"
        return COMPUTED_AS.get(aggregate.function, aggregate.function)

    def _timing(self, aggregate: Aggregate) -> tuple:
        """What aggregates must share for their items to appear, and disappear, at the same times."""
        [step] = aggregate.steps
        on_links = [each for each in step.filters if each.on_link and self._merges(aggregate)]
        return step.window, *_times(self.rules, [aggregate]), *on_links

    def _running(self, here: Here, items: Items, many: bool) -> Found:
        first = next(iter(items.measures))
        [step] = first.steps
        moment = latest(_times(self.rules, [first]))
        columns = list(dict.fromkeys(each.column for each in items.measures.values()))
        known = where([f"{moment} IS NOT NULL", f"({' OR '.join(f'{c} IS NOT NULL' for c in columns)})"])
        if self._merges(first):
            values = [f"min({moment}) AS moment", *(f"max({column}) AS {column}" for column in columns)]
            events = select(["x_id, y_id", *values], f"{items.relation}", known, "GROUP BY x_id, y_id")
        else:
            events = select(["x_id, y_id", f"{moment} AS moment", *columns], items.relation, known)
        line = Timeline(
            self.query.add("events", events),
            here.relation,
            here.place.depth + 1,
            span(step.window) if step.window else None,
            leaves_out(self.rules, here.place, step.hop),
            many,
        )
        return running(self.query, line, items.measures.values())


def _part(items: Items, aggregates: list[Aggregate]) -> Items:
    return Items(items.relation, items.keys, {each: items.measures[each] for each in aggregates})


def _last_parts(aggregate: Aggregate) -> list[Feature]:
    return [*aggregate.steps[-1].filters, *filter(None, [aggregate.of])]


def _conditions(step: Step, sql: dict[Feature, str], *, now: bool) -> list[str]:
    recent = [f"here.moment > here.now - {span(step.window)}"] if step.window and now else []
    return [*recent, *(sql[each] for each in step.filters)]


def _times(rules: Rules, aggregates: list[Aggregate]) -> list[str]:
    """The columns of walks whose latest value is when an item of these aggregates can first be seen."""
    if not rules.clock:
        return []
    hop: Hop = aggregates[0].steps[-1].hop
    values = (each for aggregate in aggregates for part in _last_parts(aggregate) for each in part.on_row())
    reads = (each for each in values if isinstance(each, Read))
    stamps = {stamp_column(read.owner, stamp) for read in reads for stamp in rules.waits(read)}
    return ["moment"] * bool(clocks(hop)) + sorted(stamps)


def _is_exact(value: Feature | None) -> bool:
    return value is None or value.sort == "boolean"


def _finished(aggregate: Aggregate, sql: str) -> str:
    function = aggregate.function
    if function in ("count", "n_links", "sum"):
        return f"coalesce({sql}, 0)"
    if function == "trend":
        return f"({sql} * {clocks(aggregate.steps[-1].hop)[0].day})"
    if function.startswith("time_since"):
        return f"((here.now - {sql}) / {clocks(aggregate.steps[-1].hop)[0].day})"
    return f"({sql})"
