"""Which rows a model is trained on, which guide its choices, and which test it."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

_TEST_SHARE = 0.2
_FOLDS = 4
# Validation takes more folds, or goes further back in time, until it has this many rows.
_ENOUGH_ROWS = 800
_VALIDATION_SHARE = 0.15
_MOST_PERIODS = 3
# A test by time reaches further back, as far as this share, to find this many rows of a rare class.
_LARGEST_TEST, _ENOUGH_RARE = 1 / 3, 15

# The places of the rows to train on, and of the rows to score.
Split = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True)
class LabelTimes:
    """Each row's time, and the time from which a model in use could have learned its label.

    `objects` is given where all the rows of an object have one label, which a model could learn by heart.
    """

    times: np.ndarray
    known: np.ndarray
    objects: np.ndarray | None = None

    def among(self, kept: np.ndarray) -> "LabelTimes":
        objects = None if self.objects is None else self.objects[kept]
        return LabelTimes(self.times[kept], self.known[kept], objects)

    def start_of_latest(self, rows: np.ndarray, count: float) -> float | None:
        """The time from which about `count` of `rows` lie. It is None if they all have one time."""
        distinct, sizes = np.unique(self.times[rows], return_counts=True)
        later = np.cumsum(sizes[::-1])[::-1]
        return distinct[1 + np.abs(later[1:] - count).argmin()].item() if len(distinct) > 1 else None

    def start_of_test(self, y: np.ndarray) -> float | None:
        everything = np.arange(len(y))
        labels = y[np.argsort(-self.times, kind="stable")]
        count = int(_TEST_SHARE * len(y))
        values, sizes = np.unique(labels[:count], return_counts=True)
        if len(values) == 2:
            rare = np.flatnonzero(labels != values[sizes.argmax()])[:_ENOUGH_RARE]
            count = min(max(count, rare[-1] + 1), int(_LARGEST_TEST * len(y)))
        return self.start_of_latest(everything, count)

    def split(self, rows: np.ndarray, start: float) -> Split:
        """Score the rows from `start` on, and train on those whose labels were known by then.

        Of the `objects` that would be on both sides, a quarter are scored and the others trained on.
        """
        later = self.times[rows] >= start
        training, scored = rows[~later & (self.known[rows] <= start)], rows[later]
        if self.objects is None:
            return training, scored
        before, after = self.objects[training], self.objects[scored]
        both = np.random.default_rng(0).permutation(np.intersect1d(before, after))
        held, trained = np.split(both, [len(both) // _FOLDS])
        return training[~np.isin(before, held)], scored[~np.isin(after, trained)]

    def folds(self, rows: np.ndarray) -> Iterator[Split]:
        """Stretches of time, the latest first, each with the rows that could be trained on before it."""
        count, total = _VALIDATION_SHARE * len(rows), len(rows)
        for _ in range(_MOST_PERIODS):
            if (start := self.start_of_latest(rows, count)) is None:
                return
            training, validation = self.split(rows, start)
            if len(training) < total / 4 or not len(validation):
                return
            yield training, validation
            rows = rows[self.times[rows] < start]


def group_folds(rows: np.ndarray, groups: np.ndarray, rng: np.random.Generator) -> Iterator[Split]:
    """Each quarter of the rows in turn, made of whole groups, against the rest.

    Groups of like size are dealt out together, so each quarter has its share of large ones and small ones.
    A group that is larger than a quarter is always trained on, since it would be all of a score.
    """
    members = np.unique(groups[rows], return_inverse=True)[1]
    sizes = np.bincount(members)
    order = rng.permutation(np.flatnonzero(sizes <= max(len(rows) / _FOLDS, np.median(sizes))))
    order = order[np.argsort(-sizes[order], kind="stable")]
    deals = rng.permuted(np.tile(np.arange(_FOLDS), (len(order) // _FOLDS + 1, 1)), axis=1)
    folds = np.full(len(sizes), -1)
    folds[order] = deals.ravel()[: len(order)]
    for fold in np.unique(folds[order]):
        held = folds[members] == fold
        yield rows[~held], rows[held]


def validation_folds(candidates: Iterator[Split], y: np.ndarray) -> list[Split]:
    """As many of `candidates` as give enough rows, leaving out those with only one label to learn from."""
    folds: list[Split] = []
    for training, validation in candidates:
        if varies(y[training]):
            folds.append((training, validation))
        if sum(len(each) for _, each in folds) >= _ENOUGH_ROWS:
            break
    return folds


def varies(y: np.ndarray) -> bool:
    return len(y) > 0 and y.min() < y.max()
