"""Fit models on chosen columns, each tuned on the same validation folds and scored on the same test rows."""

import os
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from relsql.models.inputs import Fold, LabelledMatrix
from relsql.models.learners import Blend, LearnerSet

# Below this many values, whole fits run side by side. Threads within one would mostly wait for each other.
_SMALL = 20_000_000


@dataclass(frozen=True)
class Trial:
    blend: Blend
    predictions: np.ndarray


@dataclass(frozen=True)
class Trials:
    """Work that is asked for twice is done once."""

    pool: ThreadPoolExecutor
    learners: LearnerSet
    folds: Sequence[Fold]
    training: LabelledMatrix
    test: LabelledMatrix
    _begun: dict[tuple[str, bytes], Future] = field(default_factory=dict, init=False)

    def tuned(self, columns: np.ndarray, *, quick: bool = False) -> "Future[LearnerSet]":
        """A `quick` tuning takes only the first fold."""
        folds = self.folds[:1] if quick else self.folds
        return self._once("tuned", columns, lambda: self.learners.tuned(folds, columns))

    def tested(self, columns: np.ndarray, *, quick: bool = False) -> "Future[Trial]":
        # The pool starts its jobs in order, so this one never waits for a job that has no thread.
        learners = self.tuned(columns, quick=quick)

        def trial() -> Trial:
            blend = learners.result().fit(self.training, columns)
            return Trial(blend, blend.predict(self.test.X))

        return self._once("tested", columns, trial)

    def _once(self, what: str, columns: np.ndarray, work: Callable[[], Any]) -> Future:
        if (key := (what, columns.tobytes())) not in self._begun:
            self._begun[key] = self.pool.submit(work)
        return self._begun[key]


@contextmanager
def workers(threads: int, n_values: int) -> Iterator[tuple[ThreadPoolExecutor, int]]:
    """A pool for fits, and the threads that each may use. OMP_NUM_THREADS limits them too."""
    from sklearn.exceptions import ConvergenceWarning

    if (limit := os.environ.get("OMP_NUM_THREADS", "")).isdigit():
        threads = min(threads, int(limit) or threads)
    jobs, each = (threads, 1) if n_values < _SMALL else (1, threads)
    with threadpool_limits(each), warnings.catch_warnings():
        # Validation judges a linear fit that stopped early like any other.
        warnings.simplefilter("ignore", ConvergenceWarning)
        warnings.filterwarnings("ignore", "The number of unique classes")
        pool = ThreadPoolExecutor(jobs)
        try:
            yield pool, each
        finally:
            pool.shutdown(cancel_futures=True)
