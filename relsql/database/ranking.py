"""The methods of `Database` that choose among features."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from relsql.arguments import Names, Rng
from relsql.database.base import Base

if TYPE_CHECKING:
    import pandas as pd


class Ranking(Base):
    def rank(
        self,
        label: str,
        *,
        depth: int = 1,
        features: Any = None,
        feature_paths: str | Mapping[str, str] | None = None,
        where: str | None = None,
        given: Names = None,
        include: Names = None,
        exclude: Names = None,
        allow: Names = None,
        paths: Names = None,
        hubs: Names = None,
        ignore: Names = None,
        method: str = "p_value",
        correction: str = "holm",
        alpha: float = 0.05,
        sample: float | None = None,
        rng: Rng = 0,
    ) -> "pd.DataFrame":
        """Rank features by p-values that hold on linked data: a row for each family, the best first.

        A family is one attribute on one path of at most `depth` links, with all its aggregates, thresholds
        and values; `feature` is its best member. `include`, `exclude` and `allow` are as in `features`.
        Each test is adjusted for the attributes or features in `given`, and for numbers of links.

        `p_value` allows for objects that share a hub and for the search within the family. `p_adjusted`
        allows for the number of families too, by "holm" or "benjamini_hochberg", and `verdict` is "holds"
        where it is below `alpha`. `chi_square` and `p_naive` are the usual test of `feature`, and
        `method="chi_square"` ranks by that instead; "lower_bound" and "equivalence" are the paper's two
        schemes. `effect` is the change in the label for a standard deviation of `feature`.
        A family that cannot be tested has a `p_value` of 1 and no `z`.

        `features` ranks columns that were built elsewhere, each as a family: a DataFrame indexed by key, or
        the result of `extract`. `feature_paths` may give their path, or a path for each of some. A column
        that hides a count, as a sum of sums does, can hold through that count alone.

        `paths` and `hubs` add to the default hub paths. `sample` studies about that share of the objects,
        drawn by whole hubs of the path with the highest linkage.
        """
        from relsql.analysis.paper.schemes import SCHEMES, rank_by_scheme
        from relsql.analysis.ranking.search import Search
        from relsql.analysis.ranking.table import Options, rank
        from relsql.analysis.sample import Sample

        options = Options(method, correction, alpha)
        search = Search(
            depth=depth,
            features=features,
            feature_paths=feature_paths,
            given=given,
            include=include,
            exclude=exclude,
            allow=allow,
            paths=paths,
            hubs=hubs,
            ignore=ignore,
            sample=Sample(sample, rng),
        )
        with self._task(label, where, allow) as task, search.candidates(self._store, task) as candidates:
            return (rank_by_scheme if method in SCHEMES else rank)(candidates, options, rng)

    def selection_bias(
        self,
        label: str,
        *,
        where: str | None = None,
        paths: Names = None,
        hubs: Names = None,
        ignore: Names = None,
        trials: int = 1000,
        adjusted: bool = True,
        sample: float | None = None,
        rng: Rng = 0,
    ) -> "pd.DataFrame":
        """How often chi-square ranks each path's noise first: a row a hub path, and one for `self`.

        Each trial draws a fair binary attribute at the end of every path, forms `Mode(attribute) = a`, and
        scores it on the linked objects; a numeric label is scored by n r^2. `selected` is the share of trials
        that a path wins, and `selected_shuffled` the same with the label shuffled afresh in each trial.
        `selected_adjusted` is the share when the test of `rank` picks the winner; `adjusted=False` leaves it
        out, and with it the cost of fitting the model. Without bias each is near one over the number of rows.
        `sample` is as in `rank`.
        """
        from relsql.analysis.bias import selection_bias

        with self._study(label, where, paths, hubs, sample, rng) as studied:
            return selection_bias(*studied, trials, rng, adjusted=adjusted, ignore=ignore)
