"""Trials of pure noise on each hub path: what `diagnose` and `selection_bias` both run."""

from collections.abc import Iterator, Sequence

import numpy as np

from relsql import progress
from relsql.analysis.study import Study
from relsql.arguments import Rng
from relsql.errors import at_least
from relsql.stats.effective_size import Rule, effective_size
from relsql.stats.random_features import RandomModes, blocks
from relsql.store.hubs import HubPath


class NoiseTrials:
    """One random `Mode` feature for each path in each trial.

    Each path draws from its own stream, so what a caller does with `rng` changes no feature.
    """

    def __init__(self, study: Study, hubs: Sequence[HubPath], trials: int, rng: Rng) -> None:
        at_least("trials", trials, 1)
        self.study, self.hubs, self.trials = study, hubs, trials
        self.modes = [RandomModes(study.incidence(hub)) for hub in hubs]
        self.rng, *self._streams = np.random.default_rng(rng).spawn(len(hubs) + 1)

    @classmethod
    def with_self(cls, study: Study, hubs: Sequence[HubPath], trials: int, rng: Rng) -> "NoiseTrials":
        """Trials in which the objects' own attributes, the path `self`, are the last rival."""
        return cls(study, [*hubs, study.itself], trials, rng)

    def blocks(self) -> Iterator[tuple[slice, list[np.ndarray]]]:
        """Each block of trials with its features, one matrix of linked objects by trials for each path."""
        with progress.task("Scoring random features", self.trials) as advance:
            for block in blocks(self.trials, len(self.study)):
                count = block.stop - block.start
                yield (
                    block,
                    [mode.draw(count, rng) for mode, rng in zip(self.modes, self._streams, strict=True)],
                )
                advance(count)

    def score(self, features: list[np.ndarray], labels: np.ndarray) -> np.ndarray:
        """Signed chi-square, as paths by trials."""
        pairs = zip(self.modes, features, strict=True)
        return np.array([mode.score(block, labels, self.study.n_classes) for mode, block in pairs])

    def scores(self) -> np.ndarray:
        """Every trial's score against the real label."""
        return np.hstack([self.score(features, self.study.y) for _, features in self.blocks()])

    def effective_n(self, path: int, scores: np.ndarray, rule: Rule = "percentiles") -> float:
        """The effective size of the objects linked by the path at this position, given its scores."""
        linked = self.modes[path].linked
        return effective_size(scores, len(linked), self.study.degrees_of_freedom(linked), rule)
