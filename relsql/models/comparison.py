"""Score a model beside its baselines, and find what each link adds and what it should not lean on."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from relsql import progress
from relsql.models import leak_check
from relsql.models.evaluation import OURS, OWN
from relsql.models.intervals import HeldOut
from relsql.models.leak_check import Suspect
from relsql.models.metrics import score
from relsql.models.origins import FeatureOrigin
from relsql.models.trials import Trial, Trials

# Only the links with the largest shares in the model are tried alone.
_MOST_LINKS = 10


@dataclass(frozen=True)
class BaselineComparison:
    """`columns` are those that the model reads. `names` and `origins` have an entry for every column."""

    trials: Trials
    held: HeldOut
    columns: np.ndarray
    names: Sequence[str]
    origins: Sequence[FeatureOrigin]

    def run(self) -> None:
        """Begin all the fits, so that they can run side by side, and wait for them."""
        begun = [*self._models.values(), *self._by_link.values(), *self._by_table.values()]
        with progress.task("Fitting the baselines", len(begun)) as advance:
            for each in begun:
                each.result()
                advance(1)

    def predictions(self) -> dict[str, np.ndarray]:
        return {name: trial.result().predictions for name, trial in self._models.items()}

    def gains(self) -> pd.DataFrame:
        own, rows = self._models[OWN].result().predictions, []
        for link, share in self._links.items():
            trial = self._by_link.get(link)
            gain = self.held.gain(self._metric, trial.result().predictions, own) if trial else [np.nan] * 3
            rows.append((link, *gain, share, sum(self.origins[i].link == link for i in self.columns)))
        table = pd.DataFrame(rows, columns=["link", "gain", "low", "high", "importance", "n_features"])
        return table.sort_values("gain", ascending=False, kind="stable", ignore_index=True)

    def suspects(self) -> tuple[Suspect, ...]:
        response, metric = self.trials.learners.response, self._metric
        found = leak_check.telling_features(
            response, self.trials.folds, self._importance, self.names, self.origins
        )
        ours = self._models[OURS].result().predictions
        for table, trial in self._by_table.items():
            without, share = trial.result().predictions, self._undated[table]
            own = any(table in each.undated for each in self.origins if each.link is None)
            if leak_check.leans(share, self.held.gain(metric, ours, without), own=own):
                scores = (score(metric, self.held.y, each) for each in (ours, without))
                found.append(leak_check.undated_table(table, share, metric, *scores))
        return tuple(found)

    @property
    def _metric(self) -> str:
        return self.trials.learners.response.metric

    def _trial(self, takes: Callable[[FeatureOrigin], bool], *, quick: bool = False) -> "Future[Trial]":
        taken = np.array([takes(self.origins[place]) for place in self.columns], bool)
        return self.trials.tested(self.columns[taken], quick=quick)

    @cached_property
    def _models(self) -> "dict[str, Future[Trial]]":
        ours = self.trials.tested(self.columns)
        models = {OWN: self._trial(lambda each: each.link is None)}
        if any(self.origins[place].undated for place in self.columns):
            models["dated only"] = self._trial(lambda each: not each.undated)
        return models | {OURS: ours}

    @cached_property
    def _importance(self) -> np.ndarray:
        shares = np.zeros(len(self.origins))
        shares[self.columns] = self._models[OURS].result().blend.importance
        return shares

    @cached_property
    def _links(self) -> dict[str, float]:
        """Each link's share in the model, the largest first."""
        shares: dict[str, float] = {}
        for place in self.columns:
            if link := self.origins[place].link:
                shares[link] = shares.get(link, 0) + self._importance[place]
        return dict(sorted(shares.items(), key=lambda each: -each[1]))

    @cached_property
    def _by_link(self) -> "dict[str, Future[Trial]]":
        def with_own(link: str) -> "Future[Trial]":
            return self._trial(lambda each: each.link in (None, link), quick=True)

        return {link: with_own(link) for link in list(self._links)[:_MOST_LINKS]}

    @cached_property
    def _undated(self) -> dict[str, float]:
        return leak_check.undated_shares(self._importance, self.origins)

    @cached_property
    def _by_table(self) -> "dict[str, Future[Trial]]":
        def without(table: str) -> "Future[Trial]":
            return self._trial(lambda each: table not in each.undated)

        return {table: without(table) for table in self._undated}
