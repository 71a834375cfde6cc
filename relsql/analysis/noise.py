"""Trials of pure noise on each hub path: what `diagnose` and `selection_bias` both run."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import TypeVar

import numpy as np

from relsql import progress
from relsql.analysis.study import Study, check_repeats
from relsql.arguments import Rng
from relsql.errors import at_least
from relsql.stats import workspace
from relsql.stats.effective_size import Rule, effective_size
from relsql.stats.random_features import RandomModes, blocks
from relsql.store.hubs import HubPath

Result = TypeVar("Result")


class NoiseTrials:
    """One random `Mode` feature for each path in each trial.

    Each path draws from its own stream, so what a caller does with `rng` changes no feature.
    """

    def __init__(self, study: Study, hubs: Sequence[HubPath], trials: int, rng: Rng) -> None:
        at_least("trials", trials, 1)
        self.study, self.hubs, self.trials = study, hubs, trials
        incidences = study.incidences(hubs)
        self.modes = list(map(RandomModes, incidences))
        self._size = sum(each.nnz + sum(each.shape) for each in incidences)
        self.check_time(1)
        workspace.check_memory(
            f"The scores of {trials:,} trials", 32 * trials * len(hubs), "ask for fewer `trials`"
        )
        self.rng, *self._streams = np.random.default_rng(rng).spawn(len(hubs) + 1)

    @classmethod
    def with_self(cls, study: Study, hubs: Sequence[HubPath], trials: int, rng: Rng) -> "NoiseTrials":
        """Trials in which the objects' own attributes, the path `self`, are the last rival."""
        return cls(study, [*(hub for hub in hubs if hub != study.itself), study.itself], trials, rng)

    def check_time(self, nanoseconds: float) -> None:
        """Refuse the trials, if they are too slow at this cost for each link, object and hub."""
        check_repeats(self.study, "trials", self.trials, nanoseconds * self._size)

    def each(self, work: Callable[[int], Result]) -> list[Result]:
        """Do some work for the position of each path."""
        return workspace.each(work, range(len(self.hubs)), len(self.study))

    def blocks(self) -> Iterator[slice]:
        with progress.task("Scoring random features", self.trials) as advance:
            for block in blocks(self.trials, len(self.study)):
                yield block
                advance(block.stop - block.start)

    def draw(self, block: slice, path: int) -> np.ndarray:
        """The next features of the path at this position, as linked objects by the block's trials."""
        return self.modes[path].draw(block.stop - block.start, self._streams[path])

    def score(self, path: int, features: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """Signed chi-square of each trial."""
        return self.modes[path].score(features, labels, self.study.n_classes)

    def scores(self) -> np.ndarray:
        """Signed chi-square against the real label, as paths by trials."""

        def scored(block: slice, path: int) -> np.ndarray:
            return self.score(path, self.draw(block, path), self.study.y)

        return np.hstack([np.array(self.each(partial(scored, block))) for block in self.blocks()])

    def effective_n(self, path: int, scores: np.ndarray, rule: Rule = "percentiles") -> float:
        """The effective size of the objects linked by the path at this position, given its scores."""
        linked = self.modes[path].linked
        return effective_size(scores, len(linked), self.study.degrees_of_freedom(linked), rule)
