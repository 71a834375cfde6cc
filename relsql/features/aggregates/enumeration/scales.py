"""How far back the default features of a timed row look."""

from dataclasses import replace
from math import ceil, log10

from relsql.features.aggregates.enumeration.profile import Spacing
from relsql.tasks.clock import Clock
from relsql.tasks.windows import Window, span

# A short, a middle and a long window, as multiples of the first.
MULTIPLES = (1, 3, 12)
# Few and far apart, so that a little more data seldom changes the names of the columns.
_ROUND = (
    Window(1, "second"),
    Window(1, "minute"),
    Window(1, "hour"),
    Window(1, "day"),
    Window(7, "day"),
    Window(30, "day"),
    Window(365, "day"),
)
# A window may be this much shorter than the usual gap between links, and still often hold one.
_SLACK = 2


def scales(history: Spacing, clock: Clock, horizon: Window | None) -> tuple[Window, ...]:
    """Three windows. The first is the horizon or, if links are too rare, a round length near their gap."""
    least = (history.gap or 1) / _SLACK
    if horizon and span(horizon) >= least:
        short = Window(horizon.length, horizon.unit)
    elif clock.dated:
        short = next((each for each in _ROUND if span(each) >= least), _ROUND[-1])
    else:
        short = Window(10 ** ceil(log10(least)))
    return tuple(stretched(short, times) for times in MULTIPLES)


def stretched(window: Window, times: int) -> Window:
    return replace(window, length=round(window.length * times, 9))
