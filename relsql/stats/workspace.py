"""The memory, threads and time that array work may take.

Half of the memory is for arrays that last, a quarter for a block of features, and a quarter for the
groups of columns that threads work on, which may also borrow from the first half.
Random draws are never laid out by it, so it changes a seeded result by rounding only.
"""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Literal, TypeVar

import numpy as np
from threadpoolctl import threadpool_limits

from relsql.errors import UsageError
from relsql.stats.spill import Allocator, in_bytes

MAX_SECONDS = 2 * 3600
FEWER_OBJECTS = "narrow `where`, or give rank, diagnose or bias a `sample` (--sample) of whole hubs"

# A group of columns has about this many cells, and a width in this range unless memory is short.
_GROUP_CELLS = 2**21
_WIDTHS = 16, 128
_LEAST_WIDTH = 4
# A sparse product with fewer columns takes about as long, so another thread would gain nothing.
_THREAD_WIDTH = 8
# What the work on a group takes for each of its cells.
_CELL_BYTES = 32
# On fewer rows, threads only wait for each other to leave the interpreter.
_THREADED_ROWS = 2**13

Item = TypeVar("Item")
Result = TypeVar("Result")


class TooLarge(UsageError):
    """A job that would not fit, or would run for hours."""


@dataclass(frozen=True)
class _Space:
    memory: int
    threads: int
    lasting: Allocator
    # How many threads are at work, where this is one of them.
    running: int = 1

    def columns(self, n: int) -> int:
        """How many columns of `n` rows can be worked on at once."""
        return (self.memory // 4 + self.lasting.room // 2) // (self.running * _CELL_BYTES * max(n, 1))


def _new_space(memory: int, threads: int) -> _Space:
    return _Space(memory, threads, Allocator(memory // 2, FEWER_OBJECTS))


_space: ContextVar[_Space] = ContextVar("space", default=_new_space(2**31, 1))  # noqa: B039


@contextmanager
def limited(memory: int, threads: int) -> Iterator[None]:
    """Keep the array work inside this block to these bytes and threads."""
    token = _space.set(_new_space(memory, threads))
    try:
        # The matrix products are narrow. BLAS's threads gain little, and on a busy machine cost tenfold.
        with threadpool_limits(limits=1, user_api="blas"):
            yield
    finally:
        _space.reset(token)


def block_bytes() -> int:
    return _space.get().memory // 4


def array(shape: tuple[int, int], dtype: type, order: Literal["C", "F"] = "F") -> np.ndarray:
    """An unfilled array that lasts: in memory while there is room, and then in a temporary file."""
    return _space.get().lasting.empty(shape, dtype, order)


def groups(n: int, count: int) -> list[slice]:
    """Cut `count` columns of `n` rows into even groups, of which each thread can work on one."""
    threads = _threads(n)
    affordable = max(_space.get().columns(n) // threads, _LEAST_WIDTH)
    number = -(-count // min(int(np.clip(_GROUP_CELLS // n, *_WIDTHS)), affordable))
    number = max(number, min(-(-number // threads) * threads, count // _THREAD_WIDTH))
    return [slice(*ends) for ends in pairwise(count * i // max(number, 1) for i in range(number + 1))]


def each(work: Callable[[Item], Result], items: Iterable[Item], n: int) -> list[Result]:
    """Do `work`, which is on `n` rows, for each item, on as many threads as pay."""
    items = list(items)
    threads, space = min(_threads(n), len(items)), _space.get()
    if threads <= 1:
        return list(map(work, items))
    alone = replace(space, threads=1, running=threads)
    pool = ThreadPoolExecutor(threads, initializer=_space.set, initargs=(alone,))
    try:
        return list(pool.map(work, items))
    finally:
        pool.shutdown(cancel_futures=True)


def _threads(n: int) -> int:
    space = _space.get()
    return max(min(space.threads, space.columns(n) // _THREAD_WIDTH), 1) if n >= _THREADED_ROWS else 1


def check_time(what: str, nanoseconds: float, *ways_out: str) -> None:
    """Refuse a job whose estimate, for one core of a laptop, is over `MAX_SECONDS`."""
    if nanoseconds > 1e9 * MAX_SECONDS:
        raise _refusal(
            f"{what} would take about {nanoseconds / 3.6e12:,.0f} hours of one core, and the limit is "
            f"{MAX_SECONDS / 3600:g}",
            *ways_out,
        )


def check_memory(what: str, size: float, *ways_out: str) -> None:
    """Refuse a job that needs more bytes at once than there are."""
    if size > (memory := _space.get().memory):
        raise _refusal(
            f"{what} would take about {in_bytes(size)} of memory, and memory_limit leaves "
            f"{in_bytes(memory)} for arrays",
            "raise memory_limit (--memory-limit)",
            *ways_out,
        )


def _refusal(reason: str, *ways_out: str) -> TooLarge:
    return TooLarge(f"{reason}. You can {'; or '.join(ways_out)}.")
