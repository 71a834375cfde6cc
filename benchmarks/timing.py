"""Time rivals in one run, and print their ratio beside its target."""

import time
from collections.abc import Callable
from typing import Any


def timed(work: Callable[[], Any], repeats: int = 3) -> tuple[float, Any]:
    """The least wall-clock seconds of up to `repeats` runs, and the result. A slow job runs once."""
    seconds: list[float] = []
    while len(seconds) < repeats and sum(seconds) < 10:
        start = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - start)
    return min(seconds), result


def print_ratio(what: str, top: float, bottom: float, *, at_least: float = 0, at_most: float = 0) -> None:
    """Print `top / bottom` with both times, and whether it meets the target, if there is one."""
    ratio, verdict = top / bottom, ""
    if at_least:
        verdict = f"  target >= {at_least:g}: {'met' if ratio >= at_least else 'MISSED'}"
    elif at_most:
        verdict = f"  target <= {at_most:g}: {'met' if ratio <= at_most else 'MISSED'}"
    print(f"{what}: {ratio:.2f}x ({top:.3g} s / {bottom:.3g} s){verdict}", flush=True)
