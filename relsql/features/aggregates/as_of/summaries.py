"""The parts from which aggregates are put together: counts, sums and the like, which can be merged."""

from collections.abc import Iterable, Sequence

from relsql.features.aggregates.functions import PARTS, parts_in
from relsql.features.aggregates.measures import Measure
from relsql.sql.query import Query


class Summary:
    """The `columns` that hold the parts of some measures, each with the measure and part that it is for."""

    def __init__(self, query: Query, measures: Iterable[Measure]) -> None:
        self._query = query
        self._names: dict[str, str] = {}
        self.columns: dict[str, tuple[Measure, str]] = {}
        for measure in measures:
            for part in measure.function.parts:
                self.columns.setdefault(self._name(measure, part), (measure, part))

    def of_events(self, events: str, by: Sequence[str], *clauses: str) -> str:
        """A step with the summary of the events in each group. `by` may hold `sql AS name`."""
        return self._grouped("slices", events, by, 0, clauses)

    def merged(self, summaries: str, by: Sequence[str], *clauses: str) -> str:
        """A step with the summaries in each group merged into one."""
        return self._grouped("merged", summaries, by, 1, clauses)

    def terms(self, stage: int, over: str = "") -> list[str]:
        """Its columns, from events at stage 0, and from other summaries at stage 1."""
        return [
            f"{self._filled(measure, PARTS[part][stage], over=over)} AS {name}"
            for name, (measure, part) in self.columns.items()
        ]

    def value(self, measure: Measure, column: str) -> str:
        """A measure's SQL, where `column` is that of a part, with {} for its name."""
        return f"({self._filled(measure, str(measure.function.as_of), column, now='here.now')})"

    def _grouped(self, stem: str, source: str, by: Sequence[str], stage: int, clauses: Sequence[str]) -> str:
        centred = (measure for measure, part in self.columns.values() if "{centre}" in PARTS[part][stage])
        centres = {self._filled(each, f"{PARTS['latest'][stage]} AS {{centre}}"): None for each in centred}
        keys, group = (
            [each.rpartition(" AS ")[2] for each in by],
            f"GROUP BY {', '.join(map(str, range(1, len(by) + 1)))}",
        )
        if centres:
            renamed = [f"{each.rpartition(' AS ')[0] or each} AS by{i}" for i, each in enumerate(by)]
            rows = self._query.select("keyed", ["*", *renamed], source, *clauses)
            shared = [f"by{i}" for i in range(len(by))]
            centre = self._query.select("centres", [*shared, *centres], rows, group)
            source, clauses = f"{rows} JOIN {centre} USING ({', '.join(shared)})", ()
            by = [f"{column} AS {key}" for column, key in zip(shared, keys, strict=True)]
        return self._query.select(stem, [*by, *self.terms(stage)], source, *clauses, group)

    def _name(self, measure: Measure, part: str) -> str:
        return self._names.setdefault(measure.sql(PARTS[part][0]), f"{part}{len(self._names) + 1}")

    def _filled(
        self, measure: Measure, template: str, column: str = "{}", over: str = "", now: str = "now"
    ) -> str:
        names = {part: column.format(self._name(measure, part)) for part in parts_in(template)}
        return measure.sql(template, over=over, now=now, **names)
