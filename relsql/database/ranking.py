"""The methods of `Database` that choose among features."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from relsql.arguments import Names, Rng
from relsql.database.base import Base
from relsql.database.stated_task import StatedTask

if TYPE_CHECKING:
    import pandas as pd


class Ranking(Base):
    def rank(
        self,
        label: str | StatedTask,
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
        """Rank features by p-values that hold when rows share links, times, places or groups.

        A family is one attribute on one path, with all its aggregates, thresholds and values. Each is tested
        against one model of the label's dependence, and adjusted for `given` and for numbers of links.

        Parameters
        ----------
        label : str or task
            What to predict, such as ``"movie.receipts"``, or the result of `task`.
        depth : int
            How many to-many links away to look.
        features : DataFrame or the result of `extract`, optional
            Columns built elsewhere, indexed as `labels` is, to rank in place of the search. Each is a family.
        feature_paths : str or dict, optional
            The path that those columns come from, or a path for each of some.
        where : str, optional
            A condition that keeps some of the objects.
        given : str or list of str, optional
            Attributes or features that every test is adjusted for: a number by a curve, a category by its
            values.
        include, exclude, allow : str or list of str, optional
            As in `features`.
        paths, hubs : str or list of str, optional
            Further hub paths, and attributes whose values are hubs, such as a branch's number.
        ignore : str or list of str, optional
            Sources of dependence to leave out of the model: a `path` or a `kind` of `diagnose`, or an
            attribute. ``"time"`` leaves out seasons and drift too.
        method : str
            "p_value"; "chi_square", the usual order; or the paper's "lower_bound" or "equivalence".
        correction : str
            How to allow for the number of families: "holm" or "benjamini_hochberg".
        alpha : float
            The level for a verdict, and the share of false entries that the short list may have.
        sample : float, optional
            Study about this share of the objects, drawn by whole hubs of the path with the highest linkage.
        rng : int or Generator
            The fit draws random labels. One seed gives one result; another moves `z` a little.

        Returns
        -------
        DataFrame
            A row for each family, the best first, with these columns.

            - `path`, `attribute`: the family. ``(count)`` stands for counts of links, ``(timing)`` for
              their recency and gaps, and ``(track record)`` for the earlier labels of the path's hubs.
            - `feature`: its best member, of `n_members`. `binary` says whether that is true or false,
              `input` is it without its threshold, and `description` is `condition` in words.
            - `verdict`: "holds" where `p_adjusted` is below `alpha`, and otherwise why not.
            - `p_value`: the family's. `p_adjusted` allows for the number of families too. One that cannot be
              tested has a `p_value` of 1 and no `z`, which is the normal score of `feature` alone.
            - `chi_square`, `p_naive`: the usual test, on the `n_known` rows that have a value. For numbers it
              is n r^2. Those rows are worth `effective_n` independent ones; the path has `n_hubs` hubs.
            - `effect`, `effect_low`, `effect_high`: the adjusted change in the label for one standard
              deviation of `feature`, with a 95% interval. It is in the probability of `label_class` or in
              standard deviations of a numeric label's normal scores. `effect_shrunk` is its posterior mean,
              under a prior learnt from all the rows.
            - `mean_if_true`, `mean_if_false`, `n_true`, `n_false`: the label's raw mean or rate, and the
              rows, where `condition` is true and false. That is `feature` or, for a number, being above its
              median.
            - `reversed`: whether `effect` and the raw difference have opposite signs. Where `z` is beyond 2,
              `reversed_by` names the adjustment that turns it.
            - `step`: its place in the short list of features that each add something, or `like`: the listed
              feature that it repeats. Only the default `method` fills these.

        Examples
        --------
        >>> ranking = db.rank("movie.receipts", include=["runtime", "founded"])
        >>> ranking[["input", "verdict", "step"]]
                        input      verdict  step
        0             runtime        holds     1
        1  mean(made.founded)  ...  <NA>
        """
        from relsql.analysis.ranking.search import Search
        from relsql.analysis.ranking.table import METHODS, Options, rank
        from relsql.analysis.sample import Sample
        from relsql.report.notebook import with_summary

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
            if method in METHODS:
                return with_summary(rank(candidates, options, rng))
            from relsql.analysis.paper.schemes import rank_by_scheme

            return with_summary(rank_by_scheme(candidates, options, rng))

    def selection_bias(
        self,
        label: str | StatedTask,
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
        """Measure how often chi-square ranks each path's pure noise first.

        Each trial draws a fair binary attribute at the end of every path, forms ``Mode(attribute) = a``, and
        scores it on the linked objects. A numeric label is scored by n r^2.

        Parameters
        ----------
        label : str or task
            What to predict.
        where, hubs, ignore, sample, rng
            As in `rank`.
        paths : str or list of str, optional
            The hub paths, in place of the default ones.
        trials : int
            How many random features to draw on each path.
        adjusted : bool
            Whether to rank each trial by the test of `rank` too, at the cost of fitting its model.

        Returns
        -------
        DataFrame
            A row for each hub path, and one for ``self``. `selected` is the share of trials that it wins,
            `selected_shuffled` the same with the label shuffled afresh in each trial, and `selected_adjusted`
            the same under the test of `rank`. Without bias each is near one over the number of rows.

        Examples
        --------
        >>> db.selection_bias("movie.receipts", trials=100, adjusted=False)["path"][0]
        'made'
        """
        from relsql.analysis.bias import selection_bias

        with self._study(label, where, paths, hubs, sample, rng) as studied:
            return selection_bias(*studied, trials, rng, adjusted=adjusted, ignore=ignore)
