"""Where a walk stands, and until when it sees from there."""

from dataclasses import dataclass

from relsql.features.aggregates.tree import Aggregate, Step
from relsql.store.paths import Hop, Path
from relsql.tasks.clock import seen
from relsql.tasks.windows import Window


@dataclass(frozen=True)
class Place:
    """How many links from the row, by which hop it came, and through which forward windows."""

    depth: int = 0
    came_by: Hop | None = None
    ahead: tuple[Window, ...] = ()

    def then(self, step: Step) -> "Place":
        forward = (step.window,) if step.window and step.window.forward else ()
        return Place(self.depth + 1, step.hop, self.ahead + forward)

    def after(self, aggregate: Aggregate) -> "Place":
        place = self
        for step in aggregate.steps:
            place = place.then(step)
        # Several walks may lead to one end of a longer path, so there is no one object that it came from.
        return place if len(aggregate.steps) == 1 else Place(place.depth, None, place.ahead)

    def sees(self, time: str, now: str) -> str:
        """The time rule or, beneath a forward window, everything up to and including that window's end."""
        ends = " AND ".join(f"{time} <= {window.edge(now)}" for window in self.ahead)
        return ends or seen(time, now, self.depth)

    @property
    def sees_now(self) -> bool:
        """Whether what happens at the row's very time is seen."""
        return "<=" in self.sees("time", "now")

    def last_seen(self, now: str, *, whole: bool) -> str:
        """SQL for the last time that `sees` allows. `whole` says that all times are whole numbers."""
        if ends := [window.edge(now) for window in self.ahead]:
            return ends[0] if len(ends) == 1 else f"least({', '.join(ends)})"
        if self.sees_now:
            return now
        return f"({now} - 1)" if whole else f"nextafter(CAST({now} AS DOUBLE), CAST('-inf' AS DOUBLE))"

    def in_window(self, window: Window | None, time: str, now: str) -> list[str]:
        """What a window of time asks of the links that lead here, beyond being seen."""
        if not window or window.counts_links:
            return []
        if window.forward:
            return [f"{time} > {now}"]
        return [f"{time} > {window.edge(now)}", *([f"{time} <= {now}"] if self.ahead else [])]


@dataclass(frozen=True)
class Here:
    """A relation of walks that have reached `y_id` from `x_id`. It has a row for each walk along `path`.

    With `narrowed`, it has only those within some window.
    """

    relation: str
    place: Place
    path: Path
    narrowed: bool = False
