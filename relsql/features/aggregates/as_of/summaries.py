"""The parts from which aggregates are put together: counts, sums and the like, which can be merged."""

from collections.abc import Iterable, Sequence

from relsql.features.aggregates.functions import PARTS, parts_in
from relsql.features.aggregates.measures import Measure
from relsql.sql.query import Query


class Summary:
    """The `columns` that hold the parts of some measures, each with the measure and part that it is for."""

    def __init__(
        self, query: Query, measures: Iterable[Measure], names: dict[str, str] | None = None
    ) -> None:
        self._query = query
        self._names = names or {}
        self.columns: dict[str, tuple[Measure, str]] = {}
        for measure in measures:
            for part in measure.function.parts:
                self.columns.setdefault(self._name(measure, part), (measure, part))

    def only(self, measures: Iterable[Measure]) -> "Summary":
        """The columns that some of its measures need, under the same names."""
        return Summary(self._query, measures, self._names)

    def of_events(self, events: str, by: Sequence[str], *clauses: str) -> str:
        """A step with the summary of the events in each group."""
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
        keys = ", ".join(by)
        if centres:
            centre = self._query.select("centres", [*by, *centres], source, *clauses, f"GROUP BY {keys}")
            source = f"{source} LEFT JOIN {centre} USING ({keys})"
        return self._query.select(stem, [*by, *self.terms(stage)], source, *clauses, f"GROUP BY {keys}")

    def _name(self, measure: Measure, part: str) -> str:
        return self._names.setdefault(measure.sql(PARTS[part][0]), f"{part}{len(self._names) + 1}")

    def _filled(
        self, measure: Measure, template: str, column: str = "{}", over: str = "", now: str = "now"
    ) -> str:
        names = {part: column.format(self._name(measure, part)) for part in parts_in(template)}
        return measure.sql(template, over=over, now=now, **names)
