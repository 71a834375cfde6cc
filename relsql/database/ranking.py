"""The methods of `Database` that choose among features."""

from typing import TYPE_CHECKING

from relsql.arguments import Names, Rng
from relsql.database.base import Base

if TYPE_CHECKING:
    import pandas as pd


class Ranking(Base):
    def selection_bias(
        self,
        label: str,
        *,
        where: str | None = None,
        paths: Names = None,
        hubs: Names = None,
        trials: int = 1000,
        rng: Rng = 0,
    ) -> "pd.DataFrame":
        """How often chi-square ranks each path's noise first: a row a hub path, and one for `self`.

        Each trial draws a fair binary attribute at the end of every path, forms `Mode(attribute) = a`, and
        scores it on the linked objects; a numeric label is scored by n r^2. `selected` is the share of trials
        that a path wins, and `selected_shuffled` the same with the label shuffled afresh in each trial.
        Without bias both are near one over the number of rows.
        """
        from relsql.analysis.bias import selection_bias

        return selection_bias(*self._study(label, where, paths, hubs), trials, rng)
