"""Items: a row for each link of a hop, with a column for each value that is aggregated over it.

A filter only blanks out a value, so aggregates with different filters share one pass over the links.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from relsql.features.aggregates.measures import Measure
from relsql.features.aggregates.places import Place
from relsql.features.aggregates.tree import Aggregate, Feature, Read, Step
from relsql.features.aggregates.values import constant_sql, is_decimal
from relsql.features.aggregates.walks import stamp_column
from relsql.sql.query import Columns, Query, select, when
from relsql.tasks.clock import clocks
from relsql.tasks.visibility import Visibility
from relsql.tasks.windows import Window, span


@dataclass(frozen=True)
class Items:
    """`relation` has the columns `keys`, `y_id` and those of the `measures`."""

    query: Query
    relation: str
    keys: tuple[str, ...]
    measures: dict[Aggregate, Measure]

    @classmethod
    def of(
        cls,
        query: Query,
        source: str,
        sql: Mapping[Feature, str],
        aggregates: Iterable[Aggregate],
        keys: tuple[str, ...],
        place: Place | None = None,
        carried: Iterable[str] = (),
    ) -> "Items":
        """`sql` gives each part of the aggregates on `source`. The walks' columns `carried` are kept.

        Windows are applied where the walks know the time, and so their `place` is given.
        """
        columns, measures, moments = Columns("v"), {}, dict[str, None]()
        for each in aggregates:
            by_time = each.entry.by_time
            value = sql[each.of] if each.of else "here.moment" if by_time else "1"
            value = when(conditions(each.steps[-1], sql, place), value)
            column = columns.add(value)
            measures[each] = measure_of(each, column, None if place else each.steps[-1].window)
            if by_time:
                moment = when([f"{value} IS NOT NULL"], "here.moment")
                moments |= {f"{moment} AS {column}_{end}": None for end in ("first", "last")}
        kept = [f"here.{name}" for name in dict.fromkeys([*keys, "y_id", *carried])]
        relation = query.select("items", [*kept, *columns.terms(), *moments], source)
        return cls(query, relation, keys, measures)

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(each.column for each in self.measures.values()))

    @property
    def timed_columns(self) -> list[str]:
        """The columns beside which there are their items' first and last times."""
        return list(dict.fromkeys(each.column for each in self.measures.values() if each.function.by_time))

    def only(self, aggregates: Iterable[Aggregate]) -> "Items":
        return replace(self, measures={each: self.measures[each] for each in aggregates})

    def unanswered(self, starts: str) -> str:
        """The `starts` at which some column has no value."""
        by, known = ", ".join(self.keys), " AND ".join(f"count({each}) > 0" for each in self.columns)
        answered = self.query.select("answered", [by], self.relation, f"GROUP BY {by}", f"HAVING {known}")
        return self.query.select("unanswered", ["*"], f"{starts} ANTI JOIN {answered} USING ({by})")

    def joined_by(self, others: "Items") -> "Items":
        """With other items of the same measures."""
        both = f"SELECT * FROM {self.relation}\nUNION ALL\nSELECT * FROM {others.relation}"
        return replace(self, relation=self.query.add("items", both))

    def merged(self) -> "Items":
        """One item for each neighbour. Its links all carry the same value, unless a filter blanked it."""
        by = ", ".join([*self.keys, "y_id"])
        columns = [f"max({column}) AS {column}" for column in self.columns]
        columns += [f"min({c}_first) AS {c}_first, max({c}_last) AS {c}_last" for c in self.timed_columns]
        sql = select([by, *columns], self.relation, f"GROUP BY {by}")
        return replace(self, relation=self.query.add("neighbors", sql))


def last_parts(aggregates: Iterable[Aggregate]) -> list[Feature]:
    """What the aggregates need to know of their last hop's links and ends."""
    return [part for each in aggregates for part in (*each.steps[-1].filters, each.of) if part]


def conditions(step: Step, sql: Mapping[Feature, str], place: Place | None) -> list[str]:
    """A step's filters and, on walks that have reached `place` and know the time `now`, its window."""
    recent = place.in_window(step.window, "here.moment", "here.now") if place else []
    return [*recent, *(sql[each] for each in step.filters)]


def times(rules: Visibility, aggregates: list[Aggregate]) -> list[str]:
    """The columns of walks that say when the items of aggregates on one hop can first be seen."""
    reads = (each for part in last_parts(aggregates) for each in part.on_row() if isinstance(each, Read))
    stamps = {stamp_column(read.owner, stamp) for read in reads for stamp in rules.waits(read)}
    return sorted(stamps | {"moment"} if rules.clock and clocks(aggregates[0].steps[-1].hop) else stamps)


def measure_of(aggregate: Aggregate, column: str, window: Window | None = None) -> Measure:
    given, decimal = aggregate.parameter, is_decimal(aggregate.of)
    parameter = "" if given is None else constant_sql(span(given) if isinstance(given, Window) else given)
    day = next((clock.day for clock in clocks(aggregate.steps[-1].hop)), 1)
    return Measure(
        aggregate.entry, column, decimal or _is_exact(aggregate.of), decimal, parameter, window, day
    )


def _is_exact(value: Feature | None) -> bool:
    """Whether sums of it have no rounding to speak of."""
    small = isinstance(value, Aggregate) and "whole" in value.entry.traits
    return value is None or value.sort == "boolean" or small
