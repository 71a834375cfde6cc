"""How a section measures a step and reports a figure.

A section is a module of this package with a generator `figures()`, listed in `__main__.SECTIONS`.
"""

import resource
import subprocess
import sys
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass, replace
from multiprocessing import get_context
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Step:
    """Wall-clock seconds, what the work returned, and the peak gigabytes of a process that ran only it."""

    seconds: float
    result: Any = None
    peak: float | None = None


@dataclass(frozen=True)
class Figure:
    """One row of the table. With no `value` the step failed, `note` says how, and that counts as a miss."""

    what: str
    value: float | None
    unit: str = "x"
    at_least: float | None = None
    at_most: float | None = None
    seconds: float | None = None
    peak: float | None = None
    note: str = ""

    @property
    def missed(self) -> bool:
        return self.value is None or not (self.at_least or 0) <= self.value <= (self.at_most or self.value)


class StepFailed(Exception):
    """A step raised, was killed or ran out of time. The first line of the message fits in a table."""


def faster(what: str, ours: Step, theirs: Step, *, at_least: float | None = None, note: str = "") -> Figure:
    """How many times as fast as `theirs` we are."""
    return Figure(what, theirs.seconds / ours.seconds, "x", at_least, None, ours.seconds, ours.peak, note)


def slower(what: str, ours: Step, base: Step, *, at_most: float | None = None, note: str = "") -> Figure:
    """Our time over that of `base`: hand-written SQL, say, or the same work on a tenth of the data."""
    return Figure(what, ours.seconds / base.seconds, "x", None, at_most, ours.seconds, ours.peak, note)


def memory(what: str, ours: Step, *, at_most: float | None = None, note: str = "") -> Figure:
    return Figure(what, ours.peak, "GB", None, at_most, ours.seconds, ours.peak, note)


def failed(what: str, error: Exception) -> Figure:
    return Figure(what, None, note=(str(error).strip() or type(error).__name__).splitlines()[0][:120])


def timed(work: Callable[[], Any], repeats: int = 3, *, within: float = 5) -> Step:
    """The best of up to `repeats` runs in this process. No run starts once `within` seconds are spent."""
    seconds: list[float] = []
    while len(seconds) < repeats and sum(seconds) < within:
        result = None  # Free the last run's before this one's is made.
        start = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - start)
    return Step(min(seconds), result)


def alone(work: Callable[..., Any], *arguments: Any, timeout: float | None = 600, warm: bool = False) -> Step:
    """Run a module-level function once in a fresh process, for its time and peak memory.

    To leave its preparation off the clock, `work` returns a `Step` of its own, from `timed`. A `warm`
    process is forked from one that has the libraries imported, so it starts at once.
    """
    context = get_context("forkserver" if warm else "spawn")
    context.set_forkserver_preload(["benchmarks.libraries"])
    receiver, sender = context.Pipe(duplex=False)
    process = context.Process(target=_answer, args=(sender, work, arguments))
    process.start()
    sender.close()
    try:
        if not receiver.poll(timeout):
            raise StepFailed(f"stopped unfinished after {timeout:g} s")
        answer = receiver.recv()
        process.join(60)
    except EOFError:
        process.join()
        raise StepFailed(f"its process died with status {process.exitcode}") from None
    finally:
        process.kill()
    if isinstance(answer, StepFailed):
        raise answer
    return answer


def python(*arguments: object, cwd: str | Path | None = None, repeats: int = 1, timeout: float = 600) -> Step:
    """Run `python ARGUMENTS`, such as `python("-m", "relsql", "info", path)`. The result is its output."""
    return alone(_run, [sys.executable, *map(str, arguments)], cwd, repeats, timeout, timeout=None)


def _run(command: list[str], cwd: str | Path | None, repeats: int, timeout: float) -> Step:
    def once() -> str:
        try:
            done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, timeout=timeout)
        except subprocess.TimeoutExpired:
            raise StepFailed(f"stopped unfinished after {timeout:g} s") from None
        if done.returncode:
            raise StepFailed(f"status {done.returncode}: {done.stderr[-2000:]}")
        return done.stdout

    return timed(once, repeats)


def _answer(sender: Connection, work: Callable[..., Any], arguments: tuple) -> None:
    try:
        step = timed(lambda: work(*arguments), 1)
        sender.send(replace(step.result if isinstance(step.result, Step) else step, peak=_peak()))
    except StepFailed as error:
        sender.send(error)
    except Exception as error:
        sender.send(StepFailed(f"{type(error).__name__}: {str(error).strip()}\n{traceback.format_exc()}"))


def _peak() -> float:
    """The peak gigabytes of this process, or of a larger one that it ran."""
    children = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
    if sys.platform == "darwin":
        return max(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, children) / 1e9
    # On Linux, getrusage starts from the peak of the parent.
    own = int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
    return max(own, children) * 1024 / 1e9
