"""Arrays that stay in memory while there is room, and go to temporary files after that."""

import math
import os
import shutil
import tempfile
import weakref
from typing import Literal

import numpy as np
from numpy.typing import DTypeLike

from relsql.errors import StorageError


class Allocator:
    """Its arrays take at most `budget` bytes of memory at once. The rest are mapped from nameless files."""

    def __init__(self, budget: int, way_out: str) -> None:
        self._budget, self._way_out = budget, way_out
        self._held: dict[object, int] = {}

    @property
    def room(self) -> int:
        return self._budget - sum(self._held.copy().values())

    def empty(self, shape: tuple[int, ...], dtype: DTypeLike, order: Literal["C", "F"] = "C") -> np.ndarray:
        size = math.prod(shape) * np.dtype(dtype).itemsize
        if not size or size <= self.room:
            made = np.empty(shape, dtype, order)
            self._held[key := object()] = size
            weakref.finalize(made, self._held.pop, key)
            return made
        # A mapped file that outgrows its disk kills the process, so the space is checked and reserved.
        if size > shutil.disk_usage(folder := tempfile.gettempdir()).free:
            raise StorageError(
                f"{in_bytes(size)} of arrays fit neither in memory nor in {folder}. Raise memory_limit "
                f"(--memory-limit), set TMPDIR to a larger disk, or {self._way_out}."
            )
        with tempfile.TemporaryFile() as file:
            if hasattr(os, "posix_fallocate"):
                os.posix_fallocate(file.fileno(), 0, size)
            return np.asarray(np.memmap(file, dtype, "w+", shape=shape, order=order))


def in_bytes(size: float) -> str:
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{size / 1e6:,.3g} MB"
