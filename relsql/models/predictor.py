"""All that turns features' values into predictions."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from relsql.models.inputs import Input
from relsql.models.learners import Blend
from relsql.models.response import Response


@dataclass(frozen=True)
class Predictor:
    """Its methods take a matrix of rows by `inputs`.

    `blend` predicts rows like the test rows. If those had hubs of their own, it has not learned to read a
    hub's other labels, so rows with a value in one of the columns `hub_labels` go to `within_hubs` instead.
    """

    inputs: Sequence[Input]
    blend: Blend
    within_hubs: Blend | None = None
    hub_labels: Sequence[int] = ()

    @property
    def response(self) -> Response:
        return self.blend.response

    @property
    def blends(self) -> list[Blend]:
        return [self.blend, *filter(None, [self.within_hubs])]

    def compact(self) -> "Predictor":
        """The same, without the inputs that no learner was given."""
        kept = np.unique(np.concatenate([blend.columns for blend in self.blends]))
        first, *second = (replace(each, columns=kept.searchsorted(each.columns)) for each in self.blends)
        inputs, signs = [self.inputs[place] for place in kept], kept.searchsorted(self.hub_labels).tolist()
        return Predictor(inputs, first, second[0] if second else None, signs)

    def importance(self) -> np.ndarray:
        shares = np.zeros(len(self.inputs))
        for blend in self.blends:
            shares[blend.columns] += blend.importance
        return shares / (shares.sum() or 1)

    def used(self) -> np.ndarray:
        """The places of the inputs that can change a prediction, the most important first."""
        importance = self.importance()
        reads = importance > 0
        reads[list(self.hub_labels)] = True
        for blend in self.blends:
            reads[blend.columns] |= not blend.is_built_in
        order = np.argsort(-importance, kind="stable")
        return order[reads[order]]

    def predict(self, X: np.ndarray) -> np.ndarray:
        predictions = np.empty((len(X), len(self.response.classes)) if self.response.classes else len(X))
        for blend, rows in self._routes(X):
            predictions[rows] = blend.predict(X[rows])
        return predictions

    def contributions(self, X: np.ndarray) -> np.ndarray:
        """Rows by margins by inputs."""
        found = np.zeros((len(X), self.response.width, len(self.inputs)))
        for blend, rows in self._routes(X):
            found[np.ix_(rows, np.arange(self.response.width), blend.columns)] = blend.contributions(X[rows])
        return found

    def _routes(self, X: np.ndarray) -> Iterator[tuple[Blend, np.ndarray]]:
        alone = np.isnan(X[:, list(self.hub_labels)]).all(axis=1)
        for blend, chosen in zip(self.blends, [alone, ~alone], strict=False):
            if chosen.any():
                yield blend, np.flatnonzero(chosen)
